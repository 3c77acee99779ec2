"""Contractions, transposes and reductions."""

import math
from dataclasses import dataclass

from .base import Namespace, Reducer, Value, Workload, joined
from .ir import Function, Tensor, indexing_maps, operands

NAMED = {"mk,kn->mn": "matmul", "mk,k->m": "matvec", "k,kn->n": "vecmat", "bmk,bkn->bmn": "batch_matmul"}
DENSE = {"mk,kn->mn", "mk,nk->mn", "mk,k->m", "k,kn->n"}


@dataclass(frozen=True)
class Contraction(Workload):
    subscripts: str
    sizes: tuple[int, ...]
    """One for each letter, in order of first appearance."""
    element: str = "f32"
    """Integers accumulate in i32."""

    @property
    def terms(self) -> list[str]:
        return self.subscripts.replace("->", ",").split(",")

    @property
    def extents(self) -> dict[str, int]:
        return dict(zip(dict.fromkeys("".join(self.terms)), self.sizes, strict=True))

    @property
    def is_matmul(self) -> bool:
        """Whether `a @ b` computes it."""
        return self.subscripts in NAMED

    @property
    def is_integer(self) -> bool:
        return self.element.startswith("i")

    @property
    def name(self) -> str:
        kind = NAMED.get(self.subscripts, "contract_" + "_".join(self.terms))
        return f"{kind}{'' if self.element == 'f32' else '_' + self.element}_{joined(self.sizes)}"

    @property
    def group(self) -> str:
        return "dense" if self.subscripts in DENSE else "structured"

    @property
    def flops(self) -> int:
        return 2 * math.prod(self.sizes)

    def build(self, f: Function) -> Tensor:
        *terms, output = self.terms
        inputs = [f.argument([self.extents[letter] for letter in term], self.element) for term in terms]
        sizes = {letter: size for term, t in zip(terms, inputs) for letter, size in zip(term, t.sizes)}
        out = f.filled([sizes[letter] for letter in output], 0, "i32" if self.is_integer else self.element)
        op = NAMED.get(self.subscripts, f"contract {indexing_maps(self.subscripts)[0]}")
        return f.named(f"linalg.{op}", inputs, out)

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        return xp.matmul(*inputs) if self.is_matmul else xp.einsum(self.subscripts, *inputs, optimize=True)


def matmul(m: int, k: int, n: int, element: str = "f32") -> Contraction:
    return Contraction("mk,kn->mn", (m, k, n), element)


@dataclass(frozen=True)
class DenseLayer(Workload):
    """A matmul, a bias and a ReLU."""

    m: int
    k: int
    n: int

    @property
    def name(self) -> str:
        return f"matmul_bias_relu_{joined([self.m, self.k, self.n])}"

    @property
    def group(self) -> str:
        return "structured"

    @property
    def flops(self) -> int:
        return 2 * self.m * self.n * (self.k + 1)

    def build(self, f: Function) -> Tensor:
        a, b, bias = f.argument([self.m, self.k]), f.argument([self.k, self.n]), f.argument([self.n])
        product = f.named("linalg.matmul", [a, b], f.filled([a.sizes[0], b.sizes[1]]))
        body = "arith.addf %a, %b", f"arith.maximumf %v0, {f.constant(0)}"
        return f.generic("mn,n->mn", [product, bias], f.empty(product.sizes), *body)

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        a, b, bias = inputs
        return xp.maximum(a @ b + bias, 0)


@dataclass(frozen=True)
class Transpose(Workload):
    shape: tuple[int, ...]
    permutation: tuple[int, ...] = (1, 0)

    @property
    def name(self) -> str:
        return f"transpose_{joined(self.shape)}_to{''.join(map(str, self.permutation))}"

    @property
    def group(self) -> str:
        return "structured"

    @property
    def flops(self) -> int:
        return 0

    def build(self, f: Function) -> Tensor:
        x = f.argument(self.shape)
        out = f.empty([x.sizes[axis] for axis in self.permutation])
        order = f"permutation = {list(self.permutation)}"
        return f.like(out, f"linalg.transpose ins({operands([x])}) outs({operands([out])}) {order}")

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        return xp.transpose(inputs[0], self.permutation)


@dataclass(frozen=True)
class Reduction(Workload):
    """Of one axis of a matrix."""

    reducer: Reducer
    shape: tuple[int, int]
    axis: int

    @property
    def name(self) -> str:
        return f"{('column', 'row')[self.axis]}_{self.reducer.name}_{joined(self.shape)}"

    @property
    def group(self) -> str:
        return "structured"

    @property
    def flops(self) -> int:
        return math.prod(self.shape)

    def build(self, f: Function) -> Tensor:
        x = f.argument(self.shape)
        out = f.filled([x.sizes[1 - self.axis]], self.reducer.identity)
        return f.generic(("ij->j", "ij->i")[self.axis], [x], out, f"{self.reducer.arith} %o, %a")

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        return getattr(xp, self.reducer.name)(inputs[0], axis=self.axis)
