"""Starts the processes that are timed: `rlinalg-opt`, and one for each peer."""

import json
import os
import pickle
import shutil
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .machine import pinned
from .results import Timing
from .store import Case
from .worker import Request
from .workloads.base import mismatch

BENCHES = Path(__file__).resolve().parent.parent


class CompilerError(Exception):
    pass


class Compiler:
    def __init__(self, binary: Path) -> None:
        if not binary.exists():
            raise SystemExit(f"error: there is no {binary}; `make` builds it")
        self.binary = binary

    def run(self, arguments: Sequence[str | Path], threads: int = 1) -> str:
        command = [*pinned(threads), self.binary, *arguments]
        cold = os.environ | {"RLINALG_CACHE_DIR": ""}
        done = subprocess.run(command, capture_output=True, text=True, check=False, env=cold)
        if done.returncode:
            raise CompilerError(done.stderr.partition("\n")[0] or f"exit status {done.returncode}")
        return done.stdout

    def bench(self, arguments: Sequence[str | Path], threads: int, budget: float) -> Timing:
        try:
            options = ["--json", f"--threads={threads}", f"--seconds={budget}"]
            report = json.loads(self.run(["bench", *arguments, *options], threads))
        except CompilerError as error:
            return Timing(error=str(error))
        return Timing(report["median_seconds"], compile_seconds=report["compile_seconds"])

    def time(self, case: Case, dynamic: bool, threads: int, budget: float) -> Timing:
        output = case.folder / "output.npy"
        files = [*(f"--input={path}" for path in case.input_paths()), f"--output={output}"]
        options = [*libraries(case), *files, *["--dynamic"] * dynamic]
        timing = self.bench([case.program(dynamic), *options], threads, budget)
        fault = timing.error or mismatch(np.load(output), case.expected())
        return Timing(error=fault) if fault else timing

    def write_stock_mlir(self, case: Case) -> None:
        """The program without our own ops, for IREE."""
        ops = libraries(case)
        text = self.run(["generalize", case.program(), *ops]) if ops else case.program().read_text()
        (case.folder / "stock.mlir").write_text(text)


def python_package(folder: Path) -> Path:
    """A directory that holds the package `rlinalg`: the one that is named, or else a release build's."""
    if named := os.environ.get("BENCH_RLINALG"):
        if not Path(named, "rlinalg", "__init__.py").exists():
            raise SystemExit(f"error: BENCH_RLINALG names {named}, which holds no package `rlinalg`")
        return Path(named).resolve()
    root, package = BENCHES.parent, folder / "python" / "rlinalg"
    build = ["cargo", "build", "--release", "--locked", "--package", "rlinalg-python"]
    settings = os.environ | {"PYO3_NO_PYTHON": "1", "PYO3_BUILD_EXTENSION_MODULE": "1"}
    if subprocess.run(build, cwd=root, env=settings, check=False).returncode:
        raise SystemExit("error: could not build the Python extension")
    shutil.rmtree(package, ignore_errors=True)
    shutil.copytree(root / "python" / "rlinalg", package, ignore=shutil.ignore_patterns("*.so"))
    target = root / os.environ.get("CARGO_TARGET_DIR", "target")
    shutil.copy(target / "release" / "lib_native.so", package / "_native.abi3.so")
    return package.parent


def libraries(case: Case) -> list[str]:
    return [f"--ops={BENCHES / 'ops.py'}"] if case.workload.group == "custom" else []


class Peer:
    """It is stopped between requests, so that its threads cannot spin while another process is timed."""

    def __init__(self, module: str, python: str, threads: int, variables: dict[str, str]) -> None:
        self.command = [*pinned(threads), python, "-m", f"{__package__}.worker", module]
        counts = [
            "OMP_NUM_THREADS",
            "OPENBLAS_NUM_THREADS",
            "MKL_NUM_THREADS",
            "NUMBA_NUM_THREADS",
            "HL_NUM_THREADS",
        ]
        self.environment = os.environ | variables | dict.fromkeys(counts, str(threads))
        # Freed memory stays in the process, so that no call pays for page faults.
        self.environment |= {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
        self.environment["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"
        self.version = self.start()

    def start(self) -> str:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            self.command, stdin=pipe, stdout=pipe, cwd=BENCHES, env=self.environment
        )
        try:
            return str(self.answer())
        except EOFError:
            raise SystemExit(f"error: could not start `{' '.join(self.command)}`") from None

    def answer(self) -> Any:
        assert self.process.stdout
        answer = pickle.load(self.process.stdout)
        self.process.send_signal(signal.SIGSTOP)
        return answer

    def time(self, request: Request) -> Timing:
        assert self.process.stdin
        self.process.send_signal(signal.SIGCONT)
        self.process.stdin.write(pickle.dumps(request))
        self.process.stdin.flush()
        try:
            timing: Timing = self.answer()
        except EOFError:
            timing = Timing(error=f"the process ended with status {self.process.wait()}")
            self.start()
        return timing

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
