"""Metrics and semantic models. They are never checked or run, but packages that audit a project read them."""

import re
from typing import Any

from crossdock.formats.dbt.configs import as_list
from crossdock.formats.dbt.inventory import File
from crossdock.formats.dbt.parse.state import Parse


def describe_semantic_layer(parse: Parse, written: list[tuple[File, str, dict[str, Any]]]) -> None:
    if not written:
        return
    ids = [f"{section.removesuffix('s')}.{file.package}.{item['name']}" for file, section, item in written]
    providers = {("model", node.name): node.id for node in parse.parsed.nodes.values() if node.output}
    for unique_id, (_, section, item) in zip(ids, written, strict=True):
        providers[section, item["name"]] = unique_id
        providers |= {("measure", _named(measure)["name"]): unique_id for measure in as_list(item.get("measures"))}
    for unique_id, (file, section, item) in zip(ids, written, strict=True):
        given = item["type_params"] if isinstance(item.get("type_params"), dict) else {}
        parameters = dict.fromkeys(("expr", "window", "grain_to_date", "cumulative_type_params")) | given
        parameters |= {
            key: _named(given[key]) if given.get(key) else None for key in ("measure", "numerator", "denominator")
        }
        inputs = [("model", name) for name in re.findall(r"""['"](\w+)['"]""", str(item.get("model")))]
        inputs += [("measure", _named(measure)["name"]) for measure in as_list(given.get("measure"))]
        inputs += [
            ("metrics", _named(other)["name"])
            for key in ("metrics", "numerator", "denominator")
            for other in as_list(given.get(key))
        ]
        filters = [{"where_sql_template": text} for text in as_list(item.get("filter"))]
        parse.parsed.semantic_layer.setdefault(section, {})[unique_id] = {
            "description": "",
            "label": None,
            "meta": {},
            **item,
            "filter": {"where_filters": filters} if filters else None,
            "type_params": parameters,
            "unique_id": unique_id,
            "resource_type": section.removesuffix("s"),
            "package_name": file.package,
            "original_file_path": file.path,
            "depends_on": {"macros": [], "nodes": [providers[key] for key in inputs if key in providers]},
        }


def _named(reference: Any) -> dict[str, Any]:
    return {"name": None, "alias": None, **(reference if isinstance(reference, dict) else {"name": reference})}
