"""Measures a core's `Speeds` with the loops of speeds.c."""

import subprocess
from pathlib import Path

from rlbench.machine import pinned

SIZES = ["-DNEAR_BYTES=(192 << 10)", "-DFAR_BYTES=(6 << 20)"]


def measure(folder: Path) -> dict[str, float]:
    """Each value is rounded to a half, which takes out most of the noise."""
    program, source = folder / "speeds", Path(__file__).with_name("speeds.c")
    flags = ["-O2", "-march=native", "-ffp-contract=fast", *SIZES]
    subprocess.run(["cc", *flags, source, "-o", program, "-lm"], check=True)
    lines = subprocess.check_output([*pinned(1), program], text=True).splitlines()
    return {name: max(1, round(2 * float(value))) / 2 for name, value in map(str.split, lines)}
