"""ONNX Runtime with bound inputs and output. It has no NHWC kernels for f32, so it is handed NCHW."""

from collections.abc import Iterator

import numpy as np
import onnx
import onnxruntime
from onnx.helper import make_graph, make_model, make_opsetid, make_tensor_value_info

from ..workloads.base import MAX, Array, Value, Workload, aligned
from ..workloads.products import Contraction, DenseLayer, Reduction, Transpose
from ..workloads.programs import EPSILON, Attention, Norm, Separable, Softmax
from ..workloads.windows import Conv, Depthwise, Pool, Window
from . import Idiom, Setting

VERSION = onnxruntime.__version__


def node(op: str, inputs: str, output: str = "y", **attributes: Value) -> Value:
    """A graph's inputs are a, b and c, and its output is y."""
    return onnx.helper.make_node(op, list(inputs), [output], **attributes)


def constant(name: str, value: Array) -> Value:
    return node("Constant", "", name, value=onnx.numpy_helper.from_array(value))


def graphs(w: Workload) -> dict[str, list[Value]]:
    match w:
        case Contraction(element="i8"):
            return {"MatMulInteger": [node("MatMulInteger", "ab")]}
        case Contraction(is_integer=True):
            return {}
        case Contraction(is_matmul=True):
            return {"MatMul": [node("MatMul", "ab")]}
        case Contraction(subscripts="mk,nk->mn"):
            return {"Gemm": [node("Gemm", "ab", transB=1)]}
        case Contraction():
            return {"Einsum": [node("Einsum", "ab", equation=w.subscripts)]}
        case DenseLayer():
            return {"Gemm": [node("Gemm", "abc", "t"), node("Relu", "t")]}
        case Transpose():
            return {"Transpose": [node("Transpose", "a", perm=w.permutation)]}
        case Reduction():
            op = f"Reduce{w.reducer.name.title()}"
            return {op: [constant("t", np.array([w.axis])), node(op, "at", keepdims=0)]}
        case Window():
            return window_graphs(w)
    return program_graphs(w)


def window_graphs(w: Window) -> dict[str, list[Value]]:
    steps = {"strides": [w.stride] * 2, "dilations": [w.dilation] * 2, "kernel_shape": [w.taps] * 2}
    if not isinstance(w, Pool):
        return {"Conv": [node("Conv", "ab", "y", group=1 if isinstance(w, Conv) else w.channels, **steps)]}
    if w.reducer == MAX:
        return {"MaxPool": [node("MaxPool", "a", "y", **steps)]}
    area = constant("n", np.array(w.taps**2, np.float32))
    return {"AveragePool": [node("AveragePool", "a", "t", **steps), area, node("Mul", "tn")]}


def program_graphs(w: Workload) -> dict[str, list[Value]]:
    match w:
        case Softmax():
            return {"Softmax": [node("Softmax", "a")]}
        case Norm():
            op = "LayerNormalization" if w.centred else "RMSNormalization"
            return {op: [node(op, "ab", epsilon=EPSILON)]}
        case Attention():
            scores = node("FusedMatMul", "ab", "s", domain="com.microsoft", transB=1, alpha=w.scale)
            return {"FusedMatMul": [scores, node("Softmax", "s", "p"), node("MatMul", "pc")]}
        case Separable():
            depthwise = node("Conv", "ab", "t", group=w.channels, pads=[1] * 4)
            return {"Conv": [depthwise, node("Relu", "t", "r"), node("Conv", "rc")]}
    return {}


def idioms(workload: Workload, inputs: list[Array], setting: Setting) -> Iterator[Idiom]:
    out = result = setting.new_output()
    if isinstance(workload, Separable) or (isinstance(workload, Window) and not workload.nchw):
        image, *banks = inputs
        banks = [(w[:, :, None] if w.ndim == 3 else w).transpose(3, 2, 0, 1) for w in banks]
        out, *inputs = (aligned(x) for x in [out.transpose(0, 3, 1, 2), image.transpose(0, 3, 1, 2), *banks])
        result = out.transpose(0, 2, 3, 1)
    elif isinstance(workload, Depthwise):
        inputs = [inputs[0], inputs[1][:, None]]
    for label, nodes in graphs(workload).items():
        yield bound(label, nodes, dict(zip("abc", inputs)), out, result, setting.threads)


def bound(
    label: str, nodes: list[Value], inputs: dict[str, Array], out: Array, result: Array, threads: int
) -> Idiom:
    def declared(name: str, x: Array) -> Value:
        return make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)

    graph = make_graph(nodes, label, [declared(*item) for item in inputs.items()], [declared("y", out)])
    opsets = [make_opsetid("", 23), make_opsetid("com.microsoft", 1)]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    model = make_model(graph, opset_imports=opsets, ir_version=11).SerializeToString()
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    binding = session.io_binding()
    for name, x in inputs.items():
        binding.bind_cpu_input(name, x)
    binding.bind_output("y", "cpu", 0, out.dtype, out.shape, out.ctypes.data)
    return Idiom(label, lambda: session.run_with_iobinding(binding), lambda _: result)
