"""Variances and standard deviations, in the precision that PyTorch computes them in.

Called for themselves they take 64 bits, since a square can overflow where the result does not. Inside a norm
they take 32. torch-mlir would take 64 for both.
"""

import contextvars
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from . import ops

aten = torch.ops.aten

NORMS = (
    aten._native_batch_norm_legit,
    aten._native_batch_norm_legit_functional,
    aten.native_group_norm,
    aten.native_layer_norm,
)
"""PyTorch's decompositions of these call `var_mean`."""

_IS_IN_NORM = contextvars.ContextVar("is_in_norm", default=False)


def as_norm(decomposition: Callable[..., Any]) -> Callable[..., Any]:
    def decompose(*arguments: Any, **keywords: Any) -> Any:
        before = _IS_IN_NORM.set(True)
        try:
            return decomposition(*arguments, **keywords)
        finally:
            _IS_IN_NORM.reset(before)

    return decompose


def _with_mean(finish: Callable[[Tensor], Tensor]) -> Callable[..., Any]:
    """The decomposition into `finish` of the variance, and the mean."""

    def decompose(
        x: Tensor, dim: Sequence[int] | None = None, *, correction: float | None = None, keepdim: bool = False
    ) -> Any:
        correction = 1 if correction is None else correction
        if x.is_complex() or x.ndim == 0 or correction % 1:
            return NotImplemented
        axes, wide = list(dim or range(x.ndim)), ops.widened(x) if _IS_IN_NORM.get() else x.double()
        mean = wide.mean(axes, keepdim=True)
        deviations = wide - mean
        count = torch.sym_max(math.prod(x.shape[axis] for axis in axes) - int(correction), 0)
        spread = finish((deviations * deviations).sum(axes, keepdim=keepdim) / count)
        return spread.to(x.dtype), (mean if keepdim else mean.squeeze(axes)).to(x.dtype)

    return decompose


def _without_mean(with_mean: Callable[..., Any]) -> Callable[..., Any]:
    def decompose(*arguments: Any, **keywords: Any) -> Any:
        both = with_mean(*arguments, **keywords)
        return both if both is NotImplemented else both[0]

    return decompose


variance_and_mean, deviation_and_mean = _with_mean(lambda it: it), _with_mean(torch.sqrt)
variance, deviation = _without_mean(variance_and_mean), _without_mean(deviation_and_mean)
