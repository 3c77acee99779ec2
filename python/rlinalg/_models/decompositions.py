"""Writes PyTorch's ops in terms of those in `ops`. One that gives `NotImplemented` leaves its op as it is."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._decomp import get_decompositions
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND, elementwise_dtypes
from torch.utils._pytree import tree_leaves, tree_map_only
from torch_mlir.extras.fx_decomp_util import get_decomposition_table

from . import attention, ops, spread

aten = torch.ops.aten

Decomposition = Callable[..., Any]


@functools.cache
def decompositions() -> dict[Any, Decomposition]:
    # A random op stays whole, so that it draws the numbers that it would without us.
    table = {op: it for op, it in get_decomposition_table().items() if not _is_random(op)}
    del table[aten._to_copy.default]
    table |= get_decompositions([aten.all, aten.elu, aten.roll, aten._fused_rms_norm])
    table |= {
        aten.clamp.default: _clamp,
        aten.clamp.Tensor: _clamp,
        aten.hardtanh.default: lambda x, low=-1, high=1: _clamp(x, low, high),
        aten._scaled_dot_product_flash_attention_for_cpu.default: attention.flash,
        aten._native_multi_head_attention.default: attention.multi_head,
        aten._transformer_encoder_layer_fwd.default: attention.encoder_layer,
        aten.argmax.default: functools.partial(_position, torch.amax),
        aten.argmin.default: functools.partial(_position, torch.amin),
        aten.maximum.default: functools.partial(_later, torch.lt),
        aten.minimum.default: functools.partial(_later, torch.gt),
        aten.max.dim: functools.partial(_extremum, torch.amax),
        aten.min.dim: functools.partial(_extremum, torch.amin),
        # torch-mlir would refuse a zero.
        aten.reciprocal.default: lambda x: torch.scalar_tensor(1, dtype=x.dtype, device=x.device) / x,
        aten.split_with_sizes.default: _split,
        aten.squeeze.dims: _squeeze,
        aten.std.correction: spread.deviation,
        aten.std_mean.correction: spread.deviation_and_mean,
        aten.var.correction: spread.variance,
        aten.var_mean.correction: spread.variance_and_mean,
    }
    table |= {op: spread.as_norm(table[op]) for op in _overloads(spread.NORMS) if op in table}
    arithmetic = _overloads(ops.ARITHMETIC)
    functional = [op for op in arithmetic if not op._schema.is_mutable and len(op._schema.returns) == 1]
    return {op: functools.partial(_in_single_precision, op) for op in functional} | table


def _overloads(packets: Iterable[Any]) -> list[Any]:
    return [getattr(packet, overload) for packet in packets for overload in packet.overloads()]


def _is_random(op: Any) -> bool:
    return torch.Tag.nondeterministic_seeded in getattr(op, "tags", ())


def _in_single_precision(op: Any, *arguments: Any, **keywords: Any) -> Any:
    """PyTorch computes on 16-bit floats in 32 bits, and rounds each result."""
    values = tree_leaves((arguments, keywords))
    tensors = [it for it in values if isinstance(it, Tensor)]
    if any(isinstance(it, torch.dtype | complex) for it in values) or not any(
        it.dtype in ops.HALVES for it in tensors
    ):
        return NotImplemented
    _, dtype = elementwise_dtypes(*tensors, type_promotion_kind=ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT)
    arguments, keywords = tree_map_only(Tensor, ops.widened, (arguments, keywords))
    return op(*arguments, **keywords).to(dtype)


def _clamp(x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    for bound, is_before in ((min, torch.lt), (max, torch.gt)):
        x = x if bound is None else _later(is_before, x, bound)
    return x


def _later(is_before: Decomposition, x: Tensor, other: Any) -> Tensor:
    """The maximum or the minimum. torch-mlir would drop a NaN in one of the two."""
    x = x.to(torch.result_type(x, other))
    if not isinstance(other, Tensor):
        return (
            x + other
            if isinstance(other, float) and math.isnan(other)
            else torch.where(is_before(x, other), other, x)
        )
    other = other.to(x.dtype)
    if x.dtype == torch.bool:
        return x | other if is_before is torch.lt else x & other
    return torch.where(is_before(x, other) | other.isnan(), other, x)


def _split(x: Tensor, sizes: Sequence[Any], dim: int = 0) -> list[Tensor]:
    ends = [sum(sizes[:count]) for count in range(len(sizes) + 1)]
    return [aten.slice.Tensor(x, dim, start, end) for start, end in itertools.pairwise(ends)]


def _squeeze(x: Tensor, dims: Sequence[int]) -> Tensor:
    ones = {dim % x.ndim for dim in dims if x.ndim and x.shape[dim] == 1}
    return functools.reduce(lambda rest, dim: rest.select(dim, 0), sorted(ones, reverse=True), aten.alias(x))


def _position(reduce: Decomposition, x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """That of the first NaN, or else of the first extreme element. torch-mlir would pass over a NaN."""
    if x.ndim == 0 or x.dtype == torch.bool:
        return NotImplemented
    if dim is None:
        return _position(reduce, x.flatten(), 0).view([1] * x.ndim * keepdim)
    count = x.shape[dim]
    places = torch.arange(count, device=x.device).view([count] + [1] * (x.ndim - 1 - dim % x.ndim))
    is_extreme = (x == reduce(x, dim, keepdim=True)) | x.isnan()
    return torch.where(is_extreme, places, torch.iinfo(torch.int64).max).amin(dim, keepdim)


def _extremum(reduce: Decomposition, x: Tensor, dim: int, keepdim: bool = False) -> Any:
    position = _position(reduce, x, dim, keepdim)
    return position if position is NotImplemented else (reduce(x, dim, keepdim), position)
