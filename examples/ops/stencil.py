"""Stencils: one tensor read at several subscripts."""

from rlinalg.dsl import *


@linalg_structured_op
def laplacian(I=TensorDef(T, S.H + 2, S.W + 2), O=TensorDef(T, S.H, S.W, output=True)):
    """The five-point Laplacian of the interior of a grid."""

    def at(down, right):
        return I[D.y + 1 + down, D.x + 1 + right]

    domain(D.y, D.x)
    O[D.y, D.x] = at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) - 4 * at(0, 0)
