"""Pooling. Each op folds its windows into the values that the output holds already.

A name gives the layout of the input: n batch; d, h, w space; c channel.
"""

from rlinalg.dsl import *

T1, T2 = TV.T1, TV.T2
n, c = D.n, D.c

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


def unsigned(x):
    return TypeFn.cast_unsigned(U, x)


@linalg_structured_op
def pooling_nwc_sum(
    I=TensorDef(T1, S.N, S.W, S.C),
    K=TensorDef(T2, S.KW, index_dims=[kw]),
    O=TensorDef(U, S.N, S.OW, S.C, output=True),
    strides=STRIDES_1D,
    dilations=DILATIONS_1D,
):
    """The sum of each 1-D window, with the channels last. K gives only the window's shape."""
    implements(ConvolutionOpInterface)
    domain(n, ow, c, kw)
    O[n, ow, c] += signed(I[n, w, c])


@linalg_structured_op
def pooling_nwc_max(
    I=TensorDef(T1, S.N, S.W, S.C),
    K=TensorDef(T2, S.KW, index_dims=[kw]),
    O=TensorDef(U, S.N, S.OW, S.C, output=True),
    strides=STRIDES_1D,
    dilations=DILATIONS_1D,
):
    """The maximum of each 1-D window, with the channels last. K gives only the window's shape."""
    implements(ConvolutionOpInterface)
    domain(n, ow, c, kw)
    O[n, ow, c] = ReduceFn.max_signed[kw](signed(I[n, w, c]))


@linalg_structured_op
def pooling_nwc_max_unsigned(
    I=TensorDef(T1, S.N, S.W, S.C),
    K=TensorDef(T2, S.KW, index_dims=[kw]),
    O=TensorDef(U, S.N, S.OW, S.C, output=True),
    strides=STRIDES_1D,
    dilations=DILATIONS_1D,
):
    """The unsigned maximum of each 1-D window, with the channels last. K gives only the window's shape."""
    implements(ConvolutionOpInterface)
    domain(n, ow, c, kw)
    O[n, ow, c] = ReduceFn.max_unsigned[kw](unsigned(I[n, w, c]))


@linalg_structured_op
def pooling_nwc_min(
    I=TensorDef(T1, S.N, S.W, S.C),
    K=TensorDef(T2, S.KW, index_dims=[kw]),
    O=TensorDef(U, S.N, S.OW, S.C, output=True),
    strides=STRIDES_1D,
    dilations=DILATIONS_1D,
):
    """The minimum of each 1-D window, with the channels last. K gives only the window's shape."""
    implements(ConvolutionOpInterface)
    domain(n, ow, c, kw)
    O[n, ow, c] = ReduceFn.min_signed[kw](signed(I[n, w, c]))


@linalg_structured_op
def pooling_nwc_min_unsigned(
    I=TensorDef(T1, S.N, S.W, S.C),
    K=TensorDef(T2, S.KW, index_dims=[kw]),
    O=TensorDef(U, S.N, S.OW, S.C, output=True),
    strides=STRIDES_1D,
    dilations=DILATIONS_1D,
):
    """The unsigned minimum of each 1-D window, with the channels last. K gives only the window's shape."""
    implements(ConvolutionOpInterface)
    domain(n, ow, c, kw)
    O[n, ow, c] = ReduceFn.min_unsigned[kw](unsigned(I[n, w, c]))


@linalg_structured_op
def pooling_ncw_sum(
    I=TensorDef(T1, S.N, S.C, S.W),
    K=TensorDef(T2, S.KW, index_dims=[kw]),
    O=TensorDef(U, S.N, S.C, S.OW, output=True),
    strides=STRIDES_1D,
    dilations=DILATIONS_1D,
):
    """The sum of each 1-D window, with the channels first. K gives only the window's shape."""
    implements(ConvolutionOpInterface)
    domain(n, c, ow, kw)
    O[n, c, ow] += signed(I[n, c, w])


