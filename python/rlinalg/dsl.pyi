from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, TypeAlias, final, overload

from ._native import Op

# A dimension, a symbol, an element or a formula of them. Each has every operator, and mixes with Python's
# numbers, as in `total = 0; total += X[D.i]`. Their element types are checked when the op is read.
_Value: TypeAlias = Any

@final
class _Type:
    real: _Type
    complex: _Type
    wide: _Type

@final
class _Interface: ...

@final
class _Canonicalizer: ...

@final
class _Names:
    def __getattr__(self, name: str) -> _Value: ...

@final
class _TypeNames:
    def __getattr__(self, name: str) -> _Type: ...

# Each function is also its name, so that a call can say `fun=BinaryFn.mul`.
@final
class _Unary(str):
    def __call__(self, x: _Value, /) -> _Value: ...

@final
class _Binary(str):
    def __call__(self, a: _Value, b: _Value, /) -> _Value: ...
    def __getitem__(self, dimensions: _Value, /) -> Callable[[_Value], _Value]: ...  # type: ignore[override]

@final
class _Ternary(str):
    def __call__(self, condition: _Value, a: _Value, b: _Value, /) -> _Value: ...

@final
class _Cast(str):
    def __call__(self, type_var: _Type, x: _Value, /) -> _Value: ...

@final
class _Reduction:
    def __call__(self, *dimensions: _Value) -> Callable[[_Value], _Value]: ...
    def __getitem__(self, dimensions: _Value, /) -> Callable[[_Value], _Value]: ...

class UnaryFn:
    exp: ClassVar[_Unary]
    exp2: ClassVar[_Unary]
    expm1: ClassVar[_Unary]
    log: ClassVar[_Unary]
    log2: ClassVar[_Unary]
    log1p: ClassVar[_Unary]
    sqrt: ClassVar[_Unary]
    rsqrt: ClassVar[_Unary]
    square: ClassVar[_Unary]
    reciprocal: ClassVar[_Unary]
    abs: ClassVar[_Unary]
    negf: ClassVar[_Unary]
    sign: ClassVar[_Unary]
    ceil: ClassVar[_Unary]
    floor: ClassVar[_Unary]
    round: ClassVar[_Unary]
    trunc: ClassVar[_Unary]
    sin: ClassVar[_Unary]
    cos: ClassVar[_Unary]
    tan: ClassVar[_Unary]
    asin: ClassVar[_Unary]
    acos: ClassVar[_Unary]
    atan: ClassVar[_Unary]
    sinh: ClassVar[_Unary]
    cosh: ClassVar[_Unary]
    tanh: ClassVar[_Unary]
    sigmoid: ClassVar[_Unary]
    erf: ClassVar[_Unary]
    erfc: ClassVar[_Unary]
    popcount: ClassVar[_Unary]
    real: ClassVar[_Unary]
    imag: ClassVar[_Unary]
    conj: ClassVar[_Unary]
    asinh: ClassVar[_Unary]
    acosh: ClassVar[_Unary]
    atanh: ClassVar[_Unary]
    log10: ClassVar[_Unary]
    invert: ClassVar[_Unary]

class BinaryFn:
    add: ClassVar[_Binary]
    sub: ClassVar[_Binary]
    mul: ClassVar[_Binary]
    div: ClassVar[_Binary]
    div_unsigned: ClassVar[_Binary]
    max: ClassVar[_Binary]
    max_signed: ClassVar[_Binary]
    max_unsigned: ClassVar[_Binary]
    min: ClassVar[_Binary]
    min_signed: ClassVar[_Binary]
    min_unsigned: ClassVar[_Binary]
    powf: ClassVar[_Binary]
    atan2: ClassVar[_Binary]
    logaddexp: ClassVar[_Binary]
    pow: ClassVar[_Binary]
    floor_div: ClassVar[_Binary]
    mod: ClassVar[_Binary]
    mod_unsigned: ClassVar[_Binary]
    bitwise_and: ClassVar[_Binary]
    bitwise_or: ClassVar[_Binary]
    bitwise_xor: ClassVar[_Binary]
    left_shift: ClassVar[_Binary]
    right_shift: ClassVar[_Binary]
    right_shift_unsigned: ClassVar[_Binary]

