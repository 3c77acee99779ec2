"""Convolutions. None pads its input or flips its filter.

A name gives the layout of the input and then of the filter: n batch; d, h, w space; c input channel;
f output channel; g group.
"""

from rlinalg.dsl import *

T1, T2 = TV.T1, TV.T2
n, c, f, g = D.n, D.c, D.f, D.g

# The input position that the window element (kd, kh, kw) of the output position (od, oh, ow) reads.
od, oh, ow, kd, kh, kw = D.od, D.oh, D.ow, D.kd, D.kh, D.kw
d, h, w = od * S.SD + kd * S.DD, oh * S.SH + kh * S.DH, ow * S.SW + kw * S.DW

STRIDES_1D = IndexAttrDef(S.SW, default=[1])
STRIDES_2D = IndexAttrDef(S.SH, S.SW, default=[1, 1])
STRIDES_3D = IndexAttrDef(S.SD, S.SH, S.SW, default=[1, 1, 1])
DILATIONS_1D = IndexAttrDef(S.DW, default=[1])
DILATIONS_2D = IndexAttrDef(S.DH, S.DW, default=[1, 1])
DILATIONS_3D = IndexAttrDef(S.DD, S.DH, S.DW, default=[1, 1, 1])


def signed(x):
    return TypeFn.cast_signed(U, x)


def centred(x, zero_point):
    return signed(x) - signed(zero_point)


@linalg_structured_op
def conv_1d(I=TensorDef(T1, S.W), K=TensorDef(T2, S.KW), O=TensorDef(U, S.OW, output=True)):
    """Slides a filter over one signal, with no channels, strides or dilations."""
    implements(ConvolutionOpInterface)
    domain(ow, kw)
    O[ow] += signed(I[ow + kw]) * signed(K[kw])


@linalg_structured_op
def conv_2d(I=TensorDef(T1, S.H, S.W), K=TensorDef(T2, S.KH, S.KW), O=TensorDef(U, S.OH, S.OW, output=True)):
    """Slides a filter over one image, with no channels, strides or dilations."""
    implements(ConvolutionOpInterface)
    domain(oh, ow, kh, kw)
    O[oh, ow] += signed(I[oh + kh, ow + kw]) * signed(K[kh, kw])


@linalg_structured_op
def conv_3d(
    I=TensorDef(T1, S.D, S.H, S.W),
    K=TensorDef(T2, S.KD, S.KH, S.KW),
    O=TensorDef(U, S.OD, S.OH, S.OW, output=True),
):
    """Slides a filter over one volume, with no channels, strides or dilations."""
    implements(ConvolutionOpInterface)
    domain(od, oh, ow, kd, kh, kw)
    O[od, oh, ow] += signed(I[od + kd, oh + kh, ow + kw]) * signed(K[kd, kh, kw])


@linalg_structured_op
def conv_1d_nwc_wcf(
    I=TensorDef(T1, S.N, S.W, S.C),
    K=TensorDef(T2, S.KW, S.C, S.F),
    O=TensorDef(U, S.N, S.OW, S.F, output=True),
    strides=STRIDES_1D,
    dilations=DILATIONS_1D,
):
    """1-D convolution with the channels last."""
    implements(ConvolutionOpInterface)
    domain(n, ow, f, kw, c)
    O[n, ow, f] += signed(I[n, w, c]) * signed(K[kw, c, f])


@linalg_structured_op
def conv_1d_ncw_fcw(
    I=TensorDef(T1, S.N, S.C, S.W),
    K=TensorDef(T2, S.F, S.C, S.KW),
    O=TensorDef(U, S.N, S.F, S.OW, output=True),
    strides=STRIDES_1D,
    dilations=DILATIONS_1D,
):
    """1-D convolution with the channels first."""
    implements(ConvolutionOpInterface)
    domain(n, f, ow, c, kw)
    O[n, f, ow] += signed(I[n, c, w]) * signed(K[f, c, kw])


