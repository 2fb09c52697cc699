"""Bringing an existing table's columns in line with a query's."""

from collections.abc import Sequence

from crossdock.adapter import Column, Feature, ProjectError, Relation, RelationKind
from crossdock.adapter.types import split_type
from crossdock.materialize.build import Build

POLICIES = ("ignore", "fail", "append_new_columns", "sync_all_columns")
_REBUILD = "Run with --full-refresh, or set on_schema_change."


def align_columns(build: Build, table: Relation, incoming: Sequence[Column], policy: str) -> list[Column]:
    """Gives the columns to write, under the table's own spelling of their names."""
    connection, dialect = build.connection, build.dialect
    current = {column.name.lower(): column for column in connection.columns(table)}
    new = {column.name.lower(): column for column in incoming}
    added = [column for key, column in new.items() if key not in current]
    removed = [column for key, column in current.items() if key not in new]
    shared = [(column, new[key]) for key, column in current.items() if key in new]
    retyped = [Column(old.name, now.type) for old, now in shared if old.type != now.type and now.type]
    widened = [
        Column(old.name, now.type)
        for old, now in shared
        if _text_room(build, old) < _text_room(build, now) and _text_room(build, old)
    ]
    texts = {old.name for old, now in shared if _text_room(build, old) and _text_room(build, now)}
    retyped = [column for column in retyped if column.name not in texts]
    if (policy == "fail" and (added or removed or retyped)) or (policy == "ignore" and removed):
        changes = (
            (("new", added), ("missing", removed), ("of another type", retyped))
            if policy == "fail"
            else (("missing", removed),)
        )
        listed = "; ".join(
            f"{label}: {', '.join(column.name for column in columns)}" for label, columns in changes if columns
        )
        raise ProjectError(f"the query's columns differ from those of {table} ({listed})", fix=_REBUILD)
    if policy != "sync_all_columns":
        removed, retyped = [], []
    if policy == "ignore":
        added = []
    for needed, feature in ((removed, Feature.DROP_COLUMN), (retyped, Feature.CHANGE_COLUMN_TYPE)):
        if needed:
            dialect.require(feature, build.config, "Run with --full-refresh.")
    if Feature.CHANGE_COLUMN_TYPE not in dialect.features(build.config):
        widened = []
    build.steps.alter_columns(connection, build.replacement(RelationKind.TABLE), added, removed, [*widened, *retyped])
    return [old for old, _ in shared] + added


def _text_room(build: Build, column: Column) -> float:
    """How many characters a column holds; zero if it is not text."""
    if build.dialect.portable_type(column.type) != "text":
        return 0
    return split_type(column.type)[1] or float("inf")
