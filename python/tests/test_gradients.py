"""Gradients on NumPy arrays."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gradients import assert_printed_agrees, check

import rlinalg
from rlinalg import ops
from rlinalg.dsl import *

RULES_FILE = Path(__file__).with_name("gradient_ops.py")
JOBS_FILE = Path(__file__).parents[2] / "benches/job_ops.py"
rules, jobs = rlinalg.load(RULES_FILE), rlinalg.load(JOBS_FILE)
rng = np.random.default_rng(0)


def real(*shape):
    return np.asarray(rng.uniform(0.5, 1.5, shape))


def complex_(*shape):
    return real(*shape) + 1j * real(*shape)


IDS = np.array([2, 0, 2, 1, 0])
POINTS = [real(5, 3), real(4, 3)]
CASES = {
    RULES_FILE: [
        *((name, [real(3, 4)]) for name in ["row_product", "row_max", "row_logsumexp", "softmax"]),
        *((name, [real(3, 4)]) for name in ["shifted_by_max", "spelled_out"]),
        ("row_product", [np.array([[2.0, 0, 3], [0, 5, 0], [0, 0, 0]])]),
        ("row_product", [complex_(2, 3)]),
        ("nearest_distance", POINTS),
        ("moments", [real(3, 4), real()]),
        ("apart", [real(3), real(4)]),
        ("potential", [real(4, 2)]),
        ("diagonal_in_sum", [real(3, 3)]),
        ("window_in_sum", [real(4, 4), real(2)]),
        ("diagonal", [real(3, 3)]),
        *((name, [real(5)]) for name in ["guarded", "reversed_halves", "differences", "spaced"]),
        ("full_convolution", [real(5), real(3)]),
        *((name, [real(5), IDS]) for name in ["lookup", "group_sum", "group_max", "group_product"]),
        *((name, [real(5), IDS]) for name in ["group_logsumexp", "group_last"]),
        *((name, [real(5), real(7), IDS]) for name in ["edge", "wrap", "reflect", "symmetric", "constant"]),
        ("spectrum", [real(5), real(5), real(3)]),
        ("complex_parts", [complex_(4), complex_(4)]),
    ],
    JOBS_FILE: [
        *((name, [*POINTS, real(4)]) for name in ["gauss_sum", "sinkhorn"]),
        *((name, [*POINTS, real(4, 2)]) for name in ["cauchy_sum", "regression"]),
        ("gravity", [real(5, 3), real(5)]),
        ("hausdorff", POINTS),
        ("layer_norm", [real(3, 5), real(5), real(5)]),
        ("rms_norm", [real(3, 5), real(5)]),
        ("self_attention", [real(2, 3, 4), real(2, 5, 4), real(2, 5, 2)]),
        ("cos_features", [real(3, 2), real(2, 4)]),
        ("complex_matmul", [complex_(3, 2), complex_(2, 4)]),
        ("covariance", [complex_(2, 3, 4)]),
        ("l1_conv", [real(2, 4, 5, 2), real(2, 3, 2, 3)]),
        ("embedding_bag", [real(4, 3), IDS[:4].reshape(2, 2)]),
        ("ell_matvec", [real(2, 2), IDS[:4].reshape(2, 2), real(4)]),
        *((name, [real(5, 2), IDS], {"shape": (3, 2)}) for name in ["segment_sum", "segment_max"]),
        ("heat", [real(3, 4)]),
        ("blur", [real(4, 6), real(5, 5)]),
        ("warp", [real(3, 4), 4 * real(2, 3) - 3, 4 * real(2, 3) - 2]),
    ],
}
EACH_CASE = [
    pytest.param(file, name, inputs, dict(*keywords), id=name)
    for file, cases in CASES.items()
    for name, inputs, *keywords in cases
]


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    def load(file):
        path = tmp_path_factory.mktemp("printed") / "gradients.py"
        subprocess.run([sys.executable, "-m", "rlinalg", "grad", file, "-o", path], check=True)
        return rlinalg.load(path)

    return {file: load(file) for file in CASES}


@pytest.mark.parametrize(("file", "name", "inputs", "keywords"), EACH_CASE)
def test_first_and_second_derivatives(file, name, inputs, keywords):
    check((rules if file == RULES_FILE else jobs)[name], inputs, **keywords)


@pytest.mark.parametrize(("file", "name", "inputs", "keywords"), EACH_CASE)
def test_the_printed_gradient_gives_the_same(printed, file, name, inputs, keywords):
    op = (rules if file == RULES_FILE else jobs)[name]
    assert_printed_agrees(printed[file][f"{name}_grad"], op, inputs, **keywords)


def gradients(op, *inputs, **keywords):
    """Those of the sum of the result."""
    result, pull_back = op.vjp(*inputs, **keywords)
    return pull_back(np.ones_like(result))


UNARY = [
    "exp",
    "log",
    "abs",
    "ceil",
    "floor",
    "negf",
    "reciprocal",
    "round",
    "sqrt",
    "rsqrt",
    "square",
    "tanh",
    "erf",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "sinh",
    "cosh",
    "asinh",
    "atanh",
    "log1p",
    "expm1",
    "log2",
    "log10",
    "exp2",
    "erfc",
    "sigmoid",
    "sign",
    "trunc",
    "real",
    "conj",
]
ANALYTIC = [
    "exp",
    "log",
    "abs",
    "negf",
    "sqrt",
    "square",
    "tanh",
    "sin",
    "cos",
    "tan",
    "log1p",
    "expm1",
    "sign",
    "real",
    "imag",
    "conj",
]
BINARY = [
    "add",
    "sub",
    "mul",
    "div",
    "max_signed",
    "min_signed",
    "powf",
    "pow",
    "atan2",
    "logaddexp",
    "floor_div",
    "mod",
]


@pytest.mark.parametrize(
    ("formula", "is_complex"),
    [
        *((f"UnaryFn.{name}(x) * y", False) for name in UNARY),
        ("UnaryFn.acosh(x + y + 1)", False),
        *((f"BinaryFn.{name}(x, y)", False) for name in BINARY),
        *((f"UnaryFn.{name}(x) * y", True) for name in ANALYTIC),
        *((formula, True) for formula in ["x / y - x * y", "x**y", "x**3 + 2**y", "abs(x) ** y"]),
    ],
)
def test_the_derivative_of_each_function(tmp_path, formula, is_complex):
    (tmp_path / "f.py").write_text(
        "@linalg_structured_op\ndef f(X=TensorDef(T), Y=TensorDef(T), O=TensorDef(T, output=True)):\n"
        f"    x, y = X[None], Y[None]\n    O[None] = {formula}\n"
    )
    x, y = np.array([0.2, 0.45, 0.9]), np.array([0.7, 0.35, 0.25])
    check(rlinalg.load(tmp_path / "f.py").f, [x - 1j * y, y + 2j * x] if is_complex else [x, y])


@pytest.mark.parametrize("strides", [[1, 1], [2, 3], [9, 9]])
@pytest.mark.parametrize("dilations", [[1, 1], [2, 1]])
def test_windows(strides, dilations):
    image = real(2, 12, 13, 2)
    check(ops.conv_2d_nhwc_hwcf, [image, real(2, 3, 2, 3)], strides=strides, dilations=dilations)
    check(ops.pooling_nhwc_max, [image, real(2, 3)], strides=strides, dilations=dilations, orders=1)


def test_a_window_is_read_and_not_scattered():
    gradient = ops.conv_1d_nwc_wcf.gradient(["I"])
    plan = gradient.explain(real(2, 41, 8), real(3, 8, 8), real(2, 20, 8), strides=2)
    assert "scatter" not in plan
    assert "plain loops" not in plan


def test_an_element_that_no_window_covers_gets_zero_even_where_the_derivative_is_infinite():
    @linalg_structured_op
    def roots(X=TensorDef(T, S.N), K=TensorDef(T, S.K), O=TensorDef(T, S.M, output=True)):
        O[D.i] += UnaryFn.sqrt(X[3 * D.i + D.k]) * K[D.k]

    assert gradients(roots, np.array([4.0, 1, 0, 1, 4, 0]), np.array([2.0, 6]))[0].tolist() == [
        0.5,
        3,
        0,
        1,
        1.5,
        0,
    ]


@pytest.mark.parametrize("fun", ["tanh", "sqrt", "floor"])
def test_a_function_attribute_chooses_the_derivative(fun):
    check(ops.elemwise_unary, [real(2, 3)], fun=fun)


def test_a_scalar_that_is_broadcast_gets_the_sum():
    check(ops.elemwise_binary, [real(2, 3), real()], fun="powf")
    assert gradients(ops.fill, 2.5, shape=(2, 3)) == (6,)


def test_ties_share_equally():
    x = np.array([[1.0, 3, 3, 3], [np.nan, 0, 0, 1], [-np.inf] * 4])
    assert gradients(rules.row_max, x)[0].tolist() == [[0, 1 / 3, 1 / 3, 1 / 3], [1, 0, 0, 0], [0.25] * 4]
    assert [it.tolist() for it in gradients(ops.max, np.array([1.0, 2, 3]), np.full(3, 2.0))] == [
        [0, 0.5, 1],
        [1, 0.5, 0],
    ]
    assert gradients(rules.group_max, np.array([5.0, 1, 5, 7, 2]), IDS)[0].tolist() == [0.5, 0, 0.5, 1, 1]


@pytest.mark.parametrize(("count", "width"), [(37, 3), (1500, 5), (700, 19)])
def test_an_extremum_of_rounded_terms_keeps_its_gradient(count, width):
    x, y = real(count, width).astype(np.float32), real(count, width).astype(np.float32)
    by_x, by_y = gradients(rules.nearest_distance, x, np.concatenate([y, y]))
    distances = ((x[:, None].astype(float) - y) ** 2).sum(-1)
    np.testing.assert_allclose(by_x, 2 * (x - y[distances.argmin(1)]), atol=1e-5)
    np.testing.assert_allclose(by_y[:count], by_y[count:], atol=1e-5)
    np.testing.assert_allclose(by_y.sum(0), -by_x.sum(0), atol=1e-3)


def test_a_product_with_zeros():
    x = np.array([[2.0, 3, 4], [2, 0, 4], [0, 3, 0]])
    assert gradients(rules.row_product, x)[0].tolist() == [[12, 8, 6], [0, 8, 0], [0, 0, 0]]


def test_logsumexp_is_stable():
    x = np.array([[1000.0, 1000, -np.inf], [-np.inf] * 3])
    np.testing.assert_allclose(gradients(rules.row_logsumexp, x)[0], [[0.5, 0.5, 0], [0, 0, 0]])


def test_each_gradient_has_the_type_of_its_input():
    a, b = real(2, 3).astype(np.float32), complex_(3, 2)
    by_a, by_b = gradients(ops.matmul, a, b)
    np.testing.assert_allclose(by_a, np.tile(b.real.sum(1), (2, 1)).astype(np.float32), 1e-6, strict=True)
    np.testing.assert_allclose(by_b, np.tile(a.astype(complex).sum(0)[:, None], (1, 2)), strict=True)
    half = gradients(ops.matmul, a.astype(np.float16), np.arange(6).reshape(3, 2), dtype=np.float32)
    assert (half[0].dtype, half[0].tolist(), half[1]) == (np.float16, [[1, 5, 9]] * 2, None)


def test_empty_axes():
    by_x, by_y, by_w = gradients(jobs.gauss_sum, real(3, 2), real(0, 2), real(0))
    assert (by_x.tolist(), by_y.shape, by_w.shape) == ([[0, 0]] * 3, (0, 2), (0,))
    assert gradients(jobs.embedding_bag, real(2, 1), np.zeros((0, 3), int))[0].tolist() == [[0], [0]]


def test_the_gradient_is_an_op():
    gradient = jobs.sinkhorn.gradient(["g", "X"])
    assert repr(gradient) == "<rlinalg.Op sinkhorn_grad(X, Y, g, O, grad_O) -> grad_g, grad_X>"
    assert gradient.roles == (("input", 0), ("input", 1), ("input", 2), ("output", 0), ("cotangent", 0))
    assert gradient is jobs.sinkhorn.gradient(("g", "X"))
    assert jobs.sinkhorn.roles is None
    assert jobs.embedding_bag.gradient() is jobs.embedding_bag.gradient("E")
    assert [role for role in rules.moments.gradient().roles if role[0] == "cotangent"] == [
        ("cotangent", 0),
        ("cotangent", 2),
    ]


def test_it_takes_the_keywords_of_any_op():
    gradient = pickle.loads(pickle.dumps(ops.matmul.gradient("A")))
    for size in (2, 5):
        a, b, seed, total = real(size, 3), real(3, size + 1), real(size, size + 1), np.ones((size, 3))
        np.testing.assert_allclose(gradient(a, b, grad_C=seed, dynamic=True), seed @ b.T)
        np.testing.assert_allclose(gradient(a, b, seed, out=total), 1 + seed @ b.T)


def test_an_output_can_be_updated_at_several_subscripts():
    @linalg_structured_op
    def spread(X=TensorDef(T, S.N), O=TensorDef(T, S.M, output=True)):
        O[D.i] += X[D.i]
        O[D.i + 2] -= 10 * X[D.i]

    assert rules.group_sum(np.arange(5), IDS).tolist() == [17, 4, 1, -2]
    assert spread(np.array([1, 2, 3]), shape=5).tolist() == [1, 2, -7, -20, -30]
    assert spread(np.array([1, 2, 3]), out=np.ones(6, int), dynamic=True).tolist() == [2, 3, -6, -19, -29, 1]
    with pytest.raises(rlinalg.Error, match="output 'O' is assigned twice"):

        @linalg_structured_op
        def mixed(X=TensorDef(T, S.N), L=TensorDef(I64, S.N), O=TensorDef(T, 4, output=True)):
            O[L[D.n]] += X[D.n]
            O[L[D.n] + 1] *= X[D.n]


@linalg_structured_op
def decay(X=TensorDef(T, S.N), O=TensorDef(T, output=True)):
    O[None] = O[None] * 0.5 + X[D.n]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (
            lambda: jobs.nearest.gradient(),
            r"job_ops.py:\d+:\d+: .*'nearest' has no gradient: .*'argmin' gives a position",
        ),
        (lambda: decay.gradient(), "'O' is updated by something other than one sum, product"),
        (lambda: ops.div_unsigned.gradient(), "'div_unsigned' takes only integers"),
        (lambda: rules.lookup.gradient(["L"]), "'lookup' has no gradient: 'L' is of type i64"),
        (lambda: ops.dot.gradient(["Z"]), "'dot' has no input 'Z'"),
        (lambda: ops.dot.gradient(["A", "A"]), "by 'A' is asked for twice"),
        (lambda: ops.dot.gradient([]), "is asked for by no input"),
        (lambda: ops.dot.gradient(1), "wrt= takes names of inputs, not 1"),
        (lambda: ops.dot.gradient()(IDS, real(5), 1.0), "'dot' has no gradient by 'A', which is i64"),
        (
            lambda: ops.dot.gradient()(real(5), real(5), np.array(1j)),
            "'grad_C' of 'dot_grad' is complex<f64>, but must be f64",
        ),
        (lambda: ops.matvec.gradient()(real(2, 3), real(3), real(4)), "sizes disagree"),
        (lambda: ops.dot.gradient("A")(real(2), real(2), 1.0, out=real(3)), r"must be f64 of shape \[2\]"),
        (lambda: ops.dot.vjp(real(2), real(2), init=1), "takes no init="),
        (lambda: ops.dot.vjp(real(2), real(2))[1](), "for each output, 1 in all, but got 0"),
    ],
)
def test_errors(ask, message):
    with pytest.raises(rlinalg.Error, match=message):
        ask()


def test_the_gradient_of_a_kernel_sum_over_40000_points_adds_under_40_mb_beside_code():
    """Each thread holds a band of 3 vectors by 40,000, 8 MB with AVX-512. All pairs would be 6,400 MB.

    How much of the libraries' code is resident depends on the build and on the system's file cache.
    """
    script = f"""
