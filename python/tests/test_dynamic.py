"""`dynamic=True`: one kernel for all sizes."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rlinalg
from rlinalg import ops
from rlinalg.dsl import *

rng = np.random.default_rng(0)


def whole(*shape):
    return rng.integers(-9, 10, shape).astype(np.float32)


LAYOUTS = {
    "rows": whole,
    "columns": lambda m, n: whole(n, m).T,
    "gaps": lambda m, n: whole(m, n + 3)[:, :n],
    "steps": lambda m, n: whole(2 * m, 3 * n)[::2, ::3],
    "reversed": lambda m, n: whole(m, n)[::-1, ::-1],
    "broadcast": lambda m, n: np.broadcast_to(whole(n), (m, n)),
}
SIZES = [(5, 7, 3), (64, 33, 130), (1, 9, 1), (2, 1, 17), (0, 3, 2), (3, 0, 2), (5, 7, 3)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_sizes_in_any_layout(layout):
    make = LAYOUTS[layout]
    for m, k, n in SIZES:
        a, b = make(m, k), whole(k, n)
        assert_array_equal(ops.matmul(a, b, dynamic=True), a @ b, strict=True)
        if layout != "broadcast":
            out = make(m, n)
            expected = out + a @ b
            assert_array_equal(ops.matmul(a, b, out=out, dynamic=True), expected)


@linalg_structured_op
def luma(I=TensorDef(T, S.N + 1, 3), gain=ScalarDef(T), O=TensorDef(T, S.N, output=True)):
    O[D.i] += gain * (I[D.i + 1, D.c] - I[D.i, D.c])


def test_shapes_are_inferred_and_declared_numbers_stay_fixed():
    for n in (2, 9, 100):
        x = whole(n, 3)
        assert_array_equal(luma(x, 2, dynamic=True, init=1), 1 + 2 * np.diff(x.sum(1)))
        assert_array_equal(luma(x, 1, dynamic=True, shape=n // 2), np.diff(x.sum(1))[: n // 2])
        pooled = ops.pooling_nwc_max(x[None], np.empty(2), strides=2, dynamic=True)
        assert_array_equal(pooled[0], x[: n // 2 * 2].reshape(-1, 2, 3).max(1))
        assert_array_equal(ops.add(x.astype(np.uint8), 1, dynamic=True), x.astype(np.uint8) + 1, strict=True)
    plan = luma.explain(whole(77, 3), 1, dynamic=True)
    assert plan == luma.explain(whole(9, 3), 1, dynamic=True) != luma.explain(whole(77, 3), 1)


@pytest.mark.parametrize(
    "call",
    [
        lambda **how: luma(whole(5, 4), 1, **how),
        lambda **how: luma(whole(5, 3), 1, shape=5, **how),
        lambda **how: luma(whole(5, 3), 1, out=whole(5), **how),
        lambda **how: ops.matmul(whole(2, 3), whole(4, 2), **how),
        lambda **how: rlinalg.einsum("ij,jk", whole(2, 3), whole(4, 2), **how),
    ],
)
def test_wrong_sizes_get_the_usual_error(call):
    with pytest.raises(rlinalg.Error, match="size") as static:
        call()
    with pytest.raises(rlinalg.Error) as dynamic:
        call(dynamic=True)
    assert str(dynamic.value) == str(static.value)


def test_einsum():
    for m, k, n in [*SIZES, (40, 2, 40), (2, 40, 2)]:
        a, b, c = whole(m, k), whole(n, k).T, whole(n, k)
        assert_array_equal(rlinalg.einsum("ij,jk,kl", a, b, c, dynamic=True), a @ b @ c)
        for other in (whole(1, k), whole(m, k)):
            out = rlinalg.einsum("ij,ij->j", a, other, out=whole(k), dynamic=True)
            assert_array_equal(out, (a * other).sum(0))


PROGRAM = """
import os, shutil, numpy as np, rlinalg
def calls(n):
    a = np.ones((n, n + 1))
    rlinalg.ops.matmul(a, a.T, dynamic=True)
    rlinalg.ops.matmul(a[:, 1:], a, out=np.ones((n, 2 * n + 2))[:, ::2], dynamic=True)
    rlinalg.ops.fill(1.0, shape=(n, 2), dynamic=True)
    rlinalg.einsum("ij,kj", a, a, dynamic=True)
def compiled():
    count = sum(len(files) for _, _, files in os.walk(os.environ["RLINALG_CACHE_DIR"]))
    for entry in os.scandir(os.environ["RLINALG_CACHE_DIR"]):
        shutil.rmtree(entry) if entry.is_dir() else os.remove(entry)
    return count > 0
calls(2)
print(compiled())
for n in range(3, 100): calls(n)
print(compiled())
rlinalg.ops.fill(1.0, shape=(99, 2))
print(compiled())
"""


def test_new_sizes_compile_nothing(tmp_path):
    environment = os.environ | {"RLINALG_CACHE_DIR": str(tmp_path)}
    printed = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True)
    assert printed.stdout.split() == ["True", "False", "True"], printed.stderr
