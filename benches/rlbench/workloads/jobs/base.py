"""What every job provides."""

import inspect
import re
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ..base import JOBS, TOLERANCES, Array, Namespace, Task, Value, joined

Forms = dict[str, Callable[..., Value]]
"""Functions from a job's inputs to its result, by label."""


class Data(np.random.Generator):
    def normals(self, *shape: int) -> Array:
        return self.standard_normal(shape, np.float32)

    def fractions(self, *shape: int) -> Array:
        return self.random(shape, np.float32)

    def complexes(self, *shape: int) -> Array:
        return self.normals(*shape, 2).view(np.complex64)[..., 0]


@dataclass(frozen=True)
class Job(Task):
    """Its fields are its sizes."""

    @abstractmethod
    def draw(self, data: Data) -> list[Array]:
        """The inputs, in the op's order."""

    @property
    def op(self) -> str:
        return re.sub(r"\B([A-Z])", r"_\1", type(self).__name__).lower()

    @property
    def keywords(self) -> dict[str, object]:
        """Of the call of our op."""
        return {}

    @property
    def name(self) -> str:
        return f"job_{self.op}_{joined(astuple(self))}"

    @property
    def group(self) -> str:
        return JOBS

    def definition(self) -> str:
        return Path(inspect.getfile(type(self))).read_text()

    def forms(self, xp: Namespace) -> Forms:
        """The ways to write the job that NumPy, JAX and PyTorch share. None writes in place."""
        return {"formula": partial(self.compute, xp)}

    def inputs(self) -> list[Array]:
        return self.draw(Data(np.random.PCG64(0)))

    def reference(self, inputs: list[Array]) -> Array:
        exact = np.asarray(self.compute(np, *map(widened, inputs)))
        return exact.astype(
            {"f": np.float32, "c": np.complex64}.get(exact.dtype.kind, exact.dtype), order="C"
        )


class Choice(Job):
    """Finds the place of the least cost in each row. One whose cost is least but for rounding will do."""

    @abstractmethod
    def costs(self, places: Array, *inputs: Array) -> Array:
        """Of one place in each row."""

    def fault(self, actual: Array, expected: Array, inputs: list[Array]) -> str | None:
        if actual.shape != expected.shape or actual.dtype.kind != "i" or actual.min() < 0:
            return f"wrong result: {actual.dtype}{actual.shape} are not the places of {expected.shape}"
        if np.array_equal(actual, expected):
            return None
        found, least = (self.costs(places, *map(widened, inputs)) for places in (actual, expected))
        wrong = np.count_nonzero(found - least > TOLERANCES["float32"] * np.abs(least).max())
        return f"wrong result: {wrong} places do not have the least cost" if wrong else None


def widened(x: Array) -> Array:
    return x.astype({"f": np.float64, "c": np.complex128}.get(x.dtype.kind, x.dtype))


def blocks(function: Callable[[Value], Value], x: Value, rows: int) -> list[Value]:
    """The function of a few rows at a time, so that its temporaries stay small."""
    return [function(x[first : first + rows]) for first in range(0, len(x), rows)]


def softmax_product(xp: Namespace, scores: Value, values: Value) -> Value:
    """`softmax(scores) @ values`. It divides last, where there are fewer elements."""
    powers = xp.exp(scores - xp.amax(scores, axis=-1, keepdims=True))
    return powers @ values / powers.sum(axis=-1, keepdims=True)
