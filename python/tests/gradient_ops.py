"""Ops that each need a rule of their own for their gradient."""

from rlinalg.dsl import *

VECTOR, MATRIX = TensorDef(T, S.N), TensorDef(T, S.M, S.N)
TO_VECTOR, TO_ROWS = TensorDef(T, S.N, output=True), TensorDef(T, S.M, output=True)
IDS, TO_GROUPS = TensorDef(I64, S.N), TensorDef(T, 4, output=True)


@linalg_structured_op
def row_product(X=MATRIX, O=TO_ROWS):
    O[D.m] *= X[D.m, D.n]


@linalg_structured_op
def row_max(X=MATRIX, O=TO_ROWS):
    O[D.m] = ReduceFn.max_signed[D.n](X[D.m, D.n])


@linalg_structured_op
def row_logsumexp(X=MATRIX, O=TO_ROWS):
    O[D.m] = ReduceFn.logsumexp[D.n](X[D.m, D.n])


@linalg_structured_op
def nearest_distance(X=TensorDef(T, S.N, S.K), Y=TensorDef(T, S.M, S.K), O=TO_VECTOR):
    O[D.i] = ReduceFn.min_signed[D.j](ReduceFn.add[D.k]((X[D.i, D.k] - Y[D.j, D.k]) ** 2))


@linalg_structured_op
def softmax(X=MATRIX, O=TensorDef(T, S.M, S.N, output=True)):
    e = UnaryFn.exp(X[D.m, D.n] - ReduceFn.max_signed[D.n](X[D.m, D.n]))
    O[D.m, D.n] = e / ReduceFn.add[D.n](e)


@linalg_structured_op
def shifted_by_max(X=MATRIX, O=TO_ROWS):
    O[D.m] += UnaryFn.exp(X[D.m, D.n] - ReduceFn.max_signed[D.n](X[D.m, D.n]))


@linalg_structured_op
def spelled_out(X=MATRIX, top=TO_ROWS, rest=TO_ROWS):
    x = X[D.m, D.n]
    top[D.m] = TernaryFn.select(x > top[D.m], x, top[D.m])
    rest[D.m] = TernaryFn.select(x > 1, x + rest[D.m] - x * x, rest[D.m])


@linalg_structured_op
def moments(X=MATRIX, scale=ScalarDef(T), mean=TO_ROWS, at=TensorDef(I64, S.M, output=True), O=TO_VECTOR):
    mean[D.m] = ReduceFn.add[D.n](X[D.m, D.n]) / S.N
    at[D.m] = ReduceFn.argmax[D.n](X[D.m, D.n])
    O[D.n] += (scale * X[D.m, D.n]) ** 3 + scale


@linalg_structured_op
def apart(X=VECTOR, Y=TensorDef(T, S.M), O=TO_VECTOR, P=TO_ROWS):
    O[D.n] = X[D.n] * 2
    P[D.m] = Y[D.m] + TypeFn.cast_signed(T, ReduceFn.argmax[D.n](X[D.n]))


@linalg_structured_op
def guarded(X=VECTOR, O=TO_VECTOR):
    gap = X[D.i] - X[D.j]
    O[D.i] += TernaryFn.select(gap > 0, UnaryFn.sqrt(gap), 0)


@linalg_structured_op
def potential(X=TensorDef(T, S.N, S.K), O=TO_VECTOR):
    r = UnaryFn.sqrt(ReduceFn.add[D.k]((X[D.i, D.k] - X[D.j, D.k]) ** 2))
    O[D.i] += TernaryFn.select(D.i != D.j, 1 / r + r, 0) + TernaryFn.select(D.i < D.j, UnaryFn.log(r), 0)


@linalg_structured_op
def diagonal(X=TensorDef(T, S.N, S.N), O=TO_VECTOR):
    O[D.i] += X[D.i, D.i] * X[D.j, D.i] * X[0, D.j]


@linalg_structured_op
def diagonal_in_sum(X=TensorDef(T, S.N, S.N), O=TO_VECTOR):
    O[D.i] = UnaryFn.sin(ReduceFn.add[D.j](UnaryFn.sin(X[D.i, D.i] * X[D.j, 0])))


@linalg_structured_op
def window_in_sum(X=TensorDef(T, S.N, S.N), K=TensorDef(T, S.M), O=TO_ROWS):
    O[D.m] = UnaryFn.sin(ReduceFn.add[D.i, D.j](UnaryFn.sin(X[D.m + 1, 0] * X[D.i, D.j]))) * K[D.m]


