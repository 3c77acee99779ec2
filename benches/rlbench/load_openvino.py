"""Prints the seconds that OpenVINO takes from an ONNX file to its first result: THREADS MODEL INPUT..."""

import sys
import time

import numpy as np

from .peers.openvino_models import compiled


def main(threads: str, model: str, *inputs: str) -> None:
    start = time.perf_counter()
    compiled(model, int(threads))([np.load(path) for path in inputs])
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
