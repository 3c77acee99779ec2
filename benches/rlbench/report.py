"""Turns timings into Markdown."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from . import machine
from .models import Model
from .peers import PEERS, PYTHON_PEERS, WORKLOAD_PEERS
from .results import DYNAMIC, OURS, Results
from .workloads.base import GROUPS, PYTHON_GROUPS, Task, Workload

Summary: TypeAlias = dict[str, list[str]]
"""For each group, its figure on each number of threads."""


def quotient(a: float | None, b: float | None) -> float | None:
    return a / b if a and b else None


@dataclass(frozen=True)
class Row:
    """One workload on one number of threads."""

    workload: Task | Model
    threads: int
    results: Results

    def seconds(self, runner: str) -> float | None:
        return self.results.get(self.workload.name, self.threads, runner).seconds

    def compile_seconds(self, runner: str) -> float | None:
        return self.results.get(self.workload.name, self.threads, runner).compile_seconds

    def best_peer(self) -> tuple[float | None, str]:
        """A peer may leave threads unused, where that is faster."""
        times = [
            (seconds, PEERS[peer])
            for peer in PEERS
            for threads in range(1, self.threads + 1)
            if (seconds := self.results.get(self.workload.name, threads, peer).seconds)
        ]
        return min(times) if times else (None, "")

    @property
    def ratio(self) -> float | None:
        return quotient(self.best_peer()[0], self.seconds(OURS))

    @property
    def dynamic_ratio(self) -> float | None:
        return quotient(self.seconds(OURS), self.seconds(DYNAMIC))

    def share(self) -> str:
        seconds, w = self.seconds(OURS), self.workload
        if not seconds or not isinstance(w, Workload):
            return "-"
        flops = w.flops * (2 if w.signature()[1].element == "f64" else 1)
        return machine.share_of_limit(self.results.limits, self.threads, flops, w.footprint, seconds)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, *rows]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header))]
    lines.insert(1, ["-" * width for width in widths])
    return "".join("| " + " | ".join(map(str.ljust, line, widths)) + " |\n" for line in lines)


def micros(seconds: float | None) -> str:
    return f"{seconds * 1e6:,.{2 if seconds < 1e-5 else 1 if seconds < 1e-4 else 0}f}" if seconds else "-"


def millis(seconds: float | None) -> str:
    return f"{seconds * 1e3:.0f}" if seconds else "-"


def times(ratio: float | None) -> str:
    return f"{ratio:.2f}x" if ratio else "-"


def mean_and_least(ratios: Iterable[float | None]) -> str:
    known = [ratio for ratio in ratios if ratio]
    return f"{times(statistics.geometric_mean(known))} (least {times(min(known))})" if known else "-"


def thread_label(threads: int) -> str:
    return f"{threads} thread{'s' * (threads > 1)}"


def are_jobs(grid: Sequence[Sequence[Row]]) -> bool:
    return grid[0][0].workload.group in PYTHON_GROUPS


def summary(grid: Sequence[Sequence[Row]]) -> Summary:
    """`grid` has a list of rows for each number of threads."""
    figures = {
        group: [mean_and_least(r.ratio for r in rows if r.workload.group == group) for rows in grid]
        for group in (*GROUPS, *PYTHON_GROUPS)
        if any(row.workload.group == group for row in grid[0])
    }
    if not are_jobs(grid):
        figures["one kernel for all sizes"] = [mean_and_least(r.dynamic_ratio for r in rows) for rows in grid]
    return figures


def summary_table(figures: Summary, threads: Iterable[int]) -> str:
    header = ["Speed, geometric mean", *map(thread_label, threads)]
    return table(header, ([group, *cells] for group, cells in figures.items()))


def compile_times(rows: Sequence[Row]) -> str:
    pairs = [
        (a, b) for row in rows if (a := row.compile_seconds(OURS)) and (b := row.compile_seconds("iree"))
    ]
    if not pairs:
        return ""
    ours, iree = map(statistics.median, zip(*pairs))
    text = f"The median kernel compiles in {millis(ours)} ms, "
    text += f"and in {millis(iree)} ms with IREE ({iree / ours:.1f}x).\n"
    if dynamic := [seconds for row in rows if (seconds := row.compile_seconds(DYNAMIC))]:
        text += f"One kernel for all sizes takes {millis(statistics.median(dynamic))} ms.\n"
    return text


def folded(tables: Iterable[str]) -> str:
    """Long tables stay closed until the reader asks for them."""
    return "\n".join(["<details><summary>Each time</summary>\n", *tables, "</details>\n"])


def details(rows: Sequence[Row]) -> str:
    def cells(row: Row) -> list[str]:
        seconds, peer = row.best_peer()
        compiling = " / ".join(millis(row.compile_seconds(runner)) for runner in (OURS, "iree"))
        speed = [micros(row.seconds(OURS)), f"{micros(seconds)} {peer}", times(row.ratio), row.share()]
        return [row.workload.name, *speed, times(row.dynamic_ratio), compiling]

    header = [thread_label(rows[0].threads), "Ours, µs", "Best peer, µs", "Speed", "Of limit", "Dynamic"]
    return table([*header, "Compile / IREE, ms"], map(cells, rows))


def job_details(rows: Sequence[Row]) -> str:
    names = PYTHON_PEERS[rows[0].workload.group]

    def cells(row: Row) -> list[str]:
        each = [micros(row.seconds(runner)) for runner in (OURS, *names)]
        return [row.workload.name, *each, row.best_peer()[1] or "-", times(row.ratio)]

    peers = [PEERS[peer] for peer in names]
    return table(
        [f"{thread_label(rows[0].threads)}, µs", "Ours", *peers, "Best peer", "Speed"], map(cells, rows)
    )


def failures(grid: Sequence[Sequence[Row]], runners: Iterable[str]) -> list[str]:
    return [
        f"{PEERS.get(runner, runner)} failed on {row.workload.name}, {thread_label(row.threads)}"
        for runner in runners
        for rows in grid
        for row in rows
        if row.results.get(row.workload.name, row.threads, runner).error
    ]


def section(grid: Sequence[Sequence[Row]]) -> str:
    failed = "".join(f"- {line}.\n" for line in failures(grid, [OURS, DYNAMIC, *PEERS]))
    if are_jobs(grid):
        # Jobs are published apart from the other groups, so they say where they were measured.
        peers = PYTHON_PEERS[grid[0][0].workload.group]
        where = f"Measured on {machine.description()}.\n{versions(grid[0][0].results, peers)}"
        parts = [where, folded(map(job_details, grid))]
    else:
        parts = [compile_times(grid[0]), folded(map(details, grid))]
    return "\n".join(filter(None, [*parts, failed]))


def versions(results: Results, peers: Sequence[str]) -> str:
    known = [f"{PEERS[peer]} {results.versions[peer]}" for peer in peers if peer in results.versions]
    return f"Peers: {', '.join(known) or 'none'}.\n"


def setting(results: Results) -> str:
    limits = results.limits
    bandwidths = " and ".join(f"{limits[f'1/{n}'] / 1e9:.0f}" for n in (22, machine.LAST))
    return (
        f"Measured on {machine.description()}.\n"
        f"One core peaks at {limits['1/flops'] / 1e9:.0f} f32 GFLOP/s, "
        f"and reads 4 MiB and {2 ** (machine.LAST - 20)} MiB at {bandwidths} GB/s.\n"
        + versions(results, WORKLOAD_PEERS)
    )
