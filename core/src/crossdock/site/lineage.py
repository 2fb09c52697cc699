"""`crossdock lineage`: the graph as text, for a terminal, a pull request or Graphviz."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Unpack

from crossdock.api import Choice, Selectors, Workspace
from crossdock.errors import ProjectError
from crossdock.project.graph import Edges, reverse
from crossdock.project.nodes import TEST_KINDS, Node, NodeKind
from crossdock.run.state import Run

_SOURCE_FILL, _SOURCE_LINE = "#d3f2dc", "#1a7f37"


def drawn_nodes(run: Run, *, tests: bool = False) -> dict[str, Node]:
    """The selected nodes that are part of the flow of data."""
    hooks = {hook.id for hook in (*run.project.start_hooks(), *run.project.end_hooks())}
    return {
        node.id: node
        for node in sorted(run.selected, key=lambda node: (node.kind is not NodeKind.SOURCE, node.label, node.id))
        if node.id not in hooks and (tests or node.kind not in TEST_KINDS)
    }


def names(nodes: Mapping[str, Node]) -> dict[str, str]:
    """Each node's label, or its id where two of a kind share a label, as the versions of a model do."""
    uses = Counter((node.kind, node.label) for node in nodes.values())
    return {
        key: node.label if uses[node.kind, node.label] == 1 else key.removeprefix(f"{node.kind}.")
        for key, node in nodes.items()
    }


def lineage(workspace: Workspace, select: Selectors = (), *, format: str = "tree", **choice: Unpack[Choice]) -> str:
    """Tests are left out, unless `resource_types` asks for them."""
    if format not in FORMATS:
        raise ProjectError(f"there is no lineage format '{format}'", fix=f"Use one of {', '.join(FORMATS)}.")
    with workspace.command("lineage", select, choice, bool) as run:
        nodes = drawn_nodes(run, tests=bool(choice.get("resource_types")))
    children = reverse(
        {key: [up for up in dict.fromkeys(node.depends_on) if up in nodes] for key, node in nodes.items()}
    )
    labels = {key: _printable(workspace.secrets.scrub(name)) for key, name in names(nodes).items()}
    return "".join(f"{line}\n" for line in FORMATS[format](nodes, labels, children))


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _tree(nodes: Mapping[str, Node], labels: Mapping[str, str], children: Edges) -> Iterator[str]:
    """A node's children are listed once, so the text grows with the edges and not with the paths."""
    below = {child for own in children.values() for child in own}
    waiting = [(key, "", "") for key in reversed(list(nodes)) if key not in below]
    listed = set()
    while waiting:
        key, branch, indent = waiting.pop()
        kind, own = nodes[key].kind, children[key]
        line = branch + labels[key] + ("" if kind is NodeKind.MODEL else f" [{kind}]")
        yield f"{line} (see above)" if own and key in listed else line
        if key not in listed:
            listed.add(key)
            waiting += [(child, f"{indent}└── ", f"{indent}    ") for child in own[-1:]]
            waiting += [(child, f"{indent}├── ", f"{indent}│   ") for child in reversed(own[:-1])]


def _mermaid(nodes: Mapping[str, Node], labels: Mapping[str, str], children: Edges) -> Iterator[str]:
    shapes = {NodeKind.SOURCE: '[("{}")]:::source', NodeKind.SEED: '[/"{}"/]', NodeKind.EXPOSURE: '(["{}"])'}
    short = {key: f"n{number}" for number, key in enumerate(nodes)}
    yield "flowchart LR"
    for key, node in nodes.items():
        # Labels are read as Markdown, in which an underscore at the edge of a word is emphasis.
        text = re.sub(r"[^\w. -]|(?<![^\W_])_|_(?![^\W_])", lambda char: f"#{ord(char[0])};", labels[key])
        yield f"  {short[key]}" + shapes.get(node.kind, '["{}"]').format(text)
    yield from (f"  {short[key]} --> {short[child]}" for key, own in children.items() for child in own)
    yield f"  classDef source fill:{_SOURCE_FILL},stroke:{_SOURCE_LINE},color:#000"


def _dot(nodes: Mapping[str, Node], labels: Mapping[str, str], children: Edges) -> Iterator[str]:
    looks = {
        NodeKind.SOURCE: f', shape=cylinder, style=filled, fillcolor="{_SOURCE_FILL}", color="{_SOURCE_LINE}"',
        NodeKind.SEED: ", shape=note",
        NodeKind.EXPOSURE: ", shape=oval",
    }
    short = {key: f"n{number}" for number, key in enumerate(nodes)}
    yield from ("digraph lineage {", "  rankdir=LR;", "  node [shape=box];")
    for key, node in nodes.items():
        text = labels[key].replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        yield f'  {short[key]} [label="{text}"{looks.get(node.kind, "")}];'
    yield from (f"  {short[key]} -> {short[child]};" for key, own in children.items() for child in own)
    yield "}"


FORMATS: dict[str, Callable[[Mapping[str, Node], Mapping[str, str], Edges], Iterator[str]]] = {
    "tree": _tree,
    "mermaid": _mermaid,
    "dot": _dot,
}
