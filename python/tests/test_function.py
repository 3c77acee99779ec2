"""An op passes for a Python function."""

import copy
import inspect
import multiprocessing
import pickle
import pydoc
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rlinalg
from rlinalg import ops
from rlinalg.dsl import *

x = np.arange(6.0)
LANGUAGES = Path(__file__).parents[2] / "test/lit/languages/Inputs"


def scaler(factor):
    @linalg_structured_op
    def scale(shape=TensorDef(T, S.N), by=ScalarDef(T), O=TensorDef(T, S.N, output=True)):
        """Scales a vector."""
        O[D.i] = shape[D.i] * by * factor

    return scale


def test_an_op_has_a_name_a_doc_string_and_a_signature():
    op = scaler(2)
    assert (op.__name__, op.__doc__) == ("scale", "Scales a vector.")
    assert "Scales a vector." in pydoc.render_doc(op)
    settings = "out=None, dtype=None, init=None, threads=None, strict_fp=False, dynamic=False"
    assert str(inspect.signature(op)) == f"(shape, by, *, {settings})"
    assert str(inspect.signature(ops.conv_1d_nwc_wcf)).startswith(
        "(I, K, *, strides=None, dilations=None, out="
    )
    bound = inspect.signature(ops.dot).bind(x, B=x)
    bound.apply_defaults()
    assert ops.dot(**bound.arguments) == 55


def test_inputs_by_name():
    a, b = x.reshape(2, 3), x.reshape(3, 2)
    assert_array_equal(ops.matmul(B=b, A=a), a @ b)
    assert_array_equal(ops.matmul(a, B=b, out=np.ones((2, 2))), a @ b + 1)
    assert ops.matmul.explain(B=b, A=a) == ops.matmul.explain(a, b)
    # The keyword is a setting once the input of that name has its argument.
    assert_array_equal(scaler(2)(by=3, shape=x), x * 6)
    assert_array_equal(scaler(2)(x, by=3, shape=6), x * 6)


@pytest.mark.parametrize(
    ("inputs", "keywords", "message"),
    [
        ((), {"B": x}, "'dot' got nothing for its input 'A'"),
        ((x, x), {"A": x}, "'dot' got its input 'A' twice"),
        ((x, x), {"C": x}, "'C' is an output of 'dot'; pass it as out="),
        ((x,), {"threads": 1}, r"'dot' takes 2 inputs \(A, B\), but got 1"),
    ],
)
def test_wrong_names(inputs, keywords, message):
    with pytest.raises(rlinalg.Error, match=message):
        ops.dot(*inputs, **keywords)


SCRIPT = """\
import numpy as np
from rlinalg.dsl import *

taps, mode, f, none = np.array([[1, 2]]), ("add", True), UnaryFn.negf, None
gain = [np.sqrt(0.25)]

@linalg_structured_op
def fir(I=TensorDef(T, S.N + 1), O=TensorDef(T, S.N, output=True)):
    if mode == ("add", True) and none is None:
        O[D.i] = f(gain[0] * (taps[0, 0] * I[D.i] + taps[0, 1] * I[D.i + 1]))

gain[0] = 100
"""
LIBRARY = """\
@linalg_structured_op
def add(I=TensorDef(T), O=TensorDef(T, output=True)):
    O[None] = I[None] + 1
"""


def test_a_pickle_needs_neither_the_file_nor_its_variables(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "ops.py").write_text(LIBRARY)
    library = rlinalg.load(tmp_path / "ops.py", runpy.run_path(str(tmp_path / "script.py"))["fir"])
    # An op that came out of a pickle goes into one again.
    data = pickle.dumps(pickle.loads(pickle.dumps((library.fir, library.add, ops.add, library))))
    for path in tmp_path.iterdir():
        path.unlink()
    program = (
        "import pickle, sys; fir, mine, add, library = pickle.load(sys.stdin.buffer); x = [1.0, 3.0];"
        "print(fir(x), mine(x), add(x, x), library.fir(x))"
    )
    printed = subprocess.run([sys.executable, "-c", program], input=data, capture_output=True)
    assert printed.stdout == b"[-3.5] [2. 4.] [2. 6.] [-3.5]\n", printed.stderr.decode()


@pytest.mark.parametrize("file", ["generations.yaml", "kinds.tc"])
@pytest.mark.filterwarnings("ignore")
def test_ops_of_the_other_languages_pickle(file):
    library = rlinalg.load(LANGUAGES / file)
    op = library[next(iter(library))]
    again = pickle.loads(pickle.dumps(op))
    assert again is not op
    assert (repr(again), again.__doc__, inspect.signature(again)) == (
        repr(op),
        op.__doc__,
        inspect.signature(op),
    )


def test_equal_pickles_give_one_op_and_others_do_not():
    positive, negative, again = (pickle.loads(pickle.dumps(scaler(zero))) for zero in (0.0, -0.0, 0.0))
    assert again is positive
    assert [np.signbit(op([1.0], 1)[0]) for op in (positive, negative)] == [False, True]


def test_copies_and_pools():
    op = scaler(np.float32(2))
    assert copy.deepcopy({"op": op})["op"] is copy.copy(op) is op
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert_array_equal(pool.starmap(op, [(x, 1), (x, 2)]), [x * 2, x * 4])
