"""A node as the manifest has it. Templates see the same, as `model` and in `graph`."""

from typing import TYPE_CHECKING, Any

import msgspec

from crossdock.adapter import Relation
from crossdock.formats.dbt.configs import with_defaults
from crossdock.project.nodes import FreshnessPolicy, Node, NodeKind

if TYPE_CHECKING:
    from crossdock.formats.dbt.setup import Setup

_CONSTRAINT: dict[str, Any] = {
    "type": None,
    "name": None,
    "expression": None,
    "warn_unenforced": True,
    "warn_unsupported": True,
    "to": None,
    "to_columns": [],
}


def original_path(setup: "Setup", package: str, file: str) -> str:
    """From the package's own folder."""
    return file.removeprefix(setup.packages[package].prefix) if package in setup.packages else file


def node_entry(setup: "Setup", node: Node) -> dict[str, Any]:
    details, config = node.details, with_defaults(node)
    file = original_path(setup, node.package, node.file)
    entry: dict[str, Any] = {
        "name": node.name,
        "resource_type": node.kind.value,
        "package_name": node.package,
        "path": details.get("path", file),
        "original_file_path": file,
        "unique_id": node.id,
        "fqn": node.path,
        "description": node.description,
        "config": config,
    }
    depends_on = {"macros": details.get("macros", []), "nodes": node.depends_on}
    if node.kind is NodeKind.UNIT_TEST:
        return {**entry, **details["definition"], "depends_on": depends_on, "checksum": details["checksum"]}
    entry["tags"], entry["meta"], entry["unrendered_config"] = node.tags, config["meta"], node.config
    if node.kind is NodeKind.SOURCE:
        return entry | _source_fields(setup, node, config)
    if node.kind is NodeKind.SEED:
        entry["depends_on"] = {"macros": depends_on["macros"]}
        entry["root_path"] = str(setup.packages[node.package].folder)
    else:
        entry["depends_on"], entry["metrics"] = depends_on, []
        entry["refs"] = msgspec.to_builtins(details["refs"]) if "refs" in details else []
        entry["sources"] = [list(source) for source in details.get("sources", ())]
    if node.kind is NodeKind.EXPOSURE:
        return entry | {key: details[key] for key in ("type", "owner", "label", "maturity", "url")}
    return _add_code_fields(entry, setup, node, config)


def _add_code_fields(entry: dict[str, Any], setup: "Setup", node: Node, config: dict[str, Any]) -> dict[str, Any]:
    details, relation = node.details, node.relation or Relation(None, "", node.name)
    if "checksum" in details:
        checksum = {"name": "sha256", "checksum": details["checksum"]}
    else:
        checksum = (
            {"name": "path", "checksum": node.file} if node.kind is NodeKind.SEED else {"name": "none", "checksum": ""}
        )
    entry |= {
        "database": relation.database,
        "schema": relation.schema,
        "alias": relation.name,
        "relation_name": setup.dialect.render(relation) if node.output else None,
        "checksum": checksum,
        "columns": _columns(node),
        "group": config["group"],
        "docs": config.get("docs") or {"show": True, "node_color": None},
        "patch_path": node.described_in and f"{node.package}://{original_path(setup, node.package, node.described_in)}",
        "raw_code": details.get("raw_code", ""),
    }
    if node.kind is not NodeKind.SEED:
        entry["language"] = details.get("language", "sql")
        entry["contract"] = {"enforced": False, "alias_types": True, **config.get("contract", {}), "checksum": None}
    if node.kind is NodeKind.MODEL:
        entry["access"] = config["access"]
        entry["constraints"] = [_CONSTRAINT | {"columns": []} | item for item in details.get("constraints", ())]
        entry |= {key: details.get(key) for key in ("version", "latest_version", "deprecation_date", "time_spine")}
    elif "test_metadata" in details:
        tested = details["tested"].split(".")
        entry["test_metadata"], entry["column_name"] = details["test_metadata"], details["column_name"]
        entry["attached_node"] = None if tested[0] == "source" else details["tested"]
        entry["file_key_name"] = f"{tested[0]}s.{tested[2]}"
    elif "index" in details:
        entry["index"] = details["index"]
    return entry


def _columns(node: Node) -> dict[str, Any]:
    return {
        name: {
            "name": name,
            "description": "",
            "meta": {},
            "data_type": None,
            "quote": None,
            "tags": [],
            **column,
            "constraints": [_CONSTRAINT | item for item in column.get("constraints", ())],
            "config": {"meta": column.get("meta", {}), "tags": column.get("tags", [])},
        }
        for name, column in node.columns.items()
    }


def freshness_criteria(policy: FreshnessPolicy | None) -> dict[str, Any]:
    policy, unset = policy or FreshnessPolicy(), {"count": None, "period": None}
    return {
        "warn_after": msgspec.to_builtins(policy.warn_after) or unset,
        "error_after": msgspec.to_builtins(policy.error_after) or unset,
        "filter": policy.filter,
    }


def _source_fields(setup: "Setup", node: Node, config: dict[str, Any]) -> dict[str, Any]:
    assert node.relation is not None
    details = node.details
    config["freshness"] = freshness_criteria(node.freshness)
    return {
        "database": node.relation.database,
        "schema": node.relation.schema,
        "identifier": node.relation.name,
        "relation_name": setup.dialect.render(node.relation),
        "source_name": node.path[-2],
        "columns": _columns(node),
        "quoting": {part: details["quoting"].get(part) for part in ("database", "schema", "identifier", "column")},
        **{key: details[key] for key in ("source_description", "loader", "source_meta", "external")},
        **{key: config.get(key) for key in ("freshness", "loaded_at_field", "loaded_at_query")},
    }
