"""JAX under `jit` on the jobs. `forms` gives plain functions, which `jax.grad` can take too."""

from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
from jax import lax

from ..workloads.base import MAX, Array, Value
from ..workloads.jobs import layers, lookups
from ..workloads.jobs.base import Forms, Job
from . import Idiom, Setting
from .jax import finish

VERSION = jax.__version__


def idioms(job: Job, inputs: list[Array], _: Setting) -> Iterator[Idiom]:
    arrays = [jax.device_put(x) for x in inputs]
    for label, function in forms(job).items():
        yield Idiom(label, partial(finish, jax.jit(function), arrays))


def rows_of(table: Value, indices: Value) -> Value:
    return table.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)


def forms(job: Job) -> Forms:
    plain = job.forms(jnp)
    match job:
        case layers.RowArgmin():
            return {"argmin": lambda x: lax.argmin(x, 1, jnp.int32)}
        case layers.SelfAttention():
            attend = jax.nn.dot_product_attention
            return plain | {"attention": lambda *x: attend(*(t.swapaxes(0, 1) for t in x)).swapaxes(0, 1)}
        case layers.Hamming():
            return plain | {"sum": lambda a, b: lax.population_count(a[:, None] ^ b).sum(2, jnp.int32)}
        case lookups.EmbeddingBag():
            return {
                "gather": lambda table, indices: rows_of(table, indices).sum(axis=1),
                "unrolled": lambda table, indices: sum(rows_of(table, column) for column in indices.T),
            }
        case lookups.EllMatvec():
            return {"gather": lambda values, columns, x: (values * rows_of(x, columns)).sum(axis=1)}
        case lookups.Segments():
            scatter = jax.ops.segment_max if job.reducer == MAX else jax.ops.segment_sum
            return {"segments": partial(scatter, num_segments=job.groups, mode="promise_in_bounds")}
        case lookups.Heat():
            return plain | {"pad": lambda u: job.of_padded(jnp.pad(u, 1, mode="wrap"))}
    return plain
