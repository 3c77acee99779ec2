"""Cuts a functional graph into stages. PyTorch runs the even ones, and each odd one is a compiled region.

A view belongs to no stage: each stage that uses it makes its own. So tensors share memory just as they
do in PyTorch, and a region never copies one only to hand it on.
"""

import operator
from collections import defaultdict
from collections.abc import Iterator, Mapping

from torch.fx import Graph, Node

from . import ops
from .region import Region


class Partition:
    def __init__(self, graph: Graph, left: set[Node]) -> None:
        """`left` are the nodes that only PyTorch can run."""
        self._graph = graph
        self._views = {node for node in graph.nodes if ops.is_view(node) and node not in left}
        self._stages: dict[Node, int] = {}
        # What PyTorch runs keeps its order, since it may draw random numbers or have other effects.
        latest = 0
        for node in (node for node in graph.nodes if node not in self._views):
            ready = max((self._stages[source] for source in self._sources(node)), default=0)
            if node not in left:
                self._stages[node] = ready | 1
            elif node.op in ("placeholder", "get_attr") or ops.is_size(node):
                self._stages[node] = ready + ready % 2
            else:
                latest = self._stages[node] = max(latest, ready + ready % 2)
        # A value is computed as late as it can be, where it may fuse with its users.
        for node in (node for node in reversed(self._stages) if node not in left):
            needed = min((self._stages[user] for user in self._users(node)), default=self._stages[node])
            self._stages[node] = needed - 1 + needed % 2

    def regions(self) -> dict[int, tuple[list[Node], list[Node]]]:
        """For each odd stage its nodes, and those of them that later stages use."""
        members, outputs = defaultdict[int, set[Node]](set), defaultdict[int, list[Node]](list)
        for node, stage in self._stages.items():
            if stage % 2:
                members[stage] |= {node, *self._views_under(node)}
                if any(self._stages[user] != stage for user in self._users(node)):
                    outputs[stage].append(node)
        return {
            stage: ([node for node in self._graph.nodes if node in members[stage]], results)
            for stage, results in outputs.items()
        }

    def joined(self, regions: Mapping[int, Region]) -> Graph:
        """The graph with one call for each region."""
        graph, copies = Graph(), dict[Node, Node]()

        def copy(node: Node) -> Node:
            if node not in copies:
                copies[node] = graph.node_copy(node, copy)
            return copies[node]

        for node, stage in sorted(self._stages.items(), key=lambda pair: (pair[0].op == "output", pair[1])):
            if stage % 2 == 0:
                copy(node)
            elif stage in regions and regions[stage].outputs[0] not in copies:
                call = graph.call_function(regions[stage].run, tuple(map(copy, regions[stage].inputs)))
                for position, output in enumerate(regions[stage].outputs):
                    copies[output] = graph.call_function(operator.getitem, (call, position))
        return graph

    def _views_under(self, node: Node) -> Iterator[Node]:
        for view in (it for it in node.all_input_nodes if it in self._views):
            yield view
            yield from self._views_under(view)

    def _sources(self, node: Node) -> Iterator[Node]:
        readers = (node, *self._views_under(node))
        return (it for reader in readers for it in reader.all_input_nodes if it not in self._views)

    def _users(self, node: Node) -> Iterator[Node]:
        for user in node.users:
            yield from self._users(user) if user in self._views else [user]
