"""A call on arrays gives the type and the values that NumPy gives."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rlinalg
from rlinalg import ops
from rlinalg.dsl import *

pytestmark = pytest.mark.skipif(int(np.__version__.split(".")[0]) < 2, reason="the rules are NumPy 2's")

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
MASK, U8, I8S = np.array([True, True, False]), np.uint8([200, 100, 3]), np.int8([100, -7, 3])
X = np.float32([1, 2, 4])


def sample(dtype, shift=0):
    """Values that show a lost sign or a lost high bit."""
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        values = [0, 1, 2, np.iinfo(dtype).max, np.iinfo(dtype).min + 1, 101]
    else:
        values = [0, 1, 2.5, -3, 0.25j if dtype.kind == "c" else 0.25, 0]
    return np.roll(np.array(values, dtype), shift)


def assert_same(result, expected):
    assert np.asarray(result).dtype == np.asarray(expected).dtype
    if np.asarray(expected).dtype.kind in "biu":
        assert_array_equal(result, expected)
    else:
        assert_allclose(result, expected, rtol=4 * np.finfo(expected.dtype).eps)


@pytest.fixture(autouse=True)
def quiet_numpy():
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


@pytest.mark.parametrize("left", DTYPES)
def test_each_pair_of_types_promotes(left):
    for right in DTYPES[DTYPES.index(left) :]:
        a, b = sample(left), sample(right, 1)
        assert_same(ops.elemwise_binary(a, b), a + b)


@pytest.mark.parametrize("dtype", ["?", "u1", "f2", "f8"])
@pytest.mark.parametrize("number", [True, 2, 0.5, 1j])
def test_a_python_number_promotes_by_its_kind_alone(dtype, number):
    a = sample(dtype)
    assert_same(ops.elemwise_binary(a, number, fun="mul"), a * number)


@pytest.mark.parametrize(
    ("source", "target"),
    [(source, "?") for source in ["i1", "u8", "f2", "f8", "c8"]]
    + [("?", target) for target in ["i1", "u8", "f2", "c16"]]
    + [("u1", "i4"), ("i1", "u4"), ("u8", "f4"), ("u4", "c16"), ("i8", "u1")],
)
def test_a_cast_is_astype(source, target):
    assert_same(ops.copy(sample(source), dtype=target), sample(source).astype(target))


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: ops.dot(MASK, X), np.float32(3)),
        (lambda: ops.matmul([MASK], X[:, None], cast="cast_signed"), np.float32([[3]])),
        (lambda: ops.max(MASK, ~MASK), MASK | ~MASK),
        (lambda: ops.min(MASK, MASK[::-1]), MASK & MASK[::-1]),
        (lambda: ops.pooling_nwc_max(MASK[None, :, None], np.empty(1)).ravel(), MASK),
        (lambda: ops.pooling_nwc_min(MASK[None, :, None], np.empty(2)).ravel(), MASK[1:]),
        (lambda: ops.copy(np.float32([np.nan, -0.0, 1e-40]), dtype=bool), np.array([True, False, True])),
        (lambda: ops.select(np.int8([0, 2, -4]), U8, I8S), np.int16([100, 100, 3])),
        (lambda: ops.select(True, X, 0), X),
        (lambda: ops.fill(True, shape=2), np.array([True, True])),
        (lambda: ops.elemwise_binary(U8, 2, fun="div"), U8 // 2),
        (lambda: ops.elemwise_binary(U8, 7, fun="max"), np.maximum(U8, 7)),
        (lambda: ops.elemwise_binary(U8, 7, fun="max_signed"), np.uint8([7, 100, 7])),
        (lambda: ops.elemwise_binary(I8S, 300, dtype="i2"), np.add(I8S, 300, dtype="i2")),
        (lambda: ops.elemwise_binary(np.uint64([1]), 2**63), np.uint64([2**63 + 1])),
        (lambda: ops.elemwise_binary(X, 10**20), X + 10**20),
        (lambda: ops.add(U8, I8S), U8 + I8S),
        (lambda: ops.add(I8S, 0.5), I8S + 0.5),
        (lambda: ops.add(X, np.float64(1)), X + np.float64(1)),
        (lambda: ops.add(U8, U8, dtype="i4"), np.add(U8, U8, dtype="i4")),
        (lambda: ops.add(U8, U8, out=np.empty(3, "i4")), np.add(U8, U8, out=np.empty(3, "i4"))),
        (lambda: ops.sub(np.float64([1e9 + 1]), 1e9, out=np.empty(1, "f4")), np.float32([1])),
        (lambda: ops.sqrt(U8), np.sqrt(U8)),
        (lambda: ops.elemwise_unary(np.int32([1, -2])), np.exp(np.int32([1, -2]))),
        (lambda: ops.abs(I8S), np.abs(I8S)),
        (lambda: ops.abs(U8), U8),
        (lambda: ops.negf(I8S), -I8S),
        (lambda: ops.square(U8), np.square(U8)),
        (lambda: ops.floor(I8S), I8S),
        (lambda: ops.quantized_matmul([X], X[:, None], 1, 0), np.float32([[14]])),
        (lambda: ops.dot(X, X, init=np.float32(0.5)), np.float32(21.5)),
    ],
)
def test_a_call(call, expected):
    assert_same(call(), expected)


@linalg_structured_op
def below_200(X=TensorDef(T), O=TensorDef(TV.i1, output=True)):
    O[None] = X[None] < 200


@linalg_structured_op
def less(X=TensorDef(T), Y=TensorDef(U), O=TensorDef(TV.i1, output=True)):
    O[None] = X[None] < Y[None]


@linalg_structured_op
def argmax(X=TensorDef(T, S.N), best=TensorDef(T, output=True), where=TensorDef(I64, output=True)):
    best[None] = TernaryFn.select(X[D.n] > best[None], X[D.n], best[None])
    where[None] = TernaryFn.select(X[D.n] > best[None], cast(I64, index(D.n)), where[None])


@linalg_structured_op
def shift_both(
    X=TensorDef(T), Y=TensorDef(U), by=ScalarDef(V), P=TensorDef(T, output=True), Q=TensorDef(U, output=True)
):
    P[None] = X[None] + cast(T, by)
    Q[None] = Y[None] + cast(U, by)


def test_comparisons_keep_signs():
    assert_same(below_200(U8), U8 < 200)
    assert_same(less(I8S, U8), I8S < U8)
    assert argmax(U8[::-1]) == (200, 2)
    assert argmax(~MASK) == (True, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.elemwise_binary(I8S, 300), "300 is not a value of type i8"),
        (lambda: ops.elemwise_binary(U8, -1), "-1 is not a value of type u8"),
        (lambda: ops.elemwise_binary(U8, 300, cast="cast_unsigned"), "300 is not a value of type u8"),
        (lambda: ops.fill_tensor(1e10, shape=1, dtype="i4"), "10000000000.0 is not a value of type i32"),
        (lambda: ops.fill_tensor(np.nan, shape=1, dtype="i4"), "nan is not a value of type i32"),
        (lambda: ops.add(X.astype("f2"), 1e5), "100000.0 is not a value of type f16"),
        (lambda: ops.dot(MASK, MASK, init=-1), "-1 is not a value of type i1"),
        (lambda: shift_both(X, I8S, 300), "300 is not a value of type i8"),
        (lambda: below_200(I8S), "cannot represent 200 in i8"),
        (lambda: ops.add(X, X, dtype="i4"), "'lhs' of 'add' is f32, but must be i32"),
        (lambda: ops.add(X, X, out=np.empty(3, "i4")), "'O' of 'add' is i32, but must be f32"),
        (lambda: ops.add(np.ma.array(X, mask=MASK), X), "masked array"),
        (lambda: ops.add(X, X, out=np.ma.array(X.copy())), "masked array"),
        (lambda: ops.copy(np.ma.array(X.astype(">f4"), mask=MASK)), "masked array"),
        (lambda: ops.copy([[np.ma.array(X, mask=MASK)]]), "masked array"),
        (lambda: ops.add(X, np.ma.masked), "masked array"),
        (lambda: rlinalg.einsum("i->", np.ma.array(X, mask=MASK)), "masked array"),
    ],
)
def test_what_would_lose_a_value_is_refused(call, message):
    with pytest.raises(rlinalg.Error, match=message):
        call()


BYTES = np.uint8([[0, 1, 2, 128], [254, 0, 3, 4], [0, 0, 16, 255]])


@pytest.mark.parametrize(
    "layout", [lambda x: x, lambda x: x[::-1, ::2].T, lambda x: np.broadcast_to(x[1, :3], (5, 3))]
)
def test_any_nonzero_byte_is_true(layout):
    raw = BYTES.copy()
    mask, truth = layout(raw.view(bool)), layout(BYTES != 0)
    assert_array_equal(ops.select(mask, 1, 0), truth.astype(int))
    assert_array_equal(ops.copy(mask).view("u1"), truth.astype("u1"))
    assert rlinalg.einsum("ij->", mask, dtype="i4") == truth.sum()
    assert_array_equal(raw, BYTES)


def test_any_nonzero_byte_is_true_in_an_output_and_in_a_module():
    out = BYTES.copy().view(bool)
    ops.matmul(np.zeros((3, 1), bool), np.zeros((1, 4), bool), out=out)
    assert_array_equal(out, BYTES != 0)
    module = rlinalg.compile("""
      func.func @both(%a: tensor<3x4xi1>, %b: memref<3x4xi1>, %c: i1) -> (tensor<3x4xi8>, i1, i1) {
        %wide = arith.extui %a : tensor<3x4xi1> to tensor<3x4xi8>
        %i = arith.constant 2 : index
        %last = memref.load %b[%i, %i] : memref<3x4xi1>
        return %wide, %last, %c : tensor<3x4xi8>, i1, i1
      }""")
    wide, last, scalar = module.both(BYTES.view(bool), BYTES.view(bool), np.array(2, "u1").view(bool))
    assert_array_equal(wide, BYTES != 0)
    assert (last, scalar) == (True, True)
