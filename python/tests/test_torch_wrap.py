"""`rlinalg.torch`, against the same formulas in PyTorch."""

import copy
import inspect
import pickle

import pytest

torch = pytest.importorskip("torch", reason="these tests need PyTorch")

import layers
from torch._dynamo.testing import CompileCounterWithBackend
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.testing import assert_close

import rlinalg
from rlinalg import ops
from rlinalg.torch import einsum, wrap

gauss_sum = wrap(layers.gauss_sum)


def plain_gauss_sum(x, y, w):
    return torch.exp(-((x[:, None] - y) ** 2).sum(-1)) @ w


def random(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, requires_grad=True)


def points(n=5, m=4):
    return random(n, 3), random(m, 3), random(m)


def value_and_gradients(function, *inputs):
    value = function(*inputs)
    return value, torch.autograd.grad((value.abs() ** 2).sum(), [it for it in inputs if it.requires_grad])


def assert_same(function, reference, *inputs):
    assert_close(value_and_gradients(function, *inputs), value_and_gradients(reference, *inputs))


@pytest.fixture(autouse=True)
def fresh_start():
    torch.manual_seed(0)
    torch.compiler.reset()


def test_it_is_a_custom_op_with_gradients():
    assert_same(gauss_sum, plain_gauss_sum, *points())
    assert set(torch.library.opcheck(gauss_sum, points()).values()) == {"SUCCESS"}
    assert gradcheck(gauss_sum, points(), check_forward_ad=True, check_batched_grad=True)
    assert gradgradcheck(gauss_sum, points(), check_fwd_over_rev=True)


def test_it_passes_for_the_op():
    assert (gauss_sum.__name__, gauss_sum.__doc__) == ("gauss_sum", "A sum of Gaussians.")
    assert list(inspect.signature(gauss_sum).parameters)[:4] == ["X", "Y", "w", "dtype"]
    x, y, w = points()
    for same in (pickle.loads(pickle.dumps(gauss_sum)), copy.deepcopy(gauss_sum)):
        assert_close(same(x, w=w, Y=y), plain_gauss_sum(x, y, w))


def profile(work):
    with torch.profiler.profile() as profiler:
        work()
    return [event.name for event in profiler.events()]


def test_nothing_is_copied():
    x, y, w = random(3, 5).T, random(8, 3)[::2], random(1).expand(4)
    cotangent, leaves = (
        torch.ones((), dtype=x.dtype).expand(5),
        [it.detach().requires_grad_() for it in (x, y, w)],
    )
    names = profile(lambda: torch.autograd.grad(gauss_sum(*leaves), leaves, cotangent))
    assert sum(name.startswith("rlinalg::") for name in names) == 2
    assert not {"aten::copy_", "aten::clone", "aten::contiguous"} & set(names)
    assert_same(gauss_sum, plain_gauss_sum, *leaves)


@pytest.mark.parametrize("others_require_one", [False, True])
def test_only_the_gradients_that_are_asked_for_are_computed(others_require_one):
    x, y, w = points()
    inputs = x.requires_grad_(others_require_one), y, w.requires_grad_(others_require_one)
    found = []
    names = profile(lambda: found.extend(torch.autograd.grad(gauss_sum(*inputs).sum(), y)))
    _, backward = (name.removeprefix("rlinalg::") for name in names if name.startswith("rlinalg::"))
    assert len(getattr(torch.ops.rlinalg, backward).default._schema.returns) == 1
    assert_close(tuple(found), torch.autograd.grad(plain_gauss_sum(*inputs).sum(), y))


def test_a_result_may_be_changed_in_place_unless_the_gradient_reads_it():
    assert_same(
        lambda a, b: wrap(ops.matmul)(a, b).relu_(), lambda a, b: (a @ b).relu(), random(2, 3), random(3, 4)
    )
    a = random(2, 2)
    b = a * 1
    product = wrap(ops.matmul)(a, b)
    b += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()


def convolve(signal, kernel):
    return wrap(ops.conv_1d_ncw_fcw)(signal, kernel, strides=[2], dilations=3, threads=1, dynamic=True)


def plain_convolve(signal, kernel):
    return torch.nn.functional.conv1d(signal, kernel, stride=2, dilation=3)


