"""The process of one peer: reads pickled jobs, and answers each with a pickled timing."""

import importlib
import math
import os
import pickle
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from .peers import Idiom, Setting
from .results import Timing
from .store import Case
from .workloads.base import Array, Value, mismatch


@dataclass(frozen=True)
class Job:
    case: Case
    threads: int
    budget: float
    """Seconds to spend on timing each idiom."""
    to_beat: float
    """The best time of any peer so far."""


def median_seconds(call: Callable[[], Value], budget: float, to_beat: float) -> float:
    """An idiom that takes twice as long as the best gets a fifth of the budget."""
    times: list[float] = []
    spent, least = 0.0, math.inf
    while not times or spent < (budget / 5 if least > 2 * to_beat else budget):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        spent, least = spent + times[-1], min(least, times[-1])
    return statistics.median(times)


def fastest(idioms: Iterable[Idiom], expected: Array, job: Job) -> Timing:
    """A wrong idiom is passed over, unless no idiom is right."""
    best, compile_seconds = Timing(), []
    for idiom in idioms:
        if fault := mismatch(idiom.as_array(idiom.call()), expected):
            best.error = None if best.seconds else f"{idiom.label}: {fault}"
            continue
        seconds = median_seconds(idiom.call, job.budget, min(job.to_beat, best.seconds or math.inf))
        if seconds < (best.seconds or math.inf):
            best = Timing(seconds, idiom.label)
        compile_seconds.append(idiom.compile_seconds)
    best.compile_seconds = min(filter(None, compile_seconds), default=None)
    return best


def serve(peer: str) -> None:
    # Libraries print on standard output, so the answers take a descriptor of their own.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    module = importlib.import_module(f"{__package__}.peers.{peer}")
    pickle.dump(str(module.VERSION), answers)
    while True:
        job: Job = pickle.load(sys.stdin.buffer)
        try:
            idioms = module.idioms(
                job.case.workload, job.case.inputs(), Setting(job.threads, job.case.folder)
            )
            timing = fastest(idioms, job.case.expected(), job)
        except Exception as error:  # noqa: BLE001 - A peer that fails one workload still does the rest.
            timing = Timing(error=repr(error)[:200])
        pickle.dump(timing, answers)


if __name__ == "__main__":
    serve(sys.argv[1])