class TernaryFn:
    select: ClassVar[_Ternary]

class TypeFn:
    cast: ClassVar[_Cast]
    cast_signed: ClassVar[_Cast]
    cast_unsigned: ClassVar[_Cast]

class ReduceFn:
    add: ClassVar[_Reduction]
    mul: ClassVar[_Reduction]
    max: ClassVar[_Reduction]
    max_signed: ClassVar[_Reduction]
    max_unsigned: ClassVar[_Reduction]
    min: ClassVar[_Reduction]
    min_signed: ClassVar[_Reduction]
    min_unsigned: ClassVar[_Reduction]
    argmax: ClassVar[_Reduction]
    argmin: ClassVar[_Reduction]
    argmax_unsigned: ClassVar[_Reduction]
    argmin_unsigned: ClassVar[_Reduction]
    logsumexp: ClassVar[_Reduction]
    bitwise_and: ClassVar[_Reduction]
    bitwise_or: ClassVar[_Reduction]
    bitwise_xor: ClassVar[_Reduction]
    and_: ClassVar[_Reduction]
    or_: ClassVar[_Reduction]
    xor: ClassVar[_Reduction]

class PrimFn(UnaryFn, BinaryFn): ...
class ArithFn(UnaryFn, BinaryFn): ...

D: _Names
S: _Names
TV: _TypeNames
T: _Type
U: _Type
V: _Type
I8: _Type
I16: _Type
I32: _Type
I64: _Type
F16: _Type
BF16: _Type
F32: _Type
F64: _Type
ContractionOpInterface: _Interface
ConvolutionOpInterface: _Interface
FillOpInterface: _Interface
Canonicalizer: _Canonicalizer
cast: _Cast
cast_signed: _Cast
cast_unsigned: _Cast

@final
class TensorDef:
    """A tensor operand. `pad` says what an input holds outside its bounds."""

    def __init__(
        self,
        type_var: _Type,
        *shape: _Value,
        index_dims: Sequence[_Value] | None = None,
        output: bool = False,
        pad: Literal["edge", "wrap", "reflect", "symmetric", "constant"] | complex | None = None,
    ) -> None: ...
    def __getitem__(self, subscripts: _Value, /) -> _Value: ...
    def __setitem__(self, subscripts: _Value, value: _Value, /) -> None: ...

def ScalarDef(type_var: _Type) -> _Value: ...
def IndexAttrDef(*symbols: _Value, default: Sequence[int] | None = None) -> Sequence[_Value]: ...
def AttributeDef(*symbols: _Value, default: Sequence[int] | None = None) -> Sequence[_Value]: ...
def UnaryFnAttrDef(default: _Unary) -> _Unary: ...
def BinaryFnAttrDef(default: _Binary) -> _Binary: ...
def TernaryFnAttrDef(default: _Ternary) -> _Ternary: ...
def TypeFnAttrDef(default: _Cast) -> _Cast: ...
def DimDef(name: str) -> _Value: ...
def SymbolDef(name: str) -> _Value: ...
def TypeVar(name: str) -> _Type: ...
def domain(*dimensions: _Value) -> None: ...
def implements(*interfaces: _Interface) -> None: ...
def defines(*definitions: _Canonicalizer) -> None: ...
def const(value: complex) -> _Value: ...
def index(dim: _Value) -> _Value: ...
@overload
def linalg_structured_op(function: Callable[..., object], /) -> Op:
    """Turns a definition into an op that can be called."""

@overload
def linalg_structured_op(
    *, op_name: str | None = None, op_class_name: str | None = None
) -> Callable[[Callable[..., object]], Op]: ...
