from rlinalg.dsl import *


@linalg_structured_op
def fir(
    signal=TensorDef(T, S.N * S.STRIDE + S.K),
    taps=TensorDef(T, S.K),
    out=TensorDef(U, S.N, output=True),
    strides=IndexAttrDef(S.STRIDE, default=[1]),
    cast=TypeFnAttrDef(default=TypeFn.cast_signed),
):
    """Filters a signal and keeps one sample in every `strides`.

    Samples and taps are cast to the output's type before they are multiplied.
    """
    implements(ConvolutionOpInterface)
    domain(D.n, D.k)
    out[D.n] += cast(U, signal[D.n * S.STRIDE + D.k]) * cast(U, taps[D.k])


@linalg_structured_op
def gain(signal=TensorDef(T), factor=ScalarDef(T), out=TensorDef(T, output=True)):
    """Scales a signal of any rank."""
    defines(Canonicalizer)
    out[None] = signal[None] * factor
