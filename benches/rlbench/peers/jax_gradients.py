"""JAX on the jobs' gradients: `jit` of `value_and_grad`, for each form of the job."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import jax
import numpy as np

from ..workloads.base import Array, Value
from ..workloads.jobs.base import Job
from ..workloads.jobs.gradients import Gradient, loss, packed, varying
from . import Idiom, Setting
from .jax_jobs import forms

VERSION = jax.__version__


def idioms(task: Gradient, inputs: list[Array], _: Setting) -> Iterator[Idiom]:
    for label, function in forms(task.job).items():
        yield differentiated(label, function, inputs)


def differentiated(label: str, function: Callable[..., Value], inputs: list[Array]) -> Idiom:
    compiled = jax.jit(jax.value_and_grad(lambda *x: loss(function(*x)), varying(inputs)))
    return Idiom(label, partial(finish, compiled, [jax.device_put(x) for x in inputs]), as_array)


def finish(function: Callable[..., Value], arrays: list[Value]) -> Value:
    results = function(*arrays)
    # All the results of a program are ready at once.
    results[0].block_until_ready()
    return results


def as_array(results: tuple[Value, Sequence[Value]]) -> Array:
    """JAX's gradient by a complex number is the conjugate of PyTorch's."""
    return packed((results[0], [np.conj(np.asarray(gradient)) for gradient in results[1]]))


def exact(job: Job, inputs: list[Array]) -> Array:
    """The reference, from inputs of 64 bits. Distances through a product need the least memory."""
    known = forms(job)
    idiom = differentiated("exact", known.get("product") or next(iter(known.values())), inputs)
    return idiom.as_array(idiom.call())
