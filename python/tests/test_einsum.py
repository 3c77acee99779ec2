"""`einsum`, against NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rlinalg

rng = np.random.default_rng(0)

CASES = [
    ("ij,jk->ik", [(33, 17), (17, 50)]),
    ("bhqd,bkhd->bhqk", [(2, 3, 9, 16), (2, 7, 3, 16)]),
    ("ba, aC", [(4, 5), (5, 6)]),
    ("ij->ji", [(4, 5)]),
    ("ii", [(5, 5)]),
    ("iij->ij", [(5, 5, 2)]),
    ("i,j->ij", [(4,), (5,)]),
    ("ij,kl->", [(4, 5), (6, 7)]),
    (",i->i", [(), (3,)]),
    ("...ij,...jk->...ik", [(3, 1, 4, 5), (2, 5, 6)]),
    ("i...,i", [(3, 2, 4), (3,)]),
    ("ij,ij->i", [(4, 1), (4, 5)]),
    ("ij,jk,kl,l->i", [(9, 8), (8, 7), (7, 6), (6,)]),
    ("ia,ja,ka,ijk->a", [(3, 5), (4, 5), (2, 5), (3, 4, 2)]),
    ("ij,jk->ik", [(3, 0), (0, 2)]),
    ("ab,bc,cd,de,ef,fg,gh,hi,ij,jk,kl,lm->am", [(2, 2)] * 12),
]


@pytest.mark.parametrize(("subscripts", "shapes"), CASES)
def test_subscripts(subscripts, shapes):
    operands = [rng.integers(-3, 4, shape).astype(float) for shape in shapes]
    expected = np.einsum(subscripts, *operands)
    assert_array_equal(rlinalg.einsum(subscripts, *operands), expected, strict=True)


@pytest.mark.parametrize(("left", "right"), [("?", "?"), ("?", "f4"), ("u1", "i4"), ("c8", "f4")])
def test_types(left, right):
    a, b = rng.integers(-2, 3, (4, 5)).astype(left), rng.integers(-2, 3, (5, 3)).astype(right)
    assert_array_equal(rlinalg.einsum("ij,jk", a, b), np.einsum("ij,jk", a, b), strict=True)


def test_half_floats_are_summed_in_f32():
    assert_array_equal(rlinalg.einsum("i->", np.ones(8192, "f2")), np.float16(8192), strict=True)


def test_the_order_avoids_a_huge_intermediate():
    """From the left, the first product would take 8 TB."""
    v = np.ones(1_000_000)
    assert_array_equal(rlinalg.einsum("i,j,j->i", v, v, v), v * 1e6)


@pytest.mark.parametrize(
    ("subscripts", "shapes", "message"),
    [
        ("ij,jk", [(2, 3)], "name 2 operands, but got 1"),
        ("ij,jk", [(2, 3), (4, 5)], "'j' has size 3 in operand 0, but 4 in operand 1"),
        ("ii", [(1, 3)], "'i' has size 1 in operand 0, but 3 in operand 0"),
        ("ijk", [(2, 3)], r"'ijk' does not fit operand 0, of shape \[2, 3\]"),
        ("i1", [(2, 3)], "'1' is not a letter"),
        ("ij->k", [(2, 3)], "the result's 'k' is in no operand"),
        ("ij->ii", [(2, 3)], "the result has 'i' twice"),
        ("...j->j", [(2, 3)], "the result needs '...' too"),
    ],
)
def test_a_fault_is_named(subscripts, shapes, message):
    with pytest.raises(rlinalg.Error, match=message):
        rlinalg.einsum(subscripts, *map(np.ones, shapes))
