"""Takes some nodes of a functional graph through torch-mlir to machine code."""

import bisect
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.node import map_arg
from torch.fx.passes.shape_prop import TensorMetadata
from torch_mlir import ir
from torch_mlir.dialects import arith
from torch_mlir.extras.fx_importer import FxImporter

from .. import Error, Kernel, compile
from . import layout, lowering
from .lowering import ConversionError
from .settings import Settings

aten = torch.ops.aten

_PASSES = ["torchdynamo-export-to-torch-backend-pipeline"]
_CONSTANT_TYPES = (torch.float32, torch.float64, torch.int32, torch.int64)
"""A constant of another type is passed as an argument."""


class Conversion:
    """The nodes as a module of their own, whose inputs and outputs are row-major."""

    def __init__(
        self, nodes: Sequence[Node], outputs: Sequence[Node], constants: Mapping[Node, torch.Tensor]
    ):
        inside = set(nodes)
        read = dict.fromkeys(it for node in nodes for it in node.all_input_nodes if it not in inside)
        self.constants = {it: constants[it] for it in read if it in constants}
        self.constants = {it: value for it, value in self.constants.items() if value.dtype in _CONSTANT_TYPES}
        self.inputs, self.outputs = [it for it in read if it not in self.constants], list(outputs)
        self.input_orders = [_order(node) for node in self.inputs]
        self.output_orders = [_order(node) for node in outputs]

        graph, copies = Graph(), dict[Node, Node]()
        sources = [*zip(self.inputs, self.input_orders), *((node, None) for node in self.constants)]
        for node, order in sources:
            copies[node] = _typed(graph.placeholder(node.name), node, order)
        for node, order in sources:
            if order is not None:
                copies[node] = _typed(_permuted(copies[node], layout.inverse(order)), node, None)
        for node in nodes:
            copy = (
                _reshaped(node, copies) if _is_ambiguous(node) else graph.node_copy(node, copies.__getitem__)
            )
            copies[node] = _typed(copy, node, None)
        results = [
            copies[node] if order is None else _typed(_permuted(copies[node], order), node, order)
            for node, order in zip(outputs, self.output_orders)
        ]
        graph.output(tuple(results))
        self.module = GraphModule(torch.nn.Module(), graph)

    def compile(self, settings: Settings) -> Kernel:
        with tempfile.TemporaryDirectory(prefix="rlinalg-") as folder:
            path = Path(folder, "graph.mlir")
            lowering.lower(self._imported(), _PASSES, path)
            if self.constants:
                lowering.edit_main(path, self._bind_constants)
            try:
                threads = settings.threads or torch.get_num_threads()
                return compile(path, threads=threads, strict_fp=settings.strict_fp)["main"]
            except Error as error:
                raise ConversionError(str(error)) from None

    def _imported(self) -> Any:
        importer = FxImporter(context=lowering.new_context())
        try:
            # It rewrites the graph that it is given.
            graph = Graph()
            graph.output(graph.graph_copy(self.module.graph, {}))
            importer.import_stateless_graph(graph)
        except Exception as error:  # noqa: BLE001 - It has no error of its own for what it cannot import.
            raise ConversionError(repr(error)) from None
        return importer.module.operation

    def _bind_constants(self, body: Any) -> None:
        """torch-mlir would take each element through a Python number, so it only sees them as arguments."""
        for node, tensor in self.constants.items():
            argument, data = body.arguments[len(self.inputs)], tensor.numpy().copy(order="C")
            if data.size == 1:
                elements = ir.DenseElementsAttr.get(data, type=argument.type)
            else:
                elements = ir.DenseResourceElementsAttr.get_from_buffer(data, node.name, argument.type)
            constant = arith.ConstantOp(argument.type, elements, ip=ir.InsertionPoint.at_block_begin(body))
            argument.replace_all_uses_with(constant.result)
            body.erase_argument(len(self.inputs))


def first_failure(nodes: Sequence[Node], settings: Settings) -> Node:
    """The first node at which `nodes`, which cannot be converted as a whole, stop being convertible."""

    def fails(last: int) -> bool:
        part = nodes[: last + 1]
        inside = set(part)
        try:
            Conversion(part, [node for node in part if not inside.issuperset(node.users)], {}).compile(
                settings
            )
        except ConversionError:
            return True
        return False

    return nodes[bisect.bisect_left(range(len(nodes) - 1), True, key=fails)]


def _order(node: Node) -> layout.Order:
    return layout.order(value) if isinstance(value := node.meta["val"], torch.Tensor) else None


def _permuted(node: Node, axes: list[int]) -> Node:
    return node.graph.call_function(aten.permute.default, (node, axes))


def _is_ambiguous(node: Node) -> bool:
    """Whether it is a reshape with several open sizes. torch-mlir guesses which of those belong together."""
    if node.target not in (aten.view.default, aten._unsafe_view.default):
        return False
    shapes = (it.meta["val"].shape for it in (node, node.args[0]))
    return any(sum(not isinstance(size, int) for size in shape) > 1 for shape in shapes)


def _reshaped(view: Node, copies: Mapping[Node, Node]) -> Node:
    """The view as a split of one axis. If it is more than that, all axes are joined first."""
    source, sizes = map_arg(view.args, copies.__getitem__)
    old, new = (it.meta["val"] for it in (view.args[0], view))
    before, after, added = list(map(str, old.shape)), list(map(str, new.shape)), new.ndim - old.ndim
    if before == after:
        return source.graph.call_function(aten.alias.default, (source,))
    for axis in range(old.ndim if added > 0 else 0):
        if before[:axis] == after[:axis] and before[axis + 1 :] == after[axis + added + 1 :]:
            return source.graph.call_function(
                aten.unflatten.int, (source, axis, sizes[axis : axis + added + 1])
            )
    flat = source.graph.call_function(aten.flatten.using_ints, (source, 0, old.ndim - 1))
    flat.meta["tensor_meta"] = _type([old.numel()], old.dtype)
    return flat if new.ndim == 1 else source.graph.call_function(aten.unflatten.int, (flat, 0, sizes))


def _type(shape: Sequence[Any], dtype: torch.dtype) -> TensorMetadata:
    return TensorMetadata(shape, dtype, False, (), None, False, {})


def _typed(node: Node, like: Node, order: layout.Order) -> Node:
    """Notes the type of `like` for torch-mlir, with the axes in this order."""
    value = like.meta["val"]
    node.meta = {"val": value}
    if isinstance(value, torch.Tensor):
        shape = [value.shape[axis] for axis in order or range(value.ndim)]
        node.meta["tensor_meta"] = _type(shape, value.dtype)
    return node
