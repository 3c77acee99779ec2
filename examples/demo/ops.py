from rlinalg.dsl import *


@linalg_structured_op
def l1_distances(
    X=TensorDef(T, S.M, S.K),
    Y=TensorDef(T, S.N, S.K),
    O=TensorDef(T, S.M, S.N, output=True),
):
    """The Manhattan distance from each row of X to each row of Y."""
    O[D.m, D.n] += UnaryFn.abs(X[D.m, D.k] - Y[D.n, D.k])