@linalg_structured_op
def conv_2d_nhwc_hwcf(
    I=TensorDef(T1, S.N, S.H, S.W, S.C),
    K=TensorDef(T2, S.KH, S.KW, S.C, S.F),
    O=TensorDef(U, S.N, S.OH, S.OW, S.F, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """2-D convolution with the channels last, and the output channel last in the filter."""
    implements(ConvolutionOpInterface)
    domain(n, oh, ow, f, kh, kw, c)
    O[n, oh, ow, f] += signed(I[n, h, w, c]) * signed(K[kh, kw, c, f])


@linalg_structured_op
def conv_2d_nhwc_hwcf_q(
    I=TensorDef(T1, S.N, S.H, S.W, S.C),
    K=TensorDef(T2, S.KH, S.KW, S.C, S.F),
    i_zero=ScalarDef(I32),
    k_zero=ScalarDef(I32),
    O=TensorDef(U, S.N, S.OH, S.OW, S.F, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """`conv_2d_nhwc_hwcf` on quantized operands: each has its zero point subtracted first."""
    implements(ConvolutionOpInterface)
    domain(n, oh, ow, f, kh, kw, c)
    O[n, oh, ow, f] += centred(I[n, h, w, c], i_zero) * centred(K[kh, kw, c, f], k_zero)


@linalg_structured_op
def conv_2d_nhwc_fhwc(
    I=TensorDef(T1, S.N, S.H, S.W, S.C),
    K=TensorDef(T2, S.F, S.KH, S.KW, S.C),
    O=TensorDef(U, S.N, S.OH, S.OW, S.F, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """2-D convolution with the channels last, and the output channel first in the filter."""
    implements(ConvolutionOpInterface)
    domain(n, oh, ow, f, kh, kw, c)
    O[n, oh, ow, f] += signed(I[n, h, w, c]) * signed(K[f, kh, kw, c])


@linalg_structured_op
def conv_2d_nhwc_fhwc_q(
    I=TensorDef(T1, S.N, S.H, S.W, S.C),
    K=TensorDef(T2, S.F, S.KH, S.KW, S.C),
    i_zero=ScalarDef(I32),
    k_zero=ScalarDef(I32),
    O=TensorDef(U, S.N, S.OH, S.OW, S.F, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """`conv_2d_nhwc_fhwc` on quantized operands: each has its zero point subtracted first."""
    implements(ConvolutionOpInterface)
    domain(n, oh, ow, f, kh, kw, c)
    O[n, oh, ow, f] += centred(I[n, h, w, c], i_zero) * centred(K[f, kh, kw, c], k_zero)


@linalg_structured_op
def conv_2d_nchw_fchw(
    I=TensorDef(T1, S.N, S.C, S.H, S.W),
    K=TensorDef(T2, S.F, S.C, S.KH, S.KW),
    O=TensorDef(U, S.N, S.F, S.OH, S.OW, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """2-D convolution with the channels first."""
    implements(ConvolutionOpInterface)
    domain(n, f, oh, ow, c, kh, kw)
    O[n, f, oh, ow] += signed(I[n, c, h, w]) * signed(K[f, c, kh, kw])


@linalg_structured_op
def conv_2d_nchw_fchw_q(
    I=TensorDef(T1, S.N, S.C, S.H, S.W),
    K=TensorDef(T2, S.F, S.C, S.KH, S.KW),
    i_zero=ScalarDef(I32),
    k_zero=ScalarDef(I32),
    O=TensorDef(U, S.N, S.F, S.OH, S.OW, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """`conv_2d_nchw_fchw` on quantized operands: each has its zero point subtracted first."""
    implements(ConvolutionOpInterface)
    domain(n, f, oh, ow, c, kh, kw)
    O[n, f, oh, ow] += centred(I[n, c, h, w], i_zero) * centred(K[f, c, kh, kw], k_zero)


@linalg_structured_op
def conv_2d_ngchw_fgchw(
    I=TensorDef(T1, S.N, S.G, S.C, S.H, S.W),
    K=TensorDef(T2, S.F, S.G, S.C, S.KH, S.KW),
    O=TensorDef(U, S.N, S.G, S.F, S.OH, S.OW, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """Grouped 2-D convolution with the channels first, and the group second in the filter."""
    implements(ConvolutionOpInterface)
    domain(n, g, f, oh, ow, c, kh, kw)
    O[n, g, f, oh, ow] += signed(I[n, g, c, h, w]) * signed(K[f, g, c, kh, kw])


@linalg_structured_op
def conv_2d_ngchw_gfchw(
    I=TensorDef(T1, S.N, S.G, S.C, S.H, S.W),
    K=TensorDef(T2, S.G, S.F, S.C, S.KH, S.KW),
    O=TensorDef(U, S.N, S.G, S.F, S.OH, S.OW, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """Grouped 2-D convolution with the channels first, and the group first in the filter."""
    implements(ConvolutionOpInterface)
    domain(n, g, f, oh, ow, c, kh, kw)
    O[n, g, f, oh, ow] += signed(I[n, g, c, h, w]) * signed(K[g, f, c, kh, kw])


@linalg_structured_op
def conv_2d_ngchw_gfchw_q(
    I=TensorDef(T1, S.N, S.G, S.C, S.H, S.W),
    K=TensorDef(T2, S.G, S.F, S.C, S.KH, S.KW),
    i_zero=ScalarDef(I32),
    k_zero=ScalarDef(I32),
    O=TensorDef(U, S.N, S.G, S.F, S.OH, S.OW, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """`conv_2d_ngchw_gfchw` on quantized operands: each has its zero point subtracted first."""
    implements(ConvolutionOpInterface)
    domain(n, g, f, oh, ow, c, kh, kw)
    O[n, g, f, oh, ow] += centred(I[n, g, c, h, w], i_zero) * centred(K[g, f, c, kh, kw], k_zero)


@linalg_structured_op
def conv_2d_nhwgc_gfhwc(
    I=TensorDef(T1, S.N, S.H, S.W, S.G, S.C),
    K=TensorDef(T2, S.G, S.F, S.KH, S.KW, S.C),
    O=TensorDef(U, S.N, S.OH, S.OW, S.G, S.F, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """Grouped 2-D convolution with the groups and channels last."""
    implements(ConvolutionOpInterface)
    domain(n, oh, ow, g, f, kh, kw, c)
    O[n, oh, ow, g, f] += signed(I[n, h, w, g, c]) * signed(K[g, f, kh, kw, c])


@linalg_structured_op
def conv_2d_nhwgc_gfhwc_q(
    I=TensorDef(T1, S.N, S.H, S.W, S.G, S.C),
    K=TensorDef(T2, S.G, S.F, S.KH, S.KW, S.C),
    i_zero=ScalarDef(I32),
    k_zero=ScalarDef(I32),
    O=TensorDef(U, S.N, S.OH, S.OW, S.G, S.F, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """`conv_2d_nhwgc_gfhwc` on quantized operands: each has its zero point subtracted first."""
    implements(ConvolutionOpInterface)
    domain(n, oh, ow, g, f, kh, kw, c)
    O[n, oh, ow, g, f] += centred(I[n, h, w, g, c], i_zero) * centred(K[g, f, kh, kw, c], k_zero)


@linalg_structured_op
def conv_3d_ndhwc_dhwcf(
    I=TensorDef(T1, S.N, S.D, S.H, S.W, S.C),
    K=TensorDef(T2, S.KD, S.KH, S.KW, S.C, S.F),
    O=TensorDef(U, S.N, S.OD, S.OH, S.OW, S.F, output=True),
    strides=STRIDES_3D,
    dilations=DILATIONS_3D,
):
    """3-D convolution with the channels last."""
    implements(ConvolutionOpInterface)
    domain(n, od, oh, ow, f, kd, kh, kw, c)
    O[n, od, oh, ow, f] += signed(I[n, d, h, w, c]) * signed(K[kd, kh, kw, c, f])


@linalg_structured_op
def conv_3d_ndhwc_dhwcf_q(
    I=TensorDef(T1, S.N, S.D, S.H, S.W, S.C),
    K=TensorDef(T2, S.KD, S.KH, S.KW, S.C, S.F),
    i_zero=ScalarDef(I32),
    k_zero=ScalarDef(I32),
    O=TensorDef(U, S.N, S.OD, S.OH, S.OW, S.F, output=True),
    strides=STRIDES_3D,
    dilations=DILATIONS_3D,
):
    """`conv_3d_ndhwc_dhwcf` on quantized operands: each has its zero point subtracted first."""
    implements(ConvolutionOpInterface)
    domain(n, od, oh, ow, f, kd, kh, kw, c)
    O[n, od, oh, ow, f] += centred(I[n, d, h, w, c], i_zero) * centred(K[kd, kh, kw, c, f], k_zero)


@linalg_structured_op
def conv_3d_ncdhw_fcdhw(
    I=TensorDef(T1, S.N, S.C, S.D, S.H, S.W),
    K=TensorDef(T2, S.F, S.C, S.KD, S.KH, S.KW),
    O=TensorDef(U, S.N, S.F, S.OD, S.OH, S.OW, output=True),
    strides=STRIDES_3D,
    dilations=DILATIONS_3D,
):
    """3-D convolution with the channels first."""
    implements(ConvolutionOpInterface)
    domain(n, f, od, oh, ow, c, kd, kh, kw)
    O[n, f, od, oh, ow] += signed(I[n, c, d, h, w]) * signed(K[f, c, kd, kh, kw])
