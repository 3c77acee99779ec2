"""Calls to single ops, against NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import rlinalg
from rlinalg import ops

rng = np.random.default_rng(0)


def whole(*shape, dtype=np.float32):
    """Small whole numbers, whose sums are exact in any order."""
    return rng.integers(-8, 8, shape).astype(dtype)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "i4", "u4", "i8", "f2", "f4", "f8", "c8", "c16"])
def test_a_result_has_the_type_of_the_inputs(dtype):
    a, b = whole(5, 7, dtype=dtype), whole(7, 3, dtype=dtype)
    assert_array_equal(ops.matmul(a, b), a @ b, strict=True)


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [("f4", "f8", "f8"), ("i1", "i4", "i4"), ("u1", "i1", "i2"), ("i4", "f4", "f8"), ("f8", "c8", "c16")],
)
def test_mixed_inputs_promote(left, right, result):
    a, b = whole(4, 6, dtype=left), whole(6, dtype=right)
    assert_array_equal(ops.matvec(a, b), a.astype(result) @ b.astype(result), strict=True)


def test_unsigned_arrays_keep_their_values():
    a = np.array([[200, 7, 255]], np.uint8)
    assert ops.matmul(a, a.T, dtype=np.int32)[0, 0] == 200**2 + 7**2 + 255**2
    assert ops.matmul(a, a.T, dtype=np.int32, cast="cast_signed")[0, 0] == 56**2 + 7**2 + 1
    assert_array_equal(ops.max(a, a[:, ::-1]), np.maximum(a, a[:, ::-1]), strict=True)
    assert_array_equal(ops.div(a, a[:, ::-1]), a // a[:, ::-1], strict=True)
    assert ops.pooling_nwc_min(a.reshape(1, 3, 1), np.empty(3)).item() == 7


@pytest.mark.parametrize("dtype", ["f4", "i1", "i8"])
def test_a_maximum_starts_from_its_identity(dtype):
    x = rng.integers(-100, -1, (2, 11, 3)).astype(dtype)
    expected = sliding_window_view(x, 3, axis=1).max(-1)[:, ::2]
    assert_array_equal(ops.pooling_nwc_max(x, np.empty(3), strides=[2]), expected, strict=True)


def test_strides_and_dilations_decide_the_shape():
    x, k = whole(1, 20, 17, 4), whole(3, 2, 4)
    windows = sliding_window_view(x, (5, 4), axis=(1, 2))[:, ::2, ::3, :, ::2, ::3]
    result = ops.depthwise_conv_2d_nhwc_hwc(x, k, strides=(2, 3), dilations=np.array([2, 3]))
    assert_array_equal(result, np.einsum("nhwcij,ijc->nhwc", windows, k))


def test_numbers_take_the_type_that_they_meet():
    x = whole(3)
    assert_array_equal(ops.elemwise_binary(x, 2, fun="mul"), x * 2, strict=True)
    assert_array_equal(ops.fill_tensor(7, shape=(2, 3), dtype="i2"), np.full((2, 3), 7, "i2"), strict=True)
    assert ops.dot([1, 2], [3, 4], init=100) == 111


LAYOUTS = {
    "transposed": lambda x: np.asfortranarray(x),
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "spaced": lambda x: np.repeat(np.repeat(x, 2, 0), 3, 1)[::2, ::3],
    "offset": lambda x: np.pad(x, 1)[1:-1, 1:-1],
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_any_strides(layout):
    a, b, c = whole(67, 131), whole(131, 45), whole(67, 45)
    assert_array_equal(ops.matmul(layout(a), layout(b)), a @ b)
    out = layout(c)
    assert ops.matmul(layout(a), b, out=out) is out
    assert_array_equal(out, c + a @ b)


def test_a_broadcast_array_is_not_copied():
    """A copy would take 80 GB."""
    tall = np.broadcast_to(whole(1, 1, 1), (1, 20_000_000_000, 1))
    assert ops.pooling_nwc_max(tall, np.empty(1), strides=10_000_000_000).shape == (1, 2, 1)


def test_arrays_that_code_cannot_address_are_copied():
    x = whole(6)
    misaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1)
    field = np.rec.fromarrays([x, np.zeros(6, "i1")]).f0
    for awkward in (x.astype(">f4"), misaligned, field):
        assert_array_equal(ops.add(awkward, x), 2 * x)
    with pytest.raises(rlinalg.Error, match="out= takes arrays that are aligned"):
        ops.add(x, x, out=field)


def test_empty_and_rank_0_arrays():
    assert_array_equal(ops.matmul(whole(3, 0), whole(0, 2)), np.zeros((3, 2)))
    assert ops.matmul(whole(0, 4), whole(4, 2)).shape == (0, 2)
    assert ops.add(np.float32(1), np.array(2, np.float32)) == 3


def test_an_input_that_overlaps_out_is_read_first():
    a = whole(40, 40)
    expected = a + a.T @ a
    assert_array_equal(ops.matmul(a.T, a, out=a), expected)
    x = np.arange(100.0)
    ops.copy(x[:-1], out=x[1:])
    assert_array_equal(x, [0, *range(99)])


def test_an_out_that_overlaps_itself_gets_every_update():
    a, b, total = whole(300, 200), whole(200, 100), np.zeros(100, np.float32)
    ops.matmul(a, b, out=as_strided(total, (300, 100), (0, 4)))
    assert_array_equal(total, (a @ b).sum(0))


def test_a_read_only_array_is_never_written():
    a, out = whole(4, 4), np.zeros((4, 4), np.float32)
    a.flags.writeable = out.flags.writeable = False
    with pytest.raises(rlinalg.Error, match="output 'C' of 'matmul' is read-only"):
        ops.matmul(a, a, out=out)
    assert not out.any()
    assert_array_equal(ops.matmul(a, a), a @ a)


def test_strict_fp_rounds_as_plain_loops():
    a, b = rng.random((2, 1000), np.float32)
    assert ops.dot(a, b, strict_fp=True) == np.cumsum(a * b)[-1]
    assert_allclose(ops.dot(a, b, threads=1), a @ b, rtol=1e-5)


A = whole(2, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.matmul(A), r"'matmul' takes 2 inputs \(A, B\), but got 1"),
        (lambda: ops.matmul(A, A), r"(?s)'A'.*'B'|'B'.*'A'"),
        (lambda: ops.matmul(A, A[0]), r"operand 'B' of 'matmul' must have rank 2, but has the shape \[3\]"),
        (lambda: ops.add(A, A.astype("f8"), dtype={"rhs": "f4"}), "is f64, but must be f32"),
        (lambda: ops.add(A, A.astype(object)), "arrays of dtype object are not supported"),
        (lambda: ops.add(A, "text"), "arrays of dtype <U4 are not supported"),
        (lambda: ops.add(A.astype("i1"), 200), "200 is not a value of type i8"),
        (lambda: ops.max(A.astype("u1"), -1), "-1 is not a value of type u8"),
        (lambda: ops.erf(A.astype("c8")), "cannot apply 'erf' to complex<f32>"),
        (lambda: ops.pooling_nwc_max(A[None], A[0], stride=2), "did you mean 'strides'"),
        (lambda: ops.pooling_nwc_max(A[None], A[0], strides=[1, 2]), "incorrect shape .* 'strides'"),
        (lambda: ops.pooling_nwc_max(A[None], A[0], strides=1.5), "incorrect element type .* 'strides'"),
        (lambda: ops.pooling_nhwc_sum_poly(A[None, None], A), "missing .* attribute 'strides'"),
        (lambda: ops.fill_tensor(1.0), "do not decide the shape of 'O'"),
        (lambda: ops.fill_tensor(1.0, shape=(1 << 25, 1 << 25)), "memory|allocat"),
        (lambda: ops.add(A, A, threads=0), "threads must be from 1"),
        (lambda: ops.matmull, "(?s)unknown op 'matmull'.*did you mean 'matmul'"),
    ],
)
def test_a_fault_is_named(call, message):
    with pytest.raises(rlinalg.Error, match=message):
        call()


def test_a_division_by_zero_is_an_error():
    with pytest.raises(rlinalg.Error, match="zero"):
        ops.div(np.arange(5), np.arange(5))


def test_a_library_is_a_collection():
    assert "matmul" in ops
    assert not hasattr(ops, "nothing")
    assert ops["matmul"].name == "matmul"
    assert repr(ops.matmul) == "<rlinalg.Op matmul(A, B, cast=...) -> C>"
