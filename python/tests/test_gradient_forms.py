"""The forms that a gradient takes only at some sizes: empty inputs, edges of windows, and many pairs."""

from pathlib import Path

import numpy as np
import pytest
from gradients import check

import rlinalg
from rlinalg.dsl import *

jobs = rlinalg.load(Path(__file__).parents[2] / "benches/job_ops.py")
rng = np.random.default_rng(0)


@linalg_structured_op
def padded_lookup(
    X=TensorDef(T, S.N, S.C, pad=1.5),
    K=TensorDef(T, S.M),
    L=TensorDef(I64, S.M),
    O=TensorDef(T, S.M, output=True),
):
    O[D.i] += X[L[D.i], 1] ** 2 * K[D.i] + X[D.i // 2 + D.k - 1, D.k] * K[D.k] ** 2


@pytest.mark.parametrize("dynamic", [False, True])
def test_an_empty_input_with_a_constant_border(dynamic):
    weights, places = np.array([1.0, 2, 3]), np.array([0, -1, 4])
    for shape in [(0, 2), (2, 0)]:
        result, pull_back = padded_lookup.vjp(np.zeros(shape), weights, places, dynamic=dynamic)
        by_x, by_weights, _ = pull_back(np.ones_like(result))
        assert (by_x.shape, by_weights.tolist()) == (shape, [15.75, 24.75, 33.75])
    check(padded_lookup, [np.zeros((0, 2)), weights, places], dynamic=dynamic)
    check(padded_lookup, [rng.random((2, 2)), weights, places], orders=1, dynamic=dynamic)


def filters(border, stride):
    image, result = TensorDef(T, S.H, S.W, pad=border), TensorDef(T, S.M, S.N, output=True)

    @linalg_structured_op
    def window(X=image, K=TensorDef(T, S.I, S.J), O=result):
        O[D.m, D.n] += UnaryFn.sin(X[stride * D.m + D.i - 2, D.n - 2 * D.j + 1] * K[D.i, D.j])

    @linalg_structured_op
    def stencil(X=image, K=TensorDef(T, S.I, S.J), O=result):
        O[D.m, D.n] = X[stride * D.m - 2, D.n] * X[D.m, D.n + 1] + X[-1, S.W - D.n] * K[0, 0]

    return {"window": window, "stencil": stencil}


@pytest.mark.parametrize(
    ("border", "name", "stride", "image", "result"),
    [
        ("edge", "window", 1, (6, 7), (6, 7)),
        ("reflect", "window", 2, (7, 5), (4, 4)),
        ("symmetric", "window", 1, (1, 2), (2, 2)),
        ("wrap", "window", 2, (6, 5), (3, 5)),
        ("edge", "stencil", 2, (5, 4), (3, 4)),
        ("reflect", "stencil", 1, (2, 3), (3, 3)),
        ("edge", "window", 1, (3, 3), (60, 2)),
    ],
)
def test_a_window_past_a_border_that_repeats_elements(border, name, stride, image, result):
    check(filters(border, stride)[name], [rng.random(image), rng.random((4, 2))], shape=result, orders=1)


def test_only_the_edges_of_a_window_are_scattered():
    image = np.ones((301, 203))
    plan = jobs.blur.gradient("X").explain(image, np.ones((5, 5)), image)
    scatters = [kernel for kernel in plan.split("kernel ") if "scatter:" in kernel]
    assert scatters
    assert not [kernel for kernel in scatters if "=301" in kernel and "=203" in kernel]


PAIRS = {
    "gauss_sum": [(413, 3), (307, 3), (307,)],
    "gravity": [(331, 3), (331,)],
    "hausdorff": [(301, 5), (411, 5)],
    "self_attention": [(2, 290, 6), (2, 310, 6), (2, 310, 5)],
}


@pytest.mark.parametrize("name", PAIRS)
def test_one_pass_over_the_pairs_serves_rows_and_columns(name):
    inputs = [rng.standard_normal(shape) for shape in PAIRS[name]]
    check(jobs[name], inputs, orders=1)
    result, gradient = jobs[name](*inputs), jobs[name].gradient()
    arguments = [inputs[position] if kind == "input" else result for kind, position in gradient.roles]
    assert "bands add their terms there" in gradient.explain(*arguments)
    for alone, shared in zip(gradient(*arguments, threads=1), gradient(*arguments, threads=3), strict=True):
        np.testing.assert_array_equal(alone, shared)


def test_a_gram_matrix_has_one_product_for_a_gradient():
    plan = jobs.covariance.gradient().explain(np.ones((2, 7, 40), complex), np.ones((2, 7, 7), complex))
    assert plan.count("kernel ") == 1


def plan_of_gradient(op, inputs, **keywords):
    result, gradient = op(*inputs, **keywords), op.gradient()
    keywords.pop("shape", None)
    arguments = [inputs[position] if kind == "input" else result for kind, position in gradient.roles]
    return gradient.explain(*arguments, **keywords)


def test_a_norm_has_one_pass_for_a_gradient():
    inputs = [rng.standard_normal(shape) for shape in [(1301, 259), (259,), (259,)]]
    check(jobs.layer_norm, inputs, orders=1)
    assert "6 in bands" in plan_of_gradient(jobs.layer_norm, inputs)


@pytest.mark.parametrize(("taps", "stride"), [(1, 2), (3, 2), (4, 4)])
def test_a_strided_window_visits_no_point_between_its_steps(taps, stride):
    convolution, keywords = rlinalg.ops.conv_1d_nwc_wcf, {"strides": [stride]}
    inputs = [rng.random((2, 100 * stride + taps, 3)), rng.random((taps, 3, 5))]
    check(convolution, inputs, orders=1, **keywords)
    plan = plan_of_gradient(convolution, inputs, **keywords)
    assert f"={inputs[0].shape[1]} " not in plan
    assert "plain loops" not in plan


def test_a_long_filter_stores_no_gradient_for_each_tap():
    inputs = [rng.random((1, 300, 3)), rng.random((150, 3, 5))]
    check(rlinalg.ops.conv_1d_nwc_wcf, inputs, orders=1)
    assert "passes" not in plan_of_gradient(rlinalg.ops.conv_1d_nwc_wcf, inputs)


@linalg_structured_op
def rotary(X=TensorDef(T, S.N, 8), C=TensorDef(T, S.N, 8), O=TensorDef(T, S.N, 8, output=True)):
    O[D.n, D.k] = X[D.n, D.k] + X[D.n, (D.k + 3) % 8] * C[D.n, D.k]


@linalg_structured_op
def kronecker(A=TensorDef(T, S.M, S.N), B=TensorDef(T, 4, 3), O=TensorDef(T, S.I, S.J, output=True)):
    O[D.i, D.j] = A[D.i // 4, D.j // 3] * B[D.i % 4, D.j % 3]


@pytest.mark.parametrize(
    ("op", "shapes", "keywords"),
    [(rotary, [(5, 8), (5, 8)], {}), (kronecker, [(2, 5), (4, 3)], {"shape": (8, 15)})],
)
def test_quotients_and_remainders_in_subscripts_get_kernels(op, shapes, keywords):
    inputs = [rng.random(shape) for shape in shapes]
    check(op, inputs, **keywords)
    assert "plain loops" not in plan_of_gradient(op, inputs, **keywords)
