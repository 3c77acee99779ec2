"""Reductions along rows, and products with other bodies or other numbers."""

import itertools
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from ..base import Array, Namespace, Value
from ..programs import EPSILON
from .base import Choice, Data, Forms, Job, softmax_product


@dataclass(frozen=True)
class Rows(Job):
    rows: int
    columns: int

    def draw(self, data: Data) -> list[Array]:
        return [data.normals(self.rows, self.columns)]


class LayerNorm(Rows):
    def draw(self, data: Data) -> list[Array]:
        return [*super().draw(data), data.normals(self.columns), data.normals(self.columns)]

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        x, gain, bias = inputs
        return normalized(xp, x - x.mean(axis=1, keepdims=True)) * gain + bias


class RmsNorm(Rows):
    def draw(self, data: Data) -> list[Array]:
        return [*super().draw(data), data.normals(self.columns)]

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        return normalized(xp, inputs[0]) * inputs[1]


def normalized(xp: Namespace, x: Value) -> Value:
    return x * (1 / xp.sqrt((x * x).mean(axis=1, keepdims=True) + EPSILON))


class RowArgmin(Rows, Choice):
    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        return inputs[0].argmin(axis=1)

    def costs(self, places: Array, *inputs: Array) -> Array:
        return inputs[0][np.arange(self.rows), places]


@dataclass(frozen=True)
class SelfAttention(Job):
    heads: int
    tokens: int
    width: int

    @property
    def scale(self) -> float:
        return float(self.width**-0.5)

    def draw(self, data: Data) -> list[Array]:
        return [data.normals(self.heads, self.tokens, self.width) for _ in range(3)]

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        q, k, v = inputs
        return softmax_product(xp, q * self.scale @ k.mT, v)

    def forms(self, xp: Namespace) -> Forms:
        def by_heads(*inputs: Value) -> Value:
            return xp.stack([self.compute(xp, *(x[h] for x in inputs)) for h in range(self.heads)])

        return super().forms(xp) | {"by heads": by_heads}


@dataclass(frozen=True)
class Product(Job):
    m: int
    k: int
    n: int


class CosFeatures(Product):
    def draw(self, data: Data) -> list[Array]:
        return [data.normals(self.m, self.k), data.normals(self.k, self.n)]

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        return xp.cos(inputs[0] @ inputs[1])


class ComplexMatmul(Product):
    def draw(self, data: Data) -> list[Array]:
        return [data.complexes(self.m, self.k), data.complexes(self.k, self.n)]

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        return inputs[0] @ inputs[1]


class Hamming(Product):
    """A code is `k` words of 64 bits."""

    def draw(self, data: Data) -> list[Array]:
        return [data.integers(0, 2**64, (codes, self.k), np.uint64) for codes in (self.m, self.n)]

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        a, b = inputs
        counts = (xp.bitwise_count(a[:, k, None] ^ b[:, k]).astype("int32") for k in range(self.k))
        return reduce(add, counts)


@dataclass(frozen=True)
class Covariance(Job):
    batch: int
    sensors: int
    samples: int

    def draw(self, data: Data) -> list[Array]:
        return [data.complexes(self.batch, self.sensors, self.samples)]

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        return inputs[0] @ inputs[0].conj().mT

    def in_real_parts(self, xp: Namespace, x: Value) -> Value:
        parts, n = xp.concatenate([x.real, x.imag], axis=1), self.sensors
        gram = parts @ parts.mT
        return gram[:, :n, :n] + gram[:, n:, n:] + 1j * (gram[:, n:, :n] - gram[:, :n, n:])

    def forms(self, xp: Namespace) -> Forms:
        return super().forms(xp) | {"real parts": partial(self.in_real_parts, xp)}


@dataclass(frozen=True)
class L1Conv(Job):
    """A 3x3 convolution in NHWC that sums absolute differences. `size` is the output's."""

    batch: int
    size: int
    channels: int
    filters: int

    def draw(self, data: Data) -> list[Array]:
        side = self.size + 2
        return [
            data.normals(self.batch, side, side, self.channels),
            data.normals(3, 3, self.channels, self.filters),
        ]

    def taps(self, x: Value) -> list[Value]:
        places = itertools.product(range(3), repeat=2)
        return [x[:, i : i + self.size, j : j + self.size] for i, j in places]

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        x, weights = inputs
        pairs = zip(self.taps(x), weights.reshape(9, self.channels, self.filters))
        return reduce(add, (xp.abs(tap[..., None] - w).sum(axis=3) for tap, w in pairs))

    def by_patches(self, xp: Namespace, x: Value, weights: Value) -> Value:
        patches = xp.concatenate(self.taps(x), axis=3)
        return xp.abs(patches[..., None] - weights.reshape(-1, self.filters)).sum(axis=3)

    def forms(self, xp: Namespace) -> Forms:
        return super().forms(xp) | {"patches": partial(self.by_patches, xp)}
