"""Nested reductions, subscripts from data, borders and scalar functions, against NumPy."""

import math
import operator
import pickle

import numpy as np
import pytest
from layers import gauss_sum, softmax
from numpy.testing import assert_allclose, assert_array_equal

import rlinalg
from rlinalg.dsl import *

RANDOM = np.random.default_rng(14)
VECTOR, MATRIX = TensorDef(T, S.N), TensorDef(T, S.M, S.N)
OUT, OUT_MATRIX = TensorDef(U, S.N, output=True), TensorDef(T, S.M, S.N, output=True)
LABELS = TensorDef(TV.L, S.N)

# Each test of this file that takes `dynamic` runs with static sizes, and with one kernel for all.
both_ways = pytest.mark.parametrize("dynamic", [False, True])


def normal(*shape):
    return RANDOM.standard_normal(shape)


def assert_same(result, expected, rtol=1e-12):
    expected = np.asarray(expected)
    assert (np.asarray(result).dtype, np.shape(result)) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "biu":
        assert_array_equal(result, expected)
    else:
        assert_allclose(result, expected, rtol=rtol, atol=rtol)


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


# Reductions


@both_ways
def test_softmax(dynamic):
    x = normal(5, 19) * 400
    e = np.exp(x - x.max(1, keepdims=True))
    assert_same(softmax(x, dynamic=dynamic), e / e.sum(1, keepdims=True))
    softmax(x, out=x, dynamic=dynamic)
    assert_same(x, e / e.sum(1, keepdims=True))
    assert softmax(np.ones((3, 0)), dynamic=dynamic).shape == (3, 0)


@both_ways
def test_the_outer_reduction_folds_into_the_output(dynamic):
    x, y, w = normal(7, 3), normal(9, 3), normal(9)
    expected = np.exp(-((x[:, None] - y) ** 2).sum(2)) @ w
    assert_same(gauss_sum(x, y, w, dynamic=dynamic), expected)
    out = np.ones(14)
    gauss_sum(x, y, w, out=out[::2], dynamic=dynamic)
    assert_same(out, np.stack([1 + expected, np.ones(7)], 1).ravel())
    with pytest.raises(
        rlinalg.Error, match="dimension 0 of 'Y' has size 9 but dimension 0 of 'w' has size 8"
    ):
        gauss_sum(x, y, w[1:], dynamic=dynamic)


@both_ways
def test_outputs_have_loops_of_their_own(dynamic):
    @linalg_structured_op
    def norm(X=MATRIX, O=OUT_MATRIX, mean=TensorDef(T, S.M, output=True), top=TensorDef(T, output=True)):
        mu = ReduceFn.add[D.n](X[D.m, D.n]) / S.N
        variance = ReduceFn.add[D.n]((X[D.m, D.n] - mu) ** 2) * (1 / S.N)
        O[D.m, D.n] = (X[D.m, D.n] - mu) * UnaryFn.rsqrt(variance)
        mean[D.m] = mu
        top[None] = ReduceFn.max[D.m](variance)

    x = normal(4, 11)
    rows, mean, top = norm(x, dynamic=dynamic)
    assert_same(rows, (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True))
    assert_same(mean, x.mean(1))
    assert_same(top, x.var(1).max())


@both_ways
def test_attention(dynamic):
    @linalg_structured_op
    def attention(
        Q=TensorDef(T, S.N, S.K),
        K=TensorDef(T, S.N, S.K),
        V=TensorDef(T, S.N, S.V),
        O=TensorDef(T, S.N, S.V, output=True),
    ):
        score = ReduceFn.add[D.k](Q[D.i, D.k] * K[D.j, D.k]) / UnaryFn.sqrt(S.K)
        score = TernaryFn.select(D.j <= D.i, score, -math.inf)
        O[D.i, D.v] += UnaryFn.exp(score - ReduceFn.logsumexp[D.j](score)) * V[D.j, D.v]

    q, k, v = normal(6, 4), normal(6, 4), normal(6, 3)
    e = np.tril(np.exp(q @ k.T / 2))
    assert_same(attention(q, k, v, dynamic=dynamic), e / e.sum(1, keepdims=True) @ v)