def test_the_keywords_reach_the_gradient():
    assert_same(convolve, plain_convolve, random(2, 3, 12), random(4, 3, 2))
    assert_same(lambda x: wrap(ops.elemwise_unary)(x, fun="tanh"), torch.tanh, random(3))
    a, b = random(2, 3, dtype=torch.float32), random(3, 2, dtype=torch.float32)
    assert_same(
        lambda a, b: wrap(ops.matmul)(a, b, dtype=torch.float64), lambda a, b: a.double() @ b.double(), a, b
    )
    assert_same(lambda a, b: wrap(ops.matmul)(a, b, init=2), lambda a, b: a @ b + 2, a, b)
    started = wrap(ops.pooling_nwc_max)(random(1, 4, 1), torch.empty(2), init=0)
    with pytest.raises(rlinalg.Error, match="no gradient when 'O' is given a start"):
        started.sum().backward()
    narrowed = wrap(layers.extremes)
    assert_same(lambda x: narrowed(x, dtype=torch.float32)[2], lambda x: x.float().amax(1), random(2, 3))


def test_keywords_that_were_seen_before_are_still_read_and_checked():
    fill, one, shape = wrap(ops.fill), torch.tensor(1.0), [2]
    assert fill(one, shape=shape).shape == (2,)
    shape[0] = 3
    assert fill(one, shape=shape).shape == (3,)
    with pytest.raises(rlinalg.Error, match="shape= takes a tuple of sizes"):
        fill(one, shape=[3.0])


def test_a_python_number_takes_the_type_that_it_meets():
    x = random(3, dtype=torch.float32)
    assert_same(lambda x: wrap(ops.mul)(x, 0.1), lambda x: x * 0.1, x)
    assert_same(torch.vmap(lambda x: wrap(ops.mul)(3, x)), lambda x: x * 3, x)
    with pytest.raises(rlinalg.Error, match="300"):
        wrap(ops.add)(torch.ones(2, dtype=torch.int8), 300)


def test_a_tensor_of_rank_0_broadcasts():
    assert_same(wrap(ops.mul), torch.mul, random(2, 3), random())
    assert_same(
        torch.vmap(wrap(ops.mul), (None, 0)), lambda x, s: x * s[:, None, None], random(2, 3), random(4)
    )
    assert gradgradcheck(wrap(ops.div), (random(), random(2, 3)))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "int64", "float16", "bfloat16", "complex64"])
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 1)])
def test_each_type_and_shape_comes_back(dtype, shape):
    x = torch.full(shape, 3).to(getattr(torch, dtype))
    assert_close(wrap(ops.copy)(x), x, check_stride=True)


def test_complex_gradients_follow_pytorch():
    z, x = random(2, 3, dtype=torch.complex128), random(3, 2)
    assert_same(lambda z: wrap(ops.matmul)(z.conj(), z.T), lambda z: z.conj() @ z.T, z)
    assert_same(wrap(ops.matmul), lambda z, x: z @ x.to(z.dtype), z, x)
    assert gradcheck(wrap(ops.mul), (z, random(2, 3)), check_forward_ad=True)


def test_outputs_may_be_integers_or_go_unused():
    x = random(3, 4)
    low, where, high = wrap(layers.extremes)(x)
    assert_close((low, where, high), (x.amin(1), x.argmax(1), x.amax(1)))
    assert not where.requires_grad
    assert_same(lambda x: wrap(layers.extremes)(x)[2], lambda x: x.amax(1), x)
    assert gradcheck(lambda x: wrap(layers.extremes)(x)[::2], [x], check_forward_ad=True)


def sum_groups(x, labels, groups=3):
    return wrap_group_sums(x, labels, shape=(groups, x.shape[1]))


def plain_sum_groups(x, labels, groups=3):
    return x.new_zeros(groups, x.shape[1]).index_add(0, labels, x)


wrap_group_sums = wrap(layers.group_sums)


def test_gathers_and_scatters():
    rows = torch.tensor([[0, 2, 2], [1, 0, 3]])
    assert_same(wrap(layers.bag), lambda table, rows: table[rows].sum(1), random(4, 2), rows)
    assert_same(sum_groups, plain_sum_groups, random(3, 2), rows[0])
    assert_same(
        torch.vmap(sum_groups, (None, 0)), torch.vmap(plain_sum_groups, (None, 0)), random(3, 2), rows % 3
    )
    with pytest.raises(rlinalg.Error, match="subscript 9 is outside"):
        wrap(layers.bag)(random(4, 2), torch.tensor([[0, 9]]))


