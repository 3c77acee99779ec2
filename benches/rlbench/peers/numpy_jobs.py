"""NumPy on the jobs: matrix products where they serve, and blocks of rows that stay in the cache."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ..workloads.base import Array
from ..workloads.jobs import layers, lookups, points
from ..workloads.jobs.base import Forms, Job, blocks
from . import Idiom, Setting

VERSION = np.__version__


def idioms(job: Job, inputs: list[Array], setting: Setting) -> Iterator[Idiom]:
    for label, function in forms(job, setting.new_output()).items():
        yield Idiom(label, partial(function, *inputs))


def by_rows(rows: int, function: Callable[..., Array]) -> Callable[..., Array]:
    """For a function that treats each row of its first argument alone."""
    return lambda x, *others: np.concatenate(blocks(lambda part: function(part, *others), x, rows))


def forms(job: Job, out: Array) -> Forms:
    plain, formula = job.forms(np), partial(job.compute, np)
    match job:
        case points.Points():
            return job.in_blocks(np)
        case layers.LayerNorm() | layers.RmsNorm():
            return plain | {"blocks": by_rows(max(1, 2**15 // job.columns), formula)}
        case layers.SelfAttention():
            head = by_rows(128, formula)
            return plain | {"blocks": lambda *inputs: np.stack([head(*one) for one in zip(*inputs)])}
        case layers.CosFeatures():
            return {"in place": lambda x, w: np.cos(np.matmul(x, w, out=out), out=out)}
        case layers.Hamming():
            words = by_rows(16, formula)
            return {"blocks": lambda a, b: words(a, np.asfortranarray(b)), "signs": hamming_by_signs}
        case layers.L1Conv():
            return {"images": by_rows(1, formula)}
        case lookups.EmbeddingBag():
            bags = by_rows(64, lambda part, table: np.ones(job.length, np.float32) @ table.take(part, axis=0))
            return {"take": lambda table, indices: bags(indices, table)}
        case lookups.EllMatvec():
            return {
                "take": lambda values, columns, x: np.einsum("ij,ij->i", values, x.take(columns), out=out)
            }
        case lookups.SegmentSum():
            rows = np.eye(job.groups, dtype=np.float32)
            return {"one-hot": partial(one_hot_sum, rows), "sorted": partial(sorted_segments, job)}
        case lookups.Segments():
            return {"sorted": partial(sorted_segments, job)}
        case lookups.Heat():
            return plain | {"pad": lambda u: job.of_padded(np.pad(u, 1, mode="wrap"))}
    return plain


def hamming_by_signs(a: Array, b: Array) -> Array:
    """With each bit as a half or minus a half, a distance is linear in a dot product."""
    x, y = (np.unpackbits(codes.view(np.uint8), axis=1) - np.float32(0.5) for codes in (a, b))
    return np.asarray(-2 * x @ y.T + x.shape[1] / 2, np.int32)


def one_hot_sum(identity: Array, x: Array, labels: Array) -> Array:
    parts = (slice(first, first + 2048) for first in range(0, len(x), 2048))
    return np.asarray(sum(identity.take(labels[part], axis=0).T @ x[part] for part in parts))


def sorted_segments(job: lookups.Segments, x: Array, labels: Array) -> Array:
    order = labels.astype(np.min_scalar_type(job.groups)).argsort(kind="stable")
    groups = np.split(order, np.bincount(labels, minlength=job.groups).cumsum()[:-1])
    fold = partial(getattr(np, job.reducer.name), axis=0, initial=job.reducer.identity)
    return np.stack([fold(x.take(members, axis=0)) for members in groups])
