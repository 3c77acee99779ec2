"""Outputs that are views of one array, and `explain` with `out=`."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

import rlinalg
from rlinalg.dsl import *


@linalg_structured_op
def butterfly(
    A=TensorDef(T, S.M, S.N),
    B=TensorDef(T, S.M, S.N),
    Sum=TensorDef(T, S.M, S.N, output=True),
    Difference=TensorDef(T, S.M, S.N, output=True),
):
    Sum[D.i, D.j] = A[D.i, D.j] + B[D.i, D.j]
    Difference[D.i, D.j] = A[D.i, D.j] - B[D.i, D.j]


SPLITS = {
    "columns": lambda x: (x[:, ::2], x[:, 1::2]),
    "rows": lambda x: (x[::2], x[1::2]),
    "halves": lambda x: (x[:, :150], x[:, 150:]),
    "mirrored": lambda x: (x[:, ::2], x[::-1, ::-2]),
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("split", SPLITS)
def test_disjoint_views_of_one_array_take_the_kernel(split, dynamic):
    whole = np.zeros((400, 300), np.float32)
    out = SPLITS[split](whole)
    a, b = np.random.default_rng(0).random((2, *out[0].shape), np.float32)
    assert "plain loops" not in butterfly.explain(a, b, out=out, dynamic=dynamic)
    assert not whole.any()
    butterfly(a, b, out=out, dynamic=dynamic)
    assert_array_equal(out, [a + b, a - b])
    before = out[0].copy()
    rlinalg.ops.add(out[0], out[0], out=out[1], dynamic=dynamic)
    assert_array_equal(out, [before, before * 2])


@pytest.mark.parametrize("dynamic", [False, True])
def test_outputs_that_do_overlap_keep_the_order_of_plain_loops(dynamic):
    a, b, whole = np.full((1, 40), 5.0), np.ones((1, 40)), np.zeros((1, 100))
    # The same shapes and strides, first apart.
    butterfly(a, b, out=(whole[:, :40], whole[:, 50:90]), dynamic=dynamic)
    out = (whole[:, :40], whole[:, 1:41])
    assert "plain loops" in butterfly.explain(a, b, out=out, dynamic=dynamic)
    butterfly(a, b, out=out, dynamic=dynamic)
    assert whole[0, :41].tolist() == [6] * 40 + [4]
    line = np.zeros(59)
    rlinalg.ops.matmul(np.ones((20, 3)), np.ones((3, 40)), out=np.zeros((20, 50))[:, :40], dynamic=dynamic)
    rlinalg.ops.matmul(
        np.ones((20, 3)), np.ones((3, 40)), out=as_strided(line, (20, 40), (8, 8)), dynamic=dynamic
    )
    assert_array_equal(line, 3 * np.convolve(np.ones(20), np.ones(40)))


def test_explain_refuses_what_the_call_would():
    a = np.ones((2, 2))
    with pytest.raises(rlinalg.Error, match="'butterfly' has 2 outputs"):
        butterfly.explain(a, a, out=a)


def test_a_compiled_function_explains_a_call():
    text = """
      func.func @f(%a: memref<?x?xf32>, %b: memref<?x?xf32>) {
        linalg.copy ins(%a : memref<?x?xf32>) outs(%b : memref<?x?xf32>)
        return
      }"""
    f, a, b = rlinalg.compile(text).f, np.ones((64, 64), np.float32), np.zeros((64, 64), np.float32)
    assert f.explain(a, b) == f.explain() != f.explain(a.T, b)
    assert not b.any()
    with pytest.raises(rlinalg.Error, match="takes 2 arguments, but got 1"):
        f.explain(a)


@linalg_structured_op
def flip(X=TensorDef(T, S.N, S.N), O=TensorDef(T, S.N, S.N, output=True)):
    O[D.i, D.j] = X[D.j, D.i]


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.complex64])
def test_an_input_that_is_its_output_is_read_as_it_was(dtype, dynamic):
    first = np.arange(2 * 37 * 37).reshape(2, 37, 37).astype(dtype)
    a, b = first.copy()
    butterfly(a, b, out=(b, a), dynamic=dynamic)
    assert_array_equal([b, a], [first[0] + first[1], first[0] - first[1]])

    for op, inputs, expected in [(flip, 1, first[0].T), (rlinalg.ops.mul, 2, first[0] * first[0])]:
        x = first[0].copy()
        op(*[x] * inputs, out=x, dynamic=dynamic)
        assert_array_equal(x, expected)


def test_an_element_wise_op_in_place_copies_nothing():
    program = """
import resource, numpy as np, rlinalg
x = np.ones(50_000_000, np.float32)
rlinalg.ops.add(x[:99], 1, out=x[:99])
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
rlinalg.ops.add(x, 1, out=x)
assert x[-1] == 2 and (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 < x.nbytes / 2
"""
    subprocess.run([sys.executable, "-c", program], check=True)