@pytest.mark.parametrize("axes", [(0, None, None), (None, 2, 1), (1, 0, 0)])
def test_vmap_is_one_call(axes):
    inputs = [it if axis is None else torch.stack([it, it * 2], axis) for it, axis in zip(points(), axes)]
    assert_same(torch.vmap(gauss_sum, axes), torch.vmap(plain_gauss_sum, axes), *inputs)
    assert (
        sum(name.startswith("rlinalg::") for name in profile(lambda: torch.vmap(gauss_sum, axes)(*inputs)))
        == 1
    )


def test_vmap_nests_and_works_on_the_custom_op_itself():
    x, y, w = random(2, 5, 3), random(3, 4, 3), random(4)

    def nested(function):
        return torch.vmap(torch.vmap(function, (0, None, None)), (None, 0, None))

    assert_same(nested(gauss_sum), nested(plain_gauss_sum), x, y, w)
    assert_same(nested(gauss_sum._opoverload), nested(plain_gauss_sum), x, y, w)


@pytest.mark.parametrize(
    "transform",
    [
        torch.func.grad,
        torch.func.jacfwd,
        torch.func.hessian,
        lambda f: torch.func.jacrev(torch.func.jacrev(f)),
        lambda f: lambda x: torch.vmap(torch.func.grad(f))(torch.stack([x, x + 1])),
        lambda f: torch.func.grad(lambda x: torch.vmap(f)(torch.stack([x, x + 1])).sum()),
    ],
)
def test_the_transforms_of_torch_func(transform):
    x, y, w = (it.detach() for it in points())
    ours, plain = (transform(lambda x, f=f: (f(x, y, w) ** 2).sum()) for f in (gauss_sum, plain_gauss_sum))
    assert_close(ours(x), plain(x))


def test_forward_mode_keeps_the_tangent():
    x, y, w = (it.detach() for it in points())
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(y, torch.ones_like(y))
        assert_close(*(forward_ad.unpack_dual(f(x, dual, w)) for f in (gauss_sum, plain_gauss_sum)))


softmax = wrap(layers.softmax)


def test_torch_compile_makes_one_graph():
    def model(x, y, w):
        weights = softmax(einsum("ik,jk", x, y), strict_fp=True)
        return gauss_sum(weights @ y, Y=y, w=w + 1) * 2

    def plain(x, y, w):
        return plain_gauss_sum((x @ y.T).softmax(1) @ y, y, w + 1) * 2

    assert_same(torch.compile(model, fullgraph=True), plain, *points())


conv, halve, lagged, repeat, mul = map(
    wrap, [ops.conv_1d_ncw_fcw, layers.halve, layers.lagged, layers.repeat, ops.mul]
)


@pytest.mark.parametrize(
    ("function", "make", "compilations"),
    [
        (gauss_sum, lambda n: points(n, n + 1), 1),
        (
            lambda x, k: conv(x, k, strides=2, dilations=[3]),
            lambda n: (random(2, 3, 4 * n), random(4, 3, n)),
            1,
        ),
        (halve, lambda n: [random(n)], 1),
        (lagged, lambda n: (random(n), random(12)), 1),
        (
            lambda x, labels: sum_groups(x, labels, len(x) + 1),
            lambda n: (random(n, 2), torch.arange(n) % 3),
            1,
        ),
        (lambda x, y: einsum("ij,jk,kl", x, y, x), lambda n: (random(n, 2), random(2, n)), 1),
        (torch.vmap(gauss_sum, (0, None, None)), lambda n: (random(n, 2, 3), *points()[1:]), 1),
        (lambda x: mul(x, 2.5), lambda n: [random(n)], 1),
        # No formula gives the size of this one.
        (repeat, lambda n: [random(n)], 3),
    ],
)
def test_sizes_stay_symbolic(function, make, compilations):
    def sized(*inputs):
        result = function(*inputs)
        return result * result.shape[-1]

    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(sized, backend=counter, fullgraph=True, dynamic=True)
    for n in (5, 6, 9):
        assert_same(compiled, sized, *make(n))
    assert counter.frame_count == compilations


