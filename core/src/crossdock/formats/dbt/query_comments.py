"""`query-comment`: text that goes with every statement. Without the setting, nothing is added."""

from typing import TYPE_CHECKING

from crossdock.formats.dbt.context.parsing import ParseScope
from crossdock.project.nodes import Node

if TYPE_CHECKING:
    from crossdock.formats.dbt.project import DbtProject


class QueryComments:
    def __init__(self, project: "DbtProject") -> None:
        self._project = project
        setting = project.setup.root.setting("query-comment", (dict, str), "")
        setting = setting if isinstance(setting, dict) else {"comment": setting}
        self._template, self._append = setting.get("comment"), setting.get("append")
        self._by_node: dict[str, str] = {}

    def added_to(self, sql: str, node: Node) -> str:
        if not self._template:
            return sql
        if node.id not in self._by_node:
            # A scope that cannot query, since its queries would need a comment too.
            scope = ParseScope(self._project.setup, self._project.macros, node)
            scope.extra |= {"node": scope.model, "connection_name": node.id}
            text = scope.render(str(self._template), self._project.setup.root.file).strip()
            self._by_node[node.id] = text and "/* " + text.replace("*/", "* /").replace("/*", "/ *") + " */"
        comment = self._by_node[node.id]
        return f"{sql}\n{comment}" if self._append else f"{comment}\n{sql}"
