"""Creating a relation from a query, held to its declared columns and constraints if it has a contract."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from crossdock.adapter import Column, ProjectError, RelationKind
from crossdock.adapter.types import split_type
from crossdock.materialize.build import Build

_KEYWORDS = {"not_null": "not null", "unique": "unique", "primary_key": "primary key", "check": "check"}


def create(build: Build, kind: RelationKind, query: str) -> int | None:
    """Replace the node's relation. Gives the number of rows, where the driver says."""
    check_contract(build, query)
    declared = build.config.get("contract_columns")
    if declared is None or kind is not RelationKind.TABLE:
        return build.replace(kind, query)
    connection, dialect = build.connection, build.dialect
    columns = dialect.nest(
        [
            Column(item["name"], " ".join([_type(build, item, query), *_clauses(build, item["constraints"], query)]))
            for item in declared
        ]
    )
    constraints = list(_clauses(build, build.config["table_constraints"], query))
    names = [column.name for column in columns]
    change = replace(build.replacement(kind), has_constraints=True)
    with build.steps.staging(connection, change.target) as staged:
        connection.execute(dialect.create_table(staged, columns, build.config, constraints))
        ordered = f"select {dialect.column_list(names)} from (\n{query}\n) contracted"
        rows = connection.execute(dialect.preamble(query, build.config) + dialect.insert(staged, names, ordered))
        build.steps.swap(connection, change, staged)
    build.record(change.target)
    return rows.affected


def check_contract(build: Build, query: str) -> None:
    declared = build.config.get("contract_columns")
    if declared is None:
        return
    if not declared:
        raise ProjectError("the contract is enforced, but it declares no columns")
    dialect = build.dialect
    columns = dialect.nest([Column(item["name"], _type(build, item, query)) for item in declared])
    # The warehouse spells both sides, so that `int` and `integer` agree. Sizes are not compared.
    nulls = ", ".join(f"{dialect.cast('null', column.type)} as {dialect.quote(column.name)}" for column in columns)
    wanted, found = (
        {column.name.lower(): split_type(column.type)[0].lower() for column in build.connection.describe(sql)}
        for sql in (f"select {nulls}", query)
    )
    problems = [f"'{name}' is not in the contract" for name in found if name not in wanted]
    for name, type_name in wanted.items():
        if name not in found:
            problems.append(f"'{name}' is missing from the query")
        elif found[name] != type_name and found[name] and type_name:
            problems.append(f"'{name}' is {found[name]}, not {type_name}")
    if problems:
        raise ProjectError("the query breaks its contract: " + "; ".join(problems))


def _type(build: Build, column: Mapping[str, Any], query: str) -> str:
    def scale() -> int:
        types = {found.name.lower(): found.type for found in build.connection.describe(query)}
        return split_type(types.get(column["name"].lower(), ""))[2] or 0

    return build.rewriter.type_name(column["type"], scale)


def _clauses(build: Build, constraints: Iterable[Mapping[str, Any]], query: str) -> Iterator[str]:
    for constraint in constraints:
        kind, expression = constraint.get("type"), constraint.get("expression") or ""
        if kind not in (*_KEYWORDS, "foreign_key", "custom"):
            raise ProjectError(f"'{kind}' is not a type of constraint")
        if kind != "custom" and kind not in build.dialect.capabilities.constraints:
            if constraint.get("warn_unsupported", True):
                build.warn(f"{build.dialect.display_name} has no {kind} constraint, so it is left out")
            continue
        columns = f"({', '.join(constraint['columns'])})" if constraint.get("columns") and kind != "check" else ""
        if kind == "check":
            expression = build.rewriter.expression(expression, {"": query})
        if kind == "foreign_key":
            target = (
                f"{constraint['to']} ({', '.join(constraint['to_columns'])})" if constraint.get("to") else expression
            )
            words = [columns and f"foreign key {columns}", "references", target]
        else:
            words = [_KEYWORDS.get(kind, ""), columns, f"({expression})" if kind == "check" else expression]
        name = f"constraint {constraint['name']}" if constraint.get("name") and kind != "not_null" else ""
        yield build.dialect.constraint(kind, " ".join(filter(None, [name, *words])))
