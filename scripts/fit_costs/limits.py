"""Fits a core's `Limits` to timings of whole plans."""

import numpy as np
from probe import Case, Core, Plan, Probe, changed, digest
from tiles import Values

CONFIDENCE = 1.5
"""A change must gain so many standard errors, over the cases whose plans it changes."""
FEWEST_CASES = 4


def relative_times(probe: Probe, cases: list[Case], anchor: Core, cores: list[Core]) -> Values:
    """For each core and case, the time of its plan over that of the anchor's. Exactly 1 for the same plan."""
    columns = []
    for case in cases:
        same, *labels = (digest(probe.explain(case, core)) for core in [anchor, *cores])
        plans = {label: Plan(core) for label, core in zip(labels, cores) if label != same}
        ratios = dict(zip(plans, probe.time(case, anchor, plans)))
        columns.append([ratios.get(label, 1.0) for label in labels])
    return np.array(columns).T


def clear_gain(ratios: Values) -> float:
    """What the changed plans save together, or zero if that could be chance."""
    saved = -np.log(ratios[ratios != 1])
    if len(saved) < FEWEST_CASES or saved.mean() < CONFIDENCE * saved.std(ddof=1) / np.sqrt(len(saved)):
        return 0
    return float(saved.sum())


def fit(probe: Probe, cases: list[Case], core: Core) -> Core:
    """Halves and doubles each limit by itself. From the largest gain down, keeps those that still gain."""
    changes = [{name: value * factor} for name, value in core["limits"].items() for factor in (0.5, 2)]
    alone = relative_times(probe, cases, core, [changed(core, "limits", change) for change in changes])
    for change, ratios in sorted(zip(changes, alone), key=lambda pair: -clear_gain(pair[1])):
        trial = changed(core, "limits", change)
        if clear_gain(ratios) and clear_gain(relative_times(probe, cases, core, [trial])[0]):
            core = trial
    return core
