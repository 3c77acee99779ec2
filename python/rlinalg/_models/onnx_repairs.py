"""Operators that torch-mlir converts wrongly, in terms of those that it gets right."""

from collections.abc import Iterator
from typing import Any

import onnx
import onnx.inliner
import onnx.parser

_DOMAIN = "rlinalg"

_FUNCTIONS = {
    # torch-mlir divides by the empty range of an input that is all zeros. ONNX gives that one the scale 1.
    "DynamicQuantizeLinear": """(x) => (y, scale, zero_point) {
        zero = Constant <value = float {0}> ()
        one = Constant <value = float {1}> ()
        steps = Constant <value = float {255}> ()
        origin = Constant <value = uint8 {0}> ()
        greatest = ReduceMax <keepdims = 0> (x)
        least = ReduceMin <keepdims = 0> (x)
        high = Max (greatest, zero)
        low = Min (least, zero)
        range = Sub (high, low)
        step = Div (range, steps)
        is_empty = Equal (high, low)
        scale = Where (is_empty, one, step)
        below = Sub (zero, low)
        zero_point = QuantizeLinear (below, scale, origin)
        y = QuantizeLinear (x, scale, zero_point)
    }""",
}


def repaired(model: Any) -> Any:
    """The model's own functions must have been inlined."""
    faulty = [node for node in _nodes(model.graph) if not node.domain and node.op_type in _FUNCTIONS]
    if not faulty:
        return model
    version = next(it.version for it in model.opset_import if not it.domain)
    header = f'<domain: "{_DOMAIN}", opset_import: ["": {version}]>'
    model.opset_import.append(onnx.helper.make_opsetid(_DOMAIN, 1))
    model.functions.extend(
        onnx.parser.parse_function(f"{header} {name} {it}") for name, it in _FUNCTIONS.items()
    )
    for node in faulty:
        node.domain = _DOMAIN
    return onnx.inliner.inline_local_functions(model)


def _nodes(graph: Any) -> Iterator[Any]:
    for node in graph.node:
        yield node
        for inner in (attribute.g for attribute in node.attribute if attribute.HasField("g")):
            yield from _nodes(inner)