@both_ways
def test_one_tensor_under_two_loops(dynamic):
    @linalg_structured_op
    def gravity(X=TensorDef(T, S.N, 3), A=TensorDef(T, S.N, 3, output=True)):
        d = X[D.j, D.k] - X[D.i, D.k]
        A[D.i, D.k] += d * (ReduceFn.add[D.k](d * d) + 0.01) ** -1.5

    @linalg_structured_op
    def spread(X=VECTOR, O=TensorDef(T, output=True)):
        O[None] += abs(X[D.i] - X[D.j])

    x = normal(8, 3)
    d = x - x[:, None]
    assert_same(gravity(x, dynamic=dynamic), (d * ((d * d).sum(2, keepdims=True) + 0.01) ** -1.5).sum(1))
    assert_same(spread(x[:, 0], dynamic=dynamic), abs(d[..., 0]).sum())


def test_sums_over_one_name_may_differ_in_length():
    @linalg_structured_op
    def centred(A=VECTOR, B=TensorDef(T, S.M), C=TensorDef(T, S.L), O=OUT):
        O[D.k] = A[D.k] - ReduceFn.add[D.k](B[D.k]) * ReduceFn.mul[D.k](C[D.k]) + ReduceFn.add[D.k](A[D.k])

    a, b, c = normal(3), normal(5), normal(2)
    assert_same(centred(a, b, c), a - b.sum() * c.prod() + a.sum())


def test_an_output_is_normalized_in_place():
    @linalg_structured_op
    def normalize(O=OUT_MATRIX):
        O[D.m, D.n] /= ReduceFn.add[D.n](O[D.m, D.n])

    x = RANDOM.random((3, 5))
    expected = x / x.sum(1, keepdims=True)
    normalize(out=x)
    assert_same(x, expected)


@linalg_structured_op
def extremes(X=MATRIX, low=TensorDef(I64, S.M, output=True), high=TensorDef(U, S.M, output=True)):
    low[D.m] = ReduceFn.argmin[D.n](X[D.m, D.n])
    high[D.m] = ReduceFn.argmax[D.n](X[D.m, D.n])


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i4", "u8", "f2", "f4", "f8"])
def test_argmin_takes_the_first_of_ties(dtype):
    x = RANDOM.integers(-2, 3, (40, 21)).astype(dtype)
    if x.dtype.kind == "f":
        x[0], x[1], x[2, [5, 9]], x[3, 0], x[4, -1] = np.inf, -np.inf, np.nan, np.nan, np.nan
    elif x.dtype.kind != "b":
        x[0], x[1] = np.iinfo(dtype).max, np.iinfo(dtype).min
    low, high = extremes(x)
    assert_same(low, x.argmin(1))
    assert_same(high, x.argmax(1))


@both_ways
def test_argmin_of_nothing_and_of_several_dimensions(dynamic):
    @linalg_structured_op
    def peak(X=MATRIX, O=TensorDef(I64, output=True), value=TensorDef(T, output=True)):
        at = ReduceFn.argmax[D.y, D.x](X[D.y, D.x])
        O[None] = at
        value[None] = X[at // S.N, at % S.N]

    assert_same(extremes(np.ones((2, 0)), dynamic=dynamic)[0], [-1, -1])
    x = np.zeros((3, 5))
    x[1, 3] = x[2, 0] = 7
    assert peak(x, dynamic=dynamic) == (8, 7)


@both_ways
def test_logsumexp_is_right_at_the_infinities(dynamic):
    @linalg_structured_op
    def lse(X=MATRIX, O=TensorDef(T, S.M, output=True)):
        O[D.m] = ReduceFn.logsumexp[D.n](X[D.m, D.n])

    x = normal(7, 9) * 1000
    x[0], x[1], x[2, 3], x[3, 3], x[4, 3] = -np.inf, np.inf, np.inf, -np.inf, np.nan
    expected = np.logaddexp.reduce(x, 1)
    assert_same(lse(x, dynamic=dynamic), expected)
    assert_same(lse(x, out=expected.copy(), dynamic=dynamic), expected + np.log(2))
    assert_same(lse(x[:, :0], dynamic=dynamic), np.full(7, -np.inf))


@pytest.mark.parametrize("dtype", ["?", "u1", "i8"])
def test_bitwise_reductions(dtype):
    ROWS = TensorDef(T, S.M, output=True)

    @linalg_structured_op
    def bits(X=MATRIX, A=ROWS, B=ROWS, C=ROWS):
        A[D.m] = ReduceFn.bitwise_and[D.n](X[D.m, D.n])
        B[D.m] |= X[D.m, D.n]
        C[D.m] = ~ReduceFn.bitwise_xor[D.n](X[D.m, D.n])

    x = (RANDOM.integers(-99, 99, (20, 3)) * RANDOM.integers(0, 4, (20, 3))).astype(dtype)
    expected = np.bitwise_and.reduce(x, 1), np.bitwise_or.reduce(x, 1), ~np.bitwise_xor.reduce(x, 1)
    for pair in zip(bits(x), expected, strict=True):
        assert_same(*pair)


# Subscripts from data


@linalg_structured_op
def embedding_bag(
    E=TensorDef(T, S.V, S.K), I=TensorDef(TV.I, S.B, S.L), O=TensorDef(T, S.B, S.K, output=True)
):
    O[D.b, D.k] += E[I[D.b, D.l], D.k]


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "u4", "i8"])
def test_a_gather_takes_any_integers(dtype):
    table, rows = normal(256, 5), RANDOM.integers(0, 256, (4, 9)).astype(dtype)
    assert_same(embedding_bag(table, rows), table[rows].sum(1))


