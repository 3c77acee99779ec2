"""Ops that the planner gives another form, against NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

from rlinalg import ops
from rlinalg.dsl import *

rng = np.random.default_rng(0)
either_sizing = pytest.mark.parametrize("dynamic", [False, True])


def whole(*shape, dtype=np.float32):
    return rng.integers(-3, 4, shape).astype(dtype)


@either_sizing
@pytest.mark.parametrize("channels", [2, 3, 10])
def test_a_filter_runs_across_a_few_channels(channels, dynamic):
    image, weights = whole(2, 40, 35, channels), whole(3, 2, channels)
    expected = np.einsum("nhwcab,abc->nhwc", sliding_window_view(image, (3, 2), (1, 2)), weights)
    assert_array_equal(ops.depthwise_conv_2d_nhwc_hwc(image, weights, dynamic=dynamic), expected)
    assert f"={34 * channels} r0=" in ops.depthwise_conv_2d_nhwc_hwc.explain(image, weights)


@either_sizing
def test_a_vector_times_a_large_matrix_of_halves_is_rounded_once(dynamic):
    x, matrix = abs(whole(3000, dtype=np.float16)), abs(whole(3000, 801, dtype=np.float16))
    out = whole(801, dtype=np.float16)
    expected = (out + x.astype(np.float64) @ matrix).astype(np.float16)
    assert_array_equal(ops.vecmat(x, matrix, out=out, dynamic=dynamic), expected)
    assert "summary: 2 kernels" in ops.vecmat.explain(x, matrix)


@linalg_structured_op
def overlap_add(Frames=TensorDef(T, S.F, S.L), O=TensorDef(T, S.N, output=True)):
    O[D.f * 16 + D.l] += Frames[D.f, D.l]


@either_sizing
@pytest.mark.parametrize(("length", "passes"), [(64, 4), (50, 4), (17, 2)])
def test_taps_that_cannot_meet_share_a_pass(length, passes, dynamic):
    frames, expected = whole(100, length), np.zeros(99 * 16 + length, np.float32)
    np.add.at(expected, np.arange(100)[:, None] * 16 + np.arange(length), frames)
    assert_array_equal(overlap_add(frames, shape=expected.shape, dynamic=dynamic), expected)
    assert f"in {passes} passes" in overlap_add.explain(frames, shape=expected.shape)


@linalg_structured_op
def shrink(X=TensorDef(T, S.H * 2, S.W * 3), O=TensorDef(T, S.H, S.W, output=True)):
    O[D.i // 2, D.j // 3] += X[D.i, D.j]


def test_a_quotient_in_an_output_is_a_reduction():
    x = whole(20, 93)
    assert_array_equal(shrink(x), x.reshape(10, 2, 31, 3).sum((1, 3)))
    assert "plain loops" not in shrink.explain(x)


@linalg_structured_op
def greatest_of_six(X=TensorDef(T, S.N + 5), O=TensorDef(T, S.N, output=True)):
    O[D.i] = max(X[D.i + offset] for offset in range(6))


def test_a_chain_of_maxima_keeps_a_nan_in_any_place():
    x = rng.standard_normal(200).astype(np.float32)
    x[[0, 31, 32, 100, 199]] = np.nan
    x[[50, 150]] = np.inf, -np.inf
    assert_array_equal(greatest_of_six(x), sliding_window_view(x, 6).max(1))


@linalg_structured_op
def nearest_distance(X=TensorDef(T, S.N, 3), Y=TensorDef(T, S.M, 3), O=TensorDef(T, S.N, output=True)):
    O[D.i] = ReduceFn.min_signed[D.j](ReduceFn.add[D.k]((X[D.i, D.k] - Y[D.j, D.k]) ** 2))


@pytest.mark.parametrize("odd", [1.0, np.nan, np.inf, 3e38])
def test_a_minimum_of_fused_products_keeps_nan(odd):
    x, y = whole(300, 3), whole(200, 3)
    x[7, 1] = y[5, 1] = odd
    with np.errstate(all="ignore"):
        assert_array_equal(nearest_distance(x, y), ((x[:, None] - y) ** 2).sum(2).min(1))
