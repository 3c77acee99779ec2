"""`torch.compile` with our backend, against PyTorch itself."""

import copy
import gc
import warnings
import weakref

import pytest

torch = pytest.importorskip("torch", reason="the backend of torch.compile needs PyTorch")
pytest.importorskip("torch_mlir", reason="the backend of torch.compile needs torch-mlir")

from torch import nn
from torch.testing import assert_close

import rlinalg.torch
from rlinalg._models import backend, conversion, lowering, region

# So a test also fails if something that it does not expect is left to PyTorch.
pytestmark = pytest.mark.filterwarnings("error:rlinalg cannot compile")


@pytest.fixture(autouse=True)
def regions(monkeypatch):
    """Those that the test compiles."""
    torch._dynamo.reset()
    torch.manual_seed(0)
    made, make = [], region.Region.__init__
    monkeypatch.setattr(region.Region, "__init__", lambda self, *rest: made.append(self) or make(self, *rest))
    return made


def compiled(function, dynamic=None, **options):
    return torch.compile(function, backend=backend.backend, dynamic=dynamic, options=options, fullgraph=True)


def agrees(function, *inputs, **tolerances):
    ours = compiled(function)
    for _ in range(2):
        assert_close(ours(*inputs), function(*inputs), equal_nan=True, check_stride=True, **tolerances)


