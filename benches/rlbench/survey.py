"""The wide look: every standard op in each element type, against MLIR's plain loops."""

import itertools
import math
import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from tqdm import tqdm

from . import machine
from .report import micros, millis, table, times
from .results import Timing
from .runners import Compiler, CompilerError
from .workloads.ir import Function, Size, Tensor

ELEMENT_BYTES = {"f32": 4, "f64": 8, "i32": 4, "i8": 1, "f16": 2, "bf16": 2, "i16": 2, "i64": 8}
POINTS = {"tiny": 100, "mid": 300_000}
"""Roughly how many points an op's loops have."""
TAPS = 3


@dataclass(frozen=True)
class StandardOp:
    name: str
    operands: list[dict[str, Any]]
    subscripts: list[list[list[int]]]
    """For each operand and axis, the loops that are added to index it."""
    is_reduced: list[bool]
    attributes: str
    """The required ones, with steps of 1."""

    @staticmethod
    def read(document: dict[str, Any]) -> "StandardOp":
        op = document["structured_op"]
        operands = [arg for arg in op["args"] if not arg["kind"].endswith("attr")]
        axes = (results(text) for text in op["indexing_maps"]["static_indexing_maps"])
        subscripts = [[[int(d) for d in re.findall(r"d(\d+)", axis)] for axis in each] for each in axes]
        is_reduced = [kind == "reduction" for kind in op["iterator_types"]]
        if not is_reduced:
            # An op without loops takes any rank.
            subscripts, is_reduced = [[[0], [1]]] * len(operands), [False] * 2
        required = (arg for arg in op["args"] if arg["kind"] == "index_attr" and "default_indices" not in arg)
        steps = (
            f"{a['name']} = dense<1> : tensor<{len(results(a['index_attr_map']))}xi64>" for a in required
        )
        return StandardOp(document["metadata"]["name"], operands, subscripts, is_reduced, ", ".join(steps))

    def loop_sizes(self, points: int) -> list[int]:
        """Unequal and mostly odd, with small windows."""
        joined = {loop for operand in self.subscripts for axis in operand if len(axis) > 1 for loop in axis}
        taps = [loop for loop in joined if self.is_reduced[loop]]
        side = (points / TAPS ** len(taps)) ** (1 / (len(self.is_reduced) - len(taps)))
        stretch = itertools.cycle([0.8, 1.0, 1.25])
        return [
            TAPS if n in taps else max(2, round(side * next(stretch))) for n in range(len(self.is_reduced))
        ]

    def program(self, element: str, sizes: Sequence[int]) -> tuple[str, list[Tensor]]:
        """The function, with the fill of a reduction's output, and the op's tensors."""
        f, tensors = Function(), []
        inputs: list[tuple[str, str]] = []
        for operand, axes in zip(self.operands[:-1], self.subscripts):
            own = operand["type_var"].lower() if re.fullmatch(r"[IF]\d\d", operand["type_var"]) else element
            if operand["kind"] == "scalar":
                inputs.append((f.constant(3 + 4 * len(inputs), own), own))
            else:
                is_condition = self.name == "select" and not inputs
                tensors.append(f.argument(shape(axes, sizes), "i1" if is_condition else own))
                inputs.append((tensors[-1].name, tensors[-1].type))
        extents = [Size(n) for n in shape(self.subscripts[-1], sizes)]
        out = f.filled(extents, 0, element) if any(self.is_reduced) else f.empty(extents, element)
        names, types = (", ".join(column) for column in zip(*inputs))
        op = f"rlinalg.{self.name} {{{self.attributes}}} ins({names} : {types})"
        return f.text(f.like(out, f"{op} outs({out.name} : {out.type}) -> {out.type}")), [*tensors, out]


def results(affine_map: str) -> list[str]:
    return [axis for axis in affine_map.partition("->")[2].strip(" ()>").split(",") if axis]


def shape(axes: list[list[int]], sizes: Sequence[int]) -> list[int]:
    return [1 + sum(sizes[loop] - 1 for loop in axis) for axis in axes]


def standard_ops(compiler: Compiler) -> Iterator[StandardOp]:
    return map(StandardOp.read, yaml.load_all(compiler.run(["dump"]), yaml.BaseLoader))


@dataclass(frozen=True)
class Finding:
    op: str
    element: str
    size: str
    tuned: Timing
    plain: Timing
    share: str
    is_vectorized: bool

    @property
    def ratio(self) -> float:
        return self.plain.seconds / self.tuned.seconds if self.plain.seconds and self.tuned.seconds else 0

    def cells(self) -> list[str]:
        speed = [micros(self.tuned.seconds), micros(self.plain.seconds), times(self.ratio), self.share]
        note = self.tuned.error or self.plain.error or ("" if self.is_vectorized else "not vectorized")
        return [self.op, self.element, self.size, *speed, millis(self.tuned.compile_seconds), note]