@linalg_structured_op
def reversed_halves(X=VECTOR, O=TO_VECTOR):
    O[D.i] = X[S.N - 1 - D.i] * X[D.i // 2] + X[(D.i + 2) % S.N] ** 2


@linalg_structured_op
def differences(X=TensorDef(T, S.N + 1), O=TO_VECTOR):
    O[D.i] = UnaryFn.log(X[D.i + 1]) / X[D.i]


@linalg_structured_op
def spaced(X=VECTOR, O=TensorDef(T, 2 * S.N - 1, output=True)):
    O[2 * D.i] = X[D.i] ** 2


@linalg_structured_op
def full_convolution(X=VECTOR, K=TensorDef(T, S.M), O=TensorDef(T, S.N + S.M - 1, output=True)):
    O[D.i + D.k] += X[D.i] * K[D.k]


@linalg_structured_op
def lookup(X=VECTOR, L=IDS, O=TO_VECTOR):
    O[D.n] = X[L[D.n]] * X[D.n] * X[L[D.n] + 1]


@linalg_structured_op
def group_sum(X=VECTOR, L=IDS, O=TO_GROUPS):
    O[L[D.n]] += X[D.n] ** 2
    O[L[D.n] + 1] -= X[D.n]


@linalg_structured_op
def group_max(X=VECTOR, L=IDS, O=TensorDef(T, 3, output=True)):
    O[L[D.n]] = ReduceFn.max_signed[D.n](X[D.n])


@linalg_structured_op
def group_product(X=VECTOR, L=IDS, O=TO_GROUPS):
    O[L[D.n]] *= X[D.n]


@linalg_structured_op
def group_logsumexp(X=VECTOR, L=IDS, O=TensorDef(T, 3, output=True)):
    O[L[D.n]] = ReduceFn.logsumexp[D.n](X[D.n])


@linalg_structured_op
def group_last(X=VECTOR, L=IDS, O=TO_GROUPS):
    O[L[D.n]] = X[D.n] ** 2


def bordered(X, K, L, O):
    O[D.i] += X[D.i + 2 * D.k - 3] * K[D.k] * X[D.i - 1] + X[7 * L[D.i] - 8] ** 2


@linalg_structured_op
def edge(X=TensorDef(T, S.N, pad="edge"), K=TensorDef(T, S.M), L=IDS, O=TO_VECTOR):
    bordered(X, K, L, O)


@linalg_structured_op
def wrap(X=TensorDef(T, S.N, pad="wrap"), K=TensorDef(T, S.M), L=IDS, O=TO_VECTOR):
    bordered(X, K, L, O)


@linalg_structured_op
def reflect(X=TensorDef(T, S.N, pad="reflect"), K=TensorDef(T, S.M), L=IDS, O=TO_VECTOR):
    bordered(X, K, L, O)


@linalg_structured_op
def symmetric(X=TensorDef(T, S.N, pad="symmetric"), K=TensorDef(T, S.M), L=IDS, O=TO_VECTOR):
    bordered(X, K, L, O)


@linalg_structured_op
def constant(X=TensorDef(T, S.N, pad=1.5), K=TensorDef(T, S.M), L=IDS, O=TO_VECTOR):
    bordered(X, K, L, O)


@linalg_structured_op
def spectrum(x=VECTOR, t=VECTOR, f=TensorDef(T, S.M), O=TO_ROWS):
    O[D.f] = abs(ReduceFn.add[D.n](x[D.n] * UnaryFn.exp(-2j * f[D.f] * t[D.n])))


@linalg_structured_op
def complex_parts(X=VECTOR, Y=VECTOR, O=TO_VECTOR):
    x, y = X[D.n], Y[D.n]
    O[D.n] = UnaryFn.sign(x) * y.imag + abs(y) * UnaryFn.conj(x) + x.real / y + x**y + UnaryFn.sqrt(x * y)


@linalg_structured_op
def last_in_cell(X=VECTOR, R=IDS, C=IDS, O=TensorDef(T, 9, 10, output=True)):
    O[R[D.n], C[D.n]] = X[D.n] ** 2


@linalg_structured_op
def min_in_cell(X=VECTOR, R=IDS, C=IDS, O=TensorDef(T, 9, 10, output=True)):
    O[R[D.n], C[D.n]] = ReduceFn.min_signed[D.n](UnaryFn.sin(X[D.n]))
    O[C[D.n], R[D.n] + 1] = ReduceFn.min_signed[D.n](X[D.n] ** 3)