@both_ways
@pytest.mark.parametrize("row", [-1, 10, 2**40])
def test_a_subscript_out_of_range_is_an_error_that_gives_it(row, dynamic):
    with pytest.raises(rlinalg.Error, match=str(row)):
        embedding_bag(normal(10, 2), np.array([[1, row]]), dynamic=dynamic)
    with pytest.raises(rlinalg.Error, match=str(row)):
        group_sums(normal(2, 2), np.array([1, row]), shape=(10, 2), dynamic=dynamic)


def test_a_subscript_must_be_an_integer():
    with pytest.raises(rlinalg.Error, match="cannot use f64 as a subscript"):
        embedding_bag(normal(10, 2), np.ones((1, 2)))


@both_ways
def test_any_integer_value_is_a_subscript(dynamic):
    @linalg_structured_op
    def mixed(X=VECTOR, I=LABELS, O=OUT):
        shifted = X[min(D.i + I[D.i], S.N - 1)]
        sampled = X[cast(I64, UnaryFn.floor(D.i * 0.5))]
        O[D.i] = (
            shifted + 2 * X[S.N - 1 - D.i] + 3 * X[(D.i - 7) % S.N] + 5 * X[D.i * D.i % S.N] + 7 * sampled
        )

    x, steps, i = normal(300), RANDOM.integers(0, 256, 300).astype("u1"), np.arange(300)
    expected = (
        x[np.minimum(i + steps, 299)] + 2 * x[::-1] + 3 * np.roll(x, 7) + 5 * x[i * i % 300] + 7 * x[i // 2]
    )
    assert_same(mixed(x, steps, dynamic=dynamic), expected)


def test_dimensions_and_sizes_are_values():
    @linalg_structured_op
    def ramp(X=VECTOR, O=TensorDef(T, S.N, output=True)):
        O[D.i] = X[D.i] * (D.i / S.N) + cast(T, (D.i + 1) / 2)

    @linalg_structured_op
    def wrapped(X=VECTOR, O=OUT):
        O[D.i] = X[D.i] % S.N

    x, i = normal(5), np.arange(5)
    assert_same(ramp(x), x * i / 5 + (i + 1) / 2)
    assert_same(wrapped(np.full(200, 203, "u1")), np.full(200, 3, "u1"))
    with pytest.raises(rlinalg.Error, match="cannot represent N, which is 200, in i8"):
        wrapped(np.ones(200, "i1"))


@linalg_structured_op
def group_sums(X=TensorDef(T, S.N, S.K), L=LABELS, O=TensorDef(T, S.G, S.K, output=True)):
    O[L[D.n], D.k] += X[D.n, D.k]


@both_ways
def test_a_scatter_adds_repeated_targets(dynamic):
    x, labels, expected = normal(50, 3), RANDOM.integers(0, 4, 50), np.zeros((6, 3))
    np.add.at(expected, labels, x)
    assert_same(group_sums(x, labels, shape=(6, 3), dynamic=dynamic), expected)
    assert_same(group_sums(x, labels, out=np.ones((6, 3)), dynamic=dynamic), expected + 1)
    with pytest.raises(rlinalg.Error, match="do not decide the shape of 'O'"):
        group_sums(x, labels)


@both_ways
def test_a_scatter_takes_any_reduction(dynamic):
    GROUPS = TensorDef(T, 6, output=True)

    @linalg_structured_op
    def groups(
        X=TensorDef(T, S.N, S.K),
        L=LABELS,
        top=GROUPS,
        soft=GROUPS,
        last=GROUPS,
        rest=GROUPS,
        count=TensorDef(I32, 6, output=True),
        where=TensorDef(I64, 6, output=True),
    ):
        top[L[D.n]] = ReduceFn.max[D.n, D.k](X[D.n, D.k])
        soft[L[D.n]] = ReduceFn.logsumexp[D.k](X[D.n, D.k])
        last[L[D.n]] = X[D.n, 0]
        rest[L[D.n]] -= X[D.n, D.k]
        count[L[D.n]] += 1
        where[L[D.n]] = ReduceFn.argmin[D.n, D.k](X[D.n, D.k])

    x, labels = np.round(normal(40, 3)), RANDOM.integers(0, 5, 40)
    top, soft, last, rest, count, where = groups(x, labels, dynamic=dynamic)
    members = [x[labels == group] for group in range(6)]
    assert_same(top, [rows.max(initial=-np.inf) for rows in members])
    assert_same(soft, [np.log(np.exp(rows).sum()) for rows in members])
    assert_same(last, [rows[-1, 0] for rows in members[:5]] + [0])
    assert_same(rest, [-rows.sum() for rows in members])
    assert_same(count, np.bincount(labels, minlength=6).astype("i4"))
    assert_same(where, [np.where(labels[:, None] == group, x, np.inf).argmin() for group in range(5)] + [-1])


@both_ways
def test_a_step_of_k_means(dynamic):
    @linalg_structured_op
    def step(
        X=TensorDef(T, S.N, S.K),
        C=TensorDef(T, S.G, S.K),
        sums=TensorDef(T, S.G, S.K, output=True),
        counts=TensorDef(T, S.G, output=True),
    ):
        nearest = ReduceFn.argmin[D.g](ReduceFn.add[D.k]((X[D.n, D.k] - C[D.g, D.k]) ** 2))
        sums[nearest, D.k] += X[D.n, D.k]
        counts[nearest] += 1

    x, centres = normal(60, 2), normal(4, 2)
    is_member = np.eye(4)[((x[:, None] - centres) ** 2).sum(2).argmin(1)]
    sums, counts = step(x, centres, dynamic=dynamic)
    assert_same(sums, is_member.T @ x)
    assert_same(counts, is_member.sum(0))


# Borders

MODES = ["edge", "wrap", "reflect", "symmetric", 0, -2.5]


def padded(x, width, mode):
    return np.pad(x, width, mode) if isinstance(mode, str) else np.pad(x, width, constant_values=mode)


@pytest.mark.parametrize("mode", MODES)
def test_borders_may_be_wider_than_the_array(mode):
    @linalg_structured_op
    def blur(X=TensorDef(T, S.M, S.N, pad=mode), W=TensorDef(T, S.A, S.B), O=OUT_MATRIX):
        O[D.y, D.x] += X[D.y + D.a - 4, D.x + D.b - S.B // 2] * W[D.a, D.b]

    w = normal(9, 11)
    for shape, dynamic in [((1, 2), False), ((12, 17), False), ((3, 1), True), ((12, 17), True)]:
        x = normal(*shape)
        windows = np.lib.stride_tricks.sliding_window_view(padded(x, [(4, 4), (5, 5)], mode), w.shape)
        assert_same(blur(x, w, dynamic=dynamic), (windows * w).sum((2, 3)))


@pytest.mark.parametrize("mode", MODES)
def test_borders_apply_to_subscripts_from_data(mode):
    @linalg_structured_op
    def take(X=TensorDef(T, S.M, pad=mode), I=LABELS, O=OUT):
        O[D.i] = X[I[D.i]]

    x = normal(4)
    assert_same(take(x, np.arange(-20, 24, dtype="i1")), padded(x, 20, mode))


@both_ways
def test_with_a_border_the_declared_sizes_decide(dynamic):
    @linalg_structured_op
    def halve(X=TensorDef(T, S.N, pad="edge"), O=TensorDef(T, (S.N + 1) // 2, output=True)):
        O[D.i] = X[2 * D.i] + X[2 * D.i + 1]

    @linalg_structured_op
    def extend(X=TensorDef(T, S.N, pad=9), O=TensorDef(T, S.M, output=True)):
        O[D.i] = X[D.i]

    @linalg_structured_op
    def roughness(X=TensorDef(T, S.N, pad="wrap"), O=TensorDef(T, output=True)):
        O[None] += abs(X[D.i + 1] - X[D.i - 1])

    x = np.array([1, 2, 4, 8, 16])
    assert_same(halve(x, dynamic=dynamic), [3, 12, 32])
    assert_same(extend(x, dynamic=dynamic), x)
    assert_same(extend(x, shape=(7,), dynamic=dynamic), [1, 2, 4, 8, 16, 9, 9])
    assert_same(extend(x, shape=(2,), dynamic=dynamic), [1, 2])
    assert_same(roughness(x, dynamic=dynamic), abs(np.roll(x, 1) - np.roll(x, -1)).sum())


def test_life():
    @linalg_structured_op
    def life(X=TensorDef(T, S.M, S.N, pad="wrap"), O=TensorDef(U, S.M, S.N, output=True)):
        around = sum(X[D.y + a, D.x + b] != 0 for a in (-1, 0, 1) for b in (-1, 0, 1) if a or b)
        O[D.y, D.x] = (around == 3) | (around == 2) & (X[D.y, D.x] != 0)

    x = RANDOM.random((9, 14)) < 0.4
    around = sum(np.roll(x, (a, b), (0, 1)) for a in (-1, 0, 1) for b in (-1, 0, 1)) - x
    assert_same(life(x), (around == 3) | (around == 2) & x)


def test_a_read_outside_an_input_suggests_a_border():
    @linalg_structured_op
    def previous(X=VECTOR, O=OUT):
        O[D.i] = X[D.i - 1] - ReduceFn.add[D.i](X[D.i])

    with pytest.raises(rlinalg.Error, match=r"(?s)index i - 1 ranges over -1\.\.3.*pad="):
        previous(normal(5))

    @linalg_structured_op
    def backwards(X=VECTOR, O=OUT):
        O[D.i] = X[S.N - D.i]

    with pytest.raises(rlinalg.Error, match=r"(?s)ranges over 1\.\.5, but .* has size 5.*pad="):
        backwards(normal(5))
    assert backwards(normal(0)).shape == (0,)


# Scalars

FLOATS = np.array([-np.inf, -800, -2.5, -1, -0.3, -0.0, 0, 1e-9, 0.3, 1, 2.5, 30, np.inf, np.nan])
UNARY = {
    **{name: getattr(np, name) for name in ["sin", "cos", "tan", "sinh", "cosh", "sign", "trunc"]},
    **{name: getattr(np, name) for name in ["log1p", "expm1", "log2", "log10", "exp2"]},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]},
    **{name: getattr(np, name) for name in ["real", "imag", "conj", "abs"]},
    "erfc": np.vectorize(math.erfc),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}


def elementwise(function):
    @linalg_structured_op
    def unary(X=TensorDef(T), O=TensorDef(T, output=True)):
        O[None] = function(X[None])

    return unary


@pytest.mark.parametrize("name", UNARY)
def test_functions_of_floats(name):
    op = elementwise(getattr(UnaryFn, name))
    assert_same(op(FLOATS), UNARY[name](FLOATS))
    assert_same(op(FLOATS.astype("f4")), UNARY[name](FLOATS.astype("f4")).astype("f4"), rtol=1e-6)


@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "sin", "cos", "tanh", "abs", "real", "imag", "conj"])
def test_functions_of_complex_numbers(name):
    z = (normal(9) + 1j * normal(9)).astype("c8")
    assert_same(elementwise(getattr(UnaryFn, name))(z), getattr(np, name)(z), rtol=1e-5)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i8"])
