"""Which of PyTorch's ops we hand to torch-mlir.

It converts more than these, but some of the others differently from PyTorch at a NaN, a tie or a negative
number, and the random ones with a generator of its own.
"""

import operator
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.fx.node import map_arg

from . import layout

aten = torch.ops.aten


def _packets(names: str) -> frozenset[Any]:
    return frozenset(getattr(aten, name) for name in names.split())


VIEWS = _packets("_unsafe_view alias detach expand permute select slice squeeze t transpose unsqueeze view")
_MOVES = _packets(
    """_to_copy cat clone constant_pad_nd copy embedding flip full full_like gather index index_select repeat
    scalar_tensor select_scatter slice_scatter where"""
)
_COMPARISONS = _packets("eq ge gt isinf isnan le lt ne")
_LOGIC = _packets(
    "any bitwise_and bitwise_not bitwise_or bitwise_xor logical_and logical_not logical_or logical_xor"
)
ARITHMETIC = _packets(
    """_softmax abs acos acosh add amax amin asin asinh atan atan2 atanh avg_pool2d bmm ceil convolution
    cos cosh cumsum div erf exp expm1 floor gelu leaky_relu log log10 log1p log2 max max_pool2d
    mean min mm mul neg pow relu round rsqrt sigmoid sign sin sinh sqrt sub sum tan tanh
    trunc"""
)
_KNOWN = VIEWS | _MOVES | _COMPARISONS | _LOGIC | ARITHMETIC | {aten.arange}
_BOOKKEEPING = ("aten._assert", "aten._local_scalar_dense", "aten.empty", "aten.sym_")

HALVES = (torch.float16, torch.bfloat16)
_COMPUTED = (torch.float32, torch.float64, torch.int32, torch.int64, torch.bool)
_ONLY_MOVED = (*HALVES, torch.int8, torch.uint8, torch.int16)


def widened(x: torch.Tensor) -> torch.Tensor:
    return x.float() if x.dtype in HALVES else x


def name(node: Node) -> str:
    """An op with effects is an argument of the one that orders those."""
    for inner in (it for it in node.args if isinstance(it, torch._ops.OpOverload)):
        return str(inner.overloadpacket)
    return str(_packet(node) or getattr(node.target, "__name__", node.target))


def is_view(node: Node) -> bool:
    return _packet(node) in VIEWS


def is_size(node: Node) -> bool:
    """Whether it is arithmetic on sizes, which may be done at any time."""
    is_op = isinstance(node.target, torch._ops.OperatorBase) or node.target is operator.getitem
    return node.op == "call_function" and not is_op and not _tensors(node)


def signature(node: Node) -> str:
    """Equal for nodes that do the same to tensors of the same types."""
    return str((node.op, node.target, map_arg((node.args, node.kwargs), lambda it: it.meta.get("val"))))


def obstacle(node: Node) -> str | None:
    """`None` if the node can be compiled. Otherwise its name for a warning, or "" if it deserves none."""
    packet, result, tensors = _packet(node), node.meta.get("val"), _tensors(node)
    if node.op != "call_function" or node.target is operator.getitem or is_size(node):
        return ""
    if packet not in _KNOWN or not isinstance(result, torch.Tensor):
        is_ours = getattr(node.target, "namespace", None) == "rlinalg"
        is_free = getattr(node.target, "is_view", False) or name(node).startswith(_BOOKKEEPING)
        return "" if is_ours or is_free else name(node)
    if any(0 in layout.example(tensor.shape) for tensor in tensors):
        return ""
    why = next(filter(None, (_of_tensor(packet, tensor) for tensor in tensors)), None) or _of_arguments(node)
    if why:
        return "" if packet in VIEWS else f"{name(node)} {why}"
    # Our results have no gaps, and an op such as `as_strided` would notice.
    is_exposed = any(_packet(user) not in _KNOWN - VIEWS for user in node.users)
    return "" if packet not in VIEWS and is_exposed and not layout.is_dense(result) else None


def _of_tensor(packet: Any, tensor: torch.Tensor) -> str | None:
    if not tensor.is_cpu:
        return f"on {tensor.device.type}"
    if tensor.layout != torch.strided or tensor.is_neg():
        return "on a sparse or lazily negated tensor"
    if free_unbacked_symbols(tensor):
        return "on sizes that depend on data"
    is_moved = packet in VIEWS | _MOVES | _COMPARISONS
    if tensor.dtype not in _COMPUTED and not (is_moved and tensor.dtype in _ONLY_MOVED):
        return f"on {tensor.dtype}"
    return None


def _of_arguments(node: Node) -> str | None:
    values = [it.meta.get("val") for it in node.all_input_nodes]
    if not all(
        isinstance(it, torch.Tensor | torch.SymInt) and not free_unbacked_symbols(it) for it in values
    ):
        return "with a number that is not known when compiling"
    if node.kwargs.get("rounding_mode") and node.meta["val"].is_floating_point():
        return "with rounding"
    if node.target is aten.view.dtype:
        return "to another type"
    return None


def _packet(node: Node) -> Any:
    return getattr(node.target, "overloadpacket", None)


def _tensors(node: Node) -> list[torch.Tensor]:
    values = (it.meta.get("val") for it in (node, *node.all_input_nodes))
    return [value for value in values if isinstance(value, torch.Tensor)]
