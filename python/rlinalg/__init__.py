"""Define a tensor op in a few lines, and run it as vectorized, threaded machine code.

>>> import numpy as np, rlinalg
>>> rlinalg.ops.matmul(np.eye(2), np.ones((2, 3))).shape
(2, 3)
"""

import functools
import os
import warnings
from collections.abc import Callable, Iterable, Iterator

from . import _models, _native
from ._native import Error, Kernel, Op, einsum

__all__ = ["Error", "Kernel", "Library", "Module", "Op", "compile", "einsum", "load", "ops"]
__version__: str = _native.VERSION

_Path = str | os.PathLike[str]


class _Missing(Error, AttributeError):
    """Also an `AttributeError`, so that `hasattr` works."""


class Library:
    """Ops as attributes, or by name in brackets. Iterating gives the names."""

    def __init__(self, native: _native.Library) -> None:
        self._native = native

    def __getitem__(self, name: str) -> Op:
        return self._native.op(name)

    def __getattr__(self, name: str) -> Op:
        if name.startswith("__"):
            raise AttributeError(name)
        try:
            op = self[name]
        except Error as error:
            raise _Missing(*error.args) from None
        # The next lookup finds it without coming here.
        setattr(self, name, op)
        return op

    def __iter__(self) -> Iterator[str]:
        return iter(self._native.names())

    def __reduce__(self) -> tuple[Callable[..., "Library"], tuple[Op, ...]]:
        return functools.partial(load, dialect=self._native.dialects()), tuple(self._native.user_ops())

    def __dir__(self) -> list[str]:
        return list(self)


class Module:
    """Compiled functions as attributes, or by name in brackets. Iterating gives the names."""

    def __init__(self, kernels: Iterable[Kernel]) -> None:
        vars(self).update((kernel.name, kernel) for kernel in kernels)

    def __getitem__(self, name: str) -> Kernel:
        kernel: Kernel = vars(self).get(name) or self.__getattr__(name)
        return kernel

    def __getattr__(self, name: str) -> Kernel:
        raise _Missing(f"error: the module has no function '{name}'; its functions are: {', '.join(self)}")

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __repr__(self) -> str:
        return f"<rlinalg.Module {', '.join(self)}>"


def load(*sources: _Path | Op | Library, dialect: str | Iterable[str] = ()) -> Library:
    """The standard ops, and on top of them those of each `.py`, `.yaml` or `.tc` file, op or library.

    No Python in the files is run. `dialect` names one or more prefixes under which a module may use the
    ops, as those of the dialect that `gen-ops` makes.
    """
    dialects = [dialect] if isinstance(dialect, str) else list(dialect)
    paths: list[_Path] = []
    defined: list[Op] = []
    for source in sources:
        if isinstance(source, Library):
            defined += source._native.user_ops()
            dialects += source._native.dialects()
        elif isinstance(source, Op):
            defined.append(source)
        else:
            paths.append(source)
    native = _native.Library(paths, defined, dialects)
    for op in native.user_ops():
        for warning in op._warnings():
            warnings.warn(warning, stacklevel=2)
    return Library(native)


def compile(
    mlir: str | bytes | os.PathLike[str],
    ops: _Path | Op | Iterable[_Path | Op | Library] = (),
    *,
    dialect: str | Iterable[str] = (),
    allow_unregistered_dialect: bool = False,
    threads: int | None = None,
    strict_fp: bool = False,
    shared_libs: Iterable[_Path] = (),
) -> Module:
    """Compiles MLIR text or bytecode, or the file at a `pathlib.Path`.

    It may use `ops`, also under the prefix `dialect`. Both are as for `load`. A file whose name ends in
    `.onnx` is an ONNX model, which becomes the function `main`.
    """
    sources = [ops] if isinstance(ops, str | os.PathLike | Op | Library) else ops
    library = load(*sources, dialect=dialect)._native
    libraries = list(shared_libs)
    with _models.as_mlir(mlir.encode() if isinstance(mlir, str) else mlir) as source:
        return Module(
            _native.compile(library, source, threads, strict_fp, libraries, allow_unregistered_dialect)
        )


ops = load()
"""The standard library."""