def test_functions_of_integers(dtype):
    x = np.array([0, 1, 7, -1, -128, 127]).astype(dtype)
    for name in ["sign", "abs", "real", "imag", "conj"]:
        assert_same(elementwise(getattr(UnaryFn, name))(x), getattr(np, name)(x))
    ones = [int(value).bit_count() for value in x.view(f"u{x.itemsize}")]
    assert_same(elementwise(UnaryFn.popcount)(x), np.array(ones, dtype))
    assert elementwise(UnaryFn.sin)(x).dtype == np.sin(x).dtype


def binary(name):
    @linalg_structured_op
    def table(A=TensorDef(T, S.M), B=VECTOR, O=OUT_MATRIX):
        a, b = A[D.m], B[D.n]
        names = ["and_", "or_", "xor", "lshift", "rshift", "floordiv", "mod", "pow", "atan2", "logaddexp"]
        values = [
            a & b,
            a | b,
            a ^ b,
            a << b,
            a >> b,
            a // b,
            a % b,
            a**b,
            BinaryFn.atan2(a, b),
            BinaryFn.logaddexp(a, b),
        ]
        for each, value in zip(names, values, strict=True):
            if each == name:
                O[D.m, D.n] = value

    return table


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "u8"])
@pytest.mark.parametrize("name", ["and_", "or_", "xor", "lshift", "rshift", "floordiv", "mod", "pow"])
def test_operators_on_integers(name, dtype):
    a = np.array([0, 1, 2, 7, 8, 31, 32, 64, 127, -1, -2, -7, -127]).astype(dtype)
    b = a[a >= 0] if name == "pow" else a[1:] if name in ("floordiv", "mod") else a
    assert_same(binary(name)(a, b), getattr(operator, name)(a[:, None], b))