def test_a_keyword_that_changes_is_compiled_again():
    compiled = torch.compile(lambda x, k, s: conv(x, k, strides=[s]), backend="aot_eager", fullgraph=True)
    x, k = random(1, 2, 9), random(2, 2, 2)
    for stride in (2, 3, 4):
        assert_close(compiled(x, k, stride), torch.nn.functional.conv1d(x, k, stride=stride))


def test_an_op_needs_no_input():
    count_up = wrap(layers.count_up)
    assert_close(
        torch.compile(lambda: count_up(shape=4), backend="aot_eager", fullgraph=True)(), torch.arange(4)
    )


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ij,jk", [(2, 3), (3, 4)]),
        ("ij,jk,kl->li", [(2, 3), (3, 4), (4, 2)]),
        ("...ij,...jk", [(2, 1, 2, 3), (4, 3, 2)]),
        ("iij->ji", [(3, 3, 2)]),
        ("ii", [(3, 3)]),
        ("ij,k->k", [(2, 3), (2,)]),
        (",i", [(), (3,)]),
    ],
)
def test_einsum(subscripts, shapes):
    operands = [random(*shape) for shape in shapes]
    assert_same(lambda *x: einsum(subscripts, *x), lambda *x: torch.einsum(subscripts, *x), *operands)
    assert gradgradcheck(lambda *x: einsum(subscripts, *x), operands, fast_mode=True)


def test_einsum_takes_the_other_forms_and_types():
    a, b = random(2, 3), random(3, 4, dtype=torch.float32)
    assert_same(lambda a, b: einsum(a, [0, 1], b, [1, 2]), lambda a, b: a @ b.double(), a, b)
    assert_close(einsum("ij,jk", [a, b], dtype=torch.float32), a.float() @ b)
    assert_same(torch.vmap(lambda row: einsum("j,jk", row, b)), lambda a: a @ b.double(), a)
    ones = torch.ones(1000, dtype=torch.bfloat16)
    assert_close(einsum("i,i", ones, ones), torch.tensor(1000, dtype=torch.bfloat16))
    assert_close(
        einsum("i->", torch.tensor([200, 50], dtype=torch.uint8)), torch.tensor(250, dtype=torch.uint8)
    )


def test_meta_tensors_give_the_shape():
    result = convolve(torch.empty(2, 3, 12, device="meta"), torch.empty(4, 3, 2, device="meta"))
    assert (result.shape, result.is_meta) == ((2, 4, 5), True)


def test_a_tensor_on_another_device_is_refused():
    with FakeTensorMode(), pytest.raises(rlinalg.Error, match=r"tensor on cuda:0; pass tensor\.cpu\(\)"):
        wrap(ops.exp)(torch.empty(2, device="cuda"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: wrap(len), "wrap takes an op"),
        (lambda x: mul(x), r"'mul' takes 2 inputs \(lhs, rhs\), but got 1"),
        (lambda x: mul(rhs=x), "got nothing for its input 'lhs'"),
        (lambda x: mul(x, x, lhs=x), "got its input 'lhs' twice"),
        (lambda x: mul(x, x, out=x), "takes no out="),
        (lambda x: mul(x, x[1:]), "sizes disagree"),
        (lambda x: mul(x, x, strides=2), "strides"),
        (lambda x: mul(x, x, shape=-1), "shape= takes a tuple of sizes"),
        (lambda x: mul(x, x, shape={"P": 3}), "has no output 'P'"),
        (lambda x: mul(x, x.to_sparse()), "sparse or nested"),
        (lambda x: mul(x, x.to(torch.float8_e5m2)), "float8_e5m2 are not supported"),
        (lambda x: torch.vmap(gauss_sum)(x, x, x), "must have rank"),
        (lambda x: einsum("ij", x), "does not fit operand 0"),
        (lambda x: einsum("i"), "no operands"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(call, message):
    with pytest.raises(rlinalg.Error, match=message):
        call(torch.ones(3))


def test_an_op_without_a_gradient_fails_only_when_that_is_asked_for():
    x = random(3)
    _, value = wrap(layers.running)(x)
    assert value == 2 * x.max()
    with pytest.raises(rlinalg.Error, match="'running' has no gradient"):
        value.backward()


def test_a_bare_op_says_to_wrap_it():
    for call in (lambda: ops.exp(random(2)), lambda: torch.vmap(ops.exp)(torch.ones(2, 2))):
        with pytest.raises(rlinalg.Error, match=r"call rlinalg\.torch\.wrap\(op\)"):
            call()