def left_to_pytorch(run):
    """What `run` gives, and the one warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = run()
    (message,) = [str(it.message) for it in caught if "rlinalg" in str(it.message)]
    return result, message


def network():
    layers = [
        nn.Conv2d(3, 8, 3, padding=1),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.GroupNorm(2, 8),
    ]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 5)).eval()


def perceptron():
    return nn.Sequential(nn.Linear(6, 9), nn.LayerNorm(9), nn.GELU(), nn.Linear(9, 4))


@torch.no_grad()
def test_a_network_is_one_region(regions):
    agrees(network(), torch.randn(2, 3, 12, 12))
    assert len(regions) == 1


@torch.no_grad()
def test_a_changed_weight_is_seen(regions):
    model, x = perceptron(), torch.randn(3, 6)
    ours = compiled(model)
    changes = [
        lambda: None,
        lambda: model[0].weight.mul_(2),
        lambda: model[0].weight.data.numpy().fill(0.25),
        lambda: model.load_state_dict(perceptron().state_dict()),
        lambda: setattr(model[3], "weight", nn.Parameter(torch.randn(4, 9))),
        lambda: setattr(model[3].bias, "data", torch.randn(4)),
    ]
    for change in changes:
        change()
        assert_close(ours(x), model(x))
    assert len(regions) == 1


@pytest.mark.parametrize("has_gradients", [False, True])
def test_frozen_weights_are_constants(regions, has_gradients):
    model, x = network(), torch.randn(1, 3, 8, 8)
    ours, expected = compiled(model, freeze=True), model(x).detach()
    with torch.set_grad_enabled(has_gradients):
        assert_close(ours(x), expected)
        model[0].weight.data.mul_(2)
        model[1].running_mean.add_(1)
        assert_close(ours(x), expected)
        assert not ours(x).requires_grad
    assert [len(it.inputs) for it in regions] == [1]


@torch.no_grad()
def test_frozen_modules_of_one_class_keep_their_own_weights(regions):
    models, x = [perceptron(), perceptron()], torch.randn(3, 6)
    for model in models * 2:
        assert_close(compiled(model, freeze=True)(x), model(x))
    assert len(regions) == 2
    weight = weakref.ref(model[0].weight)
    del model, models
    gc.collect()
    assert weight() is None


def test_a_frozen_module_has_gradients_by_its_input():
    model, x = perceptron(), torch.randn(3, 6, requires_grad=True)
    ours, expected = compiled(model, freeze=True), torch.autograd.grad(model(x).square().sum(), x)
    ours(x)
    model[0].weight.data.mul_(2)
    assert_close(torch.autograd.grad(ours(x).square().sum(), x), expected)


@pytest.mark.parametrize("freeze", [False, True])
@torch.no_grad()
def test_buffers_are_updated(freeze):
    model = nn.BatchNorm1d(4)
    twin = copy.deepcopy(model)
    ours = compiled(twin, freeze=freeze)
    for x in torch.randn(3, 5, 4):
        assert_close(ours(x), model(x))
    assert_close(twin.state_dict(), model.state_dict())


def test_training_follows_pytorch(regions):
    model, x = perceptron(), torch.randn(7, 6)
    twin = copy.deepcopy(model)
    for forward in (model, compiled(twin)):
        optimizer = torch.optim.SGD(forward.parameters(), lr=0.1)
        for _ in range(3):
            optimizer.zero_grad()
            forward(x).square().mean().backward()
            optimizer.step()
    assert_close(twin.state_dict(), model.state_dict())
    assert len(regions) == 2


def test_a_convolutional_network_with_dropout_gets_pytorch_s_gradients():
    model, x = nn.Sequential(network(), nn.Dropout()).train(), torch.randn(4, 3, 8, 8)

    def gradients(forward):
        torch.manual_seed(1)
        return torch.autograd.grad(forward(x).square().sum(), list(model.parameters()))

    with pytest.warns(UserWarning, match="rlinalg cannot compile") as caught:
        assert_close(gradients(compiled(model)), gradients(model))
    assert any("aten.native_dropout" in str(it.message) for it in caught)


@pytest.mark.parametrize("kind", ["causal", "masked", "grouped"])
def test_attention_and_its_gradients(kind):
    mask = torch.rand(5, 5) > 0.3
    mask[2] = False
    options = {"causal": {"is_causal": True}, "masked": {"attn_mask": mask}, "grouped": {"enable_gqa": True}}

    def attend(*inputs):
        heads = [it.transpose(1, 2) for it in inputs]
        return (
            nn.functional.scaled_dot_product_attention(*heads, **options[kind]).transpose(1, 2).view(2, 5, -1)
        )

    counts = (4, 2, 2) if kind == "grouped" else (4, 4, 4)
    inputs = [torch.randn(2, 5, heads, 8, requires_grad=True) for heads in counts]
    ours, theirs = compiled(attend)(*inputs), attend(*inputs)
    assert_close(ours, theirs)
    gradients, message = left_to_pytorch(lambda: torch.autograd.grad(ours.square().sum(), inputs))
    assert_close(gradients, torch.autograd.grad(theirs.square().sum(), inputs))
    assert message.endswith("PyTorch: aten._scaled_dot_product_flash_attention_for_cpu_backward")


@pytest.mark.parametrize("norm_first", [False, True])
@torch.no_grad()
def test_pytorch_s_fused_transformer_layers_are_compiled(regions, norm_first):
    activation = "gelu" if norm_first else "relu"
    layer = nn.TransformerEncoderLayer(
        8, 2, 12, activation=activation, batch_first=True, norm_first=norm_first
    )
    padding, future = torch.arange(5) > torch.tensor([[4], [2]]), torch.ones(5, 5, dtype=torch.bool).triu(1)

    def function(x):
        masked = layer(x, src_key_padding_mask=padding) if norm_first else layer(x, future)
        return layer.self_attn(masked, masked, masked, need_weights=norm_first)

    layer.eval()
    agrees(function, torch.randn(2, 5, 8))
    assert len(regions) == 1


@torch.no_grad()
def test_one_region_serves_all_sizes(regions):
    layer, model = nn.Linear(4, 6), network()

    def function(image, tokens):
        pairs = layer(tokens).view(tokens.shape[0], -1, 2, 3).softmax(-1)
        pooled = nn.functional.avg_pool2d(image, 2) + nn.functional.max_pool2d(image, [2])
        return model(image), pooled, pairs.flatten(1) / tokens.shape[1], tokens.shape[0] + 1

    ours = compiled(function, dynamic=True)
    for batch, length in [(2, 7), (5, 9), (6, 30), (2, 11), (9, 13)]:
        inputs = torch.randn(batch, 3, length + 3, length + 3), torch.randn(batch, length, 4)
        assert_close(ours(*inputs), function(*inputs))
    assert len(regions) == 1


def test_inputs_are_changed_in_place():
    def function(x, y):
        x[1:] += y[:-1]
        x[0, 1] = 7
        y.mul_(2)
        return x.sum(0) + y[0]

    ours = compiled(function)
    for split in (lambda both: (both[0].clone(), both[1].clone()), lambda both: (both[0], both[1])):
        theirs = split(torch.arange(24.0).view(2, 4, 3))
        mine = split(torch.arange(24.0).view(2, 4, 3))
        assert_close((ours(*mine), mine), (function(*theirs), theirs))


def test_outputs_share_memory_as_in_pytorch():
    def function(x):
        y = x + 1
        return x[1], y, y.t(), x.clone(), x + 1

    x = torch.zeros(3, 2)
    row, y, transposed, clone, again = compiled(function)(x)
    row += 5
    y += 1
    assert_close([x[1, 0], transposed[0, 0], clone[1, 0], again[0, 0]], list(torch.tensor([5.0, 2, 0, 1])))


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.to(memory_format=torch.channels_last),
        lambda x: x.permute(3, 0, 2, 1),
        lambda x: x[:, 1:, ::2],
        lambda x: x[:1].expand(4, -1, -1, -1),
        lambda x: x[:0],
    ],
)
def test_inputs_may_have_any_strides(view):
    agrees(lambda x: (x * 2).tanh(), view(torch.randn(2, 3, 4, 5)))


def test_numbers_and_other_types():
    def function(x, image, count, scale):
        big = x > 0
        shifted = image.float() / 255 + torch.tensor([1.0, 2.0, 3.0])
        return (
            {"big": big, "count": big.sum() * count, "x": x.double() * scale},
            shifted,
            image.flip(0),
            None,
            3,
        )

    ours = compiled(function)
    for count, scale in [(2, 0.5), (3, 0.1), (-4, 1e300)]:
        inputs = torch.randn(4), torch.randint(256, (2, 3), dtype=torch.uint8), count, scale
        assert_close(ours(*inputs), function(*inputs))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@torch.no_grad()
def test_narrow_floats_are_computed_in_32_bits(dtype):
    model = perceptron().to(dtype)
    agrees(lambda x: model(x * 1e-3 * 1e5), torch.randn(3, 6, dtype=dtype), rtol=2e-2, atol=2e-2)


def test_spreads_whose_squares_overflow():
    x = torch.randn(3, 1000)
    x[0, 0], x[1] = 1e20, x[1].abs() * 1e30
    agrees(lambda x: (x.std(1), x.var(1), *torch.std_mean(x, 1, keepdim=True), *torch.var_mean(x, 1)), x)
    assert compiled(lambda x: torch.var_mean(x, 1))(x)[0][0].item() == pytest.approx(1e37)


@torch.no_grad()
def test_norms_compute_in_32_bits(regions):
    norms = [nn.LayerNorm(5), nn.GroupNorm(2, 4), nn.InstanceNorm1d(4), nn.BatchNorm1d(4)]
    agrees(nn.Sequential(*norms), torch.randn(3, 4, 5))
    (only,) = regions
    values = [node.meta.get("val") for node in only._conversion.module.graph.nodes]
    assert torch.float64 not in {it.dtype for it in values if isinstance(it, torch.Tensor)}


def test_extrema_at_ties_and_nans():
    def function(x):
        return (
            x.argmax(1),
            x.argmin(),
            *x.max(0),
            *x.min(1, keepdim=True),
            x.relu(),
            x.clamp(0, 1),
            x.max(),
            x.maximum(x.t()),
            (x * 0).reciprocal(),
        )

    nan, inf = float("nan"), float("inf")
    ours = compiled(function)
    for x in (torch.randn(3, 3), torch.tensor([[1, nan, nan], [2, 2, -inf], [-inf, -inf, -inf]])):
        assert_close(ours(x), function(x), equal_nan=True)


def test_a_subscript_out_of_range_raises_pytorch_s_error():
    table = torch.randn(5, 3)
    ours = compiled(lambda rows: nn.functional.embedding(rows, table) * 2)
    assert_close(ours(torch.tensor([4, 0])), table[[4, 0]] * 2)
    for row in (5, -1):
        with pytest.raises(IndexError, match="index out of range"):
            ours(torch.tensor([row, 0]))


def test_a_wrapped_op_runs_between_regions(regions):
    product = rlinalg.torch.wrap(rlinalg.ops.matmul)
    x = torch.randn(4, 4, requires_grad=True)
    ours, theirs = compiled(lambda x: product(x.sin(), x).exp().sum())(x), (x.sin() @ x).exp().sum()
    assert len(regions) == 2
    assert_close((ours, torch.autograd.grad(ours, x)), (theirs, torch.autograd.grad(theirs, x)))


@torch.library.custom_op("tests::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2


twice.register_fake(torch.empty_like)


def test_one_warning_names_all_that_pytorch_runs(regions):
    def function(x):
        return twice(torch.fft.fft(twice(x + 1)).real.sort().values) * 3

    x = torch.randn(2, 8)
    ours = compiled(function)
    results, message = left_to_pytorch(lambda: [ours(x), ours(x)])
    assert_close(results, [function(x)] * 2)
    assert message.endswith("so they run in PyTorch: aten._fft_r2c; aten.sort; tests.twice")
    assert len(regions) == 2


@torch.library.custom_op("tests::increase", mutates_args=["x"])
def increase(x: torch.Tensor) -> None:
    x.add_(1)


@torch.inference_mode()
def test_branches_and_writing_ops_run_in_pytorch():
    def function(x):
        y = x * 2
        increase(y)
        return torch.cond(y.sum() > 0, torch.sin, torch.cos, (y,)) + x

    ours, inputs = compiled(function), [torch.ones(3), -torch.ones(3)]
    results, message = left_to_pytorch(lambda: list(map(ours, inputs)))
    assert_close(results, [torch.tensor([3.0] * 3).sin() + 1, torch.tensor([-1.0] * 3).cos() - 1])
    assert message.endswith("PyTorch: cond; tests.increase")


def test_gradients_with_open_sizes():
    model = perceptron()
    ours = compiled(model, dynamic=True)
    for x in (torch.randn(3, 5, 6), torch.randn(7, 2, 6)):
        losses = (forward(x).square().mean() for forward in (ours, model))
        assert_close(*(torch.autograd.grad(loss, list(model.parameters())) for loss in losses))


def test_an_op_that_fails_to_convert_is_found(regions, monkeypatch):
    def lower(module, *rest):
        if "aten.cos" in str(module):
            raise lowering.ConversionError("it crashed")
        real(module, *rest)

    def function(x):
        return (x.exp().sin() + 1).cos().tanh().cos() * 2

    real, x = lowering.lower, torch.randn(5)
    monkeypatch.setattr(lowering, "lower", lower)
    result, message = left_to_pytorch(lambda: compiled(function)(x))
    assert_close(result, function(x))
    assert message.endswith("PyTorch: aten.cos")
    assert len(regions) == 3


def test_a_wrong_conversion_is_caught(monkeypatch):
    def compile_wrongly(path, **options):
        path.write_text(path.read_text().replace("math.sin", "math.cos"))
        return rlinalg.compile(path, **options)

    monkeypatch.setattr(conversion, "compile", compile_wrongly)
    ours, x = compiled(lambda x: x.sin() + 1), torch.randn(5)
    results, message = left_to_pytorch(lambda: [ours(x), ours(x)])
    assert_close(results, [x.sin() + 1] * 2)
    assert message.endswith("a part that gives other results once converted, with aten.add, aten.sin")


def test_a_result_that_is_only_rounding_is_not_taken_for_wrong():
    x = torch.randn(300, 50)
    assert compiled(lambda x: (x - x.mean(0)).sum(0))(x).abs().max() < 1e-3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frozen": True}, "no option 'frozen'; its options are: freeze, threads, strict_fp"),
        ({"threads": 0}, "threads must be from 1 to 65535"),
    ],
)
def test_a_wrong_option_is_refused(options, message):
    with pytest.raises(Exception, match=message):
        compiled(lambda x: x + 1, **options)(torch.ones(1))