@pytest.mark.parametrize("name", ["floordiv", "mod", "atan2", "logaddexp"])
def test_operators_on_floats(name):
    expected = {"atan2": np.arctan2, "logaddexp": np.logaddexp}.get(name) or getattr(operator, name)
    x = np.append(FLOATS, 0.1)
    assert_same(binary(name)(x, x), expected(x[:, None], x))


@pytest.mark.parametrize("name", ["floordiv", "mod"])
def test_an_integer_divided_by_zero_is_an_error(name):
    with pytest.raises(rlinalg.Error, match="by zero"):
        binary(name)(np.arange(3), np.arange(3))


def test_pythons_builtins():
    @linalg_structured_op
    def mixed(X=MATRIX, O=TensorDef(T, S.M, output=True)):
        row = [X[D.m, n] for n in range(max(1, min([3, 4]), abs(-2)))]
        O[D.m] = max(row) - min(*row, 0.25) + sum((abs(x) for x in row), sum([1, 2]))

    x = normal(6, 3)
    assert_same(mixed(x), x.max(1) - x.min(1, initial=0.25) + abs(x).sum(1) + 3)


@pytest.mark.parametrize("dtype", ["i4", "f4", "f8", "c8"])
def test_a_real_value_becomes_complex_beside_a_complex_one(dtype):
    @linalg_structured_op
    def dft(X=VECTOR, O=TensorDef(T, S.N, output=True)):
        O[D.k] += X[D.n] * UnaryFn.exp(-2j * math.pi * D.k * D.n / S.N)

    x = (normal(6) * 5).astype(dtype)
    assert_same(dft(x), np.fft.fft(x).astype("c8" if dtype in ("f4", "c8") else "c16"), rtol=1e-4)


