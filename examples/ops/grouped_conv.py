"""Attributes in a subscript, and a subscript that joins two loops."""

from rlinalg.dsl import *


@linalg_structured_op
def grouped_conv_1d(
    I=TensorDef(T, S.W, S.G * S.CG),
    K=TensorDef(T, S.G, S.KW, S.C, S.F),
    O=TensorDef(T, S.OW, S.G, S.F, output=True),
    group_size=AttributeDef(S.CG),
    dilations=IndexAttrDef(S.DW, default=[1]),
):
    """Convolves each run of `group_size` input channels with its own filters, without a reshape."""
    domain(D.ow, D.g, D.f, D.kw, D.c)
    O[D.ow, D.g, D.f] += I[D.ow + D.kw * S.DW, D.g * S.CG + D.c] * K[D.g, D.kw, D.c, D.f]
