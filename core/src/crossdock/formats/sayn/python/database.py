"""A database, as a Python task sees it."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any
from uuid import UUID

from msgspec import structs

from crossdock.adapter import Relation, RelationKind, Replacement, SqlAlchemyConnection
from crossdock.errors import ProjectError, UnsupportedError
from crossdock.formats.sayn.copying import write_through_stage
from crossdock.formats.sayn.names import Table, parse_table
from crossdock.formats.sayn.scripts import run_script
from crossdock.formats.sayn.setup import Setup
from crossdock.formats.sayn.task_types import Building
from crossdock.materialize import Build, Hook, Job
from crossdock.project.nodes import Node
from crossdock.project.own_settings import checked
from crossdock.run.state import Run
from crossdock.transfer.loading import replace_with_data

if TYPE_CHECKING:
    import pyarrow as pa

_PLACEHOLDER = re.compile(r"%%|%\((\w+)\)s|'[^']*'|(?<![:\w]):(\w+)")
_BATCH_ROWS = 50_000


class Database:
    def __init__(self, name: str, setup: Setup, running: Callable[[], tuple[Run, Build]]) -> None:
        self.name, self.db_type = name, setup.credentials.types.get(name)
        self._setup, self._running = setup, running

    @property
    def engine(self) -> Any:
        run, node = self._place()
        connection = run.connection(node)
        if not isinstance(connection, SqlAlchemyConnection):
            raise UnsupportedError(f"{connection.dialect.display_name} has no SQLAlchemy engine")
        run.sessions[node.connection].catalog.doubt()
        return connection.engine

    def execute(self, script: str) -> None:
        run_script(*self._place(), script)

    def read_data(self, query: str, **params: Any) -> list[dict[str, Any]]:
        run, node = self._place()
        literal = run.author(node).dialect.literal

        def bound(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            if name not in params:
                return match[0].replace("%%", "%") if "%(" in query else match[0]
            value = params[name]
            return f"({', '.join(map(literal, value))})" if isinstance(value, tuple) else literal(value)

        found = run.execute(_PLACEHOLDER.sub(bound, query) if params else query, node)
        return [dict(zip(found.columns, row, strict=True)) for row in found.rows]

    def load_data(
        self,
        table: str,
        data: Iterable[Mapping[str, Any]],
        db: str | None = None,
        schema: str | None = None,
        batch_size: int | None = None,
        replace: bool = False,
        **ddl: Any,
    ) -> int:
        settings = checked(ddl, Building, self._place()[1].file)
        named = parse_table(table.replace('"', "").replace("`", ""), self.name)
        place = Table(self.name, db or named.database, schema or named.schema, named.name)
        build = self._build_for(self._setup.naming.relation(place), settings)
        rows, json_columns = _as_arrow(data, batch_size or _BATCH_ROWS)
        if rows is None:
            return 0
        dialect = build.dialect
        rows = rows.rename_columns([dialect.column_name(name) for name in rows.column_names])
        types = {dialect.column_name(name): dialect.types.get("json", dialect.types["text"]) for name in json_columns}
        types |= {dialect.column_name(column.name): column.type for column in settings.column_entries() if column.type}
        appends = not replace and build.find(build.relation) is not None
        if appends:
            held = {column.name.lower(): column.type for column in build.connection.columns(build.relation)}
            if unknown := [name for name in rows.column_names if name.lower() not in held]:
                raise ProjectError(f"{build.relation} has no column '{unknown[0]}'", fix="Pass replace=True.")
            types = {name: held[name.lower()] for name in rows.column_names if held[name.lower()]}
        reader = rows.to_reader()

        def fill(change: Replacement) -> int:
            return replace_with_data(build.connection, build.steps, change, reader, types)

        if appends:
            write_through_stage(build, fill)
        else:
            with build.hooks():
                fill(change := build.replacement(RelationKind.TABLE))
                build.record(change.target)
        return rows.num_rows

    def _place(self) -> tuple[Run, Node]:
        """The running task, as if it were a node of this connection."""
        run, build = self._running()
        credentials = self._setup.credentials
        if self.name == credentials.default:
            return run, build.node
        config = {"meta": {"crossdock": {"dialect": credentials.target(self.name).adapter.name}}}
        return run, structs.replace(build.node, connection=credentials.connection(self.name), config=config)

    def _build_for(self, relation: Relation, settings: Building) -> Build:
        run, node = self._place()
        session = run.sessions[node.connection]
        session.catalog.prepare([relation], session.target.adapter.steps, create=True)
        return replace(
            self._running()[1],
            node=structs.replace(node, relation=relation),
            job=Job(
                after=[Hook(hook.sql.strip) for hook in settings.post_hook],
                # Records may leave out some of the table's columns.
                settings={"incremental_strategy": "append", "on_schema_change": "append_new_columns"},
            ),
            connection=run.connection(node),
            steps=session.target.adapter.steps,
            full_refresh=False,
            find=session.catalog.find,
            record=session.catalog.record,
            execute_user_sql=self.execute,
        )


def _as_arrow(records: Iterable[Mapping[str, Any]], batch_rows: int) -> "tuple[pa.Table | None, set[str]]":
    """Each column takes the type that fits all of its values. Also gives the columns that hold JSON."""
    import pyarrow as pa

    json_columns: set[str] = set()

    def plain(name: str, value: Any) -> Any:
        if isinstance(value, dict | list):
            json_columns.add(name)
            return json.dumps(value, default=str)
        return str(value) if isinstance(value, UUID) else value

    remaining, parts = iter(records), []
    try:
        while batch := list(islice(remaining, batch_rows)):
            names = dict.fromkeys(name for record in batch for name in record)
            parts.append(pa.table({name: [plain(name, record.get(name)) for record in batch] for name in names}))
        return (pa.concat_tables(parts, promote_options="permissive") if parts else None), json_columns
    except pa.ArrowException as error:
        raise ProjectError(f"load_data needs one type for each column: {error}") from None
