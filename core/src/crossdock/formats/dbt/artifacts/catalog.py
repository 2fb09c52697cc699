"""`catalog.json` (v1)."""

from collections.abc import Sequence
from typing import Any

from crossdock.formats.dbt.artifacts.files import metadata
from crossdock.formats.dbt.setup import Setup
from crossdock.project.nodes import NodeKind
from crossdock.run.results import Described

_TYPES = {"table": "BASE TABLE", "view": "VIEW", "materialized_view": "MATERIALIZED VIEW", "external": "EXTERNAL TABLE"}


def catalog(setup: Setup, relations: Sequence[Described]) -> dict[str, Any]:
    sections: dict[str, dict[str, Any]] = {"nodes": {}, "sources": {}}
    for item in relations:
        stored = setup.dialect.stored(item.relation)
        sections["sources" if item.node.kind is NodeKind.SOURCE else "nodes"][item.node.id] = {
            "metadata": {
                "type": _TYPES[stored.kind or "table"],
                "database": stored.database,
                "schema": stored.schema,
                "name": stored.name,
            },
            "columns": {
                column.name: {"name": column.name, "type": column.type, "index": index}
                for index, column in enumerate(item.columns, 1)
            },
            "stats": {},
            "unique_id": item.node.id,
        }
    return {"metadata": metadata(setup, "catalog/v1"), **sections, "errors": None}
