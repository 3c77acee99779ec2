"""Ops that are defined in place, or loaded from a file."""

import linecache

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rlinalg
from rlinalg.dsl import *

rng = np.random.default_rng(0)
Index = TV.Index


@linalg_structured_op
def min_plus(A=TensorDef(T, S.M, S.K), B=TensorDef(T, S.K, S.N), C=TensorDef(T, S.M, S.N, output=True)):
    """The shortest path of two steps."""
    C[D.m, D.n] = ReduceFn.min_signed[D.k](A[D.m, D.k] + B[D.k, D.n])


@linalg_structured_op(op_name="peak")
def peak_and_place(
    I=TensorDef(T, S.M, S.N),
    Peak=TensorDef(T, S.M, output=True),
    Place=TensorDef(Index, S.M, output=True),
):
    higher = I[D.m, D.n] > Peak[D.m]
    Place[D.m] = TernaryFn.select(higher, cast(Index, index(D.n)), Place[D.m])
    Peak[D.m] = ReduceFn.max_signed[D.n](I[D.m, D.n])


def test_an_op_defined_in_place():
    a, b = rng.random((37, 50)), rng.random((50, 21))
    assert_array_equal(min_plus(a, b), (a[:, :, None] + b).min(1))
    assert min_plus.doc == "The shortest path of two steps."


@pytest.mark.parametrize("dtype", ["f4", "i1", "u1"])
def test_several_outputs(dtype):
    x = rng.integers(-128, 20, (6, 300)).astype(dtype)
    peak, place = peak_and_place(x)
    assert peak_and_place.name == "peak"
    assert_array_equal(peak, x.max(1), strict=True)
    assert_array_equal(place, x.argmax(1), strict=True)


def test_a_stencil_inside_a_function_is_as_long_as_fits():
    @linalg_structured_op
    def curvature(I=TensorDef(T, S.N + 2), O=TensorDef(T, S.N, output=True)):
        O[D.i] = I[D.i] - 2 * I[D.i + 1] + I[D.i + 2]

    x = rng.integers(0, 100, 50)
    assert_array_equal(curvature(x), np.diff(x, 2))


def test_a_function_attribute():
    x = np.arange(4.0)
    assert_array_equal(rlinalg.ops.elemwise_binary(x, x, fun=BinaryFn.mul), x * x)


CELL = """\
@linalg_structured_op
def product(I=TensorDef(T, S.N), O=TensorDef(T, output=True)):
    O[None] *= I[D.{}]
"""


def run_cell(name, text):
    """As IPython does it."""
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    scope = dict(globals())
    exec(compile(text, name, "exec"), scope)
    return scope["product"]


def test_a_notebook_cell_can_be_run_again():
    assert run_cell("<cell 1>", CELL.format("i"))(np.arange(1, 6)) == 120
    assert run_cell("<cell 2>", CELL.format("i").replace("*=", "+="))(np.arange(1, 6)) == 15


def test_a_fault_points_at_its_line():
    with pytest.raises(rlinalg.Error, match=r"^<cell 3>:3:\d+: error: no operand gives the size"):
        run_cell("<cell 3>", CELL.format("i * D.i"))


def test_a_definition_without_source_is_refused():
    with pytest.raises(rlinalg.Error, match="no source text for 'product'"):
        exec(CELL.format("i"), {name: value for name, value in globals().items() if name[0] != "_"})


def test_a_loaded_library(tmp_path):
    (tmp_path / "ops.py").write_text(CELL.format("i"))
    library = rlinalg.load(tmp_path / "ops.py", min_plus)
    assert list(library)[:2] == ["product", "min_plus"]
    assert library.product([2.0, 3.0]) == 6
    assert library.dot([2.0], [4.0]) == 8
    with pytest.raises(rlinalg.Error, match=r"missing\.py: error: cannot read"):
        rlinalg.load(tmp_path / "missing.py")


def test_an_op_defined_in_place_can_be_used_in_mlir():
    text = """
      func.func @relax(%d: tensor<2x2xi64>) -> tensor<2x2xi64> {
        %r = rlinalg.min_plus ins(%d, %d : tensor<2x2xi64>, tensor<2x2xi64>)
                              outs(%d : tensor<2x2xi64>) -> tensor<2x2xi64>
        return %r : tensor<2x2xi64>
      }"""
    d = np.array([[9, 1], [2, 9]])
    assert_array_equal(rlinalg.compile(text, ops=[min_plus]).relax(d), [[3, 1], [2, 3]])
    assert_array_equal(d, [[9, 1], [2, 9]])
