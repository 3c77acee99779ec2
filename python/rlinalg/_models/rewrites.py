"""Changes to a functional graph that let more of it be compiled in one piece."""

import operator

import torch
from torch.fx import Graph, GraphModule, Node, Proxy
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.fx.proxy import GraphAppendingTracer
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis

from . import layout

aten = torch.ops.aten


def copied(module: GraphModule) -> GraphModule:
    """PyTorch may use its own module again. The copy shares its tensors, real and fake."""
    graph, copies = Graph(), dict[Node, Node]()
    for node in module.graph.nodes:
        copies[node] = graph.node_copy(node, copies.__getitem__)
    return GraphModule(module, graph)


def replace_by_attribute(module: GraphModule, node: Node, value: torch.Tensor) -> Node:
    name = f"_constant_{node.name}"
    module.register_buffer(name, value)
    with module.graph.inserting_before(_first_op(module.graph)):
        attribute = module.graph.get_attr(name)
    attribute.meta["val"] = node.meta["val"]
    node.replace_all_uses_with(attribute)
    return attribute


def literals(module: GraphModule) -> dict[Node, torch.Tensor]:
    """The constants that stand for each `torch.tensor(...)` in the program."""
    constants = {}
    for node in module.graph.find_nodes(op="call_function", target=aten.lift_fresh_copy.default):
        if (source := node.args[0]).op == "get_attr":
            constants[source] = operator.attrgetter(source.target)(module)
            source.meta["val"] = node.meta["val"]
            with module.graph.inserting_before(node):
                _replace(node, module.graph.call_function(aten.clone.default, (source,)))
    return constants


def simplify(module: GraphModule) -> None:
    for node in module.graph.find_nodes(
        op="call_function", target=torch.ops.prims.convert_element_type.default
    ):
        with module.graph.inserting_before(node):
            _replace(
                node,
                module.graph.call_function(aten._to_copy.default, node.args[:1], {"dtype": node.args[1]}),
            )
    _reshape_without_strides(module.graph)
    _pool_without_indices(module.graph)
    _spell_out_windows(module.graph)
    _sizes_from_inputs(module.graph)


def _reshape_without_strides(graph: Graph) -> None:
    """Some of PyTorch's decompositions spell a reshape as `as_strided`."""
    for node in graph.find_nodes(op="call_function", target=aten.as_strided.default):
        old, new = node.args[0].meta["val"], node.meta["val"]
        are_row_major = all(layout.order(it) is None and layout.is_dense(it) for it in (old, new))
        if are_row_major and statically_known_true(old.numel() == new.numel()) and len(node.args) == 3:
            with graph.inserting_before(node):
                _replace(node, graph.call_function(aten.view.default, node.args[:2]))


def _pool_without_indices(graph: Graph) -> None:
    for node in graph.find_nodes(op="call_function", target=aten.max_pool2d_with_indices.default):
        used = [item for item in node.users if item.users]
        if [item.args[1] for item in used] == [0]:
            with graph.inserting_before(node):
                _replace(used[0], graph.call_function(aten.max_pool2d.default, node.args, node.kwargs))
            for unused in [*node.users, node]:
                graph.erase_node(unused)


def _spell_out_windows(graph: Graph) -> None:
    """torch-mlir gets a pool's default stride wrong: it is the window. One number stands for both axes."""
    for node in (it for it in graph.nodes if it.target in (aten.avg_pool2d.default, aten.max_pool2d.default)):
        image, window, *rest = node.args
        given = window, rest[0] if rest and rest[0] else window, *rest[1:]
        node.args = image, *(list(it) * 2 if isinstance(it, list) and len(it) == 1 else it for it in given)


def _sizes_from_inputs(graph: Graph) -> None:
    """Reading the size of a tensor would end the region that makes it, so that size is computed instead."""
    tracer = GraphAppendingTracer(graph)
    sizes = [it for it in graph.find_nodes(op="placeholder") if isinstance(it.meta.get("val"), torch.SymInt)]
    known = {node.meta["val"].node.expr: Proxy(node, tracer) for node in sizes}
    for node in list(graph.nodes):
        if node.target not in (aten.sym_size.int, aten.sym_numel.default):
            continue
        size = node.meta["val"]
        if isinstance(size, torch.SymInt) and set() < size.node.expr.free_symbols <= known.keys():
            with graph.inserting_before(node):
                _replace(node, sympy_interp(PythonReferenceAnalysis, known, size.node.expr).node)


def _replace(old: Node, new: Node) -> None:
    new.meta.setdefault("val", old.meta["val"])
    old.replace_all_uses_with(new)
    old.graph.erase_node(old)


def _first_op(graph: Graph) -> Node:
    return next(node for node in graph.nodes if node.op != "placeholder")
