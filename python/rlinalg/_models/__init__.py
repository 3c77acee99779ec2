"""Whole models from PyTorch and ONNX. torch-mlir converts them to Linalg, and is an optional extra."""

import contextlib
import importlib.util
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .._frameworks import fault


def require(purpose: str, *packages: str) -> None:
    missing = [it for it in packages if importlib.util.find_spec(it.replace("-", "_")) is None]
    if missing:
        raise fault(f"{purpose} needs {' and '.join(missing)}; run: pip install 'rlinalg[models]'")


@contextlib.contextmanager
def as_mlir(source: bytes | os.PathLike[str]) -> Iterator[bytes | os.PathLike[str]]:
    """The source itself, or for an ONNX file a temporary one with its conversion."""
    if not isinstance(source, os.PathLike) or (model := Path(source)).suffix.lower() != ".onnx":
        yield source
        return
    require("an ONNX model", "torch-mlir", "onnx")
    from . import onnx

    with tempfile.TemporaryDirectory(prefix="rlinalg-") as folder:
        converted = Path(folder, f"{model.stem}.mlir")
        onnx.convert(model, converted)
        yield converted
