"""The files of a workload: its programs, inputs and expected result. They are kept between runs."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .workloads.base import Array, Task, Workload, aligned


class Arrays(ABC):
    """The inputs and the expected result that a folder holds."""

    folder: Path

    @abstractmethod
    def input_paths(self) -> list[Path]: ...

    def inputs(self) -> list[Array]:
        return [aligned(np.load(path)) for path in self.input_paths()]

    def expected(self) -> Array:
        array: Array = np.load(self.folder / "expected.npy")
        return array

    def new_output(self) -> Array:
        return aligned(np.zeros_like(self.expected()))


@dataclass(frozen=True)
class Case(Arrays):
    workload: Task
    folder: Path

    @staticmethod
    def prepared(workload: Task, root: Path) -> "Case":
        digest = hashlib.sha256(workload.definition().encode()).hexdigest()[:8]
        case = Case(workload, root / f"{workload.name}-{digest}")
        case.folder.mkdir(parents=True, exist_ok=True)
        if isinstance(workload, Workload):
            for dynamic in (False, True):
                case.program(dynamic).write_text(workload.mlir(dynamic))
        if not (case.folder / "expected.npy").exists():
            inputs = workload.inputs()
            for n, array in enumerate(inputs):
                np.save(case.folder / f"input{n}.npy", array)
            np.save(case.folder / "partial.npy", workload.reference(inputs))
            (case.folder / "partial.npy").rename(case.folder / "expected.npy")
        return case

    def program(self, dynamic: bool = False) -> Path:
        return self.folder / ("dynamic.mlir" if dynamic else "static.mlir")

    def input_paths(self) -> list[Path]:
        return sorted(self.folder.glob("input?.npy"))
