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


@pytest.mark.parametrize(
    "dtypes",
    [("u8", "u8", "i8"), ("i1", "u1", "f2"), ("f2", "i1", "u1"), ("i4", "i4", "f4"), ("?", "?", "u1")],
)
def test_all_operands_are_promoted_before_any_is_contracted(dtypes):
    operands = [np.array([100, 0, 2]).astype(dtype) for dtype in dtypes]
    operands[2] = operands[2][1:]
    assert_array_equal(rlinalg.einsum("i,i,j", *operands), np.einsum("i,i,j", *operands), strict=True)


A, B = np.int8([[100, -3, 7], [1, 2, 90]]), np.uint8([200, 0, 2])


@pytest.mark.parametrize(
    ("arguments", "keywords"),
    [
        (("ij,->ij", A, 2), {}),
        (("j,", B, True), {}),
        (("ij,ij", A, A), {"dtype": "i8"}),
        (("j,j->j", B / 3, B), {"dtype": "f2", "casting": "same_kind"}),
        (("ij,j", A, B / 3), {"dtype": "?", "casting": "unsafe"}),
        (("ij,j", A, B), {"optimize": "greedy"}),
        (("ij,j", A, B), {"optimize": ["einsum_path", (0, 1)]}),
        ((b"ij->ji", A), {"order": "F"}),
        ((A, [30, 2]), {}),
        ((A, [..., 1], B, (1,), [...]), {}),
        ((A, np.array([0, 1]), B, [1], []), {}),
    ],
)
def test_numpy_s_other_arguments(arguments, keywords):
    result, expected = rlinalg.einsum(*arguments, **keywords), np.einsum(*arguments, **keywords)
    assert_array_equal(result, expected, strict=True)
    assert result.flags.f_contiguous or "order" not in keywords


def test_out_is_overwritten_and_widens_the_sum():
    out = np.full(4, 7, "i8")
    view = out[::-2]
    assert rlinalg.einsum("ij,ij->i", A, A, out=view) is view
    assert_array_equal(out, [7, 8105, 7, 10058])
    square = np.arange(4.0).reshape(2, 2)
    assert_array_equal(rlinalg.einsum("ij,jk", square, square, out=square), [[2, 3], [6, 11]])


def test_any_letter_is_a_label():
    assert_array_equal(rlinalg.einsum("βα", A), A.T)
    assert_array_equal(rlinalg.einsum("行÷,÷->行", A, B), A @ B)
    assert_array_equal(rlinalg.einsum(A, [1000, 60]), A.T)


def test_axes_under_an_ellipsis_are_summed_if_the_result_lacks_it():
    x, y = rng.integers(0, 9, (2, 3, 4)), rng.integers(0, 9, 4)
    assert_array_equal(rlinalg.einsum("b...,...->b", x, y), (x * y).sum((1, 2)))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"dtype": "i1"}, "operand 1 cannot be cast from u8 to i8 by the rule 'safe'"),
        ({"out": np.empty(2, "i1")}, "the result cannot be cast from i16 to i8"),
        ({"out": np.empty(3, "i2")}, r"the result has the shape \[2\], but the output \[3\]"),
        ({"out": np.broadcast_to(np.int16(0), 2)}, "read-only"),
        ({"casting": "any"}, "casting= takes"),
    ],
)
def test_a_wrong_keyword_is_named(keywords, message):
    with pytest.raises(rlinalg.Error, match=message):
        rlinalg.einsum("ij,j", A, B, **keywords)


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
    ],
)
def test_a_fault_is_named(subscripts, shapes, message):
    with pytest.raises(rlinalg.Error, match=message):
        rlinalg.einsum(subscripts, *map(np.ones, shapes))
