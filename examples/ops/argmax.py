"""Several outputs, and a reduction that is written out with `select`."""

from rlinalg.dsl import *


@linalg_structured_op
def argmax(
    I=TensorDef(T, S.M, S.N),
    best=TensorDef(T, S.M, output=True),
    where=TensorDef(I64, S.M, output=True),
):
    """The greatest element of each row, and the first column that holds it. NaN counts as greatest."""
    domain(D.m, D.n)
    # Reading an output gives its value before this iteration.
    x, so_far = I[D.m, D.n], best[D.m]
    first_nan = (x != x) * (so_far == so_far)
    where[D.m] = TernaryFn.select((x > so_far) + first_nan, TypeFn.cast_signed(I64, index(D.n)), where[D.m])
    best[D.m] = ReduceFn.max_signed[D.n](x)
