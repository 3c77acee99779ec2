"""Our side of the gradients: `vjp` on NumPy's arrays, with the loss and its cotangent from standard ops."""

from collections.abc import Iterator
from functools import partial

import rlinalg

from ..workloads.base import Array, Value
from ..workloads.jobs.gradients import Gradient, as_reals, packed
from . import Idiom, Setting
from .rlinalg_jobs import defined

VERSION = rlinalg.__version__


def idioms(task: Gradient, inputs: list[Array], setting: Setting) -> Iterator[Idiom]:
    vjp = partial(defined(task.job.op).vjp, *inputs, threads=setting.threads, **task.job.keywords)

    def value_and_gradients() -> tuple[Value, list[Array]]:
        result, pull_back = vjp()
        flat = as_reals(result)
        value = rlinalg.ops.dot(flat, flat, threads=setting.threads)
        gradients = pull_back(rlinalg.ops.add(result, result, threads=setting.threads))
        return value, [gradient for gradient in gradients if gradient is not None]

    yield Idiom("vjp", value_and_gradients, packed)
