"""Ops that no library has. Ours are defined in `benches/ops.py`."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from .base import MAX, MIN, SUM, Namespace, Reducer, Value, Workload, joined
from .ir import Function, Tensor

Term = Callable[[Value, Value], Value]

# A term closes over its namespace, so that Numba can compile it.
BODIES: dict[str, tuple[Reducer, Callable[[Namespace], Term]]] = {
    "min_plus": (MIN, lambda xp: lambda a, b: a + b),
    "max_times": (MAX, lambda xp: lambda a, b: a * b),
    "max_min": (MAX, lambda xp: lambda a, b: xp.minimum(a, b)),
    "l1_distance": (SUM, lambda xp: lambda a, b: xp.abs(a - b)),
    "chebyshev": (MAX, lambda xp: lambda a, b: xp.abs(a - b)),
    "intersection": (SUM, lambda xp: lambda a, b: xp.minimum(a, b)),
    "gauss_sum": (SUM, lambda xp: lambda a, b: xp.exp(-((a - b) * (a - b)))),
    "laplace_sum": (SUM, lambda xp: lambda a, b: xp.exp(-xp.abs(a - b))),
    "tanh_sum": (SUM, lambda xp: lambda a, b: xp.tanh(a * b)),
    "dilate": (MAX, lambda xp: lambda a, b: a + b),
    "erode": (MIN, lambda xp: lambda a, b: a - b),
    "template_match": (SUM, lambda xp: lambda a, b: xp.abs(a - b)),
}
SEMIRINGS = ("min_plus", "max_times", "max_min")
DISTANCES = ("l1_distance", "chebyshev", "intersection")
KERNELS = ("gauss_sum", "laplace_sum", "tanh_sum")
FILTERS = ("dilate", "erode", "template_match")


@dataclass(frozen=True)
class Custom(Workload):
    op: str

    @property
    def group(self) -> str:
        return "custom"

    @property
    def reducer(self) -> Reducer:
        return BODIES[self.op][0]

    def term(self, xp: Namespace) -> Term:
        return BODIES[self.op][1](xp)


@dataclass(frozen=True)
class Pairwise(Custom):
    """A matrix product with another body. A distance compares rows with rows."""

    m: int
    k: int
    n: int

    @property
    def by_rows(self) -> bool:
        return self.op in DISTANCES

    @property
    def name(self) -> str:
        return f"{self.op}_{joined([self.m, self.k, self.n])}"

    @property
    def flops(self) -> int:
        return 2 * self.m * self.k * self.n

    def build(self, f: Function) -> Tensor:
        a = f.argument([self.m, self.k])
        b = f.argument([self.n, self.k] if self.by_rows else [self.k, self.n])
        out = f.filled([a.sizes[0], b.sizes[0 if self.by_rows else 1]], self.reducer.identity)
        return f.named(f"rlinalg.{self.op}", [a, b], out)

    def rows(self, xp: Namespace, a: Value, b: Value) -> Value:
        """The result for the rows `a`, through a temporary of rank three."""
        terms = self.term(xp)(a[:, None, :] if self.by_rows else a[:, :, None], b)
        return getattr(xp, self.reducer.name)(terms, axis=2 if self.by_rows else 1)

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        a, b = inputs
        step = max(1, 2**16 // (self.k * self.n))
        return xp.concatenate([self.rows(xp, a[i : i + step], b) for i in range(0, self.m, step)])


@dataclass(frozen=True)
class KernelSum(Custom):
    """`o[i] += term(x[i], y[j]) * w[j]`."""

    targets: int
    sources: int

    @property
    def name(self) -> str:
        return f"{self.op}_{joined([self.targets, self.sources])}"

    @property
    def flops(self) -> int:
        return 5 * self.targets * self.sources

    def build(self, f: Function) -> Tensor:
        x, y, w = f.argument([self.targets]), f.argument([self.sources]), f.argument([self.sources])
        return f.named(f"rlinalg.{self.op}", [x, y, w], f.filled(x.sizes))

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        x, y, w = inputs
        return self.term(xp)(x[:, None], y) @ w


@dataclass(frozen=True)
class Filter(Custom):
    """A window over a square image of one channel."""

    size: int
    taps: int

    @property
    def name(self) -> str:
        return f"{self.op}_{self.size}x{self.size}_k{self.taps}"

    @property
    def flops(self) -> int:
        return 2 * self.size**2 * self.taps**2

    def build(self, f: Function) -> Tensor:
        x, window = f.argument([self.size + self.taps - 1] * 2), f.argument([self.taps] * 2, fixed=(0, 1))
        out = f.filled([f.derived(side, 1 - self.taps) for side in x.sizes], self.reducer.identity)
        return f.named(f"rlinalg.{self.op}", [x, window], out)

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        (x, window), n, term = inputs, self.size, self.term(xp)
        taps = itertools.product(range(self.taps), repeat=2)
        terms = (term(x[i : i + n, j : j + n], window[i, j]) for i, j in taps)
        return reduce(getattr(xp, self.reducer.pairwise), terms)