def test_a_complex_number_from_the_process():
    turn = np.exp(2j * np.pi / 8)

    @linalg_structured_op
    def rotate(X=VECTOR, O=OUT):
        O[D.i] = X[D.i] * turn + complex(1, X[D.i])

    x = normal(4)
    assert_same(rotate(x), x * turn + 1 + 1j * x)
    assert_same(pickle.loads(pickle.dumps(rotate))(x), rotate(x))


def test_the_parts_of_complex_numbers_are_real():
    @linalg_structured_op
    def power(
        Z=MATRIX, w=TensorDef(U, S.N), O=TensorDef(T, S.M, output=True), P=TensorDef(V, S.M, output=True)
    ):
        O[D.m] += abs(Z[D.m, D.n]) ** 2 + 2 * Z[D.m, D.n].imag
        P[D.m] += w[D.n] * UnaryFn.conj(Z[D.m, D.n]) ** 2 / abs(Z[D.m, D.n]) * (1 + 2j)

    z, w = normal(3, 4) + 1j * normal(3, 4), normal(4)
    real, other = power(z, w)
    assert_same(real, (abs(z) ** 2 + 2 * z.imag).sum(1))
    assert_same(other, (w * z.conj() ** 2 / abs(z) * (1 + 2j)).sum(1))
    power(z, w, out=(real, other))
    assert_same(real, 2 * (abs(z) ** 2 + 2 * z.imag).sum(1))
    assert_same(rlinalg.ops.abs(z), abs(z))


def test_an_attribute_chooses_only_among_mlirs_functions():
    with pytest.raises(rlinalg.Error, match=r"one of exp, log, .*, tanh, erf$"):
        rlinalg.ops.elemwise_unary(FLOATS, fun="sin")
