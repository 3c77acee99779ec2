"""What every workload provides."""

import contextlib
import itertools
import math
import mmap
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from .ir import Function, Tensor

Array: TypeAlias = npt.NDArray[Any]
Value: TypeAlias = Any
"""An array or an expression of whichever library is being timed."""
Namespace: TypeAlias = Any
"""`numpy`, or a stand-in with its function names."""

GROUPS = ("dense", "structured", "custom", "program")
"""Of the workloads that are written in MLIR."""
JOBS = "jobs"
GRADIENTS = "gradients"
PYTHON_GROUPS = (JOBS, GRADIENTS)
"""Of the tasks that we run from Python."""
TOLERANCES = {"float32": 1e-4, "complex64": 1e-4, "float64": 1e-12}
DTYPES = {"f32": "float32", "f64": "float64", "i8": "int8", "i16": "int16", "i32": "int32"}
HUGE_PAGE = 2 << 20
# Arrays start on different cache lines of their pages, so that they do not compete for the same sets.
STAGGER = itertools.cycle(range(0, 4096, 9 * 64))


def joined(sizes: Iterable[int]) -> str:
    return "x".join(map(str, sizes))


@dataclass(frozen=True)
class Reducer:
    name: str
    """NumPy's reduction."""
    pairwise: str
    """NumPy's binary function."""
    identity: float
    arith: str


SUM = Reducer("sum", "add", 0, "arith.addf")
MAX = Reducer("max", "maximum", -math.inf, "arith.maximumf")
MIN = Reducer("min", "minimum", math.inf, "arith.minimumf")


class Task(ABC):
    """What is timed: a `Workload`, a `Job` or a job's `Gradient`."""

    @property
    @abstractmethod
    def name(self) -> str:
        """Unique among workloads, and fit to be a file name."""

    @property
    @abstractmethod
    def group(self) -> str: ...

    @abstractmethod
    def definition(self) -> str:
        """Text that changes whenever the inputs or the result do."""

    @abstractmethod
    def inputs(self) -> list[Array]: ...

    @abstractmethod
    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        """The task in array notation. On 64-bit NumPy arrays this is the reference."""

    @abstractmethod
    def reference(self, inputs: list[Array]) -> Array: ...

    def fault(self, actual: Array, expected: Array, inputs: list[Array]) -> str | None:
        """Why a result is wrong."""
        return mismatch(actual, expected)


class Workload(Task):
    """A task that we run as an `.mlir` program."""

    @property
    @abstractmethod
    def flops(self) -> int:
        """Arithmetic operations, with a multiply-add as two and a math function as one."""

    @abstractmethod
    def build(self, f: Function) -> Tensor:
        """Writes the program, the fill of its output included."""

    def definition(self) -> str:
        return self.mlir()

    def mlir(self, dynamic: bool = False) -> str:
        f = Function(dynamic)
        return f.text(self.build(f))

    def signature(self) -> tuple[list[Tensor], Tensor]:
        f = Function()
        result = self.build(f)
        return f.arguments, result

    @property
    def footprint(self) -> int:
        """The bytes of the arguments and the result."""
        arguments, result = self.signature()
        return sum(math.prod(t.shape) * np.dtype(DTYPES[t.element]).itemsize for t in [*arguments, result])

    def inputs(self) -> list[Array]:
        rng = np.random.default_rng(0)
        return [
            (rng.uniform(-1, 1, t.shape) * (127 if t.element[0] == "i" else 1)).astype(DTYPES[t.element])
            for t in self.signature()[0]
        ]

    def reference(self, inputs: list[Array]) -> Array:
        exact = self.compute(np, *(x.astype(np.float64) for x in inputs))
        return np.array(exact, dtype=DTYPES[self.signature()[1].element], order="C")


def aligned(array: Array) -> Array:
    """A copy on huge pages, as our own arrays are."""
    pages = mmap.mmap(-1, array.nbytes + 3 * HUGE_PAGE, mmap.MAP_PRIVATE)
    with contextlib.suppress(OSError):
        pages.madvise(mmap.MADV_HUGEPAGE)
    storage = np.frombuffer(pages, np.uint8)
    start = -storage.ctypes.data % HUGE_PAGE + next(STAGGER)
    copy = storage[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def mismatch(actual: Array, expected: Array) -> str | None:
    """Why a result is wrong. Floats may differ by the rounding of a reordered sum."""
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return f"wrong result: {actual.dtype}{actual.shape} for {expected.dtype}{expected.shape}"
    tolerance = TOLERANCES.get(expected.dtype.name, 0)
    error = float(np.max(np.abs(actual.astype(np.result_type(actual, np.float64)) - expected)))
    return None if error <= tolerance * np.max(np.abs(expected)) else f"wrong result: off by {error:.3g}"
