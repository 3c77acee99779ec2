"""Depthwise convolutions. None pads its input or flips its filter.

A name gives the layout of the input and then of the filter: n batch; d, h, w space; c channel;
m channel multiplier.
"""

from rlinalg.dsl import *

T1, T2 = TV.T1, TV.T2
n, c, m = D.n, D.c, D.m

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
def depthwise_conv_1d_nwc_wc(
    I=TensorDef(T1, S.N, S.W, S.C),
    K=TensorDef(T2, S.KW, S.C),
    O=TensorDef(U, S.N, S.OW, S.C, output=True),
    strides=STRIDES_1D,
    dilations=DILATIONS_1D,
):
    """1-D convolution of each channel with its own filter, with the channels last."""
    implements(ConvolutionOpInterface)
    domain(n, ow, c, kw)
    O[n, ow, c] += signed(I[n, w, c]) * signed(K[kw, c])


@linalg_structured_op
def depthwise_conv_1d_ncw_cw(
    I=TensorDef(T1, S.N, S.C, S.W),
    K=TensorDef(T2, S.C, S.KW),
    O=TensorDef(U, S.N, S.C, S.OW, output=True),
    strides=STRIDES_1D,
    dilations=DILATIONS_1D,
):
    """1-D convolution of each channel with its own filter, with the channels first."""
    implements(ConvolutionOpInterface)
    domain(n, ow, c, kw)
    O[n, c, ow] += signed(I[n, c, w]) * signed(K[c, kw])


@linalg_structured_op
def depthwise_conv_1d_nwc_wcm(
    I=TensorDef(T1, S.N, S.W, S.C),
    K=TensorDef(T2, S.KW, S.C, S.M),
    O=TensorDef(U, S.N, S.OW, S.C, S.M, output=True),
    strides=STRIDES_1D,
    dilations=DILATIONS_1D,
):
    """1-D convolution of each channel with M filters of its own."""
    implements(ConvolutionOpInterface)
    domain(n, ow, c, m, kw)
    O[n, ow, c, m] += signed(I[n, w, c]) * signed(K[kw, c, m])


