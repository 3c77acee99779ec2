"""Rewrites the figures on the manual's page about performance. What a run did not measure stays."""

from .report import Summary, table, thread_label
from .runners import BENCHES

PATH = BENCHES.parent / "docs" / "performance.md"
SUMMARY = "summary"


def split(name: str) -> tuple[str, str, str]:
    """The page up to `<!-- name -->`, what follows it, and the page from `<!-- /name -->` on."""
    before, opening, rest = PATH.read_text().partition(f"<!-- {name} -->\n")
    block, closing, after = rest.partition(f"<!-- /{name} -->")
    if not closing:
        raise SystemExit(f"error: the page has no block `<!-- {name} -->` to rewrite")
    return before + opening, block, closing + after


def publish(name: str, text: str) -> None:
    before, _, after = split(name)
    PATH.write_text(before + text + after)


def publish_summary(suite: str, summary: Summary, threads: list[int]) -> None:
    """Each row of the page's first table is one group of one suite."""
    header, _, *rows = (
        [cell.strip() for cell in line.strip("|").split("|")] for line in split(SUMMARY)[1].splitlines()
    )
    known = {(group, name): dict(zip(header[2:], figures)) for group, name, *figures in rows}
    for group, figures in summary.items():
        known.setdefault((group, f"`{suite}`"), {}).update(zip(map(thread_label, threads), figures))
    lines = ([*key, *(figures.get(column, "-") for column in header[2:])] for key, figures in known.items())
    publish(SUMMARY, table(header, lines))
