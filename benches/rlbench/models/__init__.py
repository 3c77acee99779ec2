"""Whole networks: which there are, and the files that each is exported to."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..store import Arrays
from ..workloads.base import Array

MODELS = "models"
"""The name of the group."""
SETS = {
    "tuned": ("resnet18", "mobilenetv2", "minilm", "minilm_dynamic", "whisper_encoder", "minilm_int8"),
    "held-out": ("regnety", "efficientnet", "densenet", "convnext", "deit", "gpt2", "llama"),
}
"""The compiler is tuned on the first set, and only measured on the second."""
QUANTIZED = ("minilm_int8",)


@dataclass(frozen=True)
class Model(Arrays):
    """A folder with `model.mlir`, `model.onnx`, `input_0.npy` and so on, and `expected.npy`."""

    folder: Path
    group = MODELS

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def is_quantized(self) -> bool:
        return self.name in QUANTIZED

    @property
    def is_exported(self) -> bool:
        """The expected result is written last."""
        return (self.folder / "expected.npy").exists()

    def input_paths(self) -> list[Path]:
        return sorted(self.folder.glob("input_*.npy"), key=lambda path: int(path.stem.removeprefix("input_")))

    def error(self, actual: Array) -> float:
        """The largest difference, as a share of the largest expected element."""
        expected = self.expected()
        return float(np.abs(actual - expected).max() / np.abs(expected).max())

    def fault(self, actual: Array, expected: Array, inputs: list[Array]) -> str | None:
        """A quantized model rounds its activations to whole numbers, so a last bit can tip one over."""
        if actual.shape != expected.shape:
            return f"wrong result: the shape {actual.shape} for {expected.shape}"
        error = self.error(actual)
        return None if error <= (5e-2 if self.is_quantized else 1e-4) else f"wrong result: off by {error:.1e}"
