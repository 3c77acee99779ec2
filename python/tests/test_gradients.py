"""Gradients on NumPy arrays."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gradients import as_tuple, call_by_name, check, like

import rlinalg
from rlinalg import ops
from rlinalg.dsl import *

RULES_FILE = Path(__file__).with_name("gradient_ops.py")
JOBS_FILE = Path(__file__).parents[2] / "benches/job_ops.py"
rules, jobs = rlinalg.load(RULES_FILE), rlinalg.load(JOBS_FILE)
rng = np.random.default_rng(0)


def real(*shape):
    return np.asarray(rng.uniform(0.5, 1.5, shape))


def complex_(*shape):
    return real(*shape) + 1j * real(*shape)


IDS = np.array([2, 0, 2, 1, 0])
POINTS = [real(5, 3), real(4, 3)]
CASES = {
    RULES_FILE: [
        *((name, [real(3, 4)]) for name in ["row_product", "row_max", "row_logsumexp", "softmax"]),
        *((name, [real(3, 4)]) for name in ["shifted_by_max", "spelled_out"]),
        ("row_product", [np.array([[2.0, 0, 3], [0, 5, 0], [0, 0, 0]])]),
        ("row_product", [complex_(2, 3)]),
        ("nearest_distance", POINTS),
        ("moments", [real(3, 4), real()]),
        ("apart", [real(3), real(4)]),
        ("diagonal", [real(3, 3)]),
        *((name, [real(5)]) for name in ["guarded", "reversed_halves", "differences", "spaced"]),
        ("full_convolution", [real(5), real(3)]),
        *((name, [real(5), IDS]) for name in ["lookup", "group_sum", "group_max", "group_product"]),
        *((name, [real(5), IDS]) for name in ["group_logsumexp", "group_last"]),
        *((name, [real(5), real(7), IDS]) for name in ["edge", "wrap", "reflect", "symmetric", "constant"]),
        ("spectrum", [real(5), real(5), real(3)]),
        ("complex_parts", [complex_(4), complex_(4)]),
    ],
    JOBS_FILE: [
        *((name, [*POINTS, real(4)]) for name in ["gauss_sum", "sinkhorn"]),
        *((name, [*POINTS, real(4, 2)]) for name in ["cauchy_sum", "regression"]),
        ("gravity", [real(5, 3), real(5)]),
        ("hausdorff", POINTS),
        ("layer_norm", [real(3, 5), real(5), real(5)]),
        ("rms_norm", [real(3, 5), real(5)]),
        ("self_attention", [real(2, 3, 4), real(2, 5, 4), real(2, 5, 2)]),
        ("cos_features", [real(3, 2), real(2, 4)]),
        ("complex_matmul", [complex_(3, 2), complex_(2, 4)]),
        ("covariance", [complex_(2, 3, 4)]),
        ("l1_conv", [real(2, 4, 5, 2), real(2, 3, 2, 3)]),
        ("embedding_bag", [real(4, 3), IDS[:4].reshape(2, 2)]),
        ("ell_matvec", [real(2, 2), IDS[:4].reshape(2, 2), real(4)]),
        *((name, [real(5, 2), IDS], {"shape": (3, 2)}) for name in ["segment_sum", "segment_max"]),
        ("heat", [real(3, 4)]),
        ("blur", [real(4, 6), real(5, 5)]),
        ("warp", [real(3, 4), 4 * real(2, 3) - 3, 4 * real(2, 3) - 2]),
    ],
}
EACH_CASE = [
    pytest.param(file, name, inputs, dict(*keywords), id=name)
    for file, cases in CASES.items()
    for name, inputs, *keywords in cases
]


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    def load(file):
        path = tmp_path_factory.mktemp("printed") / "gradients.py"
        subprocess.run([sys.executable, "-m", "rlinalg", "grad", file, "-o", path], check=True)
        return rlinalg.load(path)

    return {file: load(file) for file in CASES}


@pytest.mark.parametrize(("file", "name", "inputs", "keywords"), EACH_CASE)
def test_first_and_second_derivatives(file, name, inputs, keywords):
    check((rules if file == RULES_FILE else jobs)[name], inputs, **keywords)


@pytest.mark.parametrize(("file", "name", "inputs", "keywords"), EACH_CASE)
def test_the_printed_gradient_gives_the_same(printed, file, name, inputs, keywords):
    op = (rules if file == RULES_FILE else jobs)[name]
    result, pull_back = op.vjp(*inputs, **keywords)
    seeds = [like(output, rng) for output in as_tuple(result)]
    found = call_by_name(printed[file][f"{name}_grad"], op, inputs, seeds, **keywords)
    for own, expected in zip(
        as_tuple(found), [it for it in pull_back(*seeds) if it is not None], strict=True
    ):
        np.testing.assert_allclose(own, expected, atol=1e-12, strict=True)
