"""Model versions: one YAML entry that describes several files."""

from collections.abc import Container
from typing import Any

from crossdock.formats.dbt.configs import as_list, merge
from crossdock.formats.dbt.parse.properties import Entry
from crossdock.formats.dbt.references import version_order


def versions_by_file(model: Entry, file_names: Container[str]) -> dict[str, Entry]:
    """An entry for each version, by the name of its file. A model without versions is its own one."""
    versions = model.sequence("versions")
    if not versions:
        return {model.name: model}
    if not all(isinstance(version, dict) and version.get("v") is not None for version in versions):
        raise model.error("every item under 'versions' needs a 'v'")
    numbers = [version["v"] for version in versions]
    latest = model.values.get("latest_version", max(numbers, key=version_order))
    if str(latest) not in map(str, numbers):
        raise model.error(f"latest_version {latest} is not one of its versions")
    found = {}
    for version in versions:
        name = version.get("defined_in") or f"{model.name}_v{version['v']}"
        if name not in file_names and str(version["v"]) == str(latest):
            name = model.name
        own = Entry(model.file, version, model.name)
        inherited = {key: value for key, value in model.values.items() if key != "versions"}
        if "tests" in version or "data_tests" in version:
            inherited = {key: value for key, value in inherited.items() if key not in ("tests", "data_tests")}
        config = merge([model.mapping("config"), own.mapping("config")])
        values = {**inherited, **version, "latest_version": latest, "config": config, "columns": _columns(model, own)}
        found[name] = Entry(model.file, values, model.name)
    return found


def _columns(model: Entry, version: Entry) -> list[Any]:
    listed = [column for column in version.sequence("columns") if isinstance(column, dict)]
    own = [column for column in listed if "name" in column]
    rule = next((column for column in listed if "name" not in column), {})
    include = rule.get("include", "all")
    left_out = {*as_list(rule.get("exclude")), *(column["name"] for column in own)}
    kept = [
        column
        for column in model.sequence("columns")
        if isinstance(column, dict)
        and column.get("name") not in left_out
        and (include in ("all", "*") or column.get("name") in include)
    ]
    return [*kept, *own]
