"""Mixed types: unsigned activations, signed weights and a wide accumulator."""

from rlinalg.dsl import *


@linalg_structured_op
def quantized_conv_1d(
    I=TensorDef(I8, S.W, S.C),
    K=TensorDef(I8, S.KW, S.C, S.F),
    zero_point=ScalarDef(I32),
    O=TensorDef(I32, S.OW, S.F, output=True),
    strides=IndexAttrDef(S.SW, default=[1]),
):
    """Convolves unsigned 8-bit activations, less their zero point, with signed 8-bit weights."""
    domain(D.ow, D.f, D.kw, D.c)
    activation = TypeFn.cast_unsigned(I32, I[D.ow * S.SW + D.kw, D.c]) - zero_point
    O[D.ow, D.f] += activation * TypeFn.cast_signed(I32, K[D.kw, D.c, D.f])
