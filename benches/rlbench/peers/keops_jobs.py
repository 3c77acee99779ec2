"""KeOps on the processor, for the reductions over pairs."""

import os
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

# KeOps reads this when it is imported. Without it the C++ compiler vectorizes neither a sum nor `exp`.
os.environ["CXXFLAGS"] = "-march=native -ffast-math"

import pykeops
from pykeops.numpy import Genred

from ..workloads.base import Array
from ..workloads.jobs import layers, points
from ..workloads.jobs.base import Job
from . import Idiom, Setting

VERSION = pykeops.__version__
pykeops.set_verbose(False)


def idioms(job: Job, inputs: list[Array], _: Setting) -> Iterator[Idiom]:
    if function := form(job):
        yield Idiom("Genred", partial(function, *inputs))


def reduction(kind: str, formula: str, widths: list[int], weights: str | None = None) -> Callable[..., Array]:
    """The formula names the targets `x`, the sources `y`, and what the sources carry `w`."""
    aliases = [f"{alias}({width})" for alias, width in zip(["x=Vi", "y=Vj", "w=Vj"], widths)]
    scheme = "direct_sum" if "Sum" in kind else "auto"
    return partial(Genred(formula, aliases, kind, 1, formula2=weights, sum_scheme=scheme), backend="CPU")


def form(job: Job) -> Callable[..., Array] | None:
    if isinstance(job, layers.SelfAttention):
        attend = reduction("SumSoftMaxWeight", "(x | y)", [job.width] * 3, "w")
        return lambda q, k, v: np.stack([attend(*head) for head in zip(q * job.scale, k, v)])
    if not isinstance(job, points.Points):
        return None
    pair = [job.width] * 2
    match job:
        case points.GaussSum() | points.Sinkhorn():
            gauss, sinkhorn = ("Sum", "Exp(-SqDist(x, y)) * w"), ("LogSumExp", "w - SqDist(x, y)")
            total = reduction(*(gauss if isinstance(job, points.GaussSum) else sinkhorn), [*pair, 1])
            return lambda x, y, w: total(x, y, w[:, None])[:, 0]
        case points.Nearest():
            nearest = reduction("ArgMin", "SqDist(x, y)", pair)
            return lambda x, y: nearest(x, y)[:, 0].astype(np.int64)
        case points.Gravity():
            softened = f"SqDist(x, y) + IntInv({round(1 / points.SOFTENING)})"
            pull = reduction("Sum", f"w * Pow(Rsqrt({softened}), 3) * (y - x)", [*pair, 1])
            return lambda x, masses: pull(x, x, masses[:, None])
        case points.Hausdorff():
            least = reduction("Min", "SqDist(x, y)", pair)
            return lambda x, y: np.sqrt(least(x, y).max())
        case points.CauchySum():
            return reduction("Sum", "Inv(IntCst(1) + SqDist(x, y)) * w", [*pair, job.channels])
        case points.Regression():
            return reduction("SumSoftMaxWeight", "-SqDist(x, y)", [*pair, job.channels], "w")
    return None
