"""One module for each peer. Its `idioms(workload, inputs, setting)` yields the ways to do a workload.

Its sibling `PEER_GROUP` does the same for a group that we run from Python, or for the models.
The fastest idiom counts. Every operand is an argument of the call, and is already in the peer's memory.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..workloads.base import GRADIENTS, JOBS, Array, Value

PEERS = {
    "numpy": "NumPy",
    "torch": "PyTorch",
    "iree": "IREE",
    "jax": "JAX",
    "halide": "Halide",
    "onnxruntime": "ONNX Runtime",
    "numba": "Numba",
    "keops": "KeOps",
    "openvino": "OpenVINO",
}
WORKLOAD_PEERS = [peer for peer in PEERS if peer not in ("keops", "openvino")]
MODEL_PEERS = ["onnxruntime", "openvino"]
PYTHON_PEERS = {
    JOBS: [peer for peer in PEERS if peer not in ("iree", *MODEL_PEERS)],
    GRADIENTS: ["torch", "jax"],
}
"""Those of each group that we run from Python."""


@dataclass(frozen=True)
class Setting:
    threads: int
    folder: Path
    """Holds the workload's files, and whatever a peer compiled for it before."""
    new_output: Callable[[], Array]
    """Gives zeros of the result's shape and type."""


@dataclass(frozen=True)
class Idiom:
    label: str
    call: Callable[[], Value]
    as_array: Callable[[Value], Array] = np.asarray
    """Turns what `call` returns into the result. It is not timed."""
    compile_seconds: float | None = None
