from rlinalg.dsl import *


@linalg_structured_op
def min_plus(A=TensorDef(T, S.M, S.K), B=TensorDef(T, S.K, S.N), C=TensorDef(T, S.M, S.N, output=True)):
    """A matrix product in which `min` adds and `+` multiplies."""
    domain(D.m, D.n, D.k)
    C[D.m, D.n] = ReduceFn.min_signed[D.k](A[D.m, D.k] + B[D.k, D.n])
