"""The first and second derivatives of each op of the standard library and of the examples."""

import subprocess
import sys

import numpy as np
import pytest
from catalog import EXAMPLE, STANDARD
from gradients import assert_printed_agrees, check

import rlinalg

DIFFERENTIABLE = [case for case in STANDARD + EXAMPLE if case.is_differentiable()]


@pytest.mark.parametrize("case", DIFFERENTIABLE, ids=lambda case: case.id)
def test_against_finite_differences(case):
    if case.inputs[0].dtype == np.float32:
        # It is linear in each input, so a long step is exact.
        check(case.op, case.inputs, step=0.5, **case.keywords)
    else:
        check(case.op, case.inputs, **case.keywords)


def test_the_printed_standard_library(tmp_path):
    subprocess.run([sys.executable, "-m", "rlinalg", "grad", "-o", tmp_path / "gradients.py"], check=True)
    printed = rlinalg.load(tmp_path / "gradients.py")
    # In text, a function attribute has its default, and the gradient by a scalar is not yet summed.
    differ = ("elemwise_binary", "fill", "fill_tensor")
    for case in STANDARD:
        if case.is_differentiable() and case.id not in differ:
            assert_printed_agrees(printed[f"{case.id}_grad"], case.op, case.inputs, **case.keywords)
