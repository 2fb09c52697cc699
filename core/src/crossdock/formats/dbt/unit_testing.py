"""Running a unit test. The model's query reads the given rows in place of its inputs, and writes nothing."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from crossdock.adapter import Column, Dialect, MissingRelationError
from crossdock.errors import ProjectError, suggest
from crossdock.formats.dbt.context.base import REQUIRED
from crossdock.formats.dbt.context.relation import DbtRelation
from crossdock.formats.dbt.context.running import RunScope
from crossdock.materialize import Build, Materialization, Outcome
from crossdock.project.nodes import Node, NodeKind
from crossdock.project.sql_text import with_ctes, without_terminator
from crossdock.project.status import Status
from crossdock.run.state import Run

if TYPE_CHECKING:
    from crossdock.formats.dbt.project import DbtProject

_ROWS_SHOWN = 10


class UnitScope(RunScope):
    def __init__(self, project: "DbtProject", run: Run, test: Node) -> None:
        super().__init__(project, run, project.nodes[test.depends_on[0]])
        definition = test.details["definition"]
        overrides = definition["overrides"]
        self.variables = {**self.variables, **overrides["vars"]}
        self._env = overrides["env_vars"]
        self._columns: dict[str, list[Column]] = {}
        self._given = {self._named_by(given["input"], test).id: given for given in definition["given"]}
        if self.node.materialization == "incremental" and "is_incremental" not in overrides["macros"]:
            raise ProjectError("a unit test of an incremental model must override the macro 'is_incremental'")
        for name, value in overrides["macros"].items():
            self.macros.stand_ins[name.removeprefix("dbt.")] = lambda *args, value=value, **kwargs: value
        if self.node.id in self._given:
            self.extra["this"] = self.relation_of(self.node)

    def _named_by(self, call: str, test: Node) -> Node:
        resolver = _Resolver(self.project, self.run, self.node)
        node = self.node if call == "this" else self.setup.jinja.value(f"{{{{ {call} }}}}", resolver.lookup, test.file)
        if not isinstance(node, Node):
            raise ProjectError(f"the input {call} must be a ref(), a source() or this")
        return node

    def env_var(self, var: str, default: Any = REQUIRED) -> Any:
        return self._env[var] if var in self._env else super().env_var(var, default)

    def known_columns(self, relation: DbtRelation) -> list[Column] | None:
        return self._columns.get(relation.identifier or "")

    def relation_of(self, other: Node) -> DbtRelation:
        dialect, given = self.dialect, self._given.get(other.id)
        if given is None and other.kind is NodeKind.SEED:
            return super().relation_of(other)
        if given is None:
            raise ProjectError(
                f"the model reads '{other.label}', which is not under 'given'",
                fix="Add it, with 'rows: []' if it may be empty.",
            )
        name = f"__dbt__cte__{list(self._given).index(other.id)}"
        if name not in self.ctes:
            if given["format"] == "sql":
                self.ctes[name] = without_terminator(given["rows"], dialect.backslash_escapes)
                self._columns[name] = self.as_authored(self.describe(self.ctes[name]))
            else:
                self._columns[name] = self._real_columns(other)
                self.ctes[name] = rows_as_query(dialect, given["rows"], self._columns[name], other.label)
        return DbtRelation(dialect, identifier=name, type=DbtRelation.Table, _quoted=(False, False, False))

    def _real_columns(self, other: Node) -> list[Column]:
        scope = RunScope(self.project, self.run, self.node)
        sql = f"select * from {scope.relation_of(other)}"
        try:
            return self.as_authored(self.describe(with_ctes(sql, scope.ctes)))
        except MissingRelationError:
            raise ProjectError(
                f"'{other.label}' must exist, to give its columns' types",
                fix="Build it first (--empty is enough), or give its rows with 'format: sql'.",
            ) from None


class _Resolver(RunScope):
    """Makes `ref` and `source` give the node itself."""

    def relation_of(self, other: Node) -> Any:
        return other

    def declared(self, other: Node, call: str) -> Node:
        return other


def rows_as_query(dialect: Dialect, rows: Sequence[dict[str, Any]], columns: Sequence[Column], owner: str) -> str:
    """Columns that a row leaves out are NULL."""
    known = [column.name.lower() for column in columns]

    def select(row: dict[str, Any]) -> str:
        values = {name.lower(): value for name, value in row.items()}
        if unknown := [name for name in values if name not in known]:
            raise ProjectError(f"'{owner}' has no column '{unknown[0]}'", fix=suggest(unknown[0], known))
        return "select " + ", ".join(
            f"{dialect.typed_literal(values.get(column.name.lower()), column.type)} as {dialect.quote(column.name)}"
            for column in columns
        )

    return "\nunion all ".join(map(select, rows)) if rows else f"{select({})} limit 0"


def _run_unit_test(build: Build) -> Outcome:
    connection, dialect = build.connection, build.dialect
    expect, query = build.node.details["definition"]["expect"], build.query()
    columns = connection.describe(query)
    if expect["format"] == "sql":
        expected = build.query(expect["rows"])
        named = {column.name.lower() for column in connection.describe(expected)}
    else:
        expected = rows_as_query(dialect, expect["rows"], columns, "the model")
        named = {name.lower() for row in expect["rows"] for name in row}
    names = [column.name for column in columns if column.name.lower() in named or not named]
    if len(names) < len(named):
        raise ProjectError(f"the model has no column '{min(named - {name.lower() for name in names})}'")
    # In one query, both sides come back in the same types.
    sides = " union all ".join(
        f"select {side} as crossdock_side, {dialect.column_list(names)} from (\n{sql}\n) side_{side}"
        for side, sql in enumerate((query, expected))
    )
    rows = connection.execute(sides).rows
    actual, wanted = (Counter(tuple(map(_hashable, row[1:])) for row in rows if row[0] == side) for side in (0, 1))
    if actual == wanted:
        return Outcome("", Status.PASS, 0)
    lines = [f"the rows differ from those expected ({', '.join(names)})"]
    for label, extra in (("expected, but missing:", wanted - actual), ("not expected:", actual - wanted)):
        lines += [f"  {label} {', '.join(map(str, row))}" for row in list(extra.elements())[:_ROWS_SHOWN]]
    return Outcome("\n".join(lines), Status.FAIL, 1)


def _hashable(value: Any) -> Any:
    return repr(value) if isinstance(value, dict | list) or value != value else value


UNIT_TEST = Materialization("unit", _run_unit_test)
