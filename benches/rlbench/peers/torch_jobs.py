"""PyTorch on the jobs: its own fused ops, and formulas under `torch.compile`.

`eager` and `fusible` give plain functions that write to no tensor in place, so autograd can take them too.
"""

import ctypes
import sys
import warnings
from collections.abc import Iterator
from functools import partial, reduce
from operator import add
from pathlib import Path

import torch
from torch._inductor import config
from torch.nn import functional

from ..workloads.base import Array, Value
from ..workloads.jobs import layers, lookups, points
from ..workloads.jobs.base import Forms, Job
from ..workloads.programs import EPSILON
from . import Idiom, Setting

VERSION = torch.__version__
warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")

# conda-forge keeps SLEEF, the vector math library, apart, and `torch.compile` does not link to it. Its trial
# of vector code then fails to load, and it silently compiles scalar loops.
if (SLEEF := Path(sys.prefix, "lib", "libsleef.so")).exists():
    ctypes.CDLL(str(SLEEF), ctypes.RTLD_GLOBAL)
    config.cpp.vec_isa_ok = True


def idioms(job: Job, inputs: list[Array], setting: Setting) -> Iterator[Idiom]:
    torch.set_num_threads(setting.threads)
    torch.set_grad_enabled(False)
    # PyTorch shifts only signed words.
    tensors = [torch.from_numpy(x.view("int64") if x.dtype == "uint64" else x) for x in inputs]
    for label, function in eager(job).items():
        yield Idiom(label, partial(function, *tensors))
    for label, function in fusible(job).items():
        # Forms share code, and PyTorch stops compiling code that it has compiled eight times.
        torch.compiler.reset()
        yield Idiom(f"compiled {label}", partial(torch.compile(function, dynamic=False), *tensors))


def eager(job: Job) -> Forms:
    match job:
        case points.Nearest():
            return job.in_blocks(torch) | {"cdist": lambda x, y: torch.cdist(x, y).min(1).indices}
        case points.Points():
            return job.in_blocks(torch)
        case layers.LayerNorm():
            return {
                "layer_norm": lambda x, *affine: functional.layer_norm(x, [job.columns], *affine, EPSILON)
            }
        case layers.RmsNorm():
            return {"rms_norm": lambda x, gain: functional.rms_norm(x, [job.columns], gain, EPSILON)}
        case layers.RowArgmin():
            return job.forms(torch) | {"min": lambda x: x.min(1).indices}
        case layers.SelfAttention():
            attend = functional.scaled_dot_product_attention
            return job.forms(torch) | {"attention": lambda *x: attend(*(t[None] for t in x))[0]}
        case layers.Hamming():
            return {"signs": hamming_by_signs}
        case layers.L1Conv():
            return {"cdist": partial(l1_conv_by_cdist, job)}
        case lookups.EmbeddingBag():
            return {"embedding_bag": lambda table, bags: functional.embedding_bag(bags, table, mode="sum")}
        case lookups.EllMatvec():
            starts = torch.arange(job.rows + 1, dtype=torch.int32) * job.length
            return {"sparse": partial(sparse_matvec, starts), "embedding_bag": matvec_by_bags}
        case lookups.SegmentSum():
            return {"index_add": lambda x, labels: x.new_zeros(job.groups, job.width).index_add(0, labels, x)}
        case lookups.SegmentMax():
            return {"scatter_reduce": partial(segment_max, job)}
        case lookups.Blur():
            return {"conv2d": lambda x, w: functional.conv2d(with_edges(x)[None], w[None, None])[0]}
        case lookups.Warp():
            return {"grid_sample": partial(warp, job)}
    return job.forms(torch)


def fusible(job: Job) -> Forms:
    """What is worth compiling. A lone library call, or complex arithmetic, would run as it does eagerly."""
    match job:
        case points.Points():
            label = "coordinates" if job.width <= 4 else "product"
            return {label: job.forms(torch)[label]}
        case layers.Hamming():
            return {"bit tricks": hamming_by_bits}
        case layers.SelfAttention() | layers.Covariance() | layers.ComplexMatmul() | lookups.Segments():
            return {}
        case lookups.Blur():
            return {"formula": lambda x, weights: job.of_padded(with_edges(x), weights)}
    return {"formula": partial(job.compute, torch)}


def ones(x: Value) -> Value:
    """The set bits of each word. PyTorch has no op for it."""
    x = x - (x >> 1 & 0x5555555555555555)
    x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333)
    return (x + (x >> 4) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56


def hamming_by_bits(a: Value, b: Value) -> Value:
    return reduce(add, (ones(x[:, None] ^ y) for x, y in zip(a.T, b.T))).int()


def hamming_by_signs(a: Value, b: Value) -> Value:
    """With each bit as a half or minus a half, a distance is linear in a dot product."""
    x, y = ((codes[..., None] >> torch.arange(64) & 1).flatten(1) - 0.5 for codes in (a, b))
    return torch.addmm(torch.tensor(x.shape[1] / 2), x, y.T, alpha=-2).int()


def l1_conv_by_cdist(job: layers.L1Conv, x: Value, weights: Value) -> Value:
    patches = torch.cat(job.taps(x), 3)
    return torch.cdist(patches.flatten(0, 2), weights.flatten(0, 2).T, p=1).unflatten(0, patches.shape[:3])


def sparse_matvec(starts: Value, values: Value, columns: Value, x: Value) -> Value:
    """PyTorch cannot differentiate this where a row names one column twice."""
    parts = starts, columns.flatten(), values.flatten()
    return torch.sparse_csr_tensor(*parts, (len(values), len(x)), check_invariants=False) @ x


def matvec_by_bags(values: Value, columns: Value, x: Value) -> Value:
    return functional.embedding_bag(columns, x[:, None], mode="sum", per_sample_weights=values)[:, 0]


def segment_max(job: lookups.Segments, x: Value, labels: Value) -> Value:
    start = x.new_full((job.groups, job.width), job.reducer.identity)
    return start.scatter_reduce(0, labels[:, None].expand_as(x), x, "amax")


def with_edges(x: Value) -> Value:
    return functional.pad(x[None], [2] * 4, "replicate")[0]


def warp(job: lookups.Warp, image: Value, y: Value, x: Value) -> Value:
    grid = torch.stack([x * (2 / (job.width - 1)) - 1, y * (2 / (job.height - 1)) - 1], 2)
    return functional.grid_sample(image[None, None], grid[None], "bilinear", "border", True)[0, 0]
