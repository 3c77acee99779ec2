"""The gradients of random ops, against finite differences. `RLINALG_SEED` and `RLINALG_CASES` steer a run."""

import os
import random
import subprocess
import sys
from dataclasses import dataclass, field

import numpy as np
import pytest
from gradients import assert_printed_agrees, check

import rlinalg

FIRST, COUNT = int(os.environ.get("RLINALG_SEED", "0")), int(os.environ.get("RLINALG_CASES", "40"))

# Each stays moderate and is defined everywhere. A kink is met only where its two sides are the same function.
ANY_TYPE = ["{} + {}", "{} - {}", "{} * {}", "{} * {}", "-{}", "0.5 * {}", "{} ** 2", "UnaryFn.sin(0.3 * {})"]
REAL = [
    *[
        "{} / (1.5 + {} ** 2)",
        "UnaryFn.tanh({})",
        "UnaryFn.exp(-({} ** 2))",
        "UnaryFn.sqrt(1 + {} ** 2)",
        "abs({})",
    ],
    *[
        "max({}, {})",
        "min({}, {})",
        "BinaryFn.logaddexp({}, {})",
        "TernaryFn.select({} > 0.137, {}, {})",
        "{} / S.A",
    ],
]
COMPLEX = ["UnaryFn.conj({})", "{} * {}.real", "{} + {}.imag", "{} / (2 + abs({}))", "1j * {}"]
BORDERS = [None, None, None, None, '"edge"', '"wrap"', '"reflect"', '"symmetric"', "0", "0.75"]


@dataclass
class Input:
    name: str
    axes: list[str]
    border: str | None = None
    lends_to: str | None = None


@dataclass
class Draft:
    """A size is a capital letter. The dimensions over `A` are `a0`, `a1` and `a2`."""

    choice: random.Random
    is_complex: bool
    sizes: dict[str, int]
    inputs: list[Input] = field(default_factory=list)
    # Each holds 0 and 1, which every axis has.
    ids: list[Input] = field(default_factory=list)
    shared: list[tuple[str, set[str]]] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)

    def size_of(self, dim):
        return self.sizes[dim[0].upper()]

    def new_dims(self, count, beside=()):
        return self.choice.sample(
            [it for size in "abc" for n in "012" if (it := size + n) not in beside], count
        )

    def subscript(self, axis, dims, has_border):
        """A subscript that stays inside the axis unless it has a border, and the dimensions in it."""
        choice, size = self.choice, self.sizes[axis]
        own = [dim for dim in dims if dim[0] == axis.lower()]
        if own and choice.random() < 0.6:
            dim = choice.choice(own)
            return f"D.{dim}", {dim}
        if dims and choice.random() < 0.15:
            dim = choice.choice(dims)
            self.ids.append(Input(f"ids{len(self.ids)}", [dim[0].upper()]))
            return f"{self.ids[-1].name}[D.{dim}]" + " * 9 - 2" * has_border, {dim}
        for _ in range(20):
            used = choice.sample(dims, min(len(dims), choice.choice([1, 1, 2])))
            steps = {dim: choice.choice([1, 1, 1, 2, 3, -1, -2]) for dim in used}
            reach = [step * (self.size_of(dim) - 1) for dim, step in steps.items()]
            low, high = sum(min(it, 0) for it in reach), sum(max(it, 0) for it in reach)
            if has_border or high - low < size:
                offset = choice.randint(-3, 3) if has_border else choice.randint(-low, size - 1 - high)
                text = " + ".join([*(f"{step} * D.{dim}" for dim, step in steps.items()), str(offset)])
                twist = choice.choice(
                    [*["{}"] * 8, "({}) // 2", f"({{}} + 1) % S.{axis}", f"S.{axis} - 1 - ({{}})"]
                )
                return twist.format(text), set(used)
        return "1", set()

    def element(self, name, axes, dims, has_border=False):
        subscripts = [self.subscript(axis, dims, has_border) for axis in axes]
        used = {dim for _, dims in subscripts for dim in dims}
        return f"{name}[{', '.join(text for text, _ in subscripts) or None}]", used

    def read(self, dims):
        choice = self.choice
        if not self.inputs or (len(self.inputs) < 4 and choice.random() < 0.4):
            likely = [dim[0].upper() for dim in dims] * 2
            axes = choice.choices([*likely, "A", "W", "W"], k=choice.choice([0, 1, 1, 1, 2, 2, 2, 3]))
            self.inputs.append(Input(f"x{len(self.inputs)}", axes, choice.choice(BORDERS) if axes else None))
        own = choice.choice(self.inputs)
        return self.element(own.name, own.axes, dims, own.border is not None)

    def term(self, dims, depth):
        choice, draw = self.choice, self.choice.random()
        known = [it for it in self.shared if it[1] <= set(dims)]
        if known and draw < 0.15:
            return choice.choice(known)
        if depth == 0 or draw < 0.25:
            return self.read(dims)
        if draw < 0.5 and len(dims) < 4:
            bound = self.new_dims(choice.choice([1, 1, 2]), dims[:-1])
            text, used = self.term(sorted({*dims, *bound}), depth - 1)
            text, used = self.reduction(bound, text, used), used - set(bound)
        else:
            form = choice.choice(ANY_TYPE + (COMPLEX if self.is_complex else REAL))
            parts = [self.term(dims, depth - 1) for _ in range(form.count("{}"))]
            text, used = form.format(*(text for text, _ in parts)), {dim for _, dims in parts for dim in dims}
        self.shared.append((f"t{len(self.shared)}", used))
        self.statements.append(f"{self.shared[-1][0]} = {text}")
        return self.shared[-1]

    def reduction(self, bound, text, used):
        function = self.choice.choice(
            ["add", "add", "mul"] + ["max", "min", "logsumexp"] * (not self.is_complex)
        )
        text = f"(1 + 0.1 * UnaryFn.sin(0.3 * {text}))" if function == "mul" else text
        listed = ", ".join(f"D.{dim}" for dim in bound if dim in used)
        return f"ReduceFn.{function}[{listed}]({text})" if listed else text

    def output(self, name):
        choice, dims = self.choice, self.new_dims(self.choice.choice([1, 2, 2, 3]))
        text, used = self.term(dims, choice.choice([1, 2, 3, 3]))
        if choice.random() < 0.7:
            kept = dims[: choice.randint(0, len(dims))]
            axes = [dim[0].upper() for dim in kept]
            target, placed = f"{name}[{', '.join(f'D.{dim}' for dim in kept) or None}]", set(kept)
        else:
            axes = choice.choices("ABCW", k=choice.choice([1, 2]))
            target, placed = self.element(name, axes, dims)
        if used <= placed and choice.random() < 0.5:
            self.statements.append(f"{target} = {text} + 0")
        elif used <= placed or choice.random() < 0.5:
            self.statements.append(f"{target} += {text}")
        else:
            self.statements.append(f"{target} = {self.reduction(sorted(used - placed), text, used)}")
        return Input(name, axes)

    def source(self, outputs, lenders):
        def declared(own, ty, more=""):
            more += f", pad={own.border}" * (own.border is not None)
            more += f", index_dims=[D.{own.lends_to}]" * (own.lends_to is not None)
            return f"{own.name}=TensorDef({', '.join([ty, *(f'S.{axis}' for axis in own.axes)])}{more})"

        parameters = [declared(it, "T") for it in self.inputs] + [
            declared(it, "I64") for it in self.ids + lenders
        ]
        parameters += [declared(it, "T", ", output=True") for it in outputs]
        body = "".join(f"    {statement}\n" for statement in self.statements)
        return f"@linalg_structured_op\ndef drawn({', '.join(parameters)}):\n{body}"


