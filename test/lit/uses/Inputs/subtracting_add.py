from rlinalg.dsl import *


@linalg_structured_op
def add(A=TensorDef(T), B=TensorDef(T), O=TensorDef(T, output=True)):
    O[None] = A[None] - B[None]
