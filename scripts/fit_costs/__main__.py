"""Derives the planner's table for the core that it runs on. docs/cost-model.md describes the method.

cargo build --release --example cost_probe
PYTHONPATH=benches python scripts/fit_costs fit
"""

import argparse
import json
from pathlib import Path

import limits
import numpy as np
import speeds
import tiles
from probe import ROOT, Case, Core, Probe, changed
from rlbench.workloads.base import GROUPS
from rlbench.workloads.suites import suite
from tiles import Field, Values, mean

CHEAPEST, OUTSIDERS = 6, 4
"""How many tiles of each kernel are timed at first."""
ROUNDS = [[2, 1.3], [2, 1.3], [1.3]]
"""The factors that prices move by in each round. After it, the tiles that they then prefer are timed too."""
PREFERRED = 2
PENALTIES = ("_slowdown", "_cycles", "_ops", "_share")
"""The units of the prices that the model could do without."""


def cases(name: str, seeds: list[int], dynamic: bool) -> list[Case]:
    return [Case(workload, dynamic) for seed in seeds for workload in suite(name, seed)]


def training() -> list[Case]:
    return (
        cases("random", [1, 2, 3, 4, 5], False) + cases("wide", [0], False) + cases("random", [1, 2, 3], True)
    )


def static(cases: list[Case]) -> list[Case]:
    """Those whose tiles can be timed. A dynamic case has many versions, and runs only one."""
    return [case for case in cases if not case.dynamic]


def held_out(seeds: list[int]) -> dict[str, list[Case]]:
    return {
        f"{name}, {'dynamic' if dynamic else 'static'}": cases(name, drawn, dynamic)
        for name, drawn in [("table", [0]), ("random", seeds)]
        for dynamic in (False, True)
    }


def fit(probe: Probe, start: Core, args: argparse.Namespace) -> None:
    measured = args.folder / "speeds.json"
    if not measured.exists():
        measured.write_text(json.dumps(speeds.measure(args.folder)))
    core = limits.fit(probe, training(), changed(start, "speeds", json.loads(measured.read_text())))
    contests = Field(probe, static(training()), core)
    contests.record([core], CHEAPEST, OUTSIDERS)
    for factors in ROUNDS:
        core = tiles.fit(contests, core, factors)
        contests.record([core], PREFERRED)
        before, after = (mean(contests.regrets(each)) for each in (contests.anchor, core))
        print(f"Regret on the training set: {before:.3f} at the start, {after:.3f} now")
    (args.folder / "core.json").write_text(json.dumps(core))
    for group in ("speeds", "prices", "limits"):
        fields = [f"{name}: {value!r}" for name, value in core[group].items() if value != start[group][name]]
        print(f"{group}: {group.title()} {{ {', '.join([*fields, f'..START.{group}'])} }},")


def fitted(args: argparse.Namespace) -> Core:
    path = args.folder / "core.json"
    if not path.exists():
        raise SystemExit(f"error: there is no {path}; `fit` writes it")
    core: Core = json.loads(path.read_text())
    return core


def regret(probe: Probe, start: Core, args: argparse.Namespace) -> None:
    core = fitted(args)
    anchor = core | {"prices": start["prices"]}
    judged = held_out(args.seeds).items()
    sets = {name: Field(probe, members, anchor) for name, members in judged if static(members)}
    print(
        "| Workloads | Regret with the first prices | Worst | With the fitted prices | Worst |\n"
        + "|---" * 5
        + "|"
    )
    for name, contests in sets.items():
        contests.record([anchor], CHEAPEST, OUTSIDERS)
        contests.record([core], PREFERRED)
        regrets = [contests.regrets(each) for each in (anchor, core)]
        print(f"| {name} |", *(f"{mean(each):.3f} | {each.max():.2f} |" for each in regrets))

    def everywhere(core: Core) -> Values:
        return np.concatenate([contests.regrets(core) for contests in sets.values()])

    print("\n| Without | Cases that change | Their time |\n" + "|---" * 3 + "|")
    for name in (name for name in core["prices"] if name.endswith(PENALTIES)):
        without = changed(core, "prices", {name: 0})
        for contests in sets.values():
            contests.record([without], 1)
        ratios = everywhere(without) / everywhere(core)
        moved = ratios[ratios != 1]
        print(f"| {name} | {len(moved)} | {mean(moved) if len(moved) else 1:.3f} |")


def compare(probe: Probe, start: Core, args: argparse.Namespace) -> None:
    core = fitted(args)
    print(f"| Time, fitted over first | {' | '.join(GROUPS)} | Worst |\n" + "|---" * (len(GROUPS) + 2) + "|")
    for name, members in held_out(args.seeds).items():
        [ratios] = limits.relative_times(probe, members, start, [core])
        groups = np.array([case.workload.group for case in members])
        means = (f"{mean(ratios[groups == group]):.3f} |" for group in GROUPS)
        print(f"| {name} |", *means, f"{ratios.max():.2f}, {members[ratios.argmax()].workload.name} |")


def main() -> None:
    actions = {"fit": fit, "regret": regret, "compare": compare}
    parser = argparse.ArgumentParser(
        "scripts/fit_costs", description="Fits the planner's costs to this core."
    )
    add = parser.add_argument
    add("action", choices=actions, help="derive a table; judge its choice of tiles; time it beside the first")
    add("--start", default="native", metavar="CPU", help="the CPU or instruction set whose table comes first")
    add("--seeds", nargs="+", type=int, default=[101, 102], help="of the held-out random workloads")
    add("--folder", type=Path, default=ROOT / "build" / "costs", help="for the timings and the table")
    add("--probe", type=Path, default=ROOT / "target" / "release" / "examples" / "cost_probe")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    timings = args.folder / "timings.jsonl"
    start = Probe(args.probe, args.start, timings).ask("core")
    actions[args.action](Probe(args.probe, "native", timings), start, args)


if __name__ == "__main__":
    main()
