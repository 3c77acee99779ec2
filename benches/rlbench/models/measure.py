"""Times whole models. As with workloads, the runners take turns on each."""

import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing

import numpy as np
from tqdm import tqdm

from ..measure import Session, progress
from ..peers import MODEL_PEERS
from ..results import OURS, Timing
from ..runners import BENCHES
from ..worker import Request
from . import MODELS, Model

LONGER = 10
"""A model gets so many times the seconds of a workload, since one call may take half a second."""


def export(models: Sequence[Model]) -> None:
    for model in (model for model in models if not model.is_exported):
        print(f"Exporting {model.name} to {model.folder}", file=sys.stderr)
        if subprocess.run(
            [BENCHES.parent / "scripts" / "export-model", model.folder], check=False
        ).returncode:
            raise SystemExit(f"error: could not export {model.name}")


def measure(session: Session, models: Sequence[Model], runners: Sequence[str], threads: int) -> None:
    budget = LONGER * session.budget
    with ExitStack() as stack:
        peers = {
            name: stack.enter_context(closing(session.start(name, f"_{MODELS}", threads)))
            for name in MODEL_PEERS
            if name in runners
        }
        for model in tqdm(models, f"{threads} thread(s)", leave=False, disable=None):
            timings = {
                name: peer.time(Request(model, threads, budget, np.inf)) for name, peer in peers.items()
            }
            if OURS in runners:
                timings[OURS] = time_ours(session, model, threads, budget)
            for runner, timing in timings.items():
                session.results.put(model.name, threads, runner, timing)
            session.results.save(session.folder)
            tqdm.write(f"{model.name}, {threads} thread(s): {progress(timings)}", sys.stderr)


def time_ours(session: Session, model: Model, threads: int, budget: float) -> Timing:
    """The peers keep a model's dynamic sizes open, so we do too."""
    output = session.folder / "output.npy"
    files = [*(f"--input={path}" for path in model.input_paths()), f"--output={output}"]
    timing = session.compiler.bench([model.folder / "model.mlir", "--dynamic", *files], threads, budget)
    if fault := timing.error or model.fault(np.load(output), model.expected(), []):
        return Timing(error=fault)
    timing.difference = model.error(np.load(output))
    return timing
