"""Times workloads. The runners take turns on each, so that a drift in the machine's speed meets all alike."""

import math
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from . import machine
from .peers import PEERS
from .results import DYNAMIC, OURS, Results, Timing
from .runners import Compiler, CompilerError, Peer
from .store import Case
from .worker import Job
from .workloads.base import Workload


@dataclass(frozen=True)
class Session:
    compiler: Compiler
    folder: Path
    budget: float
    results: Results

    def measure(self, workloads: Sequence[Workload], runners: Sequence[str], threads: int) -> None:
        names = [name for name in PEERS if name in runners]
        if names or f"{threads}/flops" not in self.results.limits:
            self.results.limits |= machine.measure_limits(threads, self.folder)
        with ExitStack() as stack:
            peers = {name: stack.enter_context(closing(self.start(name, threads))) for name in names}
            for workload in (bar := tqdm(workloads, f"{threads} thread(s)", leave=False, disable=None)):
                bar.set_postfix_str(workload.name)
                timings = self.time(Case.prepared(workload, self.folder / "cases"), runners, peers, threads)
                for runner, timing in timings.items():
                    self.results.put(workload.name, threads, runner, timing)
                self.results.save(self.folder)
                tqdm.write(f"{workload.name}, {threads} thread(s): {progress(timings)}", sys.stderr)

    def start(self, name: str, threads: int) -> Peer:
        python = os.environ.get("BENCH_TORCH_PYTHON") if name == "torch" else None
        peer = Peer(name, python or sys.executable, threads)
        self.results.versions[name] = peer.version
        return peer

    def time(
        self, case: Case, runners: Sequence[str], peers: dict[str, Peer], threads: int
    ) -> dict[str, Timing]:
        timings: dict[str, Timing] = {}
        for name, peer in peers.items():
            to_beat = min((t.seconds for t in timings.values() if t.seconds), default=math.inf)
            try:
                if name == "iree":
                    self.compiler.write_stock_mlir(case)
                timings[name] = peer.time(Job(case, threads, self.budget, to_beat))
            except CompilerError as error:
                timings[name] = Timing(error=str(error))
        for name in (OURS, DYNAMIC):
            if name in runners:
                timings[name] = self.compiler.time(case, name == DYNAMIC, threads, self.budget)
        return timings


def progress(timings: dict[str, Timing]) -> str:
    times = ", ".join(f"{name} {t.seconds * 1e6:,.1f}" for name, t in timings.items() if t.seconds)
    return "".join(
        [f"{times} us", *(f"\n  {name} failed: {t.error}" for name, t in timings.items() if t.error)]
    )
