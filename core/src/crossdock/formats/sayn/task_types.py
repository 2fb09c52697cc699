"""The settings that each type of task takes."""

from typing import Any, Literal

from msgspec import field

from crossdock.errors import ProjectError
from crossdock.formats.sayn.documents import Strict

# The column that an appending copy adds.
LOAD_TIME = "_sayn_load_ts"
COLUMN_TESTS = ("unique", "not_null", "allowed_values")


class Common(Strict, kw_only=True):
    tags: list[str] = field(default_factory=list)
    parents: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    on_fail: Literal["skip", "no_skip"] = "skip"


class ColumnTest(Strict, kw_only=True):
    name: str = "allowed_values"
    allowed_values: list[Any] = field(default_factory=list)
    execute: bool = True


class ColumnEntry(Strict, kw_only=True):
    name: str
    type: str | None = None
    dst_name: str | None = None
    description: str = ""
    tests: list[str | ColumnTest] = field(default_factory=list)

    @property
    def final_name(self) -> str:
        return self.dst_name or self.name

    def active_tests(self) -> list[ColumnTest]:
        tests = [ColumnTest(name=test) if isinstance(test, str) else test for test in self.tests]
        for test in tests:
            if test.name not in COLUMN_TESTS:
                raise ProjectError(f"'{test.name}' is not a column test", fix=f"Use one of: {', '.join(COLUMN_TESTS)}.")
            if test.name == "allowed_values" and not test.allowed_values:
                raise ProjectError(f"the allowed_values test of '{self.name}' lists no values")
        return [test for test in tests if test.execute]


class PostHook(Strict, kw_only=True):
    sql: str


class Building(Common, kw_only=True):
    delete_key: str | None = None
    columns: list[str | ColumnEntry] = field(default_factory=list)
    table_properties: dict[str, Any] = field(default_factory=dict)
    post_hook: list[PostHook] = field(default_factory=list)

    def column_entries(self) -> list[ColumnEntry]:
        return [ColumnEntry(name=column) if isinstance(column, str) else column for column in self.columns]


class Place(Strict, kw_only=True):
    table: str
    schema: str | None = None
    # `db` is a credential, and `db_name` a database within it.
    db: str | None = None
    db_name: str | None = None
    tmp_schema: str | None = None

    @property
    def dotted(self) -> str:
        return ".".join(filter(None, (self.db_name, self.schema, self.table)))


class AutoSql(Building, kw_only=True):
    file_name: str
    materialisation: Literal["table", "view", "incremental"]
    destination: Place


class Sql(Building, kw_only=True):
    file_name: str
    materialisation: Literal["table", "view", "incremental", "script", ""] = "script"
    destination: str | None = None
    db: str | None = None
    tmp_db: str | None = None
    tmp_schema: str | None = None


class Copy(Building, kw_only=True):
    source: Place
    destination: Place
    incremental_key: str | None = None
    append: bool = False
    max_merge_rows: int | None = None
    max_batch_rows: int | None = None


class Test(Common, kw_only=True):
    file_name: str
    db: str | None = None
