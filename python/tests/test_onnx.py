"""`rlinalg.compile` on ONNX files, against ONNX's own evaluator."""

import numpy as np
import pytest

import rlinalg

onnx = pytest.importorskip("onnx", reason="ONNX models need the package onnx")
pytest.importorskip("torch_mlir", reason="ONNX models need torch-mlir")
ReferenceEvaluator = pytest.importorskip("onnx.reference").ReferenceEvaluator

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def model(text, opset=18, **weights):
    parsed = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}, "own": 1]> {text}')
    parsed.graph.initializer.extend(onnx.numpy_helper.from_array(it, name) for name, it in weights.items())
    return parsed


def compiled(tmp_path, proto, **saving):
    onnx.save(proto, tmp_path / "model.onnx", **saving)
    return rlinalg.compile(tmp_path / "model.onnx").main


def check(function, proto, *inputs):
    names = [it.name for it in proto.graph.input]
    expected, actual = ReferenceEvaluator(proto).run(None, dict(zip(names, inputs))), function(*inputs)
    for ours, theirs in zip(actual if len(expected) > 1 else [actual], expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4, strict=True)


def network(opset=18):
    text = """net (float[N, 3, 8, 8] x) => (float[N, 5] y) {
        c = Conv <pads = [1, 1, 1, 1]> (x, filters)
        r = Relu (c)
        p = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (r)
        f = Reshape (p, shape)
        g = Gemm (f, w, b)
        y = Softmax (g)
    }"""
    weights = {"filters": floats(4, 3, 3, 3), "w": floats(64, 5) / 20, "b": floats(5)}
    return model(text, opset, shape=np.array([-1, 64]), **weights)


@pytest.mark.parametrize("opset", [9, 13, 18, 21])
def test_a_network_takes_any_batch(tmp_path, opset):
    proto = network(opset)
    function = compiled(tmp_path, proto)
    for batch in (1, 3):
        check(function, proto, floats(batch, 3, 8, 8))
    assert [it.name for it in tmp_path.iterdir()] == ["model.onnx"]


def test_weights_may_be_in_another_file(tmp_path):
    proto = network()
    saved = onnx.ModelProto.FromString(proto.SerializeToString())
    function = compiled(tmp_path, saved, save_as_external_data=True, location="weights", size_threshold=0)
    check(function, proto, floats(2, 3, 8, 8))
    (tmp_path / "weights").unlink()
    with pytest.raises(rlinalg.Error, match=r"model.onnx.*weights"):
        rlinalg.compile(tmp_path / "model.onnx")


def test_results_keep_their_types(tmp_path):
    text = """net (uint8[200] x, float s) => (uint8[200] same, bool[200] chosen, float[200] scaled) {
        f = Cast <to = 1> (x)
        same = Cast <to = 2> (f)
        big = Greater (f, s)
        chosen = And (big, mask)
        scaled = Mul (f, s)
    }"""
    proto = model(text, mask=floats(200) > 0)
    check(compiled(tmp_path, proto), proto, np.arange(56, 256, dtype=np.uint8), np.array(99.5, np.float32))


@pytest.mark.parametrize("opset", [11, 18, 21])
def test_dynamic_quantization(tmp_path, opset):
    text = "net (float[N] x) => (uint8[N] y, float s, uint8 z) { y, s, z = DynamicQuantizeLinear (x) }"
    proto = model(text, opset)
    function, x = compiled(tmp_path, proto), floats(50)
    for values in (x, abs(x), -abs(x), x - 1):
        check(function, proto, values)
    y, scale, zero_point = function(np.zeros(3, np.float32))
    assert (y.tolist(), scale, zero_point) == ([0, 0, 0], 1, 0)


def test_the_standard_domain_may_be_named(tmp_path):
    proto = model("net (float[3] x) => (float[3] y) { y = Neg (x) }")
    proto.opset_import[0].domain = "ai.onnx"
    assert compiled(tmp_path, proto)(np.arange(3, dtype=np.float32)).tolist() == [0, -1, -2]


def test_a_scan_runs_as_loops(tmp_path):
    proto = model("net (float[4, 9] x) => (float[4, 9] y) { y = CumSum (x, axis) }", axis=np.array(1))
    check(compiled(tmp_path, proto), proto, floats(4, 9))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("r = Relu (x) y = own.Mystery (r, scales)", "no conversion for this use of Mystery"),
        (
            "q = Cast <to = 2> (x) y = DequantizeLinear <axis = 0> (q, scales, zeros)",
            "wrong results for DequantizeLinear with unsigned zero points along an axis",
        ),
    ],
)
def test_an_operator_that_cannot_be_converted_is_named(tmp_path, body, cause):
    weights = {"scales": floats(4), "zeros": np.full(4, 200, np.uint8)}
    proto = model(f"net (float[4] x) => (float[4] y) {{ {body} }}", **weights)
    with pytest.raises(rlinalg.Error, match=rf"cannot convert '.*model.onnx': .*{cause}"):
        compiled(tmp_path, proto)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read '.*model.onnx': No such file"),
        (b"", "model.onnx' is not a valid ONNX model"),
        (b"func.func @main() { return }", "model.onnx' is not a valid ONNX model"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, content, message):
    if content is not None:
        (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(rlinalg.Error, match=message):
        rlinalg.compile(tmp_path / "model.onnx")
