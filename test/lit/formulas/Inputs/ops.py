import math

from rlinalg.dsl import *

VECTOR, MATRIX = TensorDef(T, S.N), TensorDef(T, S.M, S.N)
ROWS, LABELS = TensorDef(T, S.M, output=True), TensorDef(TV.L, S.N)


@linalg_structured_op
def softmax(X=MATRIX, O=TensorDef(T, S.M, S.N, output=True)):
    e = UnaryFn.exp(X[D.m, D.n] - ReduceFn.max_signed[D.n](X[D.m, D.n]))
    O[D.m, D.n] = e / ReduceFn.add[D.n](e)


@linalg_structured_op
def moments(X=MATRIX, mean=ROWS, variance=ROWS):
    mu = ReduceFn.add[D.n](X[D.m, D.n]) / S.N
    mean[D.m] = mu
    variance[D.m] += (X[D.m, D.n] - mu) ** 2 * (1 / S.N)


@linalg_structured_op
def soft_peak(X=MATRIX, O=ROWS, place=TensorDef(I64, S.M, output=True)):
    O[D.m] = ReduceFn.logsumexp[D.n](X[D.m, D.n])
    place[D.m] = ReduceFn.argmax[D.n](X[D.m, D.n])


@linalg_structured_op
def two_sums(
    A=VECTOR, B=TensorDef(T, S.M), O=TensorDef(T, output=True), fold=BinaryFnAttrDef(default=BinaryFn.mul)
):
    O[None] = +ReduceFn.max[D.k](A[D.k] - fold[D.k](B[D.k]))


@linalg_structured_op
def take(E=TensorDef(T, S.V), I=LABELS, O=TensorDef(T, S.N, output=True)):
    O[D.i] = E[I[S.N - 1 - D.i]] + E[min(D.i + I[D.i], S.V - 1)]


@linalg_structured_op
def groups(X=VECTOR, L=LABELS, total=TensorDef(T, S.G, output=True), least=TensorDef(I64, S.G, output=True)):
    total[L[D.n]] += X[D.n]
    least[L[D.n]] = ReduceFn.argmin[D.n](X[D.n])


@linalg_structured_op
def borders(
    A=TensorDef(T, S.N, pad="edge"),
    B=TensorDef(T, S.N, pad="wrap"),
    C=TensorDef(T, S.N, pad="reflect"),
    E=TensorDef(T, S.N, pad="symmetric"),
    F=TensorDef(T, S.N, pad=-math.inf),
    O=TensorDef(T, S.N, output=True),
    reach=IndexAttrDef(S.R, default=[2]),
):
    O[D.i] = max(
        A[D.i] + A[D.i - S.R] + 10 * B[D.i - S.R] + 100 * C[D.i - S.R] + 1000 * E[D.i - S.R], F[D.i + 1]
    )


@linalg_structured_op
def scalars(
    X=VECTOR, K=TensorDef(U, S.N), Z=TensorDef(V, S.N, output=True), W=TensorDef(U, S.N, output=True)
):
    z = UnaryFn.exp(1j * X[D.i] * (D.i / S.N)) * (1 - 2j)
    Z[D.i] = z / abs(z) + UnaryFn.sigmoid(z.real * TernaryFn.select(X[D.i] > 0, 1, 0)) * UnaryFn.sign(X[D.i])
    k = K[D.i]
    W[D.i] = (k << 2 | ~k & 5) ^ (k >> 1) + k // 3 * (-k % 3) + (-k) ** 3 + UnaryFn.popcount(abs(k))
