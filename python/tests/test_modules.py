"""Compiled MLIR modules."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rlinalg

TEXT = """
func.func @main(%a: tensor<?x3xf32>, %v: tensor<3xf32>, %start: f32) -> (tensor<?xf32>, index) {
  %zero = arith.constant 0 : index
  %rows = tensor.dim %a, %zero : tensor<?x3xf32>
  %empty = tensor.empty(%rows) : tensor<?xf32>
  %o = linalg.fill ins(%start : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %r = linalg.matvec ins(%a, %v : tensor<?x3xf32>, tensor<3xf32>) outs(%o : tensor<?xf32>) -> tensor<?xf32>
  return %r, %rows : tensor<?xf32>, index
}
func.func @double(%x: memref<?xi64>) {
  linalg.add ins(%x, %x : memref<?xi64>, memref<?xi64>) outs(%x : memref<?xi64>)
  return
}
func.func @dot(%a: tensor<?xi64>, %b: tensor<?xi64>) -> tensor<i64> {
  %o = arith.constant dense<0> : tensor<i64>
  %r = linalg.dot ins(%a, %b : tensor<?xi64>, tensor<?xi64>) outs(%o : tensor<i64>) -> tensor<i64>
  return %r : tensor<i64>
}
"""
A = np.arange(12, dtype=np.float32).reshape(4, 3)


@pytest.fixture(scope="module")
def module():
    return rlinalg.compile(TEXT, threads=2)


@pytest.mark.parametrize("a", [A, A[:2], A[::-1], np.asfortranarray(A)])
def test_results_come_as_a_tuple(module, a):
    product, rows = module.main(a, A[1], 0.5)
    assert_array_equal(product, a @ A[1] + 0.5, strict=True)
    assert rows == len(a)


def test_a_memref_is_written_in_place(module):
    x = np.arange(6)
    assert module["double"](x[::-2]) is None
    assert_array_equal(x, [0, 2, 2, 6, 4, 10])


def test_a_read_only_memref_is_refused(module):
    x = np.arange(6)
    x.flags.writeable = False
    with pytest.raises(rlinalg.Error, match=r"argument 0 of '@double'.*read-only"):
        module.double(x)
    assert_array_equal(x, range(6))


def test_faults_are_named_and_the_module_lives_on(module):
    with pytest.raises(rlinalg.Error, match=r"argument 0 of '@main' is tensor<\?x3xf32>, but got 4x3xf64"):
        module.main(A.astype(float), A[0], 0)
    with pytest.raises(rlinalg.Error, match="takes 3 arguments, but got 1"):
        module.main(A)
    with pytest.raises(rlinalg.Error, match=r"^<string>:16:\d+: error: .*(3.*5|5.*3)"):
        module.dot(np.arange(3), np.arange(5))
    with pytest.raises(rlinalg.Error, match="no function 'mian'; its functions are: main, double, dot"):
        module.mian()
    assert module.dot(np.arange(3), np.arange(3)) == 5


def test_a_file_is_named_in_its_faults(tmp_path):
    (tmp_path / "bad.mlir").write_text(TEXT.replace("linalg.dot", "rlinalg.dott"))
    with pytest.raises(rlinalg.Error, match=r"bad\.mlir:16:\d+: error: .*dott"):
        rlinalg.compile(tmp_path / "bad.mlir")


def test_global_variables_are_shared_by_calls_of_any_strides():
    module = rlinalg.compile("""
      memref.global "private" @total : memref<2xi64> = dense<0>
      func.func @accumulate(%x: memref<2xi64>) {
        %total = memref.get_global @total : memref<2xi64>
        linalg.add ins(%x, %total : memref<2xi64>, memref<2xi64>) outs(%total : memref<2xi64>)
        memref.copy %total, %x : memref<2xi64> to memref<2xi64>
        return
      }""")
    x = np.array([10, 0, 20])
    module.accumulate(np.array([1, 2]))
    module.accumulate(x[::2])
    assert_array_equal(x, [11, 0, 22])


def test_a_result_outlives_its_module():
    product, _ = rlinalg.compile(TEXT).main(A, A[0], 0)
    assert_array_equal(product, A @ A[0])


IN_A_DIALECT = """
func.func @main(%x: tensor<?xi64>, %o: tensor<?xi64>) -> tensor<?xi64> {
  %r = dsp.twice {dsp.bank = BANK}
    ins(%x : tensor<?xi64>) outs(%o : tensor<?xi64>) -> tensor<?xi64> loc("gain")
  return %r : tensor<?xi64>
}
"""


@pytest.fixture
def twice(tmp_path: Path) -> Path:
    path = tmp_path / "ops.py"
    path.write_text("""
@linalg_structured_op
def twice(I=TensorDef(T, S.N), O=TensorDef(T, S.N, output=True)):
    O[D.i] = I[D.i] + I[D.i]
""")
    return path


def test_ops_under_the_prefix_of_a_dialect(twice: Path) -> None:
    text, x = IN_A_DIALECT.replace("BANK", "1"), np.arange(3)
    loaded = pickle.loads(pickle.dumps(rlinalg.load(twice, dialect=["img", "dsp"])))
    for module in (rlinalg.compile(text, twice, dialect="dsp"), rlinalg.compile(text, loaded)):
        assert_array_equal(module.main(x, x), 2 * x)
    assert_array_equal(loaded["img.twice"](x), 2 * x)
    with pytest.raises(rlinalg.Error, match='dialect="dsp" in Python'):
        rlinalg.compile(text, twice)


def test_unregistered_attributes_on_request(twice: Path) -> None:
    text, x = IN_A_DIALECT.replace("BANK", "#dsp.bank<1>"), np.arange(3)
    with pytest.raises(rlinalg.Error, match="belongs to an unregistered dialect"):
        rlinalg.compile(text, twice, dialect="dsp")
    module = rlinalg.compile(text, twice, dialect="dsp", allow_unregistered_dialect=True)
    assert_array_equal(module.main(x, x), 2 * x)


def test_explain_fails_as_the_call_does(twice: Path) -> None:
    main = rlinalg.compile(IN_A_DIALECT.replace("BANK", "1"), twice, dialect="dsp").main
    for attempt in (main, main.explain):
        with pytest.raises(
            rlinalg.Error, match=r"<string>:3:8: .*sizes disagree.*\nnote: the op comes from gain"
        ):
            attempt(np.arange(3), np.arange(4))
