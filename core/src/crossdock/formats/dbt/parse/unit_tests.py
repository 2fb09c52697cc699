"""Unit tests: a model, rows for each of its inputs, and the rows that it should give."""

import hashlib
import io
from typing import Any

from crossdock.errors import ProjectError, suggest
from crossdock.formats.dbt.inventory import File
from crossdock.formats.dbt.parse.properties import Entry
from crossdock.formats.dbt.parse.state import Parse
from crossdock.formats.dbt.references import Ref
from crossdock.materialize.csv_rows import CsvRows
from crossdock.project.nodes import Node, NodeKind


def add_unit_tests(parse: Parse, entries: list[Entry], files: list[File]) -> None:
    fixtures = {(file.package, file.stem): file for file in files if file.role == "fixture"}
    models: dict[str, list[Node]] = {}
    for node in (*parse.parsed.nodes.values(), *parse.parsed.disabled) if entries else ():
        if node.kind is NodeKind.MODEL:
            models.setdefault(node.name, []).append(node)
    for entry in entries:
        name, file = entry.text("model") or "", entry.file
        if name not in models:
            raise entry.error(f"there is no model '{name}' to test", suggest(name, models))
        definition = {
            "model": name,
            "given": [
                {"input": _input(entry, given), **_rows(entry, given, fixtures)} for given in entry.sequence("given")
            ],
            "expect": _rows(entry, entry.mapping("expect"), fixtures),
            "overrides": {key: entry.mapping("overrides").get(key) or {} for key in ("macros", "vars", "env_vars")},
        }
        for version in dict.fromkeys(model.details.get("version") for model in models[name]):
            chosen = {key: list(map(str, listed)) for key, listed in entry.mapping("versions").items()}
            if str(version) in chosen.get("exclude", ()) or str(version) not in chosen.get("include", [str(version)]):
                continue
            node = Node(
                id=f"unit_test.{file.package}.{name}.{entry.name}{'' if version is None else f'_v{version}'}",
                kind=NodeKind.UNIT_TEST,
                name=entry.name,
                package=file.package,
                file=file.path,
                path=[file.package, *file.folders, name, entry.name],
                materialization="unit",
                description=entry.text("description") or "",
                details={
                    "path": file.inner_path,
                    "definition": definition | {"version": version},
                    "checksum": hashlib.sha256(repr(definition).encode()).hexdigest(),
                    "refs": [Ref(name, None, version)],
                },
            )
            parse.configure(node, entry.config_layers("meta", "tags"))
            parse.add(node)


def _input(entry: Entry, given: Any) -> str:
    if not isinstance(given, dict) or not isinstance(given.get("input"), str):
        raise entry.error("each item under 'given' needs an 'input', such as ref('orders')")
    return str(given["input"]).strip()


def _rows(entry: Entry, block: dict[str, Any], fixtures: dict[tuple[str, str], File]) -> dict[str, Any]:
    form, rows, fixture = block.get("format", "dict"), block.get("rows"), block.get("fixture")
    file = None
    if fixture:
        fixture = str(fixture)
        if (entry.file.package, fixture) not in fixtures:
            raise entry.error(f"there is no fixture '{fixture}'", suggest(fixture, (name for _, name in fixtures)))
        found = fixtures[entry.file.package, fixture]
        rows, file = found.text, found.path
    if form == "csv" and isinstance(rows, str):
        try:
            table = CsvRows(io.StringIO(rows.rstrip()), file)
            rows = [{name: value or None for name, value in zip(table.names, row, strict=True)} for row in table]
        except ProjectError as error:
            raise error if file else entry.error(error.cause, error.fix) from None
    is_table = isinstance(rows, list) and all(isinstance(row, dict) for row in rows)
    if not (isinstance(rows, str) if form == "sql" else is_table and form in ("dict", "csv")):
        raise entry.error(
            f"its 'rows' do not fit the format '{form}'", "Use dict, csv or sql, with a value for each column."
        )
    return {"rows": rows, "format": form, "fixture": fixture}
