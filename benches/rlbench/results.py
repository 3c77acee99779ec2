"""What has been measured. A run replaces the timings that it takes and keeps the others."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

FILE = "results.json"
OURS = "rlinalg"
DYNAMIC = "dynamic"
"""Ours, with the sizes left out of the types."""


@dataclass
class Timing:
    """With neither a time nor an error, the peer has no way to do the workload."""

    seconds: float | None = None
    idiom: str = ""
    compile_seconds: float | None = None
    error: str | None = None
    difference: float | None = None
    """Of a model's result from the expected one, as a share of the largest element."""


@dataclass
class Results:
    timings: dict[str, Timing] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    limits: dict[str, float] = field(default_factory=dict)

    def get(self, workload: str, threads: int, runner: str) -> Timing:
        return self.timings.get(f"{workload}/{threads}/{runner}", Timing())

    def put(self, workload: str, threads: int, runner: str, timing: Timing) -> None:
        self.timings[f"{workload}/{threads}/{runner}"] = timing

    @staticmethod
    def load(folder: Path) -> "Results":
        path = folder / FILE
        if not path.exists():
            return Results()
        saved = json.loads(path.read_text())
        return Results(**saved | {"timings": {key: Timing(**t) for key, t in saved["timings"].items()}})

    def save(self, folder: Path) -> None:
        partial = folder / f"{FILE}.partial"
        partial.write_text(json.dumps(asdict(self), indent=1))
        partial.replace(folder / FILE)
