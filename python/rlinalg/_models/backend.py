"""The backend of `torch.compile`. PyTorch finds it through the package's entry point.

PyTorch first rewrites a graph so that it changes nothing in place, and derives its backward graph. Each of
those is then cut into regions that we compile, and the ops between them, which PyTorch runs.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import require
from .settings import Settings


def backend(
    module: Any, inputs: Sequence[Any], *, mode: str | None = None, options: Mapping[str, Any] | None = None
) -> Callable[..., Any]:
    """The modes are those of PyTorch's own compiler, and change nothing here."""
    require("torch.compile with this backend", "torch-mlir")
    settings = Settings.of(options or {})

    from .compiler import Compiler

    return Compiler(settings).compile(module, inputs)
