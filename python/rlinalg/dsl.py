"""OpDSL, for ops that are defined in a script or a notebook: `from rlinalg.dsl import *`.

The decorator hands the function's source text to the reader that also loads op libraries. Python never
runs the body, so the other names here are placeholders that let it evaluate the parameters' defaults.
`dsl.pyi` tells a type checker what they stand for.
"""

import linecache as _linecache
import warnings as _warnings
from types import FunctionType as _FunctionType
from typing import Any

from . import _live, _native


class _Placeholder:
    """Takes any operator. A word of OpDSL has its name, by which the reader knows it in a variable."""

    def __init__(self, name: str | None = None) -> None:
        self.__name__ = name

    def _absorb(self, *arguments: object, **keywords: object) -> Any:
        return _any

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return _any

    __call__ = __getitem__ = __neg__ = __pos__ = __invert__ = __abs__ = _absorb
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _absorb
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = _absorb
    __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = _absorb
    __rand__ = __ror__ = __rxor__ = __rlshift__ = __rrshift__ = _absorb
    __lt__ = __le__ = __gt__ = __ge__ = _absorb
    # NumPy's numbers then leave an operator to this side.
    __array_ufunc__ = None
    # Without this, Python would iterate through `__getitem__` for ever.
    __iter__ = None


class _Function(str):
    """A function's name, so that a call can say `fun=BinaryFn.mul`."""

    __name__: str

    def __call__(self, *arguments: object) -> Any:
        return _any

    __getitem__ = __call__


class _Names(_Placeholder):
    def __getattr__(self, name: str) -> Any:
        return super().__getattr__(name) if name.startswith("__") else _Placeholder(f"{self.__name__}.{name}")


class _Functions(_Placeholder):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        function = _Function(name)
        function.__name__ = f"{self.__name__}.{name}"
        return function


def linalg_structured_op(function: _FunctionType | None = None, /, **names: str | None) -> Any:
    """Turns a definition into an op that can be called. The keywords are read from the source too."""
    if function is None:
        return linalg_structured_op
    code = function.__code__
    _linecache.checkcache(code.co_filename)
    text = "".join(_linecache.getlines(code.co_filename, function.__globals__))
    if not text:
        raise _native.Error(
            f"{code.co_filename}: error: Python has kept no source text for '{code.co_name}'\n"
            "hint: define the op in a file or a notebook cell"
        )
    op = _native.define(
        code.co_filename, text, code.co_firstlineno, _live.Names(function, _Placeholder).look_up
    )
    for warning in op._warnings():
        _warnings.warn(warning, stacklevel=2)
    return op


_any: Any = _Placeholder()

UnaryFn, BinaryFn, TernaryFn, TypeFn, ReduceFn, PrimFn, ArithFn = map(
    _Functions, ["UnaryFn", "BinaryFn", "TernaryFn", "TypeFn", "ReduceFn", "PrimFn", "ArithFn"]
)
D, S, TV = map(_Names, ["D", "S", "TV"])
T, U, V, I8, I16, I32, I64, F16, BF16, F32, F64 = map(
    _Placeholder, ["T", "U", "V", "I8", "I16", "I32", "I64", "F16", "BF16", "F32", "F64"]
)
DimDef = SymbolDef = TypeVar = _any
TensorDef = ScalarDef = IndexAttrDef = AttributeDef = _any
UnaryFnAttrDef = BinaryFnAttrDef = TernaryFnAttrDef = TypeFnAttrDef = _any
ContractionOpInterface = ConvolutionOpInterface = FillOpInterface = Canonicalizer = _any
domain = implements = defines = const = index = cast = cast_signed = cast_unsigned = _any
