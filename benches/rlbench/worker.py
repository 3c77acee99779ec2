"""The process of one peer: reads pickled requests, and answers each with a pickled timing."""

import importlib
import math
import os
import pickle
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from .models import Model
from .peers import Idiom, Setting
from .results import Timing
from .store import Case
from .workloads.base import Array, Task, Value

Idioms = Callable[[Task | Model, list[Array], Setting], Iterable[Idiom]]


@dataclass(frozen=True)
class Request:
    case: Case | Model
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


def fastest(idioms: Idioms, request: Request) -> Timing:
    """A wrong idiom is passed over, unless no idiom is right."""
    best, compile_seconds = Timing(), []
    task = request.case if isinstance(request.case, Model) else request.case.workload
    inputs, expected = request.case.inputs(), request.case.expected()
    for idiom in idioms(task, inputs, Setting(request.threads, request.case.folder, request.case.new_output)):
        if fault := task.fault(idiom.as_array(idiom.call()), expected, inputs):
            print(f"{task.name}: {idioms.__module__} passes over `{idiom.label}`: {fault}", file=sys.stderr)
            best.error = None if best.seconds else f"{idiom.label}: {fault}"
            continue
        seconds = median_seconds(idiom.call, request.budget, min(request.to_beat, best.seconds or math.inf))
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
        request: Request = pickle.load(sys.stdin.buffer)
        try:
            timing = fastest(module.idioms, request)
        except Exception as error:  # noqa: BLE001 - A peer that fails one workload still does the rest.
            timing = Timing(error=repr(error)[:400])
        pickle.dump(timing, answers)


if __name__ == "__main__":
    serve(sys.argv[1])