@dataclass(frozen=True)
class Survey:
    compiler: Compiler
    folder: Path
    budget: float
    limits: dict[str, float]

    def run(self, only: str, elements: Sequence[str], sizes: Sequence[str]) -> list[Finding]:
        ops = [op for op in standard_ops(self.compiler) if re.search(only, op.name)]
        jobs = tqdm(list(itertools.product(ops, elements, sizes)), leave=False, disable=None)
        return [finding for job in jobs if (finding := self.examine(*job))]

    def examine(self, op: StandardOp, element: str, size: str) -> Finding | None:
        """`None` if the op does not take the type."""
        loops, path = op.loop_sizes(POINTS[size]), self.folder / f"{op.name}_{element}_{size}.mlir"
        text, tensors = op.program(element, loops)
        path.write_text(text)
        try:
            self.compiler.run(["verify", path])
        except CompilerError:
            return None
        arguments = [str(path), *(f"--input={self.data(op, tensor)}" for tensor in tensors[:-1])]
        tuned = self.compiler.bench(arguments, 1, self.budget)
        plain = self.compiler.bench([*arguments, "--plain-loops"], 1, self.budget)
        if not tuned.seconds:
            return Finding(op.name, element, size, tuned, plain, "-", False)
        operations = 2 if any(op.is_reduced) and "pooling" not in op.name else 1
        flops = math.prod(loops) * operations * max(1, ELEMENT_BYTES[element] // 4)
        footprint = sum(math.prod(t.shape) * ELEMENT_BYTES.get(t.element, 1) for t in tensors)
        share = machine.share_of_limit(self.limits, 1, flops, footprint, tuned.seconds)
        # A split sum ends in a scalar kernel, so one vectorized kernel is enough.
        plan = self.compiler.run(["explain", path])
        is_vectorized = " lanes" in plan and "plain loops:" not in plan
        return Finding(op.name, element, size, tuned, plain, share, is_vectorized)

    def data(self, op: StandardOp, tensor: Tensor) -> str:
        if not (op.name.startswith("div") and tensor.element.startswith("i")):
            return "random"
        # A random divisor may be zero.
        path, dtype = self.folder / "divisors.npy", f"i{ELEMENT_BYTES[tensor.element]}"
        np.save(path, np.random.default_rng(0).integers(1, 100, tensor.shape).astype(dtype))
        return str(path)

    def growth(self, counts: Sequence[int]) -> str:
        """Compile times of one function, as its number of ops grows."""
        path, rows = self.folder / "layers.mlir", []
        for count in counts:
            rows.append([str(count)])
            for distinct in (False, True):
                text, arguments = layers(count, distinct)
                path.write_text(text)
                timing = self.compiler.bench([path, *["--input=random"] * arguments], 1, self.budget)
                rows[-1].append(timing.error or millis(timing.compile_seconds))
        return table(["Ops in one function", "Equal layers, compile ms", "Distinct layers, compile ms"], rows)


def layers(count: int, distinct: bool) -> tuple[str, int]:
    """A perceptron with a fill, a matmul, a bias and a tanh in each layer, and its number of arguments."""
    f = Function()
    x = f.argument([32, 64])
    for layer in range(count // 4):
        weights = f.argument([x.shape[1], 64 + layer * distinct])
        x = f.named("linalg.matmul", [x, weights], f.filled([x.sizes[0], weights.sizes[1]]))
        x = f.generic("ij,j->ij", [x, f.argument(x.shape[1:])], f.empty(x.sizes), "arith.addf %a, %b")
        x = f.named("linalg.tanh", [x], f.empty(x.sizes))
    return f.text(x), len(f.arguments)


def details(findings: Sequence[Finding]) -> str:
    """The worst first."""
    header = ["Op", "Type", "Size", "Ours, µs", "Plain loops, µs", "Speed", "Of limit", "Compile, ms", "Note"]
    return table(header, (finding.cells() for finding in sorted(findings, key=lambda finding: finding.ratio)))


def summary(findings: Sequence[Finding]) -> str:
    def cells(element: str, size: str) -> list[str]:
        part = [f for f in findings if (f.element, f.size) == (element, size)]
        worst = min(part, key=lambda finding: finding.ratio)
        mean = statistics.geometric_mean([f.ratio for f in part if f.ratio] or [math.nan])
        vectorized = f"{sum(f.is_vectorized for f in part)} of {len(part)}"
        return [element, size, vectorized, times(mean), f"{times(worst.ratio)} `{worst.op}`"]

    parts = dict.fromkeys((finding.element, finding.size) for finding in findings)
    return table(["Type", "Size", "Vectorized", "Over plain loops", "Least"], itertools.starmap(cells, parts))
