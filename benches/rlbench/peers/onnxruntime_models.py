"""ONNX Runtime on a whole model, with all its graph optimizations, and with bound inputs and output."""

from collections.abc import Iterator

import onnxruntime

from ..models import Model
from ..workloads.base import Array
from . import Idiom, Setting

VERSION = onnxruntime.__version__


def idioms(model: Model, inputs: list[Array], setting: Setting) -> Iterator[Idiom]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = setting.threads
    session = onnxruntime.InferenceSession(model.folder / "model.onnx", options, ["CPUExecutionProvider"])
    binding, out = session.io_binding(), setting.new_output()
    for declared, given in zip(session.get_inputs(), inputs, strict=True):
        binding.bind_cpu_input(declared.name, given)
    binding.bind_output(session.get_outputs()[0].name, "cpu", 0, out.dtype, out.shape, out.ctypes.data)
    yield Idiom("bound", lambda: session.run_with_iobinding(binding), lambda _: out)
