from rlinalg.dsl import *


@linalg_structured_op
def strided(X=TensorDef(T, S.N), K=TensorDef(T, S.K), O=TensorDef(T, S.M, output=True)):
    O[D.i] += X[2 * D.i + D.k] * K[D.k]


@linalg_structured_op
def first_max(X=TensorDef(T, S.N), O=TensorDef(I64, output=True)):
    O[None] = ReduceFn.argmax[D.i](X[D.i])


@linalg_structured_op
def softmax(X=TensorDef(T, S.N), O=TensorDef(T, S.N, output=True)):
    e = UnaryFn.exp(X[D.i] - ReduceFn.max[D.i](X[D.i]))
    O[D.i] = e / ReduceFn.add[D.i](e)
