"""What the page says about each node."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt

from crossdock.errors import CrossdockError
from crossdock.freshness.impact import affected
from crossdock.project.files import decode, read_bytes
from crossdock.project.nodes import TEST_KINDS, Node, NodeKind
from crossdock.run.building import for_target
from crossdock.run.results import Described
from crossdock.run.state import Run
from crossdock.site.lineage import names

_WITHOUT_SQL = {NodeKind.SOURCE, NodeKind.SEED, NodeKind.EXPOSURE}


class Entries:
    """`places` gives the index by which the page refers to a node. `described` is None if nobody asked."""

    def __init__(self, run: Run, places: Mapping[str, int], described: Sequence[Described] | None) -> None:
        self._run, self._places = run, places
        self._asked = described is not None
        self._described = {own.node.id: own for own in described or ()}
        # HTML stays text, and an image would be a request.
        markdown = MarkdownIt("js-default").disable("image")
        self._prose = cache(lambda text: markdown.render(run.host.secrets.scrub(text)))

    def of(self, nodes: Mapping[str, Node], *, compiled: bool) -> list[dict[str, Any]]:
        entries = {key: self._outline(nodes[key], name) for key, name in names(nodes).items()}
        shown = [node for node in nodes.values() if not entries[node.id]["hidden"]]
        for node in shown:
            entries[node.id] |= self._details(node)
        if compiled:
            self._compile({node.id: entries[node.id] for node in shown if node.kind not in _WITHOUT_SQL})
        return list(entries.values())

    def _outline(self, node: Node, name: str) -> dict[str, Any]:
        places, docs = self._places, node.config.get("docs")
        behind = affected(self._run.project.graph, node.id) if node.kind is NodeKind.SOURCE else ()
        return {
            "id": node.id,
            "kind": node.kind.value,
            "name": name,
            "hidden": isinstance(docs, dict) and docs.get("show") is False,
            "parents": [places[parent] for parent in dict.fromkeys(node.depends_on) if parent in places],
            "affected": [places[own.id] for own in behind if own.id in places],
        }

    def _details(self, node: Node) -> dict[str, Any]:
        project, found = self._run.project, self._described.get(node.id)
        extra = project.describe(node)
        relation = found.relation if found else node.relation if node.kind is NodeKind.SOURCE else node.output
        name = relation and self._run.sessions[node.connection].dialect.render(relation)
        owner = extra.get("owner")
        facts = {
            "Relation": name and name + (" (not in the warehouse)" if self._asked and not found else ""),
            "Built as": node.kind not in _WITHOUT_SQL and node.materialization,
            "Connection": len(project.targets) > 1 and node.connection,
            "Owner": isinstance(owner, dict) and ", ".join(str(part) for part in owner.values() if part),
            "Address": extra.get("url"),
            "File": node.file,
            "Tags": ", ".join(node.tags),
        }
        tests = (project.nodes[child] for child in dict.fromkeys(project.graph.children[node.id]))
        return {
            "html": self._prose(node.description or extra.get("source_description") or ""),
            "facts": [[title, str(value)] for title, value in facts.items() if value],
            "columns": self._columns(node, found),
            "tests": [
                [test.name, str(project.describe(test).get("column_name") or "")]
                for test in tests
                if test.kind in TEST_KINDS
            ],
            "raw": extra.get("raw_code") or self._own_file(node),
        }

    def _columns(self, node: Node, found: Described | None) -> list[dict[str, Any]]:
        """The warehouse's columns in its order, then those that are only declared."""
        declared = {name.strip('"`').lower(): (name, column) for name, column in node.columns.items()}
        rows = [
            (own.name, own.type, declared.pop(own.name.lower(), ("", {}))[1], False)
            for own in (found.columns if found else ())
        ]
        rows += [(name, column.get("data_type") or "", column, bool(found)) for name, column in declared.values()]
        return [
            {
                "name": name,
                "type": str(kind),
                "html": self._prose(str(column.get("description") or "")),
                "absent": absent,
            }
            for name, kind, column, absent in rows
        ]

    def _own_file(self, node: Node) -> str | None:
        """Only files of code: a settings file can hold other nodes, and credentials."""
        path = self._run.host.settings.project_dir / node.file
        if path.suffix in (".sql", ".py") and path.is_file():
            return decode(read_bytes(path, node.file), node.file)
        return None

    def _compile(self, entries: Mapping[str, dict[str, Any]]) -> None:
        run = self._run

        def compile_one(node_id: str) -> bool:
            node = run.project.nodes[node_id]
            try:
                with run.working_on(node):
                    sql = run.project.compile(node, run).sql
                    entries[node_id]["compiled"] = sql and for_target(run, node, sql)
            except CrossdockError as error:
                entries[node_id]["problem"] = str(error)
            return True

        run.schedule({node_id: [] for node_id in entries}, set(entries), compile_one, lambda key, failure: None)
        if run.interrupted:
            raise KeyboardInterrupt
        for entry in entries.values():
            if "problem" in entry:
                run.host.warn(f"The page has no compiled SQL for {entry['name']}. {entry['problem']}")
