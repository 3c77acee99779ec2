"""Booleans among numbers, and integers among floats, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rlinalg

X = np.array([0, 1, 2, 3, 3, 5, 9])
MASK = np.array([1, 1, 1, 0, 0, 0, 1], bool)
NEAR = abs(X[:, None] - X) < 2


@pytest.fixture
def define(tmp_path):
    """Makes an op of some statements. `x` and `y` are two elements of X, and `after` is the one after `x`."""

    def load(body, output="T", more="", source="T"):
        path = tmp_path / "ops.py"
        path.write_text(
            "@linalg_structured_op\n"
            f"def f(X=TensorDef({source}, S.N, pad='wrap'), {more}O=TensorDef({output}, S.N, output=True)):\n"
            "    x, y, after = X[D.i], X[D.j], X[D.i + 1]\n"
            "    near = abs(x - y) < 2\n" + "".join(f"    {line}\n" for line in body.splitlines())
        )
        return rlinalg.load(path).f

    return load


def assert_same(result, expected):
    assert result.dtype == expected.dtype
    assert_allclose(result, expected, rtol=1e-6)


COUNT = "n = 0\nfor a in (1, 2, 3): n += x > a\n"
COUNTED = sum(a < X for a in (1, 2, 3))


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("O[D.i] = x == 3", X == 3),
        ("O[D.i] += near", NEAR.sum(1)),
        ("O[D.i] = ReduceFn.add[D.j](near)", NEAR.sum(1)),
        ("O[D.i] = ReduceFn.add[D.j](near) * x", NEAR.sum(1) * X),
        ("O[D.i] = cast(T, ReduceFn.add[D.j](near))", NEAR.sum(1)),
        ("O[D.i] = cast(T, ReduceFn.add[D.j](near * 1))", NEAR.sum(1)),
        ("O[D.i] = ReduceFn.add[D.j](near) > 2", NEAR.sum(1) > 2),
        ("O[D.i] = ReduceFn.add[D.j](near) / S.N > 0.3", NEAR.mean(1) > 0.3),
        ("O[D.i] = x + ReduceFn.add[D.i](ReduceFn.add[D.j](near))", X + NEAR.sum()),
        ("O[D.i] += (D.i < D.j) * y", np.triu(np.ones((7, 7)), 1) @ X),
        ("O[D.i] = 1 - 2 * (x > 2)", 1 - 2 * (X > 2)),
        ("O[D.i] = D.i + (x > 2)", np.arange(7) + (X > 2)),
        ("O[D.i] = (x > 1) + (x > 2)", (X > 1) + (X > 2)),
        ("O[D.i] = TernaryFn.select(x > 2, x, x > 0)", np.where(X > 2, X, X > 0)),
        ("O[D.i] = X[x > 2] + x", X[(X > 2) * 1] + X),
        ("O[D.i] = 2 <= x <= 3 != after", (X >= 2) & (X <= 3) & (np.roll(X, -1) != 3)),
        ("O[D.i] = cast(T, sum(x > a for a in (1, 2, 3)))", COUNTED),
        (COUNT + "O[D.i] = n", COUNTED),
        (COUNT + "O[D.i] = n == 2", COUNTED == 2),
        (COUNT + "O[D.i] = n >= 1", COUNTED >= 1),
        (COUNT + "O[D.i] = TernaryFn.select(n, x, 7)", np.where(COUNTED, X, 7)),
    ],
)
def test_comparisons_are_numbers_beside_numbers(define, body, expected, dtype):
    assert_same(define(body)(X.astype(dtype)), expected.astype(dtype))


def test_a_count_does_not_wrap_where_it_is_compared(define):
    ones = np.ones(256, np.uint8)
    assert define("O[D.i] = ReduceFn.add[D.j](near) > x")(ones).all()


@pytest.mark.parametrize("value", ["cast(I64, n)", "n == 1", "n > 1"])
def test_a_sum_that_could_be_an_or_is_refused(define, value):
    with pytest.raises(rlinalg.Error, match=r"(?s)whether '\+' is \"or\".*write sum\(\[a, b\]\)"):
        define(f"{COUNT}O[D.i] = {value}", "I64")


@pytest.mark.parametrize("output", ["TV.i1", "U"])
@pytest.mark.parametrize("body", ["O[D.i] += x > y", "O[D.i] = ReduceFn.add[D.j](x > y)"])
def test_a_sum_into_booleans_is_their_or(define, body, output):
    assert_same(define(body, output)(X), (X[:, None] > X).any(1))


AFTER = np.roll(MASK, -1)


@pytest.mark.parametrize("output", ["T", "U"])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("O[D.i] = x + after", MASK + AFTER),
        ("O[D.i] = x * after", MASK * AFTER),
        ("O[D.i] = sum([x, after])", sum([MASK, AFTER])),
        ("O[D.i] = sum([1, x], True)", sum([1, MASK], True)),
        ("O[D.i] = sum([x, after]) == 2", MASK & AFTER),
        ("O[D.i] = sum([x, after]) == 1", MASK ^ AFTER),
        ("O[D.i] = sum([x, after]) * 0.5", sum([MASK, AFTER]) * 0.5),
        ("O[D.i] = x * ReduceFn.add[D.j](y)", MASK * MASK.sum()),
        ("O[D.i] = 1 - x", 1 - MASK),
        ("O[D.i] = x * S.N", MASK * 7),
        ("O[D.i] = x == 3", MASK == 3),
        ("O[D.i] = sum([x > after, x >= after])", sum([MASK > AFTER, MASK >= AFTER])),
    ],
)
def test_arrays_of_booleans(define, body, expected, output):
    assert_same(define(body, output)(MASK), expected)


def test_booleans_are_counted_into_a_numeric_output(define):
    assert_same(define("O[D.i] = cast(I64, sum([x, after]))", "I64")(MASK), sum([MASK, AFTER]))
    assert_same(define("O[D.i] += x * y", "I64")(MASK), MASK * MASK.sum())


def test_an_array_of_booleans_masks_numbers(define):
    masked = define("O[D.i] = x * W[D.i] * 0.5", "V", "W=TensorDef(U, S.N), ")
    weights = X.astype(np.float32)
    assert_same(masked(MASK, weights), MASK * weights * 0.5)


@pytest.mark.parametrize("value", ["x + 1", "0 + x + after", "0 + (x > after) + (x == after)"])
def test_a_number_plus_a_boolean_needs_a_type(define, value):
    op = define(f"O[D.i] = {value}", "U")
    with pytest.raises(rlinalg.Error, match="adds a number to a boolean, which could be a count"):
        op(MASK)
    assert_same(op(MASK, dtype={"T": np.int64, "U": np.int64}), eval(value, {"x": MASK, "after": AFTER}))


def test_a_sum_keeps_whole_numbers_whole(define):
    big = np.array([2**62 + 1, 0, 1])
    op = define("O[D.i] = cast(T, sum([TernaryFn.select(x > 1, 2**62, 0), 1])) + X[sum([D.i, x * 0])] - x")
    assert op(big).tolist() == [2**62 + 1, 1, 1]


PIXELS, STEPS = np.full(600, 200, np.uint8), np.arange(600)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("x * UnaryFn.exp(-D.i**2 / r**2)", PIXELS * np.exp(-(STEPS**2) / 300**2)),
        ("x * UnaryFn.sqrt(r)", PIXELS * np.sqrt(300)),
        ("UnaryFn.exp(x / r)", np.exp(PIXELS / 300)),
        ("UnaryFn.sqrt(ReduceFn.add[D.j](y)) * x + r", np.sqrt(PIXELS.sum()) * PIXELS + 300),
        ("UnaryFn.sqrt(x) + r", np.sqrt(PIXELS) + 300),
    ],
)
def test_the_float_that_bytes_become(define, value, expected):
    assert_same(define(f"O[D.i] = {value}", more="r=ScalarDef(T), ")(PIXELS, 300), expected)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("O[UnaryFn.floor(x)] += 1", r"as a subscript.*cast\(I64, UnaryFn.floor\(x\)\)"),
        ("O[D.i] = X[x]", r"as a subscript.*cast\(I64, UnaryFn.floor\(x\)\)"),
        ("O[D.i] = x - cast(I32, x)", r"to f64 and i32.*convert one of them"),
        ("O[D.i] = cast(I32, x)", r"cannot store i32.*convert the value"),
    ],
)
def test_a_mismatch_says_how_to_cast(define, body, complaint):
    with pytest.raises(rlinalg.Error, match=f"(?s){complaint}"):
        define(body)(X.astype(float))


def test_a_fixed_integer_type_takes_narrower_integers(define):
    twice = define("O[D.i] = 2 * x", "I64", source="I64")
    for labels in (np.array([-5, 2**31 - 1], np.int32), np.array([200, 1], np.uint8)):
        assert_same(twice(labels), 2 * labels.astype(np.int64))
    with pytest.raises(rlinalg.Error, match=r"(?s)is f64, but must be i64.*astype"):
        twice(np.ones(2))
