"""The benchmark's command line. See docs/performance.md."""

import argparse
import re
import sys
from pathlib import Path

from . import chart, machine, report
from .measure import Session
from .peers import PEERS
from .results import DYNAMIC, OURS, Results
from .runners import BENCHES, Compiler
from .workloads.base import GROUPS, Workload
from .workloads.suites import suite

ROOT = BENCHES.parent
PAGE = ROOT / "docs" / "performance.md"
RUNNERS = [OURS, DYNAMIC, *PEERS]


def parse() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    add = common.add_argument
    add("--suite", nargs="+", choices=["table", "wide", "random"], default=["table"])
    add("--seed", type=int, default=0, help="of the random suite")
    add("--group", nargs="+", choices=GROUPS, default=GROUPS)
    add("--only", default="", metavar="REGEX", help="the workloads whose names match")
    add("--threads", nargs="+", type=int, default=[1, 2][: len(machine.cores())])
    add("--folder", type=Path, default=ROOT / "build" / "bench", help="for data, timings and reports")
    add("--binary", type=Path, default=ROOT / "target" / "release" / "rlinalg-opt")
    add("--seconds", type=float, default=0.2, help="to spend on each timing")
    add("--publish", action="store_true", help=f"rewrite the figures in {PAGE.relative_to(ROOT)}")

    parser = argparse.ArgumentParser("rlbench", description="Times rlinalg beside its peers.")
    command = parser.add_subparsers(dest="command", required=True).add_parser
    run = command("run", parents=[common], help="time, then report")
    run.add_argument(
        "--runners", nargs="+", choices=RUNNERS, default=RUNNERS, help="the others keep their saved times"
    )
    command("report", parents=[common], help="report the saved times")
    command("write", parents=[common], help="write the workloads' .mlir files to --folder")
    args = parser.parse_args()
    if not 1 <= min(args.threads) <= max(args.threads) <= len(machine.cores()):
        parser.error(f"--threads takes numbers from 1 to {len(machine.cores())}, the cores available")
    if args.publish and (args.only or args.group != GROUPS or 1 not in args.threads):
        parser.error("--publish takes whole suites, timed on one thread too")
    return args


def chosen(args: argparse.Namespace) -> dict[str, list[Workload]]:
    suites = {
        name: [w for w in suite(name, args.seed) if w.group in args.group and re.search(args.only, w.name)]
        for name in args.suite
    }
    if not any(suites.values()):
        raise SystemExit("error: no workload matches --suite, --group and --only")
    return {name: workloads for name, workloads in suites.items() if workloads}


def write_report(args: argparse.Namespace, name: str, workloads: list[Workload], results: Results) -> bool:
    """Returns whether all of our results were right."""
    grid = [[report.Row(w, threads, results) for w in workloads] for threads in args.threads]
    text = f"Drawn with `--seed {args.seed}`.\n\n" * (name == "random") + report.section(grid)
    print(f"\n## {name}\n\n{text}", end="")
    (args.folder / f"{name}.md").write_text(text)
    chart.draw(grid, args.folder / f"{name}.svg")
    if args.publish:
        page = report.replace_block(PAGE.read_text(), name, text)
        PAGE.write_text(report.replace_block(page, "setting", report.setting(results)))
        if name == "table":
            chart.draw(grid, PAGE.with_suffix(".svg"))
    return not report.failures(grid, [OURS, DYNAMIC])


def main() -> int:
    args = parse()
    args.folder = args.folder.resolve()
    args.folder.mkdir(parents=True, exist_ok=True)
    suites = chosen(args)
    workloads = [workload for members in suites.values() for workload in members]
    if args.command == "write":
        for workload in workloads:
            (args.folder / f"{workload.name}.mlir").write_text(workload.mlir())
            (args.folder / f"{workload.name}.dynamic.mlir").write_text(workload.mlir(dynamic=True))
        return 0
    results = Results.load(args.folder / "results.json")
    if args.command == "run":
        session = Session(Compiler(args.binary.resolve()), args.folder, args.seconds, results)
        for threads in args.threads:
            session.measure(workloads, args.runners, threads)
    right = [write_report(args, name, members, results) for name, members in suites.items()]
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
