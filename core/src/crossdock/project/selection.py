"""Choosing nodes: `tag:daily,source:shop+`, graph operators, and the tests that come along."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any, Literal

from crossdock.errors import ProjectError, suggest
from crossdock.project.graph import Graph
from crossdock.project.nodes import TEST_KINDS, Node, NodeKind

# Given the text after the colon, and the dotted arguments before it, says which nodes match.
Method = Callable[[str, Sequence[str]], Callable[[Node], bool]]


class IndirectSelection(StrEnum):
    """Which tests are selected along with the nodes that they test."""

    EAGER = "eager"  # any parent is selected
    CAUTIOUS = "cautious"  # every parent is selected
    BUILDABLE = "buildable"  # every parent is selected, or is upstream of the selection
    EMPTY = "empty"


@dataclass(frozen=True)
class Criterion:
    method: str
    value: str
    # How many steps to follow: 0 for none, None for all.
    up: int | None = 0
    down: int | None = 0
    parents_of_children: bool = False
    indirect: IndirectSelection | None = None


@dataclass(frozen=True)
class Combination:
    operation: Literal["union", "intersection", "difference"]
    parts: Sequence["Selector"]


Selector = Criterion | Combination
EVERYTHING = Combination("intersection", ())

_CRITERION = re.compile(
    r"(?P<at>@)?(?P<up>\d{0,9}\+)?(?:(?P<method>[\w.-]+):)?(?P<value>.*?)(?P<down>\+\d{0,9})?", re.DOTALL
)


def parse_criterion(text: str) -> Criterion:
    match = _CRITERION.fullmatch(text)
    if not match or not match["value"] or (match["at"] and (match["up"] or match["down"])):
        raise ProjectError(f"'{text}' is not a selector", fix="Write [N+][method:]value[+N], or @[method:]value.")
    value = match["value"]
    if "/" in value or os.sep in value:
        implied = "path"
    else:
        implied = "file" if value.lower().endswith((".sql", ".py", ".csv")) else "fqn"
    up, down = (_depth(match[side]) for side in ("up", "down"))
    return Criterion(match["method"] or implied, value, up, down, bool(match["at"]))


def _depth(operator: str | None) -> int | None:
    if operator is None:
        return 0
    return None if operator == "+" else int(operator.strip("+"))


def parse_selector(texts: Iterable[str]) -> Combination:
    """Spaces mean union, and commas intersection."""
    return Combination(
        "union",
        [
            Combination("intersection", [parse_criterion(part) for part in word.split(",")])
            for text in texts
            for word in text.split()
        ],
    )


class Selection:
    """Evaluates selectors over one graph. A format may add methods to the common ones."""

    def __init__(self, graph: Graph, methods: Mapping[str, Method], indirect: IndirectSelection) -> None:
        self._graph = graph
        self._methods = {**_METHODS, **methods}
        self._indirect = indirect
        self.unmatched: list[Criterion] = []

    def evaluate(self, selector: Selector) -> set[str]:
        return self._evaluate(selector, self._indirect)[0]

    def _evaluate(
        self, selector: Selector, indirect: IndirectSelection
    ) -> tuple[set[str], dict[str, IndirectSelection]]:
        """The chosen nodes, and the tests that still wait for the rest of their parents."""
        if isinstance(selector, Criterion):
            chosen = self._match(selector)
            mode = selector.indirect or indirect
            nodes, children = self._graph.nodes, self._graph.children
            waiting = {
                child: mode for node_id in chosen for child in children[node_id] if nodes[child].kind in TEST_KINDS
            }
            return self._admit(chosen, waiting)
        if not selector.parts:
            return (set(self._graph.nodes) if selector.operation == "intersection" else set()), {}
        chosen, waiting = self._evaluate(selector.parts[0], indirect)
        for part in selector.parts[1:]:
            if selector.operation == "difference":
                # Excluding a node always excludes every test that reads it.
                removed, _ = self._evaluate(part, IndirectSelection.EAGER)
                chosen -= removed
                waiting = {test: mode for test, mode in waiting.items() if test not in removed}
                continue
            other, other_waiting = self._evaluate(part, indirect)
            both = waiting | other_waiting
            if selector.operation == "union":
                chosen, waiting = chosen | other, both
            else:
                shared = (chosen | waiting.keys()) & (other | other_waiting.keys())
                chosen, waiting = chosen & other, {test: both[test] for test in both.keys() & shared}
        return self._admit(chosen, waiting)

    def _admit(
        self, chosen: set[str], waiting: dict[str, IndirectSelection]
    ) -> tuple[set[str], dict[str, IndirectSelection]]:
        available = {IndirectSelection.CAUTIOUS: chosen, IndirectSelection.EMPTY: set()}
        if IndirectSelection.BUILDABLE in waiting.values():
            sources = {node.id for node in self._graph.nodes.values() if node.kind is NodeKind.SOURCE}
            available[IndirectSelection.BUILDABLE] = chosen | self._graph.ancestors(chosen) | sources
        admitted = {
            test
            for test, mode in waiting.items()
            if mode is IndirectSelection.EAGER or available[mode].issuperset(self._graph.parents[test])
        }
        return chosen | admitted, {test: mode for test, mode in waiting.items() if test not in admitted}

    def _match(self, criterion: Criterion) -> set[str]:
        name, *arguments = criterion.method.split(".")
        if name not in self._methods:
            raise ProjectError(
                f"'{name}' is not a selection method",
                fix=suggest(name, self._methods) or f"Use one of: {', '.join(sorted(self._methods))}.",
            )
        matches = self._methods[name](criterion.value, arguments)
        graph = self._graph
        found = {node_id for node_id, node in graph.nodes.items() if matches(node)}
        if not found:
            self.unmatched.append(criterion)
        if criterion.parents_of_children:
            found |= graph.descendants(found)
            return found | graph.ancestors(found)
        return found | graph.ancestors(found, criterion.up) | graph.descendants(found, criterion.down)


def _by_dotted_path(value: str, _: Sequence[str]) -> Callable[[Node], bool]:
    wanted = value.split(".")
    wildcard = next((index for index, part in enumerate(wanted) if set(part) & set("*?[]")), None)

    def starts_with_wanted(path: list[str]) -> bool:
        if wildcard is None:
            return path[: len(wanted)] == wanted
        return (
            len(path) >= len(wanted)
            and path[:wildcard] == wanted[:wildcard]
            and fnmatchcase(".".join(path[wildcard:]), ".".join(wanted[wildcard:]))
        )

    def matches(node: Node) -> bool:
        if node.kind is NodeKind.SOURCE:
            return False
        if node.name == value or (wildcard is not None and fnmatchcase(node.name, value)):
            return True
        # A path that goes on past the name ends in a version: `orders.v2`, also written `orders_v2`.
        if node.path[-1] != node.name and "_".join(node.path[-2:]) == value.replace(".", "_"):
            return True
        path = ".".join(node.path).split(".")
        return starts_with_wanted(path) or starts_with_wanted(path[1:])

    return matches


def _by_source(value: str, _: Sequence[str]) -> Callable[[Node], bool]:
    parts = value.split(".")
    if len(parts) > 3:
        raise ProjectError(f"'source:{value}' has too many parts", fix="Write [package.]source[.table].")
    patterns = ["*", *parts, "*"][:3] if len(parts) < 3 else parts
    return lambda node: (
        node.kind is NodeKind.SOURCE and all(map(fnmatchcase, (node.package, *node.path[-2:]), patterns))
    )


def _by_path(value: str, _: Sequence[str]) -> Callable[[Node], bool]:
    pattern = str(PurePosixPath(value.replace("\\", "/")))
    if pattern == ".":
        return lambda node: True
    # A star stays within one folder, and a folder selects all that is below it.
    pieces = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    expression = "".join(pieces.get(piece) or re.escape(piece) for piece in re.split(r"(\*\*/?|[*?])", pattern))
    compiled = re.compile(f"{expression}(?:/|$)")
    return lambda node: any(compiled.match(file) for file in (node.file, node.described_in) if file)


def _by_file(value: str, _: Sequence[str]) -> Callable[[Node], bool]:
    def matches(node: Node) -> bool:
        name = node.file.rpartition("/")[2]
        return fnmatchcase(name, value) or fnmatchcase(name.rpartition(".")[0], value)

    return matches


def _by_config(value: str, keys: Sequence[str]) -> Callable[[Node], bool]:
    if not keys:
        raise ProjectError("'config' needs a key", fix="Write, for example, config.materialized:table.")

    def equals(setting: Any) -> bool:
        if isinstance(setting, bool) or keys == ["severity"]:
            return str(setting).lower() == value.lower()
        return setting is not None and str(setting) == value

    def matches(node: Node) -> bool:
        setting: Any = node.config
        for key in keys:
            setting = setting.get(key) if isinstance(setting, dict) else None
        return any(map(equals, setting)) if isinstance(setting, list) else equals(setting)

    return matches


def parse_kind(value: str) -> NodeKind:
    try:
        return NodeKind(value)
    except ValueError:
        raise ProjectError(f"'{value}' is not a resource type", fix=f"Use one of: {', '.join(NodeKind)}.") from None


def _by_kind(value: str, _: Sequence[str]) -> Callable[[Node], bool]:
    kind = parse_kind(value)
    return lambda node: node.kind is kind


_METHODS: dict[str, Method] = {
    "config": _by_config,
    "file": _by_file,
    "fqn": _by_dotted_path,
    "package": lambda value, _: lambda node: fnmatchcase(node.package, value),
    "path": _by_path,
    "resource_type": _by_kind,
    "source": _by_source,
    "tag": lambda value, _: lambda node: any(fnmatchcase(tag, value) for tag in node.tags),
}
