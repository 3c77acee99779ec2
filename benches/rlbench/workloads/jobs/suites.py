"""The sets of jobs: the main one, and one with other formulas too, at sizes drawn at random."""

from collections.abc import Sequence

from ..base import Task
from ..suites import Draw
from . import gradients
from .base import Job
from .layers import (
    ComplexMatmul,
    CosFeatures,
    Covariance,
    Hamming,
    L1Conv,
    LayerNorm,
    RmsNorm,
    RowArgmin,
    SelfAttention,
)
from .lookups import Blur, EllMatvec, EmbeddingBag, Heat, SegmentMax, SegmentSum, Warp
from .points import CauchySum, GaussSum, Gravity, Hausdorff, Nearest, Regression, Sinkhorn

JOB_SUITES = ("jobs", "random-jobs", "gradients", "random-gradients")

MAIN: list[Job] = [
    GaussSum(4000, 4000, 3),
    Sinkhorn(3000, 3000, 16),
    Nearest(50000, 64, 16),
    Gravity(2000, 2000, 3),
    CosFeatures(4000, 8, 512),
    LayerNorm(512, 768),
    SelfAttention(6, 1024, 64),
    EmbeddingBag(4096, 32, 100000, 64),
    EllMatvec(200000, 16),
    SegmentSum(200000, 32, 64),
    Heat(1024, 1024),
    Hamming(1000, 4, 2000),
    Covariance(128, 16, 512),
    L1Conv(4, 32, 16, 32),
]


def drawn(d: Draw) -> list[Job]:
    def clouds() -> tuple[int, int, int]:
        return d.size(1000, 5000), d.size(1000, 5000), d.choice([2, 3, 5, 8, 12, 24])

    def segments() -> tuple[int, int, int]:
        return d.size(50000, 300000), d.size(8, 64), d.size(10, 1000)

    bodies = d.size(800, 3000)
    return [
        GaussSum(*clouds()),
        Sinkhorn(*clouds()),
        Nearest(d.size(10000, 100000), d.size(16, 256), d.size(3, 32)),
        Gravity(bodies, bodies, 3),
        CosFeatures(d.size(1000, 8000), d.size(3, 32), d.size(128, 1024)),
        LayerNorm(d.size(100, 2000), d.size(256, 2048)),
        SelfAttention(d.size(2, 8), d.size(300, 1500), d.choice([32, 48, 64, 80, 128])),
        EmbeddingBag(d.size(1000, 8000), d.size(8, 50), d.size(20000, 200000), d.size(16, 128)),
        EllMatvec(d.size(50000, 400000), d.size(5, 32)),
        SegmentSum(*segments()),
        Heat(*d.sizes(2, 400, 2000)),
        Hamming(d.size(500, 3000), d.choice([1, 2, 4, 8]), d.size(500, 3000)),
        Covariance(d.size(32, 256), d.size(8, 32), d.size(128, 1024)),
        L1Conv(d.size(1, 8), d.size(14, 56), d.size(8, 32), d.size(16, 64)),
        # Formulas that the main set lacks.
        CauchySum(*clouds(), d.size(2, 16)),
        Regression(*clouds(), d.size(2, 16)),
        Hausdorff(*clouds()),
        RmsNorm(d.size(100, 2000), d.size(256, 4096)),
        RowArgmin(d.size(500, 5000), d.size(100, 2000)),
        ComplexMatmul(*d.sizes(3, 100, 500)),
        SegmentMax(*segments()),
        Blur(*d.sizes(2, 400, 2000)),
        Warp(*d.sizes(2, 400, 1200)),
    ]


def job_suite(name: str, seed: int) -> Sequence[Task]:
    jobs = drawn(Draw(seed)) if name.startswith("random") else MAIN
    return gradients.of_jobs(jobs) if name.endswith("gradients") else jobs