import numpy as np, rlinalg
def peak_kb():
    status = dict(line.split(":", 1) for line in open("/proc/self/status"))
    return int(status["VmHWM"].split()[0]) - int(status["RssFile"].split()[0])
x, y = np.random.default_rng(0).standard_normal((2, 40_000, 3), np.float32)
w = np.ones(40_000, np.float32)
gauss_sum = rlinalg.load({str(JOBS_FILE)!r}).gauss_sum
before = peak_kb()
by_x, by_y, by_w = gauss_sum.gradient()(x, y, w, w, threads=2)
print(peak_kb() - before)
weights = np.exp(-((x[7] - y) ** 2).sum(1, keepdims=True))
np.testing.assert_allclose(by_x[7], (-2 * (x[7] - y) * weights).sum(0), 1e-3, 1e-2)
"""
    added_kb = subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.PIPE).stdout
    assert int(added_kb) * 1024 < 40e6


@pytest.mark.parametrize("name", ["segment_max", "last_in_cell", "min_in_cell"])
def test_many_groups(name):
    rows, columns = rng.integers(0, 9, (2, 60))
    if name == "segment_max":
        check(jobs.segment_max, [real(60, 3), rows], shape=(12, 3))
    else:
        check(rules[name], [real(60), rows, columns])


def test_a_group_does_not_look_at_the_terms_of_the_others():
    x, groups = rng.integers(0, 3, (3001, 2)).astype(float), rng.integers(0, 1009, 3001)
    arguments = x, groups, np.ones((1009, 2))
    wins = x == jobs.segment_max(x, groups, shape=(1009, 2))[groups]
    counts = np.zeros((1009, 2))
    np.add.at(counts, groups, wins)
    np.testing.assert_allclose(jobs.segment_max.gradient()(*arguments), wins / counts[groups])
    plan = jobs.segment_max.gradient().explain(*arguments)
    assert not [line for line in plan.splitlines() if "=3001" in line and "=1009" in line]


def test_a_choice_by_a_key_that_is_out_of_range_gives_the_identity():
    @linalg_structured_op
    def choices(
        X=TensorDef(T, S.G),
        L=TensorDef(U, S.N),
        O=TensorDef(T, S.N, output=True),
        P=TensorDef(T, S.G, output=True),
    ):
        O[D.n] = 1 + ReduceFn.add[D.g](TernaryFn.select(D.g == L[D.n], X[D.g] * D.g, 0))
        P[D.g] = 1 + ReduceFn.add[D.n](TernaryFn.select(L[D.n] == D.g, X[D.g] + 1, 0))

    chosen, counted = choices(np.arange(9) * 10, np.array([8, -1, 2, 9, 2], np.int8))
    assert chosen.tolist() == [641, 1, 41, 1, 41]
    assert counted.tolist() == [1, 1, 43, 1, 1, 1, 1, 1, 82]
