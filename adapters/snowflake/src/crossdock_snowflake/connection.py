import io
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

from crossdock.adapter import (
    Column,
    Config,
    DatabaseError,
    MissingRelationError,
    Relation,
    RelationKind,
    Rows,
    SqlAlchemyConnection,
    TransientError,
)
from crossdock_snowflake.dialect import DIALECT
from crossdock_snowflake.loading import load_through_stage
from crossdock_snowflake.profile import SnowflakeProfile
from crossdock_snowflake.sign_in import driver_arguments

if TYPE_CHECKING:
    import pyarrow as pa

# The most that `show` gives at once.
PAGE_ROWS = 10_000
_KINDS = {"TABLE": RelationKind.TABLE, "VIEW": RelationKind.VIEW, "MATERIALIZED_VIEW": RelationKind.MATERIALIZED_VIEW}
_MISSING = "002003"
# From `show`, a missing schema or database. From other statements it can mean a warehouse or a role.
_CANNOT_BE_PERFORMED = "002043"
# A lock that was not granted in time, and a session or its token that has ended.
_TRANSIENT_CODES = ("000625", "390111", "390112", "390113", "390114", "390115")
# A merge that meets a duplicate quotes the whole row, which has no place in a log.
_ROW_VALUES = re.compile(r"(?<=Row Values: )\[.*\]|(?<=Duplicate field key )'.*'", re.DOTALL)
_CHANGES_SESSION = re.compile(
    r"(use|set|unset|call|execute|alter\s+session|create\s+(\w+\s+){0,3}(temp|temporary|volatile))\b", re.IGNORECASE
)


