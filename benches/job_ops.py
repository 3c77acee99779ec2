"""The ops of the `jobs` group, as a user would write them. Their inputs are in `rlbench/workloads/jobs`."""

from rlinalg.dsl import *

# Reductions over the distances between points.


def squared_distance(X, Y):
    return ReduceFn.add[D.k]((X[D.i, D.k] - Y[D.j, D.k]) ** 2)


@linalg_structured_op
def gauss_sum(
    X=TensorDef(T, S.N, S.K), Y=TensorDef(T, S.M, S.K), w=TensorDef(T, S.M), O=TensorDef(T, S.N, output=True)
):
    O[D.i] += UnaryFn.exp(-squared_distance(X, Y)) * w[D.j]


@linalg_structured_op
def sinkhorn(
    X=TensorDef(T, S.N, S.K), Y=TensorDef(T, S.M, S.K), g=TensorDef(T, S.M), O=TensorDef(T, S.N, output=True)
):
    O[D.i] = ReduceFn.logsumexp[D.j](g[D.j] - squared_distance(X, Y))


@linalg_structured_op
def nearest(X=TensorDef(T, S.N, S.K), Y=TensorDef(T, S.M, S.K), O=TensorDef(I64, S.N, output=True)):
    O[D.i] = ReduceFn.argmin[D.j](squared_distance(X, Y))


@linalg_structured_op
def gravity(X=TensorDef(T, S.N, S.K), m=TensorDef(T, S.N), O=TensorDef(T, S.N, S.K, output=True)):
    d = squared_distance(X, X) + 0.01
    O[D.i, D.c] += m[D.j] / (d * UnaryFn.sqrt(d)) * (X[D.j, D.c] - X[D.i, D.c])


@linalg_structured_op
def hausdorff(X=TensorDef(T, S.N, S.K), Y=TensorDef(T, S.M, S.K), O=TensorDef(T, output=True)):
    O[None] = UnaryFn.sqrt(ReduceFn.max_signed[D.i](ReduceFn.min_signed[D.j](squared_distance(X, Y))))


@linalg_structured_op
def cauchy_sum(
    X=TensorDef(T, S.N, S.K),
    Y=TensorDef(T, S.M, S.K),
    W=TensorDef(T, S.M, S.C),
    O=TensorDef(T, S.N, S.C, output=True),
):
    O[D.i, D.c] += 1 / (1 + squared_distance(X, Y)) * W[D.j, D.c]


@linalg_structured_op
def regression(
    X=TensorDef(T, S.N, S.K),
    Y=TensorDef(T, S.M, S.K),
    W=TensorDef(T, S.M, S.C),
    O=TensorDef(T, S.N, S.C, output=True),
):
    d = squared_distance(X, Y)
    e = UnaryFn.exp(ReduceFn.min_signed[D.j](d) - d)
    O[D.i, D.c] = ReduceFn.add[D.j](e * W[D.j, D.c]) / ReduceFn.add[D.j](e)


# Reductions along rows, and products.


@linalg_structured_op
def layer_norm(
    X=TensorDef(T, S.M, S.N),
    gain=TensorDef(T, S.N),
    bias=TensorDef(T, S.N),
    O=TensorDef(T, S.M, S.N, output=True),
):
    x = X[D.m, D.n] - ReduceFn.add[D.n](X[D.m, D.n]) / S.N
    O[D.m, D.n] = x * UnaryFn.rsqrt(ReduceFn.add[D.n](x * x) / S.N + 1e-5) * gain[D.n] + bias[D.n]


@linalg_structured_op
def rms_norm(X=TensorDef(T, S.M, S.N), gain=TensorDef(T, S.N), O=TensorDef(T, S.M, S.N, output=True)):
    x = X[D.m, D.n]
    O[D.m, D.n] = x * UnaryFn.rsqrt(ReduceFn.add[D.n](x * x) / S.N + 1e-5) * gain[D.n]


@linalg_structured_op
def row_argmin(X=TensorDef(T, S.M, S.N), O=TensorDef(I64, S.M, output=True)):
    O[D.m] = ReduceFn.argmin[D.n](X[D.m, D.n])


@linalg_structured_op
def self_attention(
    Q=TensorDef(T, S.H, S.N, S.K),
    K=TensorDef(T, S.H, S.M, S.K),
    W=TensorDef(T, S.H, S.M, S.C),
    O=TensorDef(T, S.H, S.N, S.C, output=True),
):
    s = ReduceFn.add[D.k](Q[D.h, D.i, D.k] * K[D.h, D.j, D.k]) * UnaryFn.rsqrt(TypeFn.cast_signed(T, S.K))
    e = UnaryFn.exp(s - ReduceFn.max_signed[D.j](s))
    O[D.h, D.i, D.c] = ReduceFn.add[D.j](e * W[D.h, D.j, D.c]) / ReduceFn.add[D.j](e)


