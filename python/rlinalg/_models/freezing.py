"""`options={"freeze": True}`: a module's parameters and buffers become constants."""

from collections.abc import Sequence
from typing import Any

import torch
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.source import is_from_unspecialized_param_buffer_source
from torch._functorch._aot_autograd.descriptors import InputMutationAOTOutput, PlainAOTInput
from torch.fx import GraphModule, Node

from . import rewrites


def pin_weights(module: GraphModule, inputs: Sequence[Any]) -> dict[int, torch.Tensor]:
    """The weights among the inputs of a traced graph, by position. They no longer get a gradient."""
    weights = {}
    for position, (node, value) in enumerate(zip(module.graph.find_nodes(op="placeholder"), inputs)):
        source = node.meta["grapharg"].source
        is_buffer = type(value) is torch.Tensor and is_from_unspecialized_param_buffer_source(source)
        if type(value) is not torch.nn.Parameter and not is_buffer:
            continue
        weights[position] = value
        # Otherwise another module of the same class would get this graph, with these weights in it.
        install_guard(source.make_guard(GuardBuilder.ID_MATCH))
        with module.graph.inserting_before(next(it for it in module.graph.nodes if it.op != "placeholder")):
            detached = module.graph.call_method("detach", (node,))
        node.replace_all_uses_with(detached, lambda user, detached=detached: user is not detached)
    module.recompile()
    return weights


def as_constants(module: GraphModule, weights: dict[int, torch.Tensor]) -> dict[Node, torch.Tensor]:
    """Makes a functional graph read copies of `weights`, but for those that it updates. Gives the copies."""
    outputs = module.graph.output_node().meta["desc"] if weights else []
    updated = [output.mutated_input for output in outputs if isinstance(output, InputMutationAOTOutput)]
    constants = {}
    for node in module.graph.find_nodes(op="placeholder"):
        origin = node.meta.get("desc")
        if isinstance(origin, PlainAOTInput) and origin.idx in weights and origin not in updated:
            copy = weights[origin.idx].detach().clone()
            constants[rewrites.replace_by_attribute(module, node, copy)] = copy
    return constants
