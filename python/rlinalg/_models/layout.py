"""The order of a tensor's axes in memory. Compiled code sees them in that order, so nothing is copied."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import optimization_hint

Order = list[int] | None
"""The axes, from the one with the longest stride. `None` stands for the order that they have."""


def example(sizes: Sequence[Any]) -> list[int]:
    """The present values, without tying the compiled program to them."""
    return [size if isinstance(size, int) else optimization_hint(size, 2) for size in sizes]


def order(tensor: torch.Tensor) -> Order:
    """An axis that does not advance through memory keeps its place."""
    shape, strides = example(tensor.shape), example(tensor.stride())
    moving = [axis for axis in range(tensor.ndim) if shape[axis] > 1 and strides[axis] > 0]
    places = dict(zip(moving, sorted(moving, key=lambda axis: -strides[axis])))
    axes = [places.get(axis, axis) for axis in range(tensor.ndim)]
    return None if axes == sorted(axes) else axes


def inverse(axes: list[int]) -> list[int]:
    return sorted(range(len(axes)), key=axes.__getitem__)


def is_dense(tensor: torch.Tensor) -> bool:
    shape, strides, elements = example(tensor.shape), example(tensor.stride()), 1
    for axis in reversed(order(tensor) or range(tensor.ndim)):
        if shape[axis] > 1 and strides[axis] != elements:
            return False
        elements *= shape[axis]
    return bool(example([tensor.storage_offset()]) == [0])


def row_major(value: Any, axes: Order) -> Any:
    """A size stays as it is."""
    if isinstance(value, int):
        return value
    return (value if axes is None else value.permute(axes)).contiguous()


def restored(tensor: torch.Tensor, axes: Order) -> torch.Tensor:
    """Undoes `row_major` in place. Autograd would refuse later writes to a view."""
    if axes is None:
        return tensor
    view = tensor.permute(inverse(axes))
    return tensor.as_strided_(view.shape, view.stride())
