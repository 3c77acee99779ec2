"""A matrix product over another semiring."""

from rlinalg.dsl import *


@linalg_structured_op
def min_plus(A=TensorDef(T, S.M, S.K), B=TensorDef(T, S.K, S.N), O=TensorDef(T, S.M, S.N, output=True)):
    """The length of the shortest path from m to n that takes an edge of A and then an edge of B."""
    domain(D.m, D.n, D.k)
    O[D.m, D.n] = ReduceFn.min_signed[D.k](A[D.m, D.k] + B[D.k, D.n])
