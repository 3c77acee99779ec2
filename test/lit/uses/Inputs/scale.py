from rlinalg.dsl import *


@linalg_structured_op
def decimate(
    I=TensorDef(T, S.M * S.STEP),
    gain=ScalarDef(T),
    O=TensorDef(U, S.M, output=True),
    step=AttributeDef(S.STEP),
):
    O[D.m] = cast(U, I[D.m * S.STEP]) * cast(U, gain)
