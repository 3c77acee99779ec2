"""Asks examples/cost_probe.rs for prices and timings, and keeps the timings on disk."""

import hashlib
import json
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from rlbench.machine import pinned
from rlbench.workloads.base import Workload

ROOT = Path(__file__).resolve().parents[2]

Core = dict[str, Any]
"""The planner's `Core`, as JSON."""


def changed(core: Core, group: str, values: dict[str, float]) -> Core:
    return core | {group: core[group] | values}


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Case:
    workload: Workload
    dynamic: bool

    @cached_property
    def name(self) -> str:
        return f"{self.workload.name}{', dynamic' * self.dynamic}"

    @cached_property
    def mlir(self) -> str:
        return str(self.workload.mlir(self.dynamic))


@dataclass(frozen=True)
class Plan:
    core: Core
    pin: tuple[int, int] | None = None
    """A contest, and the candidate that must win it."""


class Probe:
    def __init__(self, binary: Path, target: str, timings: Path) -> None:
        if not binary.exists():
            raise SystemExit(f"error: there is no {binary}; run `cargo build --release --example cost_probe`")
        command: list[str | Path] = [*pinned(1), binary, target, ROOT / "benches" / "ops.py"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.path = timings
        self.timings: dict[str, float] = {}
        for line in timings.read_text().splitlines() if timings.exists() else []:
            self.timings |= json.loads(line)

    def ask(self, question: str, **fields: object) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps({question: fields}), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise SystemExit(f"error: the probe ended with status {self.process.wait()}")
        return json.loads(answer)

    def explain(self, case: Case, core: Core) -> str:
        return str(self.ask("explain", mlir=case.mlir, core=core))

    def recorded(self, case: Case, anchor: Core, labels: list[str]) -> list[float | None]:
        """What `time` has found for these labels."""
        prefix = key_prefix(case, anchor)
        return [self.timings.get(prefix + label) for label in labels]

    def time(self, case: Case, anchor: Core, plans: dict[str, Plan]) -> list[float]:
        """The time of each labelled plan over that of the anchor's plan, which is timed beside them.

        A ratio, unlike a time, holds while the machine's speed drifts. No label is timed twice.
        """
        prefix = key_prefix(case, anchor)
        missing = {
            prefix + label: plan for label, plan in plans.items() if prefix + label not in self.timings
        }
        if missing:
            shapes = [argument.shape for argument in case.workload.signature()[0]]
            asked = [vars(plan) for plan in [Plan(anchor), *missing.values()]]
            first, *others = self.ask("time", mlir=case.mlir, shapes=shapes, plans=asked)
            ratios = {key: seconds / first for key, seconds in zip(missing, others)}
            self.timings |= ratios
            with self.path.open("a") as file:
                print(json.dumps(ratios), file=file)
        return [self.timings[prefix + label] for label in plans]


def key_prefix(case: Case, anchor: Core) -> str:
    return f"{case.name} | {digest(anchor)} | "
