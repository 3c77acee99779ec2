"""Times the tiles that compete for each kernel, and fits a core's `Prices` to those timings."""

import math
import random
from dataclasses import dataclass, field

import numpy as np
import numpy.typing as npt
from probe import Case, Core, Plan, Probe, changed

Values = npt.NDArray[np.float64]

POLICIES = {"code_cycles"}
"""It buys compile time, which no timing of a call can judge."""
BLUR = 0.03
"""While fitting, a tile that is dearer by this share is chosen 1/e times as often. That smooths the loss."""
STIFFNESS = 0.0006
"""What moving a price by a factor of e must save of the mean time."""
OUTSIDERS_FROM = 40
"""The tiles that are timed by chance are among so many of the cheapest."""


@dataclass
class Contest:
    """The tiles that fit one kernel."""

    number: int
    labels: dict[int, str]
    timed: dict[int, float] = field(default_factory=dict)
    """The time of the whole case with this tile, over its time with the anchor's."""


class Field:
    """The contests of some cases. While one kernel's tiles are timed, the others keep the anchor's."""

    def __init__(self, probe: Probe, cases: list[Case], anchor: Core) -> None:
        self.probe, self.anchor = probe, anchor
        self.contests = {case: self.open(case) for case in cases}

    def open(self, case: Case) -> list[Contest]:
        contests = []
        for kernel, (number, tiles) in enumerate(
            self.probe.ask("contests", mlir=case.mlir, core=self.anchor)
        ):
            # Of equal candidates, the first one wins.
            distinct = {tile: place for place, tile in reversed(list(enumerate(tiles))) if tile}
            labels = {
                distinct[tile]: f"kernel {kernel}, {tile}" for tile in sorted(distinct, key=tiles.index)
            }
            ratios = self.probe.recorded(case, self.anchor, list(labels.values()))
            timed = {tile: ratio for tile, ratio in zip(labels, ratios) if ratio}
            if len(labels) > 1:
                contests.append(Contest(number, labels, timed))
        return contests

    def ranking(self, contest: Contest, core: Core) -> list[int]:
        tiles = list(contest.labels)
        [prices] = self.probe.ask("prices", core=core, entries=[(contest.number, tiles)])
        return [tile for _, tile in sorted(zip(prices, tiles))]

    def record(self, cores: list[Core], cheapest: int, outsiders: int = 0) -> None:
        """Times the cheapest tiles under each core's prices, and some by chance: fewer for many kernels."""
        for case, contests in self.contests.items():
            wanted, chance = [], random.Random(case.name)
            for contest in contests:
                count, extra = (math.ceil(n / math.sqrt(len(contests))) for n in (cheapest, outsiders))
                rankings = [self.ranking(contest, core) for core in cores]
                rest = rankings[0][count:OUTSIDERS_FROM]
                tiles = [tile for ranking in rankings for tile in ranking[:count]]
                tiles += chance.sample(rest, min(extra, len(rest)))
                wanted += [(contest, tile) for tile in dict.fromkeys(tiles)]
            plans = {
                contest.labels[tile]: Plan(self.anchor, (contest.number, tile)) for contest, tile in wanted
            }
            for (contest, tile), ratio in zip(wanted, self.probe.time(case, self.anchor, plans)):
                contest.timed = dict(sorted((contest.timed | {tile: ratio}).items()))

    def regrets(self, core: Core, blur: float = 0) -> Values:
        """For each case, its time with the timed tiles that the prices choose, over that with the best."""
        entries = [
            (contest.number, list(contest.timed)) for each in self.contests.values() for contest in each
        ]
        prices = iter(self.probe.ask("prices", core=core, entries=entries))
        regrets = []
        for contests in self.contests.values():
            lost = 0.0
            for contest in contests:
                times = list(contest.timed.values())
                lost += (chosen(next(prices), times, blur) - min(times)) / min(times)
            regrets.append(1 + lost)
        return np.array(regrets)


def chosen(prices: list[float], times: list[float], blur: float) -> float:
    least = min(prices)
    if not blur:
        return times[prices.index(least)]
    weights = [(least / price) ** (1 / blur) for price in prices]
    return sum(weight * time for weight, time in zip(weights, times)) / sum(weights)


def mean(ratios: Values) -> float:
    return float(np.exp(np.log(ratios).mean()))


def fit(contests: Field, core: Core, factors: list[float]) -> Core:
    """Moves one price at a time by each factor, for as long as that pays."""
    start = contests.anchor["prices"]

    def loss(core: Core) -> float:
        moved = sum(abs(math.log(value / start[name])) for name, value in core["prices"].items())
        return math.log(mean(contests.regrets(core, BLUR))) + STIFFNESS * moved

    least = loss(core)
    for factor in factors:
        for name in sorted(start.keys() - POLICIES):
            for step in (factor, 1 / factor):
                before = core
                while True:
                    value = float(f"{core['prices'][name] * step:.2g}")
                    trial = changed(core, "prices", {name: value})
                    if (name.endswith("_share") and value > 1) or (
                        found := loss(trial)
                    ) > least - STIFFNESS / 10:
                        break
                    core, least = trial, found
                if core is not before:
                    break
    return core
