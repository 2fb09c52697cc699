"""The dependency graph. Nothing here recurses, so a chain may be any length."""

import graphlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from crossdock.errors import ProjectError
from crossdock.project.nodes import Node

Edges = Mapping[str, Sequence[str]]


class Graph:
    def __init__(self, nodes: Mapping[str, Node]) -> None:
        self.nodes = nodes
        self.parents: Edges = {node_id: node.depends_on for node_id, node in nodes.items()}

    @cached_property
    def children(self) -> Edges:
        return reverse(self.parents)

    def ancestors(self, start: Iterable[str], depth: int | None = None) -> set[str]:
        return reachable(self.parents, start, depth)

    def descendants(self, start: Iterable[str], depth: int | None = None) -> set[str]:
        return reachable(self.children, start, depth)

    def refuse_cycles(self) -> None:
        try:
            graphlib.TopologicalSorter(self.parents).prepare()
        except graphlib.CycleError as error:
            cycle = [self.nodes[node_id] for node_id in reversed(error.args[1])]
            raise ProjectError(
                "found a cycle: " + " -> ".join(node.label for node in cycle),
                file=cycle[0].file,
                fix="Remove one of these references.",
            ) from None


def reverse(edges: Edges) -> dict[str, list[str]]:
    reversed_edges: dict[str, list[str]] = {node_id: [] for node_id in edges}
    for node_id, neighbours in edges.items():
        for neighbour in neighbours:
            reversed_edges[neighbour].append(node_id)
    return reversed_edges


def reachable(edges: Edges, start: Iterable[str], depth: int | None = None) -> set[str]:
    """Everything one to `depth` steps from `start`."""
    found: set[str] = set()
    frontier = set(start)
    steps = 0
    while frontier and steps != depth:
        frontier = {neighbour for node_id in frontier for neighbour in edges[node_id]} - found
        found |= frontier
        steps += 1
    return found


def parents_first(parents: Edges) -> list[str]:
    return list(graphlib.TopologicalSorter(parents).static_order())