@linalg_structured_op
def depthwise_conv_2d_nhwc_hwc(
    I=TensorDef(T1, S.N, S.H, S.W, S.C),
    K=TensorDef(T2, S.KH, S.KW, S.C),
    O=TensorDef(U, S.N, S.OH, S.OW, S.C, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """2-D convolution of each channel with its own filter, with the channels last."""
    implements(ConvolutionOpInterface)
    domain(n, oh, ow, c, kh, kw)
    O[n, oh, ow, c] += signed(I[n, h, w, c]) * signed(K[kh, kw, c])


@linalg_structured_op
def depthwise_conv_2d_nhwc_hwc_q(
    I=TensorDef(T1, S.N, S.H, S.W, S.C),
    K=TensorDef(T2, S.KH, S.KW, S.C),
    i_zero=ScalarDef(I32),
    k_zero=ScalarDef(I32),
    O=TensorDef(U, S.N, S.OH, S.OW, S.C, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """`depthwise_conv_2d_nhwc_hwc` on quantized operands: each has its zero point subtracted first."""
    implements(ConvolutionOpInterface)
    domain(n, oh, ow, c, kh, kw)
    O[n, oh, ow, c] += centred(I[n, h, w, c], i_zero) * centred(K[kh, kw, c], k_zero)


@linalg_structured_op
def depthwise_conv_2d_nchw_chw(
    I=TensorDef(T1, S.N, S.C, S.H, S.W),
    K=TensorDef(T2, S.C, S.KH, S.KW),
    O=TensorDef(U, S.N, S.C, S.OH, S.OW, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """2-D convolution of each channel with its own filter, with the channels first."""
    implements(ConvolutionOpInterface)
    domain(n, oh, ow, c, kh, kw)
    O[n, c, oh, ow] += signed(I[n, c, h, w]) * signed(K[c, kh, kw])


@linalg_structured_op
def depthwise_conv_2d_nhwc_hwcm(
    I=TensorDef(T1, S.N, S.H, S.W, S.C),
    K=TensorDef(T2, S.KH, S.KW, S.C, S.M),
    O=TensorDef(U, S.N, S.OH, S.OW, S.C, S.M, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """2-D convolution of each channel with M filters of its own."""
    implements(ConvolutionOpInterface)
    domain(n, oh, ow, c, m, kh, kw)
    O[n, oh, ow, c, m] += signed(I[n, h, w, c]) * signed(K[kh, kw, c, m])


@linalg_structured_op
def depthwise_conv_2d_nhwc_hwcm_q(
    I=TensorDef(T1, S.N, S.H, S.W, S.C),
    K=TensorDef(T2, S.KH, S.KW, S.C, S.M),
    i_zero=ScalarDef(I32),
    k_zero=ScalarDef(I32),
    O=TensorDef(U, S.N, S.OH, S.OW, S.C, S.M, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """`depthwise_conv_2d_nhwc_hwcm` on quantized operands: each has its zero point subtracted first."""
    implements(ConvolutionOpInterface)
    domain(n, oh, ow, c, m, kh, kw)
    O[n, oh, ow, c, m] += centred(I[n, h, w, c], i_zero) * centred(K[kh, kw, c, m], k_zero)


@linalg_structured_op
def depthwise_conv_3d_ndhwc_dhwc(
    I=TensorDef(T1, S.N, S.D, S.H, S.W, S.C),
    K=TensorDef(T2, S.KD, S.KH, S.KW, S.C),
    O=TensorDef(U, S.N, S.OD, S.OH, S.OW, S.C, output=True),
    strides=STRIDES_3D,
    dilations=DILATIONS_3D,
):
    """3-D convolution of each channel with its own filter, with the channels last."""
    implements(ConvolutionOpInterface)
    domain(n, od, oh, ow, kd, kh, kw, c)
    O[n, od, oh, ow, c] += signed(I[n, d, h, w, c]) * signed(K[kd, kh, kw, c])


@linalg_structured_op
def depthwise_conv_3d_ncdhw_cdhw(
    I=TensorDef(T1, S.N, S.C, S.D, S.H, S.W),
    K=TensorDef(T2, S.C, S.KD, S.KH, S.KW),
    O=TensorDef(U, S.N, S.C, S.OD, S.OH, S.OW, output=True),
    strides=STRIDES_3D,
    dilations=DILATIONS_3D,
):
    """3-D convolution of each channel with its own filter, with the channels first."""
    implements(ConvolutionOpInterface)
    domain(n, od, oh, ow, kd, kh, kw, c)
    O[n, c, od, oh, ow] += signed(I[n, c, d, h, w]) * signed(K[c, kd, kh, kw])


@linalg_structured_op
def depthwise_conv_3d_ndhwc_dhwcm(
    I=TensorDef(T1, S.N, S.D, S.H, S.W, S.C),
    K=TensorDef(T2, S.KD, S.KH, S.KW, S.C, S.M),
    O=TensorDef(U, S.N, S.OD, S.OH, S.OW, S.C, S.M, output=True),
    strides=STRIDES_3D,
    dilations=DILATIONS_3D,
):
    """3-D convolution of each channel with M filters of its own."""
    implements(ConvolutionOpInterface)
    domain(n, od, oh, ow, m, kd, kh, kw, c)
    O[n, od, oh, ow, c, m] += signed(I[n, d, h, w, c]) * signed(K[kd, kh, kw, c, m])


@linalg_structured_op
def depthwise_conv_2d_input_nhwc_filter_hwc_poly(
    I=TensorDef(T1, S.N, S.H, S.W, S.C),
    K=TensorDef(T2, S.KH, S.KW, S.C),
    O=TensorDef(U, S.N, S.OH, S.OW, S.C, output=True),
    strides=IndexAttrDef(S.SH, S.SW),
    dilations=IndexAttrDef(S.DH, S.DW),
):
    """`depthwise_conv_2d_nhwc_hwc` with required attributes, and the channel as the innermost loop."""
    implements(ConvolutionOpInterface)
    domain(n, oh, ow, kh, kw, c)
    O[n, oh, ow, c] += signed(I[n, h, w, c]) * signed(K[kh, kw, c])
