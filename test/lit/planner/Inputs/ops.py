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
