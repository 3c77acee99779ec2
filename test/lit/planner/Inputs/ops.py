from rlinalg.dsl import *


@linalg_structured_op
def min_plus(A=TensorDef(T, S.M, S.K), B=TensorDef(T, S.K, S.N), C=TensorDef(T, S.M, S.N, output=True)):
    C[D.m, D.n] = ReduceFn.min_signed[D.k](A[D.m, D.k] + B[D.k, D.n])


@linalg_structured_op
def row_sum(X=TensorDef(T, S.M, S.K), O=TensorDef(T, S.M, output=True)):
    O[D.m] += X[D.m, D.k]


@linalg_structured_op
def flip(X=TensorDef(T, S.M, S.N), O=TensorDef(T, S.N, S.M, output=True)):
    O[D.n, D.m] = X[D.m, D.n]


@linalg_structured_op
def spread(X=TensorDef(T, S.W, S.C), K=TensorDef(T, S.KW, S.C, S.F), O=TensorDef(T, S.OW, S.F, output=True)):
    O[2 * D.w + D.kw, D.f] += X[D.w, D.c] * K[D.kw, D.c, D.f]


@linalg_structured_op
def repeat(X=TensorDef(T, S.M, S.N), O=TensorDef(T, S.M, S.OW, output=True)):
    O[D.m, D.w] = X[D.m, D.w // 2]


@linalg_structured_op
def interleave(X=TensorDef(T, S.C, S.N), O=TensorDef(T, S.N, S.C, output=True)):
    O[D.n, D.c] = X[D.c, D.n]


@linalg_structured_op
def wrap(X=TensorDef(T, S.N), K=TensorDef(T, S.K), O=TensorDef(T, S.N, output=True)):
    O[D.i] += X[(D.i + D.k) % 203] * X[D.i // 35] * K[D.k]


@linalg_structured_op
def by_channel(X=TensorDef(T, S.P, S.C), V=TensorDef(T, S.C), O=TensorDef(T, S.P, S.C, output=True)):
    O[D.p, D.c] = X[D.p, D.c] * UnaryFn.rsqrt(UnaryFn.abs(V[D.c]))
