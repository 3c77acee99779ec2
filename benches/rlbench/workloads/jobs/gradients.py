"""A job's value and gradient. The loss is the sum of the squared result."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..base import GRADIENTS, Array, Namespace, Task, Value
from .base import Choice, Job, widened
from .layers import Hamming

TOLERANCE = 1e-3
"""Of the mean error. At a kink, rounding may choose the other slope for a few elements."""


@dataclass(frozen=True)
class Gradient(Task):
    """Its result is the loss and then each gradient, as one vector. Complex gradients are as in PyTorch."""

    job: Job

    @property
    def name(self) -> str:
        return self.job.name.replace("job", "grad", 1)

    @property
    def group(self) -> str:
        return GRADIENTS

    def definition(self) -> str:
        return self.job.definition() + Path(__file__).read_text()

    def inputs(self) -> list[Array]:
        return self.job.inputs()

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        return loss(self.job.compute(xp, *inputs))

    def reference(self, inputs: list[Array]) -> Array:
        # NumPy has no gradients, and only this group needs JAX outside its own process.
        from ...peers.jax_gradients import exact

        return exact(self.job, list(map(widened, inputs)))

    def fault(self, actual: Array, expected: Array, inputs: list[Array]) -> str | None:
        if actual.shape != expected.shape:
            return f"wrong result: {actual.size} numbers for {expected.size}"
        positions = varying(inputs)
        labels = ["the loss", *(f"the gradient by input {position}" for position in positions)]
        starts = np.cumsum([1, *(as_reals(inputs[position]).size for position in positions[:-1])])
        for label, own, exact in zip(labels, np.split(actual, starts), np.split(expected, starts)):
            if not (error := np.abs(own - exact).sum() / np.abs(exact).sum()) <= TOLERANCE:
                return f"wrong result: {label} is off by {error:.3g} of its size"
        return None


def of_jobs(jobs: Sequence[Job]) -> list[Gradient]:
    """Leaves out those whose results are integers."""
    return [Gradient(job) for job in jobs if not isinstance(job, Choice | Hamming)]


def varying(inputs: Sequence[Array]) -> list[int]:
    return [position for position, x in enumerate(inputs) if x.dtype.kind in "fc"]


def loss(result: Value) -> Value:
    return (result * result.conj()).real.sum()


def as_reals(x: Value) -> Array:
    flat = np.ascontiguousarray(x).reshape(-1)
    return flat.view(flat.real.dtype)


def packed(value_and_gradients: tuple[Value, Sequence[Value]]) -> Array:
    value, gradients = value_and_gradients
    return np.concatenate(list(map(as_reals, [value, *gradients])), dtype=np.float32)
