from rlinalg.dsl import *


@linalg_structured_op
def window_max(
    I=TensorDef(T, S.OW * S.SW + S.KW * S.DW),
    K=TensorDef(TV.T2, S.KW, index_dims=[D.kw]),
    O=TensorDef(U, S.OW, output=True),
    strides=IndexAttrDef(S.SW, default=[1]),
    dilations=IndexAttrDef(S.DW, default=[1]),
    cast=TypeFnAttrDef(default=TypeFn.cast_signed),
):
    domain(D.ow, D.kw)
    O[D.ow] = ReduceFn.max_signed[D.kw](cast(U, I[D.ow * S.SW + D.kw * S.DW]))


@linalg_structured_op
def difference(I=TensorDef(T, S.N + 1), O=TensorDef(T, S.N, output=True)):
    O[D.i] = I[D.i + 1] - I[D.i]


@linalg_structured_op
def spread(
    I=TensorDef(T, S.N),
    O=TensorDef(T, S.M, output=True),
    step=IndexAttrDef(S.STEP, default=[1]),
):
    O[D.i * S.STEP] = I[D.i]


@linalg_structured_op
def repeat(
    I=TensorDef(T, S.N),
    O=TensorDef(T, S.M, output=True),
    times=IndexAttrDef(S.TIMES, default=[2]),
):
    O[D.i] = I[D.i // S.TIMES]


@linalg_structured_op
def square_sum(A=TensorDef(T, S.N, S.N), O=TensorDef(T, output=True)):
    O[None] += A[D.i, D.j]


@linalg_structured_op
def halve(I=TensorDef(T, S.N), O=TensorDef(T, S.N, output=True)):
    O[D.i] = I[D.i] * 0.5


@linalg_structured_op
def sum_and_product(
    I=TensorDef(T, S.N),
    Sum=TensorDef(T, output=True),
    Product=TensorDef(T, output=True),
):
    Sum[None] += I[D.i]
    Product[None] *= I[D.i]
