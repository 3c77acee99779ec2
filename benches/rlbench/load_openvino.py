"""Prints the seconds that OpenVINO takes from an ONNX file to its first result: THREADS MODEL INPUT..."""

import sys
import time

import numpy as np
import openvino


def main(threads: str, model: str, *inputs: str) -> None:
    start = time.perf_counter()
    # Left alone, it computes in bf16 where the processor can.
    settings = {"INFERENCE_NUM_THREADS": int(threads), "INFERENCE_PRECISION_HINT": "f32"}
    openvino.Core().compile_model(model, "CPU", settings)([np.load(path) for path in inputs])
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