@linalg_structured_op
def pooling_ncw_max(
    I=TensorDef(T1, S.N, S.C, S.W),
    K=TensorDef(T2, S.KW, index_dims=[kw]),
    O=TensorDef(U, S.N, S.C, S.OW, output=True),
    strides=STRIDES_1D,
    dilations=DILATIONS_1D,
):
    """The maximum of each 1-D window, with the channels first. K gives only the window's shape."""
    implements(ConvolutionOpInterface)
    domain(n, c, ow, kw)
    O[n, c, ow] = ReduceFn.max_signed[kw](signed(I[n, c, w]))


@linalg_structured_op
def pooling_nhwc_sum(
    I=TensorDef(T1, S.N, S.H, S.W, S.C),
    K=TensorDef(T2, S.KH, S.KW, index_dims=[kh, kw]),
    O=TensorDef(U, S.N, S.OH, S.OW, S.C, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """The sum of each 2-D window, with the channels last. K gives only the window's shape."""
    implements(ConvolutionOpInterface)
    domain(n, oh, ow, c, kh, kw)
    O[n, oh, ow, c] += signed(I[n, h, w, c])


@linalg_structured_op
def pooling_nhwc_max(
    I=TensorDef(T1, S.N, S.H, S.W, S.C),
    K=TensorDef(T2, S.KH, S.KW, index_dims=[kh, kw]),
    O=TensorDef(U, S.N, S.OH, S.OW, S.C, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """The maximum of each 2-D window, with the channels last. K gives only the window's shape."""
    implements(ConvolutionOpInterface)
    domain(n, oh, ow, c, kh, kw)
    O[n, oh, ow, c] = ReduceFn.max_signed[kh, kw](signed(I[n, h, w, c]))


@linalg_structured_op
def pooling_nhwc_max_unsigned(
    I=TensorDef(T1, S.N, S.H, S.W, S.C),
    K=TensorDef(T2, S.KH, S.KW, index_dims=[kh, kw]),
    O=TensorDef(U, S.N, S.OH, S.OW, S.C, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """The unsigned maximum of each 2-D window, with the channels last. K gives only the window's shape."""
    implements(ConvolutionOpInterface)
    domain(n, oh, ow, c, kh, kw)
    O[n, oh, ow, c] = ReduceFn.max_unsigned[kh, kw](unsigned(I[n, h, w, c]))


@linalg_structured_op
def pooling_nhwc_min(
    I=TensorDef(T1, S.N, S.H, S.W, S.C),
    K=TensorDef(T2, S.KH, S.KW, index_dims=[kh, kw]),
    O=TensorDef(U, S.N, S.OH, S.OW, S.C, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """The minimum of each 2-D window, with the channels last. K gives only the window's shape."""
    implements(ConvolutionOpInterface)
    domain(n, oh, ow, c, kh, kw)
    O[n, oh, ow, c] = ReduceFn.min_signed[kh, kw](signed(I[n, h, w, c]))


@linalg_structured_op
def pooling_nhwc_min_unsigned(
    I=TensorDef(T1, S.N, S.H, S.W, S.C),
    K=TensorDef(T2, S.KH, S.KW, index_dims=[kh, kw]),
    O=TensorDef(U, S.N, S.OH, S.OW, S.C, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """The unsigned minimum of each 2-D window, with the channels last. K gives only the window's shape."""
    implements(ConvolutionOpInterface)
    domain(n, oh, ow, c, kh, kw)
    O[n, oh, ow, c] = ReduceFn.min_unsigned[kh, kw](unsigned(I[n, h, w, c]))


@linalg_structured_op
def pooling_nchw_sum(
    I=TensorDef(T1, S.N, S.C, S.H, S.W),
    K=TensorDef(T2, S.KH, S.KW, index_dims=[kh, kw]),
    O=TensorDef(U, S.N, S.C, S.OH, S.OW, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """The sum of each 2-D window, with the channels first. K gives only the window's shape."""
    implements(ConvolutionOpInterface)
    domain(n, c, oh, ow, kh, kw)
    O[n, c, oh, ow] += signed(I[n, c, h, w])


@linalg_structured_op
def pooling_nchw_max(
    I=TensorDef(T1, S.N, S.C, S.H, S.W),
    K=TensorDef(T2, S.KH, S.KW, index_dims=[kh, kw]),
    O=TensorDef(U, S.N, S.C, S.OH, S.OW, output=True),
    strides=STRIDES_2D,
    dilations=DILATIONS_2D,
):
    """The maximum of each 2-D window, with the channels first. K gives only the window's shape."""
    implements(ConvolutionOpInterface)
    domain(n, c, oh, ow, kh, kw)
    O[n, c, oh, ow] = ReduceFn.max_signed[kh, kw](signed(I[n, c, h, w]))


@linalg_structured_op
def pooling_ndhwc_sum(
    I=TensorDef(T1, S.N, S.D, S.H, S.W, S.C),
    K=TensorDef(T2, S.KD, S.KH, S.KW, index_dims=[kd, kh, kw]),
    O=TensorDef(U, S.N, S.OD, S.OH, S.OW, S.C, output=True),
    strides=STRIDES_3D,
    dilations=DILATIONS_3D,
):
    """The sum of each 3-D window, with the channels last. K gives only the window's shape."""
    implements(ConvolutionOpInterface)
    domain(n, od, oh, ow, c, kd, kh, kw)
    O[n, od, oh, ow, c] += signed(I[n, d, h, w, c])


@linalg_structured_op
def pooling_ndhwc_max(
    I=TensorDef(T1, S.N, S.D, S.H, S.W, S.C),
    K=TensorDef(T2, S.KD, S.KH, S.KW, index_dims=[kd, kh, kw]),
    O=TensorDef(U, S.N, S.OD, S.OH, S.OW, S.C, output=True),
    strides=STRIDES_3D,
    dilations=DILATIONS_3D,
):
    """The maximum of each 3-D window, with the channels last. K gives only the window's shape."""
    implements(ConvolutionOpInterface)
    domain(n, od, oh, ow, c, kd, kh, kw)
    O[n, od, oh, ow, c] = ReduceFn.max_signed[kd, kh, kw](signed(I[n, d, h, w, c]))


@linalg_structured_op
def pooling_ndhwc_min(
    I=TensorDef(T1, S.N, S.D, S.H, S.W, S.C),
    K=TensorDef(T2, S.KD, S.KH, S.KW, index_dims=[kd, kh, kw]),
    O=TensorDef(U, S.N, S.OD, S.OH, S.OW, S.C, output=True),
    strides=STRIDES_3D,
    dilations=DILATIONS_3D,
):
    """The minimum of each 3-D window, with the channels last. K gives only the window's shape."""
    implements(ConvolutionOpInterface)
    domain(n, od, oh, ow, c, kd, kh, kw)
    O[n, od, oh, ow, c] = ReduceFn.min_signed[kd, kh, kw](signed(I[n, d, h, w, c]))


@linalg_structured_op
def pooling_nhwc_sum_poly(
    I=TensorDef(T1, S.N, S.H, S.W, S.C),
    K=TensorDef(T2, S.KH, S.KW, index_dims=[kh, kw]),
    O=TensorDef(U, S.N, S.OH, S.OW, S.C, output=True),
    strides=IndexAttrDef(S.SH, S.SW),
    dilations=IndexAttrDef(S.DH, S.DW),
):
    """`pooling_nhwc_sum` with required attributes, and the channel as the innermost loop."""
    implements(ConvolutionOpInterface)
    domain(n, oh, ow, kh, kw, c)
    O[n, oh, ow, c] += signed(I[n, h, w, c])
