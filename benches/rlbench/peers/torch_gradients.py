"""PyTorch on the jobs' gradients: autograd over its own fused ops, and over compiled formulas."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import torch

from ..workloads.base import Array, Value
from ..workloads.jobs.gradients import Gradient, loss, packed, varying
from . import Idiom, Setting
from .torch_jobs import eager, fusible

VERSION = torch.__version__


def idioms(task: Gradient, inputs: list[Array], setting: Setting) -> Iterator[Idiom]:
    torch.set_num_threads(setting.threads)
    tensors = [torch.from_numpy(x) for x in inputs]
    wanted = [tensors[position].requires_grad_() for position in varying(inputs)]

    def value_and_gradients(objective: Callable[..., Value]) -> tuple[Value, Sequence[Value]]:
        value = objective(*tensors)
        return value, torch.autograd.grad(value, wanted)

    for label, function in eager(task.job).items():
        # A sparse tensor has no gradient where a row names one column twice.
        if label != "sparse":
            yield Idiom(label, partial(value_and_gradients, with_loss(function, eager_loss)), as_array)
    for label, function in fusible(task.job).items():
        torch.compiler.reset()
        compiled = torch.compile(with_loss(function, loss), dynamic=False)
        yield Idiom(f"compiled {label}", partial(value_and_gradients, compiled), as_array)


def with_loss(function: Callable[..., Value], of_result: Callable[[Value], Value]) -> Callable[..., Value]:
    return lambda *inputs: of_result(function(*inputs))


def eager_loss(result: Value) -> Value:
    """Of the ways to write the loss, this takes the fewest passes, forward and backward."""
    reals = torch.view_as_real(result) if result.is_complex() else result
    return torch.nn.functional.mse_loss(reals, reals.new_zeros(()).expand_as(reals), reduction="sum")


def as_array(results: tuple[Value, Sequence[Value]]) -> Array:
    return packed((results[0].numpy(force=True), [gradient.numpy(force=True) for gradient in results[1]]))
