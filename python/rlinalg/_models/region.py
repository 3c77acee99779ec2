"""Runs a compiled region, and checks at first that it agrees with PyTorch."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import Error, Kernel
from . import layout, ops
from .conversion import Conversion

_CHECKED_SHAPES = 3
"""A region with open sizes is checked on so many different ones."""


class Region:
    def __init__(self, conversion: Conversion, kernel: Kernel, warn: Callable[[Iterable[str]], None]) -> None:
        self.inputs, self.outputs = conversion.inputs, conversion.outputs
        self._conversion, self._warn = conversion, warn
        self._kernel: Kernel | None = kernel
        self._dtypes = [node.meta["val"].dtype for node in self.outputs]
        values = [node.meta.get("val") for node in conversion.module.graph.nodes]
        tensors = [value for value in values if isinstance(value, Tensor)]
        self._tolerance = 3e-2 if any(tensor.dtype in ops.HALVES for tensor in tensors) else 1e-3
        is_open = any(not isinstance(size, int) for tensor in tensors for size in tensor.shape)
        self._checks = _CHECKED_SHAPES if is_open else 1
        self._checked: set[tuple[Any, ...]] = set()

    def run(self, *arguments: Any) -> list[Tensor]:
        inputs = tuple(map(layout.row_major, arguments, self._conversion.input_orders))
        return list(map(layout.restored, self._results(inputs), self._conversion.output_orders))

    def _results(self, inputs: tuple[Any, ...]) -> list[Tensor]:
        if (kernel := self._kernel) is None:
            return self._in_pytorch(inputs)
        try:
            results = list(map(_tensor, kernel._run_on_tensors(inputs), self._dtypes))
        except Error:
            # If the inputs are at fault, as a subscript out of range is, this raises PyTorch's own error.
            return self._give_up(self._in_pytorch(inputs), "fails")
        if len(self._checked) < self._checks:
            sizes = tuple(getattr(value, "shape", value) for value in inputs)
            if sizes not in self._checked:
                expected = self._in_pytorch(inputs)
                if not self._agree(results, expected, inputs):
                    return self._give_up(expected, "gives other results")
                self._checked.add(sizes)
        return results

    def _in_pytorch(self, inputs: Sequence[Any]) -> list[Tensor]:
        with torch.no_grad():
            results = self._conversion.module.forward(*inputs, *self._conversion.constants.values())
            return [result.clone(memory_format=torch.contiguous_format) for result in results]

    def _give_up(self, results: list[Tensor], fault: str) -> list[Tensor]:
        self._kernel = None
        nodes = self._conversion.module.graph.nodes
        names = {ops.name(node) for node in nodes if node.op == "call_function" and not ops.is_view(node)}
        self._warn([f"a part that {fault} once converted, with {', '.join(sorted(names))}"])
        return results

    def _agree(self, results: Sequence[Tensor], expected: Sequence[Tensor], inputs: Sequence[Any]) -> bool:
        if all(_is_close(*pair, self._tolerance, None) for pair in zip(results, expected)):
            return True
        # Where terms cancel, a result is mostly rounding. It then changes as much with the inputs' last bits.
        nearby = self._in_pytorch(list(map(_nudged, inputs)))
        return all(_is_close(a, b, self._tolerance, c) for a, b, c in zip(results, expected, nearby))


def _tensor(capsule: Any, dtype: torch.dtype) -> Tensor:
    """MLIR's integers have no sign."""
    tensor = torch._C._from_dlpack(capsule)
    return tensor if tensor.dtype == dtype else tensor.view(dtype)


def _nudged(value: Any) -> Any:
    if not (isinstance(value, Tensor) and value.is_floating_point()):
        return value
    steps = torch.randint(-2, 3, value.shape, generator=torch.Generator().manual_seed(0), device="cpu")
    return value.detach() * (1 + steps.to(value.dtype) * torch.finfo(value.dtype).eps)


def _is_close(actual: Tensor, expected: Tensor, tolerance: float, nearby: Tensor | None) -> bool:
    """One element in a thousand may differ, since a last bit can tip a comparison or a rounding."""
    if actual.shape != expected.shape:
        return False
    if expected.is_floating_point():
        allowed = tolerance * _largest(expected) + (0 if nearby is None else 16 * _largest(nearby - expected))
        agrees = torch.isclose(actual, expected, rtol=0, atol=allowed, equal_nan=True)
    else:
        agrees = actual == expected
    if nearby is not None and not expected.is_floating_point():
        agrees |= nearby != expected
    return bool(agrees.logical_not().sum() <= expected.numel() // 1000)


def _largest(tensor: Tensor) -> float:
    return float(tensor.nan_to_num(0, 0, 0).abs().max())
