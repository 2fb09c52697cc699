"""Turning references into edges, and refusing a graph that cannot be right."""

import re

from crossdock.errors import CrossdockError, ProjectError, suggest
from crossdock.formats.dbt.parse.state import Parse
from crossdock.formats.dbt.references import References, UnknownReferenceError
from crossdock.project.graph import Graph
from crossdock.project.nodes import DATA_KINDS, TEST_KINDS, Node, NodeKind


def link(parse: Parse) -> None:
    parsed = parse.parsed
    _refuse_clashes(parse)
    references = References(parse.setup.name, parsed.nodes.values(), parsed.disabled)
    for node in list(parsed.nodes.values()):
        try:
            parents = _parents(references, node)
        except UnknownReferenceError as error:
            if node.kind not in (*TEST_KINDS, NodeKind.EXPOSURE) or (
                node.kind is NodeKind.EXPOSURE and not error.disabled
            ):
                raise
            # A test of something that is not there is switched off, as it is in dbt.
            if not error.disabled:
                parse.warn(node.file, f"test '{node.name}' will not run: {error.cause}. {error.fix or ''}".strip())
            node.config["enabled"] = False
            parsed.disabled.append(parsed.nodes.pop(node.id))
            continue
        node.depends_on = list(dict.fromkeys(parent.id for parent in parents))
        _check_access(parse, node, parents)
    Graph(parsed.nodes).refuse_cycles()


def _parents(references: References, node: Node) -> list[Node]:
    parents, name = [], ""
    try:
        for source, name in node.details.get("sources", ()):
            parents.append(references.source(source, name, node))
        for ref in node.details.get("refs", ()):
            name = ref.name
            parents.append(references.ref(ref, node))
    except CrossdockError as error:
        code, first_line = node.details.get("raw_code", ""), node.details.get("line", 1)
        written = re.search(rf"""['"]{re.escape(name)}['"]""", code)
        raise error.at(
            node.file, first_line + code.count("\n", 0, written.start()) if written and first_line else None
        ) from None
    return parents


def _refuse_clashes(parse: Parse) -> None:
    names: dict[tuple[str, str, str], Node] = {}
    relations: dict[tuple[str, str, str], Node] = {}
    for node in parse.parsed.nodes.values():
        if node.kind in DATA_KINDS:
            other = names.setdefault((node.package, node.name, str(node.details.get("version"))), node)
            if other is not node:
                raise ProjectError(
                    f"'{node.name}' is also the name of {other.file}", file=node.file, fix="Rename one of them."
                )
        if node.output and (other := relations.setdefault(parse.setup.dialect.key(node.output), node)) is not node:
            raise ProjectError(
                f"'{node.name}' and '{other.name}' ({other.file}) would both be built as {node.output}",
                file=node.file,
                fix="Give one of them another alias or schema.",
            )


def _check_access(parse: Parse, node: Node, parents: list[Node]) -> None:
    group = node.config.get("group")
    if group and group not in parse.parsed.groups:
        raise ProjectError(
            f"the group '{group}' is not declared", file=node.file, fix=suggest(str(group), parse.parsed.groups)
        )
    for parent in parents:
        access = parent.config.get("access", "protected")
        if parent.kind is not NodeKind.MODEL or node.kind is NodeKind.UNIT_TEST:
            continue
        if access == "private" and parent.config.get("group") != group:
            raise ProjectError(
                f"model '{parent.name}' is private to the group '{parent.config.get('group')}'", file=node.file
            )
        if (
            access != "public"
            and parent.package != node.package
            and parse.setup.packages[parent.package].raw.get("restrict-access")
        ):
            raise ProjectError(f"model '{parent.name}' is not public, and its package restricts access", file=node.file)
