"""Turns the timings of whole models into Markdown."""

from collections.abc import Sequence

from .. import machine
from ..peers import MODEL_PEERS, PEERS
from ..report import Row, Summary, failures, folded, mean_and_least, table, thread_label, times, versions
from ..results import OURS
from . import QUANTIZED, SETS


def summary(grid: Sequence[Sequence[Row]]) -> Summary:
    kinds = {f"f32 models, {name}": set(members) - set(QUANTIZED) for name, members in SETS.items()}
    kinds["int8 models"] = set(QUANTIZED)
    return {
        kind: [mean_and_least(row.ratio for row in rows if row.workload.name in names) for rows in grid]
        for kind, names in kinds.items()
        if any(row.workload.name in names for row in grid[0])
    }


def details(rows: Sequence[Row]) -> str:
    def cells(row: Row) -> list[str]:
        name = row.workload.name
        each = (
            f"{seconds * 1e3:,.2f}" if seconds else "-" for seconds in map(row.seconds, (OURS, *MODEL_PEERS))
        )
        difference = row.results.get(name, row.threads, OURS).difference
        error = "-" if difference is None else f"{difference:.0e}"
        return [name, next(it for it in SETS if name in SETS[it]), *each, times(row.ratio), error]

    peers = [PEERS[peer] for peer in MODEL_PEERS]
    return table(
        [f"{thread_label(rows[0].threads)}, ms", "Set", "Ours", *peers, "Speed", "Error"], map(cells, rows)
    )


def section(grid: Sequence[Sequence[Row]]) -> str:
    where = f"Measured on {machine.description()}.\n{versions(grid[0][0].results, MODEL_PEERS)}"
    failed = "".join(f"- {line}.\n" for line in failures(grid, [OURS, *MODEL_PEERS]))
    return "\n".join(filter(None, [where, folded(map(details, grid)), failed]))