@linalg_structured_op
def cos_features(X=TensorDef(T, S.M, S.K), W=TensorDef(T, S.K, S.N), O=TensorDef(T, S.M, S.N, output=True)):
    O[D.m, D.n] = UnaryFn.cos(ReduceFn.add[D.k](X[D.m, D.k] * W[D.k, D.n]))


@linalg_structured_op
def complex_matmul(A=TensorDef(T, S.M, S.K), B=TensorDef(T, S.K, S.N), O=TensorDef(T, S.M, S.N, output=True)):
    O[D.m, D.n] += A[D.m, D.k] * B[D.k, D.n]


@linalg_structured_op
def hamming(A=TensorDef(T, S.M, S.K), B=TensorDef(T, S.N, S.K), O=TensorDef(I32, S.M, S.N, output=True)):
    O[D.m, D.n] += TypeFn.cast_signed(I32, UnaryFn.popcount(A[D.m, D.k] ^ B[D.n, D.k]))


@linalg_structured_op
def covariance(X=TensorDef(T, S.B, S.N, S.K), O=TensorDef(T, S.B, S.N, S.N, output=True)):
    O[D.b, D.i, D.j] += X[D.b, D.i, D.k] * UnaryFn.conj(X[D.b, D.j, D.k])


@linalg_structured_op
def l1_conv(
    I=TensorDef(T, S.N, S.H + S.KH, S.W + S.KW, S.C),
    K=TensorDef(T, S.KH, S.KW, S.C, S.F),
    O=TensorDef(T, S.N, S.H, S.W, S.F, output=True),
):
    O[D.n, D.h, D.w, D.f] += UnaryFn.abs(I[D.n, D.h + D.kh, D.w + D.kw, D.c] - K[D.kh, D.kw, D.c, D.f])


# Subscripts from data, and borders.


@linalg_structured_op
def embedding_bag(E=TensorDef(T, S.R, S.K), I=TensorDef(U, S.B, S.L), O=TensorDef(T, S.B, S.K, output=True)):
    O[D.b, D.k] += E[I[D.b, D.l], D.k]


@linalg_structured_op
def ell_matvec(
    A=TensorDef(T, S.M, S.L), J=TensorDef(U, S.M, S.L), x=TensorDef(T, S.N), O=TensorDef(T, S.M, output=True)
):
    O[D.m] += A[D.m, D.l] * x[J[D.m, D.l]]


@linalg_structured_op
def segment_sum(X=TensorDef(T, S.N, S.K), L=TensorDef(U, S.N), O=TensorDef(T, S.G, S.K, output=True)):
    O[L[D.n], D.k] += X[D.n, D.k]


@linalg_structured_op
def segment_max(X=TensorDef(T, S.N, S.K), L=TensorDef(U, S.N), O=TensorDef(T, S.G, S.K, output=True)):
    O[L[D.n], D.k] = ReduceFn.max_signed[D.n](X[D.n, D.k])


@linalg_structured_op
def heat(X=TensorDef(T, S.H, S.W, pad="wrap"), O=TensorDef(T, S.H, S.W, output=True)):
    around = X[D.h - 1, D.w] + X[D.h + 1, D.w] + X[D.h, D.w - 1] + X[D.h, D.w + 1]
    O[D.h, D.w] = X[D.h, D.w] + 0.1 * (around - 4 * X[D.h, D.w])


@linalg_structured_op
def blur(X=TensorDef(T, S.H, S.W, pad="edge"), K=TensorDef(T, 5, 5), O=TensorDef(T, S.H, S.W, output=True)):
    O[D.h, D.w] += X[D.h + D.i - 2, D.w + D.j - 2] * K[D.i, D.j]


def between(a, b, share):
    return a + (b - a) * share


@linalg_structured_op
def warp(
    I=TensorDef(T, S.H, S.W, pad="edge"),
    Y=TensorDef(T, S.M, S.N),
    X=TensorDef(T, S.M, S.N),
    O=TensorDef(T, S.M, S.N, output=True),
):
    y, x = Y[D.m, D.n], X[D.m, D.n]
    top, left = UnaryFn.floor(y), UnaryFn.floor(x)
    i, j = TypeFn.cast_signed(I32, top), TypeFn.cast_signed(I32, left)
    above, below = between(I[i, j], I[i, j + 1], x - left), between(I[i + 1, j], I[i + 1, j + 1], x - left)
    O[D.m, D.n] = between(above, below, y - top)
