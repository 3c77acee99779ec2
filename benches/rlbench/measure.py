"""Times workloads. The runners take turns on each, so that a drift in the machine's speed meets all alike."""

import math
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tqdm import tqdm

from . import machine
from .peers import PYTHON_PEERS, WORKLOAD_PEERS
from .results import DYNAMIC, OURS, Results, Timing
from .runners import Compiler, CompilerError, Peer, python_package
from .store import Case
from .worker import Request
from .workloads.base import Task


@dataclass(frozen=True)
class Session:
    binary: Path
    folder: Path
    budget: float
    results: Results

    @cached_property
    def compiler(self) -> Compiler:
        return Compiler(self.binary)

    @cached_property
    def package(self) -> Path:
        return python_package(self.folder)

    def measure(self, tasks: Sequence[Task], runners: Sequence[str], threads: int) -> None:
        """The tasks are all workloads, or all of one group that we run from Python."""
        group = tasks[0].group
        are_jobs = group in PYTHON_PEERS
        names = [*PYTHON_PEERS[group], OURS] if are_jobs else WORKLOAD_PEERS
        names, suffix = [name for name in names if name in runners], f"_{group}" * are_jobs
        commands = [name for name in (OURS, DYNAMIC) if name in runners and not are_jobs]
        if not are_jobs and (names or f"{threads}/flops" not in self.results.limits):
            self.results.limits |= machine.measure_limits(threads, self.folder)
        with ExitStack() as stack:
            peers = {name: stack.enter_context(closing(self.start(name, suffix, threads))) for name in names}
            for task in (bar := tqdm(tasks, f"{threads} thread(s)", leave=False, disable=None)):
                bar.set_postfix_str(task.name)
                timings = self.time(Case.prepared(task, self.folder / "cases"), peers, commands, threads)
                for runner, timing in timings.items():
                    self.results.put(task.name, threads, runner, timing)
                self.results.save(self.folder)
                tqdm.write(f"{task.name}, {threads} thread(s): {progress(timings)}", sys.stderr)

    def start(self, name: str, suffix: str, threads: int) -> Peer:
        python = os.environ.get("BENCH_TORCH_PYTHON") if name == "torch" else None
        # Numba's cache does not tell a parallel kernel from a serial one.
        caches = {
            "NUMBA_CACHE_DIR": f"numba{threads}",
            "TORCHINDUCTOR_CACHE_DIR": "torch",
            "KEOPS_CACHE_FOLDER": "keops",
        }
        variables = {variable: str(self.folder / "caches" / cache) for variable, cache in caches.items()}
        if name == OURS:
            variables |= {"PYTHONPATH": str(self.package), "RLINALG_CACHE_DIR": ""}
        peer = Peer(name + suffix, python or sys.executable, threads, variables)
        self.results.versions[name] = peer.version
        return peer

    def time(
        self, case: Case, peers: dict[str, Peer], commands: Sequence[str], threads: int
    ) -> dict[str, Timing]:
        timings: dict[str, Timing] = {}
        for name, peer in peers.items():
            to_beat = min(
                (t.seconds for t in timings.values() if t.seconds and name != OURS), default=math.inf
            )
            try:
                if name == "iree":
                    self.compiler.write_stock_mlir(case)
                timings[name] = peer.time(Request(case, threads, self.budget, to_beat))
            except CompilerError as error:
                timings[name] = Timing(error=str(error))
        for name in commands:
            timings[name] = self.compiler.time(case, name == DYNAMIC, threads, self.budget)
        return timings


def progress(timings: dict[str, Timing]) -> str:
    times = ", ".join(f"{name} {t.seconds * 1e6:,.1f}" for name, t in timings.items() if t.seconds)
    return "".join(
        [f"{times} us", *(f"\n  {name} failed: {t.error}" for name, t in timings.items() if t.error)]
    )
