"""Compiles one graph of `torch.compile`, and its backward graph."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx import GraphModule, Node

from . import freezing, ops, rewrites
from .conversion import Conversion, first_failure
from .decompositions import decompositions
from .lowering import ConversionError
from .partition import Partition
from .region import Region
from .settings import Settings


class Compiler:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._weights: dict[int, torch.Tensor] = {}
        self._named: set[str] = set()

    def compile(self, module: GraphModule, inputs: Sequence[Any]) -> Callable[..., Any]:
        if self._settings.freeze:
            self._weights = freezing.pin_weights(module, inputs)
        compile_both = aot_autograd(
            fw_compiler=self._forward,
            bw_compiler=self._functional,
            decompositions=decompositions(),
            partition_fn=min_cut_rematerialization_partition,
        )
        compiled: Callable[..., Any] = compile_both(module, inputs)
        # What was compiled must not keep a model alive.
        self._weights = {}
        return compiled

    def _forward(self, module: GraphModule, inputs: Sequence[Any]) -> Callable[..., Any]:
        return self._functional(module, inputs, self._weights)

    def _functional(
        self, original: GraphModule, _: Sequence[Any], weights: dict[int, torch.Tensor] | None = None
    ) -> Callable[..., Any]:
        module = rewrites.copied(original)
        with unset_fake_temporarily():
            constants = freezing.as_constants(module, weights or {}) | rewrites.literals(module)
            rewrites.simplify(module)
            left = {node: why for node in module.graph.nodes if (why := ops.obstacle(node)) is not None}
            while isinstance(outcome := self._compile_regions(module, constants, left), Node):
                # Layers repeat, and so would the search for what fails in them.
                like = ops.signature(outcome)
                left |= {it: ops.name(it) for it in module.graph.nodes if ops.signature(it) == like}
        self._warn(left.values())
        return torch._functorch.aot_autograd.make_boxed_func(outcome.forward)  # type: ignore[no-any-return]

    def _compile_regions(
        self, module: GraphModule, constants: dict[Node, torch.Tensor], left: dict[Node, str]
    ) -> GraphModule | Node:
        """The module with a call in place of each region, or else a node that cannot be converted."""
        partition, regions = Partition(module.graph, set(left)), {}
        for stage, (nodes, outputs) in partition.regions().items():
            conversion = Conversion(nodes, outputs, constants)
            try:
                regions[stage] = Region(conversion, conversion.compile(self._settings), self._warn)
            except ConversionError:
                return first_failure(nodes, self._settings)
        return GraphModule(module, partition.joined(regions))

    def _warn(self, names: Iterable[str]) -> None:
        new = sorted(set(filter(None, names)) - self._named)
        self._named.update(new)
        if new:
            warnings.warn(
                f"rlinalg cannot compile these, so they run in PyTorch: {'; '.join(new)}", stacklevel=1
            )
