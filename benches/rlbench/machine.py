"""The machine: its cores, and the limits that its arithmetic and its memory set."""

import os
import platform
import re
import subprocess
from pathlib import Path

FIRST, LAST = 14, 26
"""Bandwidth is measured on 2**FIRST to 2**LAST bytes."""


def cores() -> list[int]:
    """The processors that we may use, one of each physical core before any sibling."""

    def is_sibling(cpu: int) -> bool:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        return siblings.exists() and re.split(r"\D", siblings.read_text())[0] != str(cpu)

    return sorted(sorted(os.sched_getaffinity(0)), key=is_sibling)


def pinned(threads: int) -> list[str]:
    """The prefix of a command that runs on this many cores."""
    return ["taskset", "--cpu-list", ",".join(map(str, cores()[:threads]))]


def description() -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if "model name" not in fields:
        return platform.machine()
    isa = "AVX-512" if "avx512f" in fields["flags"] else "AVX2" if "avx2" in fields["flags"] else "SSE"
    virtual = ", a virtual machine" * ("hypervisor" in fields["flags"])
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']}, {isa}{virtual})"


def measure_limits(threads: int, folder: Path) -> dict[str, float]:
    probe, source = folder / "limits", Path(__file__).with_name("limits.c")
    flags = ["-O3", "-march=native", "-ffp-contract=fast", "-fopenmp", f"-DFIRST={FIRST}", f"-DLAST={LAST}"]
    subprocess.run(["cc", *flags, source, "-o", probe, "-lm"], check=True)
    environment = os.environ | {"OMP_NUM_THREADS": str(threads), "OMP_PROC_BIND": "true"}
    rates = subprocess.check_output([*pinned(threads), probe], env=environment).split()
    keys = [f"{threads}/{what}" for what in ["flops", *range(FIRST, LAST + 1)]]
    return dict(zip(keys, map(float, rates), strict=True))


def share_of_limit(limits: dict[str, float], threads: int, flops: float, size: int, seconds: float) -> str:
    """How near a time is to the FMA peak or to the bandwidth at that size, whichever allows less."""
    level = min(max(size.bit_length() - 1, FIRST), LAST)
    bandwidth = max(limits[f"{threads}/{larger}"] for larger in range(level, LAST + 1))
    bounds = {"FMA": flops / limits[f"{threads}/flops"], "BW": size / bandwidth}
    kind = max(bounds, key=lambda kind: bounds[kind])
    return f"{bounds[kind] / seconds:.0%} {kind}"
