"""The stubs of `rlinalg.dsl`, against the compiler and under mypy."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import rlinalg
import rlinalg.dsl

STUB = ast.parse(Path(rlinalg.__file__).with_name("dsl.pyi").read_text())
REPOSITORY = Path(__file__).parents[2]


def names(block):
    declared = (
        node.target.id if isinstance(node, ast.AnnAssign) else getattr(node, "name", "_") for node in block
    )
    return {name for name in declared if not name.startswith("_")}


def fault(directory, statement):
    """What the compiler says to an op with this statement, if anything."""
    head = "@linalg_structured_op\ndef f(O=TensorDef(T, output=True)):\n    O[None] = 0\n"
    (directory / "f.py").write_text(f"{head}    {statement}\n")
    try:
        rlinalg.load(directory / "f.py")
    except rlinalg.Error as error:
        return str(error)
    return None


@pytest.mark.parametrize("table", ["UnaryFn", "BinaryFn", "TernaryFn", "TypeFn", "ReduceFn"])
def test_the_stubs_have_the_compilers_functions(table, tmp_path):
    stubbed = next(names(node.body) for node in STUB.body if getattr(node, "name", None) == table)
    listed = re.search(rf"hint: {table} has (.*)", fault(tmp_path, f"{table}.qqqqqqqq"))[1].split(", ")
    assert set(listed) - stubbed == set()
    assert fault(tmp_path, "; ".join(f"{table}.{name}" for name in stubbed)) is None


def test_the_stubs_the_module_and_the_compiler_have_the_same_words(tmp_path):
    assert names(STUB.body) == {name for name in vars(rlinalg.dsl) if not name.startswith("_")} - {"Any"}
    assert fault(tmp_path, "; ".join(names(STUB.body))) is None


def mypy(directory, *paths):
    pytest.importorskip("mypy")
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--config-file=",
        "--check-untyped-defs",
        "--follow-imports=silent",
    ]
    environment = os.environ | {"MYPYPATH": str(Path(rlinalg.__file__).parents[1])}
    if "site-packages" in environment["MYPYPATH"]:
        del environment["MYPYPATH"]
    return subprocess.run(
        [*command, *paths], cwd=directory, env=environment, capture_output=True, text=True
    ).stdout


DEFINITIONS = """\
from rlinalg.dsl import *

@linalg_structured_op(op_name="g")
def f(
    X: TensorDef = TensorDef(T, S.N + 1, 3, pad="wrap"),
    L: TensorDef = TensorDef(TV.Index, S.N, pad=0),
    O: TensorDef = TensorDef(U, S.N, output=True),
    fun=BinaryFnAttrDef(default=BinaryFn.mul),
) -> None:
    total = 0
    for k in range(3):
        total += abs(X[(L[D.i] >> 1) & ~3, k]) ** 2 * 1j
    top = ReduceFn.logsumexp[D.j](max(X[D.j, 0], 0.5)) + sum(X[D.i, k] for k in (0, 1))
    O[D.i] += cast(U, TernaryFn.select((total > 0) | (top == 1), UnaryFn.sin(total), S.N))
    UnaryFn.sinn(total)  # wrong
    ReduceFn.argmid[D.j](total)  # wrong
    BinaryFn.atan2(total)  # wrong
    TypeFn.cast_signed(1, T)  # wrong
    TensorDef(T, pad="warp")  # wrong
    TensorDef(T, ouput=True)  # wrong
    UnaryFnAttrDef(default=BinaryFn.add)  # wrong

f([1.0], L=[0], fun=BinaryFn.add, dynamic=True)
"""


def test_mypy_finds_the_wrong_lines_and_accepts_the_standard_library(tmp_path):
    (tmp_path / "mine.py").write_text(DEFINITIONS)
    for library in (REPOSITORY / "ops").glob("*.py"):
        text = re.sub(r"from \S+ import \*", "", library.read_text())
        (tmp_path / library.name).write_text(f"from rlinalg.dsl import *\n{text}")
    report = mypy(tmp_path, *(path.name for path in tmp_path.glob("*.py")))
    wrong = {f"mine.py:{n}" for n, line in enumerate(DEFINITIONS.splitlines(), 1) if line.endswith("# wrong")}
    assert set(re.findall(r"^(\S+:\d+): error", report, re.MULTILINE)) == wrong, report
