"""Python in and around a definition: what is unrolled, and the present values of names."""

import itertools
import linecache
import math
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rlinalg
from rlinalg.dsl import *

x = np.arange(1.0, 9.0)
HEAD = "@linalg_structured_op\ndef f(I=TensorDef(T, S.N), O=TensorDef(T, S.N, output=True)):\n    "
cells = itertools.count()


def run_cell(text, **variables):
    """Runs a cell of a notebook whose earlier cells have set `variables`."""
    name = f"<live cell {next(cells)}>"
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    scope = vars(rlinalg.dsl) | variables
    exec(compile(text, name, "exec"), scope)
    return scope["f"]


def test_known_values_mean_what_they_do_in_python():
    bounds = [None, -9, -2, 0, 3, 9]
    lists = [
        f"[k for a in {bounds} for b in {bounds} for c in (None, 2, -1, -3) for k in list(range(5))[a:b:c]]",
        "[k for a, b, c in itertools.product((-3, 4), (-4, 4, 9), (-2, 3)) for k in range(a, b, c)]",
        "[a * 10 + b for a, b in enumerate(reversed((4, 5, 6)), start=-1)]",
        "[len(t) + t[-1] for t in itertools.product(range(2), (5, 7), repeat=2)]",
        "[len(list(itertools.product())), len(list(itertools.product([], [1]))), len(list(zip()))]",
        "[0 or 3, 2 and 0, [] or 4, not [], not 'a', 1 if None else 2, int(-2.7), int(' 12 '), bool(0.5)]",
        "[1 < 2 < 2, 1 <= 1.0 != 2, (1, 2) < (1, 3), [1] == (1,), 'a' < 'b', None == 0, (1,) < (1, 0)]",
        "[2 in (1, 2.0), 'bc' in 'abc', (1, 2) not in [(1, 2)]]",
        "[int(0) is None, None is None, int(1) is not True, len('né')]",
        "[float('nan') == float('nan'), float('nan') != 1, -True, True * 3, True - False, True ^ True]",
        "[-7 >> 1, -7 >> 99, -7 & 12, -7 | 2, -7 ^ 5, ~5, 3 << 4]",
        "2 * [1] + [a for a in (1, 2) if a if a > 1]",
    ]
    for text in lists:
        expected = [float(value) for value in eval(text)]
        op = run_cell(
            f"{HEAD}assert list({text}) == expected\n    O[D.i] = I[D.i]",
            expected=expected,
            itertools=itertools,
        )
        assert op.name == "f"
    with pytest.raises(rlinalg.Error, match="this assertion fails"):
        run_cell(f"{HEAD}assert list(range(2)) == expected", expected=[0, 2])


def test_functions_of_known_numbers_are_those_of_python():
    shared = ["sqrt", "exp", "expm1", "log", "log2", "log10", "log1p", "fabs", "radians", "degrees"]
    shared += ["sin", "cos", "tan", "sinh", "cosh", "tanh"]
    calls = [f"{module}.{name}(0.3)" for module in ("math", "np") for name in shared]
    calls += [f"{prefix}{name}(0.3)" for prefix in ("math.a", "np.arc") for name in ("sin", "cos", "tan")]
    calls += ["np.cbrt(5)", "np.exp2(0.3)", "math.atan2(1, -2)", "math.hypot(3, 4)", "math.pow(2, 0.5)"]
    calls += [f"len(range(9 + math.{name}(-2.5)))" for name in ("floor", "ceil", "trunc")]
    for call in calls:
        run_cell(f"{HEAD}assert abs({call} - k) < 1e-14\n    O[D.i] = I[D.i]", k=eval(call), math=math, np=np)
    with pytest.raises(rlinalg.Error, match="this call of 'sqrt' has no finite result"):
        run_cell(f"{HEAD}O[D.i] = I[D.i] * math.sqrt(-1)", math=math)
    with pytest.raises(rlinalg.Error, match=r"write UnaryFn\.sqrt"):
        run_cell(f"{HEAD}O[D.i] = sqrt(I[D.i])", sqrt=math.sqrt)


def test_a_dictionary_gives_its_present_entries():
    config = {"solver": {"dt": 0.5}, 2: [1, 3], "log": object(), "data": np.zeros(10**7)}
    op = run_cell(f"{HEAD}O[D.i] = I[D.i] * config['solver']['dt'] + config[2][1]", config=config)
    config["solver"]["dt"] = 9
    assert_allclose(op(x), x * 0.5 + 3)
    assert_allclose(pickle.loads(pickle.dumps(op))(x), x * 0.5 + 3)


