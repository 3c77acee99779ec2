"""Each op of the standard library and of the examples, with small inputs that suit it."""

import ast
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import rlinalg

EXAMPLES = Path(__file__).parents[2] / "examples"
FILES = [
    *sorted(EXAMPLES.glob("ops/*.py")),
    *sorted(EXAMPLES.glob("programs/*.py")),
    *sorted(EXAMPLES.glob("*/ops.py")),
    EXAMPLES / "dialect/energy.yaml",
]

INTEGERS = {"TV.i8": np.int8, "I32": np.int32, "I64": np.int64}
# Any other size is 2.
SIZES = {"H": 4, "W": 5, "D": 3, "IH": 4, "IW": 5, "ID": 3, "M": 3, "STRIDE": 1}
KEYWORDS = {
    "fill": {"shape": (2, 3)},
    "fill_tensor": {"shape": (2, 3)},
    "fill_rng_2d": {"shape": (2, 3)},
    "grouped_conv_1d": {"group_size": 2, "dilations": 2},
    "totals": {"shape": {"total": (3, 2), "count": 3}},
    "conv_2d_nhwc_hwcf": {"strides": [1, 2], "dilations": [2, 1]},
    "pooling_nhwc_max": {"strides": 2},
    "depthwise_conv_2d_input_nhwc_filter_hwc_poly": {"strides": 1, "dilations": 2},
    "pooling_nhwc_sum_poly": {"strides": 2, "dilations": 1},
    "elemwise_binary": {"fun": "mul"},
}
# These make sense only on integers.
ON_INTEGERS = ("_unsigned", "life")


@dataclass(eq=False)
class Case:
    id: str
    op: rlinalg.Op
    inputs: list[np.ndarray]
    keywords: dict

    def expected(self, inputs=None):
        outputs = self.op(*(self.inputs if inputs is None else inputs), **self.keywords)
        return outputs if isinstance(outputs, tuple) else (outputs,)

    def is_differentiable(self):
        return all(any(it.dtype.kind == "f" for it in side) for side in (self.inputs, self.expected()))


class Sizes:
    def __getattr__(self, name):
        return SIZES.get(name, 2)


def array(op, name, declaration, rng):
    element, *sizes = declaration.args
    shape = [eval(ast.unparse(size), {"S": Sizes()}) for size in sizes]
    if declaration.func.id == "TensorDef" and not shape:
        shape = [2, 3]
    if (op, name) == ("select", "cond"):
        return rng.random(shape) < 0.5
    if ast.unparse(element) in INTEGERS or op.endswith(ON_INTEGERS):
        return rng.integers(1, 3, shape, INTEGERS.get(ast.unparse(element), np.int32))
    # Far from each other, from zero and from where `round` jumps, so that finite differences cross no kink.
    values = 0.6 + (rng.permutation(int(np.prod(shape))) + rng.uniform(0.2, 0.8)) * 0.3 / np.prod(shape)
    return values.reshape(shape)


def cases_of(*file):
    command = [sys.executable, "-m", "rlinalg", "dump", "--format", "opdsl", *file]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    library = rlinalg.load(*file)
    for function in ast.parse(text).body:
        if isinstance(function, ast.FunctionDef):
            name, rng = function.name, np.random.default_rng(0)
            inputs = [
                np.asarray(array(name, parameter.arg, declaration, rng))
                for parameter, declaration in zip(function.args.args, function.args.defaults)
                if declaration.func.id in ("TensorDef", "ScalarDef")
                and all(keyword.arg != "output" for keyword in declaration.keywords)
            ]
            place = "".join(f"{path.relative_to(EXAMPLES)}:" for path in file)
            yield Case(place + name, library[name], inputs, KEYWORDS.get(name, {}))


STANDARD = list(cases_of())
# OpDSL has no form for the attribute of this one.
COMB = Case(
    "dialect/filters.tc:comb",
    rlinalg.load(EXAMPLES / "dialect/filters.tc").comb,
    [np.linspace(1, 2, 7, dtype=np.float32), np.float32([0.5, 2])],
    {"spacing": 2, "delay": 1},
)
EXAMPLE = [*(case for file in FILES for case in cases_of(file)), COMB]
