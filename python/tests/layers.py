"""Ops that the tests of both frameworks use."""

from rlinalg.dsl import *


@linalg_structured_op
def gauss_sum(
    X=TensorDef(T, S.N, S.K), Y=TensorDef(T, S.M, S.K), w=TensorDef(T, S.M), O=TensorDef(T, S.N, output=True)
):
    """A sum of Gaussians."""
    d = ReduceFn.add[D.k]((X[D.i, D.k] - Y[D.j, D.k]) ** 2)
    O[D.i] += UnaryFn.exp(-d) * w[D.j]


@linalg_structured_op
def softmax(X=TensorDef(T, S.M, S.N), O=TensorDef(T, S.M, S.N, output=True)):
    e = UnaryFn.exp(X[D.m, D.n] - ReduceFn.max_signed[D.n](X[D.m, D.n]))
    O[D.m, D.n] = e / ReduceFn.add[D.n](e)


@linalg_structured_op
def bag(E=TensorDef(T, S.V, S.K), I=TensorDef(I64, S.B, S.L), O=TensorDef(T, S.B, S.K, output=True)):
    O[D.b, D.k] += E[I[D.b, D.l], D.k]


@linalg_structured_op
def group_sums(X=TensorDef(T, S.N, S.K), L=TensorDef(TV.L, S.N), O=TensorDef(T, S.G, S.K, output=True)):
    O[L[D.n], D.k] += X[D.n, D.k]


@linalg_structured_op
def extremes(
    X=TensorDef(T, S.M, S.N),
    low=TensorDef(T, S.M, output=True),
    where=TensorDef(I64, S.M, output=True),
    high=TensorDef(T, S.M, output=True),
):
    low[D.m] = ReduceFn.min[D.n](X[D.m, D.n])
    where[D.m] = ReduceFn.argmax[D.n](X[D.m, D.n])
    high[D.m] = ReduceFn.max[D.n](X[D.m, D.n])


@linalg_structured_op
def halve(X=TensorDef(T, S.N, pad="edge"), O=TensorDef(T, (S.N + 1) // 2, output=True)):
    O[D.i] = (X[2 * D.i] + X[2 * D.i + 1]) / 2


@linalg_structured_op
def repeat(X=TensorDef(T, S.N), O=TensorDef(T, S.M, output=True)):
    O[D.i] = X[D.i // 2]


@linalg_structured_op
def lagged(X=TensorDef(T, S.N), Y=TensorDef(T, S.M), O=TensorDef(T, S.L, output=True)):
    O[D.i] = X[D.i + 1] * Y[2 * D.i]


@linalg_structured_op
def count_up(O=TensorDef(I64, S.N, output=True)):
    O[D.i] = TypeFn.cast_signed(I64, index(D.i))


@linalg_structured_op
def running(X=TensorDef(T, S.N), top=TensorDef(T, output=True), O=TensorDef(T, output=True)):
    """Has no gradient, since one output reads the running value of the other."""
    O[None] = TernaryFn.select(X[D.i] > top[None], 2 * X[D.i], O[None])
    top[None] = ReduceFn.max[D.i](X[D.i])
