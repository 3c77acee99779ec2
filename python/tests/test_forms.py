"""Nested reductions, gathers, scatters and borders, by each way to call an op."""

import ctypes
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rlinalg
from rlinalg.dsl import *

rng = np.random.default_rng(0)


@linalg_structured_op
def softmax(X=TensorDef(T, S.M, S.N), O=TensorDef(T, S.M, S.N, output=True)):
    e = UnaryFn.exp(X[D.m, D.n] - ReduceFn.max_signed[D.n](X[D.m, D.n]))
    O[D.m, D.n] = e / ReduceFn.add[D.n](e)


@linalg_structured_op
def mean_gauss(X=TensorDef(T, S.N, S.K), Y=TensorDef(T, S.M, S.K), O=TensorDef(T, S.N, output=True)):
    O[D.i] += UnaryFn.exp(-ReduceFn.add[D.k]((X[D.i, D.k] - Y[D.j, D.k]) ** 2)) / S.M


@linalg_structured_op
def least(X=TensorDef(T, S.M, S.N), O=TensorDef(I64, S.M, output=True)):
    O[D.m] = ReduceFn.argmin[D.n](X[D.m, D.n])


@linalg_structured_op
def bag(E=TensorDef(T, S.V, S.K), I=TensorDef(I64, S.B, S.L), O=TensorDef(T, S.B, S.K, output=True)):
    O[D.b, D.k] += E[I[D.b, D.l], D.k]


@linalg_structured_op
def group_sums(X=TensorDef(T, S.N, S.K), L=TensorDef(I64, S.N), O=TensorDef(T, S.G, S.K, output=True)):
    O[L[D.n], D.k] += X[D.n, D.k]


@linalg_structured_op
def around(X=TensorDef(T, S.H, S.W, pad="wrap"), O=TensorDef(T, S.H, S.W, output=True)):
    O[D.i, D.j] = sum(X[D.i + a, D.j + b] for a, b in [(-1, 0), (1, 0), (0, -1), (0, 1)])


def shifter(outside):
    @linalg_structured_op
    def shift(X=TensorDef(T, S.H, S.W, pad=outside), O=TensorDef(T, S.H, S.W, output=True)):
        O[D.i, D.j] = X[D.i, D.j + 1]

    return shift


def case(name, m, n):
    """An op, its inputs, and what NumPy makes of them."""
    x, y = rng.random((m, n)), rng.random((m + 2, n))
    rows, labels = rng.integers(0, m, (n, 3)), rng.integers(0, n + 1, m)
    return {
        "softmax": (softmax, [x], np.exp(x) / np.exp(x).sum(1, keepdims=True)),
        "mean_gauss": (mean_gauss, [x, y], np.exp(-((x[:, None] - y) ** 2).sum(2)).mean(1)),
        "least": (least, [x], x.argmin(1)),
        "bag": (bag, [x, rows], x[rows].sum(1)),
        "group_sums": (group_sums, [x, labels], np.eye(n + 1)[labels].T @ x),
        "around": (around, [x], sum(np.roll(x, by, axis) for by in (-1, 1) for axis in (0, 1))),
        "shift": (SHIFT, [x], np.pad(x[:, 1:], [(0, 0), (0, 1)], constant_values=-0.5)),
    }[name]


SHIFT = shifter(np.float32(-0.5))
each_form = pytest.mark.parametrize(
    "name", ["softmax", "mean_gauss", "least", "bag", "group_sums", "around", "shift"]
)


def with_gaps(array):
    spread = np.zeros([2 * size for size in array.shape[::-1]], array.dtype).T[
        (slice(None, None, 2),) * array.ndim
    ]
    spread[...] = array
    return spread


@each_form
@pytest.mark.parametrize("dynamic", [False, True])
def test_new_and_given_outputs_in_any_layout(name, dynamic):
    for m, n in [(37, 21), (1, 1), (3, 70)][: 3 if dynamic else 1]:
        op, inputs, expected = case(name, m, n)
        for lay in (np.copy, with_gaps):
            laid, out = [lay(array) for array in inputs], lay(np.zeros_like(expected))
            assert_allclose(op(*laid, shape=expected.shape, dynamic=dynamic), expected, strict=True)
            assert op.explain(*laid, out=out, dynamic=dynamic)
            assert not out.any()
            assert_allclose(op(*laid, out=out, dynamic=dynamic), expected)


@each_form
def test_pickles(name):
    op, inputs, expected = case(name, 5, 4)
    assert_allclose(pickle.loads(pickle.dumps(op))(*inputs, shape=expected.shape), expected)


@pytest.mark.parametrize("name", ["softmax", "around", "shift"])
def test_an_input_can_be_its_own_output_or_lie_between_its_elements(name):
    op, [x], expected = case(name, 20, 30)
    both = np.stack([x, x], -1)
    assert_allclose(op(both[..., 0], out=both[..., 1]), expected)
    assert_array_equal(both[..., 0], x)
    assert_allclose(op(x, out=x), expected)


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_subscript_out_of_range_is_an_error(dynamic):
    with pytest.raises(rlinalg.Error, match="-77"):
        bag(np.ones((3, 2)), [[0, -77]], dynamic=dynamic)
    with pytest.raises(rlinalg.Error, match="77"):
        group_sums(np.ones((2, 2)), [0, 77], shape=(3, 2), dynamic=dynamic)
    with pytest.raises(rlinalg.Error, match="do not decide the shape of 'O'"):
        group_sums(np.ones((2, 2)), [0, 1], dynamic=dynamic)


@pytest.mark.parametrize("name", ["softmax", "mean_gauss", "least", "bag", "group_sums", "around"])
def test_a_library_for_c(name, tmp_path):
    op, inputs, expected = case(name, 37, 21)
    out = np.zeros_like(expected)
    arrays = [*inputs, out]
    types = [f"memref<{'?x' * array.ndim}{array.dtype.kind}64>" for array in arrays]
    values = [f"%a{position}" for position in range(len(arrays))]
    (tmp_path / "f.mlir").write_text(f"""
      func.func @f({", ".join(map(": ".join, zip(values, types)))}) {{
        rlinalg.{op.name} ins({", ".join(values[:-1])} : {", ".join(types[:-1])})
          outs({values[-1]} : {types[-1]})
        return
      }}""")
    # The op in the factory needs a running process.
    with open(__file__) as this:
        (tmp_path / "ops.py").write_text(this.read().split("def shifter")[0])
    command = [sys.executable, "-m", "rlinalg", "compile", "f.mlir", "--ops", "ops.py", "-o", "libf.so"]
    subprocess.run(command, cwd=tmp_path, check=True)
    arguments = [(ctypes.c_void_p(array.ctypes.data), *map(ctypes.c_int64, array.shape)) for array in arrays]
    assert ctypes.CDLL(str(tmp_path / "libf.so")).f(*sum(arguments, ())) == 0
    assert_allclose(out, expected)