class SnowflakeConnection(SqlAlchemyConnection):
    def __init__(self, profile: SnowflakeProfile) -> None:
        # Otherwise the driver probes each cloud's metadata address, to tell Snowflake where it runs.
        os.environ.setdefault("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
        self._database = DIALECT.fold(profile.database)
        self._statement_parameters: dict[str, str] = {}
        self._running = self._session_changed = False
        retried = DatabaseError if profile.retry_all or profile.retry_on_database_errors else TransientError
        for attempts_left in reversed(range(max(profile.connect_retries, 0) + 1)):
            try:
                super().__init__(DIALECT, "snowflake://", connect_args=driver_arguments(profile))
                break
            except retried:
                if not attempts_left:
                    raise
                time.sleep(profile.connect_timeout)

    # Statements

    def send(self, sql: str) -> Rows:
        """A hook may hold several statements, and Snowflake takes one in a request. Gives the last one's rows."""
        rows, statements = Rows(), _statements(sql)
        try:
            for statement, bare in statements:
                self._session_changed |= bool(_CHANGES_SESSION.match(bare))
                with self._executed(statement) as cursor:
                    names = [column.name for column in cursor.description or ()]
                    rows = Rows(names, cursor.fetchall() if names else (), cursor.rowcount)
        except Exception:
            # If the hook began a transaction, the next DDL would commit the half that ran.
            if len(statements) > 1:
                with suppress(Exception), self._executed("rollback"):
                    pass
            raise
        return rows

    @contextmanager
    def _executed(self, statement: str) -> Iterator[Any]:
        with self.driver.cursor() as cursor:
            self._running = True
            try:
                cursor.execute(statement, statement_parameters=self._statement_parameters)
            finally:
                self._running = False
            yield cursor

    def classify(self, error: Exception) -> DatabaseError:
        from snowflake.connector import errors

        number = getattr(error, "errno", None) or 0
        code = f"{number:06d}" if number > 0 else None
        kind = DatabaseError
        if code == _MISSING:
            kind = MissingRelationError
        elif code in _TRANSIENT_CODES or isinstance(error, errors.OperationalError):
            kind = TransientError
        classified = kind(_ROW_VALUES.sub("(hidden)", str(error).strip()))
        classified.code = code
        return classified

    def cancel(self) -> None:
        # The driver tells a statement's id only once it has ended, so the session stands in for it.
        if self._running:
            with self.driver_errors(), self.driver.cursor() as cursor:
                cursor.execute(f"select system$cancel_all_queries({self.driver.session_id})", timeout=10)

    @contextmanager
    def configured(self, config: Config) -> Iterator[None]:
        tag, warehouse, previous = config.get("query_tag"), config.get("snowflake_warehouse"), None
        if warehouse:
            previous = self.execute("select current_warehouse()").rows[0][0]
            self.execute(f"use warehouse {warehouse}")
        self._statement_parameters = {"QUERY_TAG": str(tag)} if tag else {}
        try:
            yield
        finally:
            self._statement_parameters = {}
            if previous:
                self.execute(f"use warehouse {DIALECT.quote(previous)}")

    def reset(self) -> None:
        self.execute("commit")
        if self._session_changed:
            # Snowflake has no statement that resets a session. The runtime answers this by opening another.
            raise DatabaseError("the session's role, settings or temporary objects may have changed")

    # Arrow

    def stream(self, sql: str) -> "pa.RecordBatchReader":
        import pyarrow as pa

        schema = pa.schema([(column.name, DIALECT.arrow_type(column.type)) for column in self.describe(sql)])

        def as_declared(column: "pa.Array[Any]", wanted: "pa.DataType") -> "pa.Array[Any]":
            # Each chunk has the narrowest type that holds its own values. Times lose their nanoseconds.
            if pa.types.is_nested(column.type):
                return self.to_arrow(column.to_pylist(), wanted)
            return column.cast(wanted, safe=not pa.types.is_temporal(wanted))

        def batches() -> Iterator[pa.RecordBatch]:
            with self.driver_errors(), self._executed(self.before_statement(sql)) as cursor:
                for chunk in cursor.fetch_arrow_batches(force_microsecond_precision=True):
                    for batch in chunk.to_batches():
                        yield pa.record_batch(list(map(as_declared, batch.columns, schema.types)), schema=schema)

        return pa.RecordBatchReader.from_batches(schema, batches())

    def load(self, table: Relation, data: "pa.RecordBatchReader") -> None:
        load_through_stage(self, table, data)

    # The catalog

    def _records(self, sql: str) -> list[dict[str, Any]]:
        result = self.execute(sql)
        return [dict(zip(map(str.lower, result.columns), row, strict=True)) for row in result.rows]

    def _show(self, what: str) -> dict[str, dict[str, Any]]:
        """Every page of a `show` statement, by name."""
        found: dict[str, dict[str, Any]] = {}
        after = ""
        while True:
            try:
                page = self._records(f"show {what} limit {PAGE_ROWS}{after}")
            except DatabaseError as error:
                if error.code == _CANNOT_BE_PERFORMED:
                    raise MissingRelationError(error.cause) from error
                raise
            stuck = bool(page) and page[-1]["name"] in found
            found |= {record["name"]: record for record in page}
            if len(page) < PAGE_ROWS:
                return found
            if stuck:
                raise DatabaseError(f"'show {what}' gave the same page twice, so the listing is incomplete")
            after = f" from {DIALECT.literal(page[-1]['name'])}"

    def list_schemas(self, database: str | None) -> list[str]:
        return list(self._show(f"terse schemas in database {DIALECT.quote(database or self._database)}"))

    def list_relations(self, database: str | None, schema: str | None, prefix: str = "") -> list[Relation]:
        place = DIALECT.render(Relation(database or self._database, schema, ""))
        only = f" starts with {DIALECT.literal(prefix)}" if prefix else ""
        listing = self._show(f"objects in schema {place}{only}")
        return [Relation(database, schema, name, kind=_kind(record)) for name, record in listing.items()]

    def find(self, relation: Relation) -> Relation | None:
        stored = DIALECT.stored(relation)
        listing = self.list_relations(stored.database, stored.schema, stored.name)
        return next((found for found in listing if found.name == stored.name), None)

    def columns(self, relation: Relation) -> list[Column]:
        # This describes a view too.
        records = self._records(f"describe table {DIALECT.render(relation)}")
        return [Column(record["name"], record["type"]) for record in records]

    def describe(self, sql: str) -> list[Column]:
        with self.driver_errors(), self.driver.cursor() as cursor:
            return [Column(field.name, _type_name(field)) for field in cursor.describe(self.before_statement(sql))]

    def grants(self, relation: Relation) -> dict[str, list[str]]:
        held: dict[str, list[str]] = {}
        for record in self._records(f"show grants on {DIALECT.typed_name(relation)}"):
            # Shares and database roles are managed outside a project.
            if record["granted_to"] == "ROLE" and record["privilege"] != "OWNERSHIP":
                role = record["grantee_name"]
                held.setdefault(record["privilege"], []).append(role if role[0] == '"' else DIALECT.quote(role))
        return held

    def last_modified(self, relations: Sequence[Relation]) -> dict[Relation, datetime]:
        keys = {relation: DIALECT.key(relation) for relation in relations}
        altered = {}
        for database in {key[0] for key in keys.values()}:
            schemas, names = (
                ", ".join(sorted({DIALECT.literal(key[part]) for key in keys.values() if key[0] == database}))
                for part in (1, 2)
            )
            rows = self.execute(
                "select table_schema, table_name, last_altered "
                f"from {DIALECT.quote(database or self._database)}.information_schema.tables "
                f"where table_schema in ({schemas}) and table_name in ({names})"
            ).rows
            altered |= {(database, schema, name): moment for schema, name, moment in rows}
        return {relation: altered[key] for relation, key in keys.items() if key in altered}


def _statements(sql: str) -> list[tuple[str, str]]:
    """Each statement as it was written, and without its comments."""
    from snowflake.connector.util_text import split_statements

    def split(text: str, remove_comments: bool) -> list[str]:
        return [piece for piece, _ in split_statements(io.StringIO(text), remove_comments)]

    pieces = split(sql, False)
    pairs = [(piece, "".join(split(piece, True)).strip()) for piece in (pieces if len(pieces) > 1 else [sql])]
    return [(piece, bare) for piece, bare in pairs if bare.strip(";")]


def _kind(record: dict[str, Any]) -> RelationKind:
    # A dynamic table is listed as a table, but its rows cannot be changed.
    return RelationKind.EXTERNAL if record.get("is_dynamic") == "Y" else _KINDS.get(record["kind"], RelationKind.EXTERNAL)


def _type_name(field: Any) -> str:
    from snowflake.connector.constants import FIELD_ID_TO_NAME

    name = FIELD_ID_TO_NAME[field.type_code]
    text = f"VARCHAR({field.internal_size})" if field.internal_size else "VARCHAR"
    return {"FIXED": f"NUMBER({field.precision},{field.scale})", "REAL": "FLOAT", "TEXT": text}.get(name, name)
