"""What people will find out of date when a source is."""

from crossdock.project.graph import Graph
from crossdock.project.nodes import DATA_KINDS, Node, NodeKind


def affected(graph: Graph, source: str) -> list[Node]:
    """The final models downstream, which nothing else is built from, and then the exposures."""
    nodes, found = graph.nodes, []
    for node_id in graph.descendants([source]):
        kind = nodes[node_id].kind
        if kind is NodeKind.EXPOSURE or (
            kind in DATA_KINDS and not any(nodes[child].kind in DATA_KINDS for child in graph.children[node_id])
        ):
            found.append(nodes[node_id])
    return sorted(found, key=lambda node: (node.kind is NodeKind.EXPOSURE, node.name, node.id))
