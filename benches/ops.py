"""The ops of the `custom` group, as a user would write them."""

from rlinalg.dsl import *


@linalg_structured_op
def min_plus(A=TensorDef(T, S.M, S.K), B=TensorDef(T, S.K, S.N), O=TensorDef(T, S.M, S.N, output=True)):
    """One step of all-pairs shortest paths."""
    domain(D.m, D.n, D.k)
    O[D.m, D.n] = ReduceFn.min_signed[D.k](A[D.m, D.k] + B[D.k, D.n])


@linalg_structured_op
def max_times(A=TensorDef(T, S.M, S.K), B=TensorDef(T, S.K, S.N), O=TensorDef(T, S.M, S.N, output=True)):
    """One step of the Viterbi algorithm."""
    domain(D.m, D.n, D.k)
    O[D.m, D.n] = ReduceFn.max_signed[D.k](A[D.m, D.k] * B[D.k, D.n])


@linalg_structured_op
def max_min(A=TensorDef(T, S.M, S.K), B=TensorDef(T, S.K, S.N), O=TensorDef(T, S.M, S.N, output=True)):
    """One step of widest paths."""
    domain(D.m, D.n, D.k)
    O[D.m, D.n] = ReduceFn.max_signed[D.k](BinaryFn.min_signed(A[D.m, D.k], B[D.k, D.n]))


@linalg_structured_op
def l1_distance(A=TensorDef(T, S.M, S.K), B=TensorDef(T, S.N, S.K), O=TensorDef(T, S.M, S.N, output=True)):
    """The Manhattan distance from each row of A to each row of B."""
    domain(D.m, D.n, D.k)
    O[D.m, D.n] += UnaryFn.abs(A[D.m, D.k] - B[D.n, D.k])


@linalg_structured_op
def chebyshev(A=TensorDef(T, S.M, S.K), B=TensorDef(T, S.N, S.K), O=TensorDef(T, S.M, S.N, output=True)):
    """The greatest difference between each row of A and each row of B."""
    domain(D.m, D.n, D.k)
    O[D.m, D.n] = ReduceFn.max_signed[D.k](UnaryFn.abs(A[D.m, D.k] - B[D.n, D.k]))


@linalg_structured_op
def intersection(A=TensorDef(T, S.M, S.K), B=TensorDef(T, S.N, S.K), O=TensorDef(T, S.M, S.N, output=True)):
    """The overlap of each histogram in A with each in B."""
    domain(D.m, D.n, D.k)
    O[D.m, D.n] += BinaryFn.min_signed(A[D.m, D.k], B[D.n, D.k])


@linalg_structured_op
def gauss_sum(
    X=TensorDef(T, S.I), Y=TensorDef(T, S.J), W=TensorDef(T, S.J), O=TensorDef(T, S.I, output=True)
):
    """A weighted sum of Gaussians, centred at Y, at each point of X."""
    domain(D.i, D.j)
    d = X[D.i] - Y[D.j]
    O[D.i] += UnaryFn.exp(UnaryFn.negf(d * d)) * W[D.j]


@linalg_structured_op
def laplace_sum(
    X=TensorDef(T, S.I), Y=TensorDef(T, S.J), W=TensorDef(T, S.J), O=TensorDef(T, S.I, output=True)
):
    """As `gauss_sum`, with the Laplace kernel."""
    domain(D.i, D.j)
    O[D.i] += UnaryFn.exp(UnaryFn.negf(UnaryFn.abs(X[D.i] - Y[D.j]))) * W[D.j]


@linalg_structured_op
def tanh_sum(X=TensorDef(T, S.I), Y=TensorDef(T, S.J), W=TensorDef(T, S.J), O=TensorDef(T, S.I, output=True)):
    """As `gauss_sum`, with the sigmoid kernel."""
    domain(D.i, D.j)
    O[D.i] += UnaryFn.tanh(X[D.i] * Y[D.j]) * W[D.j]


@linalg_structured_op
def dilate(
    I=TensorDef(T, S.H + S.KH, S.W + S.KW), K=TensorDef(T, S.KH, S.KW), O=TensorDef(T, S.H, S.W, output=True)
):
    """Grey dilation."""
    domain(D.h, D.w, D.kh, D.kw)
    O[D.h, D.w] = ReduceFn.max_signed[D.kh, D.kw](I[D.h + D.kh, D.w + D.kw] + K[D.kh, D.kw])


@linalg_structured_op
def erode(
    I=TensorDef(T, S.H + S.KH, S.W + S.KW), K=TensorDef(T, S.KH, S.KW), O=TensorDef(T, S.H, S.W, output=True)
):
    """Grey erosion."""
    domain(D.h, D.w, D.kh, D.kw)
    O[D.h, D.w] = ReduceFn.min_signed[D.kh, D.kw](I[D.h + D.kh, D.w + D.kw] - K[D.kh, D.kw])


@linalg_structured_op
def template_match(
    I=TensorDef(T, S.H + S.KH, S.W + S.KW), K=TensorDef(T, S.KH, S.KW), O=TensorDef(T, S.H, S.W, output=True)
):
    """The sum of absolute differences between each window and a template."""
    domain(D.h, D.w, D.kh, D.kw)
    O[D.h, D.w] += UnaryFn.abs(I[D.h + D.kh, D.w + D.kw] - K[D.kh, D.kw])
