"""The backend of `torch.compile`. PyTorch finds it through the package's entry point.

PyTorch first rewrites a graph so that it changes nothing in place, and derives its backward graph. Each of
those is then cut into regions that we compile, and the ops between them, which PyTorch runs.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._frameworks import fault
from . import require


@dataclasses.dataclass(frozen=True)
class Settings:
    """The `options` of `torch.compile`."""

    freeze: bool = False
    threads: int | None = None
    strict_fp: bool = False


def backend(
    module: Any, inputs: Sequence[Any], *, mode: str | None = None, options: Mapping[str, Any] | None = None
) -> Callable[..., Any]:
    """The modes are those of PyTorch's own compiler, and change nothing here."""
    require("torch.compile with this backend", "torch-mlir")
    names = [field.name for field in dataclasses.fields(Settings)]
    for unknown in (name for name in options or () if name not in names):
        raise fault(f"the backend has no option '{unknown}'; its options are: {', '.join(names)}")
    settings = Settings(**options or {})
    if settings.threads is not None and not (
        isinstance(settings.threads, int) and 0 < settings.threads < 2**16
    ):
        raise fault(f"threads must be from 1 to {2**16 - 1}")

    from .compiler import Compiler

    return Compiler(settings).compile(module, inputs)
