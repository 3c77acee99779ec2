import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from types import EllipsisType
from typing import Any, Literal, final

from numpy.typing import ArrayLike, DTypeLike

_Path = str | os.PathLike[str]
_Shape = int | Sequence[int]
_Types = Sequence[tuple[Any, Sequence[int]]]
_Shapes = Sequence[Sequence[int] | None]

VERSION: str

class Error(Exception):
    """A fault in an op, a module or the arguments of a call, worded as `rlinalg-opt` words it."""

@final
class Op:
    """One op. The first call with new types, shapes, strides or keywords compiles a kernel for just those."""

    @property
    def name(self) -> str: ...
    @property
    def doc(self) -> str | None: ...
    @property
    def __name__(self) -> str: ...
    @property
    def __signature__(self) -> inspect.Signature: ...
    def __call__(
        self,
        /,
        *inputs: ArrayLike,
        out: ArrayLike | tuple[ArrayLike, ...] | None = None,
        dtype: DTypeLike | Mapping[str, DTypeLike] | None = None,
        shape: _Shape | Mapping[str, _Shape] | None = None,
        init: complex | Mapping[str, complex] | None = None,
        threads: int | None = None,
        strict_fp: bool = False,
        dynamic: bool = False,
        **named: ArrayLike | str,
    ) -> Any:
        """Gives the output, or a tuple of several.

        A reduction starts from its identity or `init`, or accumulates into `out`. `dtype`, `shape` and
        `init` are for the first output, or are dictionaries by operand name. With `dynamic`, one kernel
        serves all sizes. The other keywords are inputs and attributes, by name.
        """
    def explain(self, *inputs: ArrayLike, **keywords: Any) -> str:
        """The plan for a call with these arguments. It writes nothing."""
    def gradient(self, wrt: str | Sequence[str] | None = None) -> Op:
        """The op that gives the gradient by each input in `wrt`, or by all that can have one.

        It takes this op's inputs, any of its outputs that it needs, and the gradient by each output.
        """
    @property
    def roles(self) -> tuple[tuple[Literal["input", "output", "cotangent"], int], ...] | None:
        """For a gradient, what each of its inputs is to the op that it is the gradient of."""
    def vjp(self, *inputs: ArrayLike, **keywords: Any) -> tuple[Any, Callable[..., tuple[Any, ...]]]:
        """The result of a call, and a function from the gradients by its outputs to those by its inputs.

        `wrt=` names the inputs. By default they are all that hold floats or complex numbers, and the
        others get `None`.
        """
    def _warnings(self) -> list[str]: ...

@final
class Kernel:
    """A function of a compiled module."""

    @property
    def name(self) -> str: ...
    def __call__(self, *arguments: ArrayLike) -> Any:
        """Gives `None`, the result, or a tuple of several. Memref arguments are written in place."""
    def explain(self, *arguments: ArrayLike) -> str:
        """The plan of each structured op: as declared, or for a call with these arguments."""
    def _run_on_tensors(self, arguments: tuple[Any, ...]) -> list[Any]: ...

@final
class Library:
    def __new__(cls, paths: Sequence[_Path], ops: Sequence[Op], dialects: Sequence[str]) -> Library: ...
    def op(self, name: str) -> Op: ...
    def names(self) -> list[str]: ...
    def dialects(self) -> list[str]: ...
    def user_ops(self) -> list[Op]: ...

@final
class Traced:
    """An op with its settings, whose inputs are all arrays. Two that compute the same are equal."""

    def __new__(cls, op: Op) -> Traced: ...
    @property
    def key(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def inputs(self) -> list[str]: ...
    @property
    def outputs(self) -> list[str]: ...
    @property
    def attributes(self) -> list[str]: ...
    @property
    def numbers(self) -> list[int]: ...
    def with_keywords(self, keywords: dict[str, Any]) -> Traced: ...
    def with_numbers(self, numbers: Sequence[int]) -> Traced: ...
    def batched(self, is_batched: Sequence[bool]) -> Traced: ...
    def gradient(self, wrt: Sequence[int]) -> tuple[Traced, list[tuple[str, int]]]: ...
    def infer(self, inputs: _Types, shapes: _Shapes) -> list[tuple[str, list[int]]]: ...
    def infer_symbolic(
        self, inputs: _Types, shapes: _Shapes, sizes: Sequence[Any], least: Callable[[Any, Any], Any]
    ) -> list[list[Any]] | None: ...
    def declared_types(self) -> list[str | None]: ...
    def run_on_tensors(
        self, tensors: tuple[Any, ...], shapes: _Shapes, default_threads: int
    ) -> list[Any]: ...

def einsum_steps(
    subscripts: str,
    dtype: Any,
    shapes: Sequence[Sequence[int]],
    threads: int | None,
    strict_fp: bool,
    dynamic: bool,
) -> list[tuple[Traced, list[int]]]: ...
def einsum_spelled(first: Any, rest: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]: ...
def xla_handler() -> Any: ...
def xla_register(op: Traced) -> None: ...
def xla_assumptions() -> list[tuple[str, int]]: ...
def einsum(
    subscripts: str | ArrayLike,
    /,
    *operands: ArrayLike | Sequence[int | EllipsisType],
    out: ArrayLike | None = None,
    dtype: DTypeLike | None = None,
    order: Literal["C", "F", "A", "K"] | None = None,
    casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"] | None = None,
    optimize: bool | str | Sequence[object] | None = None,
    threads: int | None = None,
    strict_fp: bool = False,
    dynamic: bool = False,
) -> Any:
    """Multiplies the operands and sums over the labels that the result lacks, as `numpy.einsum` does.

    The order of contraction is always searched for, whatever `optimize` says.
    """

def compile(
    library: Library,
    source: bytes | os.PathLike[str],
    threads: int | None,
    strict_fp: bool,
    shared_libs: Sequence[_Path],
    allow_unregistered_dialect: bool,
) -> list[Kernel]: ...
def define(file: str, text: str, line: int, look_up: Callable[[str, bool], object]) -> Op: ...
def define_again(file: str, text: str, line: int, values: Sequence[object]) -> Op: ...
def read_op(file: str, text: str, name: str) -> Op: ...
def main(arguments: Sequence[str]) -> int: ...
