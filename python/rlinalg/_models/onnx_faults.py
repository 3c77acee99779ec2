"""The uses of ONNX's operators that torch-mlir converts to something else, as ONNX's own test cases show."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import onnx
from onnx import TensorProto


@dataclass(frozen=True)
class Use:
    node: Any
    types: Mapping[str, tuple[int, int]]
    """The element type and the rank of each value that is known."""

    def get(self, attribute: str, default: Any = None) -> Any:
        given = (onnx.helper.get_attribute_value(it) for it in self.node.attribute if it.name == attribute)
        return next(given, default)

    def has(self, position: int) -> bool:
        return any(self.node.input[position : position + 1])

    def element(self, position: int) -> int:
        return self.types.get(self.node.input[position], (TensorProto.UNDEFINED, 0))[0]

    def rank(self, position: int) -> int:
        return self.types.get(self.node.input[position], (TensorProto.UNDEFINED, 0))[1]


_FAULTS: list[tuple[str, str, Callable[[Use], Any]]] = [
    (
        "AveragePool",
        "with ceil_mode and count_include_pad in three dimensions",
        lambda use: (
            use.get("ceil_mode") and use.get("count_include_pad") and len(use.get("kernel_shape")) > 2
        ),
    ),
    (
        "DequantizeLinear",
        "with unsigned zero points along an axis",
        lambda use: use.has(2) and use.rank(2) and use.element(2) in (TensorProto.UINT8, TensorProto.UINT16),
    ),
    ("LRN", "on float16", lambda use: use.element(0) == TensorProto.FLOAT16),
    ("LSTM", "with peepholes", lambda use: use.has(7)),
    ("ScatterElements", "with a mean", lambda use: use.get("reduction") == b"mean"),
]


def misconverted(graph: Any, outer: Mapping[str, tuple[int, int]] | None = None) -> Iterator[str]:
    """Describes each such use in a graph whose types have been inferred."""
    tensors = {it.name: it.type.tensor_type for it in (*graph.input, *graph.value_info, *graph.output)}
    types = {**(outer or {}), **{name: (it.elem_type, len(it.shape.dim)) for name, it in tensors.items()}}
    types |= {it.name: (it.data_type, len(it.dims)) for it in graph.initializer}
    for node in graph.node:
        for operator, how, applies in _FAULTS:
            if node.op_type == operator and applies(Use(node, types)):
                yield f"{operator} {how}"
        for inner in (attribute.g for attribute in node.attribute if attribute.HasField("g")):
            yield from misconverted(inner, types)
