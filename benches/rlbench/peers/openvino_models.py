"""OpenVINO on a whole model, set for the least latency. It shares the memory of its inputs and its output."""

from collections.abc import Iterator

import openvino

from ..models import Model
from ..workloads.base import Array, Value
from . import Idiom, Setting

VERSION = openvino.__version__.partition("-")[0]


def compiled(path: str, threads: int) -> Value:
    # Left alone, it computes in bf16 where the processor can.
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
    }
    return openvino.Core().compile_model(path, "CPU", settings)


def idioms(model: Model, inputs: list[Array], setting: Setting) -> Iterator[Idiom]:
    request = compiled(str(model.folder / "model.onnx"), setting.threads).create_infer_request()
    yield Idiom("shared", lambda: request.infer(inputs, share_inputs=True, share_outputs=True)[0])
