"""How long an exported model takes from its file to its first result, and in how much memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import machine
from .models import Model
from .report import table, times
from .runners import BENCHES

ROUNDS = 5
"""The three loads take turns so many times, and the medians count."""


@dataclass(frozen=True)
class Load:
    seconds: float
    megabytes: float

    @staticmethod
    def median(loads: Sequence["Load"]) -> "Load":
        seconds, megabytes = zip(*((load.seconds, load.megabytes) for load in loads))
        return Load(statistics.median(seconds), statistics.median(megabytes))


@dataclass(frozen=True)
class Loads:
    model: str
    first: Load
    later: Load
    peer: Load
    error: float
    """Our largest, as a share of the largest element."""


def watch(command: Sequence[str | Path], threads: int, **variables: str) -> tuple[Load, str]:
    """The wall time and the peak memory of a process, and what it printed."""
    start = time.perf_counter()
    with subprocess.Popen(
        [*machine.pinned(threads), *command],
        stdout=subprocess.PIPE,
        text=True,
        cwd=BENCHES,
        env=os.environ | variables,
    ) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"error: `{' '.join(map(str, command))}` failed")
    return Load(time.perf_counter() - start, usage.ru_maxrss / 1024), printed


def measure(binary: Path, model: Path, threads: int) -> Loads:
    inputs = Model(model).input_paths()
    peer = [sys.executable, "-m", f"{__package__}.load_openvino", str(threads), f"{model}/model.onnx"]
    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "output.npy")
            ours = [str(binary), "run", f"{model}/model.mlir", f"--threads={threads}", f"--output={output}"]
            ours += [f"--input={path}" for path in inputs]
            first, later = (watch(ours, threads, RLINALG_CACHE_DIR=f"{scratch}/cache")[0] for _ in range(2))
            result = np.load(output)
        process, seconds = watch([*peer, *inputs], threads)
        rounds.append((first, later, Load(float(seconds), process.megabytes)))
    first, later, theirs = map(Load.median, zip(*rounds))
    return Loads(model.name, first, later, theirs, Model(model).error(result))


def section(models: Sequence[Loads]) -> str:
    def cells(each: Loads) -> list[str]:
        seconds = (f"{load.seconds:.2f}" for load in (each.first, each.later, each.peer))
        megabytes = (f"{load.megabytes:.0f}" for load in (each.first, each.peer))
        return [each.model, *seconds, *megabytes, f"{each.error:.0e}"]

    def over_peer(ratio: Callable[[Loads], float]) -> str:
        return times(statistics.geometric_mean(map(ratio, models)))

    header = ["Model", "First load, s", "Later load, s", "OpenVINO, s", "Peak, MB", "OpenVINO, MB", "Error"]
    means = [
        "Over OpenVINO, geometric mean",
        over_peer(lambda each: each.first.seconds / each.peer.seconds),
        over_peer(lambda each: each.later.seconds / each.peer.seconds),
        "",
        over_peer(lambda each: each.first.megabytes / each.peer.megabytes),
        "",
        "",
    ]
    return f"Measured on {machine.description()}.\n\n{table(header, [*map(cells, models), means])}"
