"""The benchmark's command line. See docs/performance.md."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from . import chart, loading, machine, page, report, survey
from .measure import Session
from .models import MODELS, SETS, Model
from .models import measure as model_times
from .models import report as model_report
from .peers import PEERS
from .results import DYNAMIC, OURS, Results
from .runners import BENCHES, Compiler
from .workloads.base import GROUPS, PYTHON_GROUPS, Task, Workload
from .workloads.jobs.suites import JOB_SUITES, job_suite
from .workloads.suites import suite

ROOT = BENCHES.parent
RUNNERS = [OURS, DYNAMIC, *PEERS]


def parse() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    add = common.add_argument
    add("--only", default="", metavar="REGEX", help="the workloads or ops whose names match")
    add("--folder", type=absolute, default=ROOT / "build" / "bench", help="for data, timings and reports")
    add("--binary", type=absolute, default=ROOT / "target" / "release" / "rlinalg-opt")
    add("--publish", action="store_true", help=f"rewrite the figures in {page.PATH.relative_to(ROOT)}")

    suites = argparse.ArgumentParser(add_help=False, parents=[common])
    add = suites.add_argument
    add("--suite", nargs="+", choices=["table", "wide", "random", *JOB_SUITES], default=["table", "jobs"])
    add("--seed", type=int, default=0, help="of the random suites")
    add("--group", nargs="+", choices=[*GROUPS, *PYTHON_GROUPS, MODELS], default=[*GROUPS, *PYTHON_GROUPS])
    add("--set", nargs="+", choices=SETS, default=list(SETS), help="of the models")
    kept_in = os.environ.get("BENCH_MODELS") or ROOT / "build" / "models"
    add("--models", type=absolute, default=kept_in, metavar="FOLDER", help="where exported models are kept")
    counts = range(1, len(machine.cores()) + 1)
    add("--threads", nargs="+", type=int, choices=counts, default=list(counts[:2]))

    parser = argparse.ArgumentParser("scripts/bench", description="Times rlinalg beside its peers.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    command = commands.add_parser("run", parents=[suites], help="time beside the peers, then report")
    command.add_argument(
        "--runners", nargs="+", choices=RUNNERS, default=RUNNERS, help="the rest keep their times"
    )
    command.add_argument("--seconds", type=float, default=0.2, help="to spend on each timing")
    command.set_defaults(action=run)
    commands.add_parser("report", parents=[suites], help="report the saved times").set_defaults(action=show)
    commands.add_parser("write", parents=[suites], help="write .mlir files to --folder").set_defaults(
        action=write
    )
    command = commands.add_parser(
        "survey", parents=[common], help="time every standard op against plain loops"
    )
    command.add_argument(
        "--types", nargs="+", choices=survey.ELEMENT_BYTES, default=list(survey.ELEMENT_BYTES)[:6]
    )
    command.add_argument("--sizes", nargs="+", choices=survey.POINTS, default=list(survey.POINTS))
    command.add_argument("--growth", nargs="*", type=int, default=[40, 160, 400], help="ops in one function")
    command.add_argument("--seconds", type=float, default=0.01, help="to spend on each timing")
    command.set_defaults(action=run_survey, group=GROUPS, threads=[1])
    command = commands.add_parser("load", parents=[common], help="load exported models beside OpenVINO")
    command.add_argument("models", nargs="+", type=absolute, metavar="FOLDER", help="one for each model")
    command.set_defaults(action=run_loads, group=GROUPS, threads=[1])

    args = parser.parse_args()
    is_whole = set(args.group) - {*PYTHON_GROUPS, MODELS} in (set(GROUPS), set())
    is_whole &= MODELS not in args.group or set(args.set) == set(SETS)
    if args.publish and (args.only or not is_whole or 1 not in args.threads):
        parser.error("--publish takes whole suites, timed on one thread too")
    return args


def absolute(path: str) -> Path:
    return Path(path).resolve()


def chosen(args: argparse.Namespace) -> dict[str, list[Task]]:
    def members(name: str) -> Sequence[Task]:
        return job_suite(name, args.seed) if name in JOB_SUITES else suite(name, args.seed)

    suites = {
        name: [w for w in members(name) if w.group in args.group and re.search(args.only, w.name)]
        for name in args.suite
    }
    if not any(suites.values()) and not chosen_models(args):
        raise SystemExit("error: no workload matches --suite, --group and --only")
    return {name: workloads for name, workloads in suites.items() if workloads}


def chosen_models(args: argparse.Namespace) -> list[Model]:
    names = [name for kind in SETS if kind in args.set and MODELS in args.group for name in SETS[kind]]
    return [Model(args.models / name) for name in names if re.search(args.only, name)]


def write(args: argparse.Namespace) -> bool:
    for workloads in chosen(args).values():
        for workload in (w for w in workloads if isinstance(w, Workload)):
            (args.folder / f"{workload.name}.mlir").write_text(workload.mlir())
            (args.folder / f"{workload.name}.dynamic.mlir").write_text(workload.mlir(dynamic=True))
    return True


def run(args: argparse.Namespace) -> bool:
    session = Session(args.binary, args.folder, args.seconds, Results.load(args.folder))
    for tasks in chosen(args).values():
        for threads in args.threads:
            session.measure(tasks, args.runners, threads)
    if models := chosen_models(args):
        model_times.export(models)
        for threads in args.threads:
            model_times.measure(session, models, args.runners, threads)
    return show(args)


def show(args: argparse.Namespace) -> bool:
    """Returns whether all of our results were right."""
    results, is_right = Results.load(args.folder), True
    for name, workloads in chosen(args).items():
        grid = [[report.Row(w, threads, results) for w in workloads] for threads in args.threads]
        text = f"Drawn with `--seed {args.seed}`.\n\n" * name.startswith("random") + report.section(grid)
        is_right &= not report.failures(grid, [OURS, DYNAMIC])
        chart.draw(grid, args.folder / f"{name}.svg")
        is_published = present(args, name, grid, report.summary(grid), text)
        if is_published and name not in JOB_SUITES:
            page.publish("setting", report.setting(results))
        if is_published and name == "table":
            chart.draw(grid, page.PATH.with_suffix(".svg"))
    if models := chosen_models(args):
        grid = [[report.Row(model, threads, results) for model in models] for threads in args.threads]
        is_right &= not report.failures(grid, [OURS])
        present(args, MODELS, grid, model_report.summary(grid), model_report.section(grid))
    return is_right


def present(
    args: argparse.Namespace, name: str, grid: list[list[report.Row]], summary: report.Summary, text: str
) -> bool:
    """Prints and saves the report on one suite. Returns whether it also went into the manual."""
    whole = f"{report.summary_table(summary, args.threads)}\n{text}"
    print(f"\n## {name}\n\n{whole}", end="")
    (args.folder / f"{name}.md").write_text(whole)
    if not args.publish or not any(row.ratio for row in grid[0]):
        return False
    page.publish(name, text)
    page.publish_summary(name, summary, args.threads)
    return True


def run_survey(args: argparse.Namespace) -> bool:
    folder = args.folder / "survey"
    folder.mkdir(exist_ok=True)
    look = survey.Survey(Compiler(args.binary), folder, args.seconds, machine.measure_limits(1, folder))
    findings = look.run(args.only, args.types, args.sizes)
    (args.folder / "survey.md").write_text(survey.details(findings))
    text = survey.summary(findings) + (f"\n{look.growth(args.growth)}" if args.growth else "")
    print(f"{text}\nEvery op, the worst first: {args.folder / 'survey.md'}")
    if args.publish:
        page.publish("survey", text)
    return all(finding.ratio for finding in findings)


def run_loads(args: argparse.Namespace) -> bool:
    binary, threads = Compiler(args.binary).binary, len(machine.cores()[:2])
    models = [model for model in args.models if re.search(args.only, model.name)]
    text = loading.section([loading.measure(binary, model, threads) for model in models])
    print(text, end="")
    if args.publish:
        page.publish("load", text)
    return True


if __name__ == "__main__":
    arguments = parse()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    sys.exit(0 if arguments.action(arguments) else 1)
