"""Draws our speed over the best peer's, for each workload."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .report import Row, thread_label


def draw(grid: Sequence[Sequence[Row]], path: Path) -> None:
    labels = [f"{row.workload.name} ({row.workload.group})" for row in grid[0]]
    figure = Figure(figsize=(9, 1.2 + 0.32 * len(labels)), layout="constrained")
    axes, height = figure.subplots(), 0.8 / len(grid)
    for series, rows in enumerate(grid):
        bars = [(n - 0.4 + (series + 0.5) * height, row.ratio) for n, row in enumerate(rows) if row.ratio]
        places, lengths = [place for place, _ in bars], [ratio - 1 for _, ratio in bars]
        drawn = axes.barh(places, lengths, height, left=1, label=thread_label(rows[0].threads))
        axes.bar_label(drawn, [f"{ratio:.2f}" for _, ratio in bars], padding=2, fontsize=7)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.use_sticky_edges = False
    axes.margins(x=0.08)
    axes.set_yticks(range(len(labels)), labels, fontsize=8)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.set_xlabel("Speed over the fastest peer")
    figure.legend(loc="outside upper right", ncols=len(grid))
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "rlinalg"}):
        figure.savefig(path, metadata={"Date": None})