def test_a_factory_gives_each_op_its_own_values():
    def make(weights, width, activation, bias=None):
        @linalg_structured_op
        def fir(I=TensorDef(T, S.N + width - 1), O=TensorDef(T, S.N, output=True)):
            for k, weight in enumerate(weights):
                O[D.i] += activation(weight * I[D.i + k])
            if bias is not None:
                O[D.i] += bias

        return fir

    first, second = make([1, -2], 2, UnaryFn.abs), make(np.array([0.5, 2, 3]), np.int8(3), UnaryFn.negf, 1)
    assert_array_equal(first(x), np.correlate(x, [1, 2]))
    assert_array_equal(second(x), 1 - np.correlate(x, [0.5, 2, 3]))


def test_a_helper_sees_the_variables_around_itself():
    gain = np.float32(3)

    def amplify(value):
        return value * gain

    def make(offset):
        @linalg_structured_op
        def f(I=TensorDef(T, S.N), O=TensorDef(T, S.N, output=True)):
            O[D.i] = amplify(I[D.i]) + offset

        return f

    assert_array_equal(make(2)(x), x * 3 + 2)


def test_the_present_value_wins_and_is_kept():
    ops = []
    for power in range(3):

        @linalg_structured_op
        def f(I=TensorDef(T, S.N), O=TensorDef(T, S.N, output=True)):
            O[D.i] = I[D.i] * 2**power  # noqa: B023

        ops.append(f)
    assert [op(x)[0] for op in ops] == [1, 2, 4]
    assert run_cell(f"k = 1\nglobals()['k'] = 5\n{HEAD}O[D.i] = I[D.i] * k")(x)[0] == 5
    # A default was computed before the variable changed.
    earlier = f"k = 2\ndef g(v, by=k): return v * by\nk = 7\n{HEAD}O[D.i] = g(I[D.i]) + k"
    assert run_cell(earlier)(x)[0] == 9


def test_names_from_other_cells():
    config = SimpleNamespace(solver=SimpleNamespace(dt=np.sqrt(0.5)), mode="double")
    body = "O[D.i] = I[D.i] * config.solver.dt * (2 if config.mode == 'double' else 1) + np.pi + w[1, 0]"
    op = run_cell(HEAD + body, config=config, np=np, w=np.array([[1, 2], [3, 4]]))
    assert_allclose(op(x), x * np.sqrt(2) + np.pi + 3)


def test_a_variable_can_hold_opdsl():
    text = f"fs = [UnaryFn.sqrt]\ng = UnaryFn.negf\nd = D.i\n{HEAD}O[d] = g(fs[0](I[d]))"
    assert_allclose(run_cell(text)(x), -np.sqrt(x))


def test_a_factory_takes_types_dimensions_and_complex_numbers():
    def make(result, along, steps, phase):
        @linalg_structured_op
        def f(I=TensorDef(T, S.M, S.N), O=TensorDef(result, S.N, output=True)):
            value = I[along] * phase
            for step in steps:
                value = step(value)
            O[D.i] += cast(result, value)

        return f

    op = make(F32, (D.j, D.i), [UnaryFn.imag, UnaryFn.negf], np.complex64(1 + 2j))
    for each in (op, pickle.loads(pickle.dumps(op))):
        assert_array_equal(each(x.reshape(2, 4)), np.float32([-12, -16, -20, -24]), strict=True)


def cyclic():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("value", "use", "message"),
    [
        (2**70, "k", "overflows 64 bits"),
        (np.zeros(10**6), "k[0]", "too many items.*\n(.*\n)*hint: pass it as an input tensor"),
        (cyclic(), "k[0]", "too many items"),
        (np.ones(2), "(k * 2)[0]", "expected a value, found a list"),
        ({1}, "k", "'k' holds an object of type 'set', which an op cannot use"),
        ({"step": 1}, "k['stepp']", "the dictionary has no such key"),
        ({"dt": object()}, "k['dt']", "this key holds something that an op cannot use"),
        ([1, {2}], "k[0]", "'k' holds a list with an item that an op cannot use"),
        (cyclic, "k()", "hint: define it in the op's own file or notebook cell"),
        (rlinalg.ops.exp, "k(I)", "'k' is an op or another decorated function"),
        (np, "k.sqrt(I[D.i])", "hint: write UnaryFn.sqrt"),
        ([1], "k.append(2)", "a list that was made outside the op"),
    ],
)
def test_values_that_an_op_cannot_use(value, use, message):
    with pytest.raises(rlinalg.Error, match=message):
        run_cell(f"{HEAD}O[D.i] = I[D.i] * {use}", k=value)
