"""Subscripts from data, and reads past a border."""

import itertools
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from ..base import MAX, SUM, Array, Namespace, Value
from .base import Data, Job

DIFFUSION = 0.1


@dataclass(frozen=True)
class EmbeddingBag(Job):
    bags: int
    length: int
    rows: int
    width: int

    def draw(self, data: Data) -> list[Array]:
        return [data.normals(self.rows, self.width), data.integers(0, self.rows, (self.bags, self.length))]

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        table, indices = inputs
        return table[indices].sum(axis=1)


@dataclass(frozen=True)
class EllMatvec(Job):
    """A square sparse matrix, with the same number of entries in each row, by a vector."""

    rows: int
    length: int

    def draw(self, data: Data) -> list[Array]:
        columns = np.sort(data.integers(0, self.rows, (self.rows, self.length), np.int32))
        return [data.normals(self.rows, self.length), columns, data.normals(self.rows)]

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        values, columns, x = inputs
        return (values * x[columns]).sum(axis=1)


@dataclass(frozen=True)
class Segments(Job):
    """Reduces the rows that have the same label."""

    rows: int
    width: int
    groups: int
    reducer = SUM

    @property
    def keywords(self) -> dict[str, object]:
        return {"shape": (self.groups, self.width)}

    def draw(self, data: Data) -> list[Array]:
        return [data.normals(self.rows, self.width), data.integers(0, self.groups, self.rows)]

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        """Only for NumPy: each library has its own scatter."""
        x, labels = inputs
        out = np.full((self.groups, self.width), self.reducer.identity, x.dtype)
        getattr(np, self.reducer.pairwise).at(out, labels, x)
        return out


class SegmentSum(Segments):
    pass


class SegmentMax(Segments):
    reducer = MAX


@dataclass(frozen=True)
class Grid(Job):
    height: int
    width: int


class Heat(Grid):
    """One step on a grid that wraps around."""

    def draw(self, data: Data) -> list[Array]:
        return [data.normals(self.height, self.width)]

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        u = inputs[0]
        around = reduce(add, (xp.roll(u, step, axis) for axis in (0, 1) for step in (1, -1)))
        return u + DIFFUSION * (around - 4 * u)

    def of_padded(self, u: Value) -> Value:
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        return (1 - 4 * DIFFUSION) * u[1:-1, 1:-1] + DIFFUSION * around


class Blur(Grid):
    """A 5x5 filter on an image whose edges repeat."""

    def draw(self, data: Data) -> list[Array]:
        return [data.fractions(self.height, self.width), data.fractions(5, 5)]

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        return self.of_padded(xp.pad(inputs[0], 2, mode="edge"), inputs[1])

    def of_padded(self, x: Value, weights: Value) -> Value:
        taps = itertools.product(range(5), repeat=2)
        return reduce(add, (x[i : i + self.height, j : j + self.width] * weights[i, j] for i, j in taps))


class Warp(Grid):
    """Bilinear samples of an image whose edges repeat, at places that turn it a little."""

    def draw(self, data: Data) -> list[Array]:
        y, x = np.indices((self.height, self.width), np.float32)
        places = [0.98 * y + 0.17 * (x - self.width / 2), 0.98 * x - 0.17 * (y - self.height / 2)]
        return [data.fractions(*y.shape), *(place + data.fractions(*y.shape) for place in places)]

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        image, y, x = inputs
        top, left = xp.floor(y), xp.floor(x)
        rows = [as_integers(xp.clip(top + n, 0, self.height - 1)) for n in (0, 1)]
        a, b = (as_integers(xp.clip(left + n, 0, self.width - 1)) for n in (0, 1))
        above, below = (between(image[row, a], image[row, b], x - left) for row in rows)
        return between(above, below, y - top)


def as_integers(x: Value) -> Value:
    """PyTorch has no `astype`."""
    return x.astype("int32") if hasattr(x, "astype") else x.int()


def between(a: Value, b: Value, share: Value) -> Value:
    return a + (b - a) * share