def draw(seed, path):
    """Draws until an op loads and runs, which is all that finite differences need."""
    choice, rng = random.Random(seed), np.random.default_rng(seed)
    while True:
        sizes = {"A": choice.randint(2, 4), "B": choice.randint(2, 3), "C": 2, "W": choice.randint(5, 9)}
        draft = Draft(choice, choice.random() < 0.15, sizes)
        outputs = [draft.output(f"y{number}") for number in range(choice.choice([1, 1, 2]))]
        text = "".join(draft.statements)
        dims = [dim for size in "abc" for n in "012" if f"D.{(dim := size + n)}" in text]
        lenders = [
            Input(f"of_{dim}", [dim[0].upper()], lends_to=dim) for dim in dims if choice.random() < 0.3
        ]
        shapes = [[sizes[axis] for axis in it.axes] for it in draft.inputs + draft.ids + lenders + outputs]
        floats = [rng.uniform(-1, 1, (2, *shape)) for shape in shapes[: len(draft.inputs)]]
        inputs = [np.asarray(a + 1j * b if draft.is_complex else a) for a, b in floats]
        inputs += [rng.integers(0, 2, shape) for shape in shapes[len(inputs) : -len(outputs)]]
        keywords = {
            "shape": {it.name: shape for it, shape in zip(outputs, shapes[-len(outputs) :], strict=True)}
        }
        path.write_text(draft.source(outputs, lenders))
        try:
            op = rlinalg.load(path).drawn
            op(*inputs, **keywords)
        except (rlinalg.Error, UserWarning):
            continue
        return op, inputs, keywords


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_gradients_match_finite_differences(seed, tmp_path):
    source, printed = tmp_path / "drawn.py", tmp_path / "gradient.py"
    op, inputs, keywords = draw(seed, source)
    print(source.read_text(), [it.shape for it in inputs], keywords)
    check(op, inputs, dynamic=seed % 3 == 0, **keywords)
    subprocess.run([sys.executable, "-m", "rlinalg", "grad", source, "-o", printed], check=True)
    print(printed.read_text())
    assert_printed_agrees(rlinalg.load(printed).drawn_grad, op, inputs, **keywords)
