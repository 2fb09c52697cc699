"""A table that keeps every version of each row, with the span of time in which it was current."""

from collections.abc import Sequence
from dataclasses import dataclass

from crossdock.adapter import (
    Column,
    Config,
    Dialect,
    Feature,
    Merge,
    ProjectError,
    Relation,
    RelationKind,
    Transactions,
)
from crossdock.errors import suggest
from crossdock.materialize.build import Build, Outcome
from crossdock.materialize.finishing import finish
from crossdock.materialize.incremental import listed
from crossdock.materialize.schema_change import align_columns

_DELETIONS = ("ignore", "invalidate", "new_record")
# Starts the names of our working columns.
_OURS = "crossdock_snapshot_"


def _deletions(config: Config) -> str:
    return str(config.get("hard_deletes") or ("invalidate" if config.get("invalidate_hard_deletes") else "ignore"))


def check_snapshot(config: Config, dialect: Dialect) -> None:
    needs = {"timestamp": "updated_at", "check": "check_cols"}
    if config.get("strategy") not in needs:
        raise ProjectError(f"a snapshot's 'strategy' must be timestamp or check, not {config.get('strategy')!r}")
    for key in ("unique_key", needs[config["strategy"]]):
        if not config.get(key):
            raise ProjectError(f"this snapshot needs the config '{key}'")
    if _deletions(config) not in _DELETIONS:
        raise ProjectError(f"'hard_deletes' must be one of {', '.join(_DELETIONS)}")
    dialect.require(
        Feature.MERGE if dialect.capabilities.transactions is Transactions.NONE else Feature.ROW_CHANGES, config
    )


def build_snapshot(build: Build) -> Outcome:
    connection, table = build.connection, build.relation.as_kind(RelationKind.TABLE)
    history = _History(build)
    with build.hooks():
        existing = build.find(table)
        if existing and existing.kind is not RelationKind.TABLE:
            raise ProjectError(
                f"{table} is a {existing.kind}, not a snapshot table", fix="Drop it, or use another alias."
            )
        with build.steps.scratch_table(connection, table, history.keyed(build.query())) as incoming:
            history.refuse_repeated_keys(incoming)
            columns = [column for column in connection.columns(incoming) if not column.name.lower().startswith(_OURS)]
            if existing:
                rows = history.record_changes(table, incoming, columns)
            else:
                # Never a replacement, even under a full refresh: history cannot be rebuilt.
                rows = build.replace(RelationKind.TABLE, history.first_versions(incoming, columns))
        finish(build, RelationKind.TABLE, created=not existing)
    return Outcome("snapshot", rows_affected=rows)


@dataclass
class _History:
    """Builds the statements. In them `s` is the incoming rows, and `c` the current versions."""

    build: Build

    def __post_init__(self) -> None:
        config, self.dialect = self.build.config, self.build.dialect
        self.keys = listed(config, "unique_key")
        self.key_names = [f"{_OURS}key_{index}" for index in range(len(self.keys))]
        self.now = config.get("now") or self.dialect.current_timestamp
        self.open_end = (end := config.get("open_valid_to")) and self.build.rewriter.expression(end, {})
        self.deletions = _deletions(config)
        self.names = {role: self.dialect.column_name(name) for role, name in config["history_columns"].items()}
        if self.deletions != "new_record":
            del self.names["is_deleted"]
        self.quoted = {role: self.dialect.quote(name) for role, name in self.names.items()}

    def keyed(self, query: str) -> str:
        def rewritten(text: str) -> str:
            return self.build.rewriter.expression(text, {"": query})

        self.keys = list(map(rewritten, self.keys))
        updated_at = rewritten(own) if (own := self.build.config.get("updated_at")) else self.now
        version = self._hash([*self.keys, updated_at])
        return (
            f"select q.*, {self._key_columns()}, {updated_at} as {_OURS}at, {version} as {_OURS}id from (\n{query}\n) q"
        )

    def refuse_repeated_keys(self, incoming: Relation) -> None:
        keys = ", ".join(self.key_names)
        filled = " and ".join(f"{name} is not null" for name in self.key_names)
        repeated = self.build.connection.execute(
            f"select 1 as one from {self.dialect.render(incoming)} where {filled} "
            f"group by {keys} having count(*) > 1 limit 1"
        )
        if repeated.rows:
            raise ProjectError(
                f"the unique_key ({', '.join(self.keys)}) repeats in the query's rows, which would corrupt the history",
                fix="Remove the duplicates in the query, or add columns to the key.",
            )

    def first_versions(self, incoming: Relation, columns: Sequence[Column]) -> str:
        return (
            f"select {self._row(columns, 's', f's.{_OURS}id', f's.{_OURS}at')} from {self.dialect.render(incoming)} s"
        )

    def record_changes(self, table: Relation, incoming: Relation, columns: Sequence[Column]) -> int | None:
        build, dialect = self.build, self.dialect
        present = {column.name.lower() for column in build.connection.columns(table)}
        if missing := [name for name in self.names.values() if name.lower() not in present]:
            raise ProjectError(
                f"{table} has no column '{missing[0]}', so it is not this snapshot's table as configured"
            )
        added = [column for column in columns if column.name.lower() not in present]
        changed = self._changed(columns, added)
        align_columns(build, table, columns, "append_new_columns")
        with build.steps.scratch_table(
            build.connection, table, self._changes(table, incoming, columns, changed)
        ) as changes:
            scd_id, names = self.quoted["scd_id"], [*(column.name for column in columns), *self.names.values()]
            merge = Merge(
                target=table,
                source=changes,
                target_alias="t",
                source_alias="s",
                on=f"s.{_OURS}opens = 0 and t.{scd_id} = s.{scd_id} and {self._is_current('t')}",
                update=[self.names["valid_to"]],
                insert=names,
                insert_if=f"s.{_OURS}opens = 1",
            )
            if dialect.capabilities.transactions is Transactions.NONE:
                return build.connection.execute(dialect.merge(merge)).affected
            opened = f"select {dialect.column_list(names)} from {dialect.render(changes)} s where {merge.insert_if}"
            return build.connection.execute_atomically(
                [dialect.update_from(merge), dialect.insert(table, names, opened)]
            ).affected

    def _changes(self, table: Relation, incoming: Relation, columns: Sequence[Column], changed: str) -> str:
        """One row for each version to open, and one for each version to close."""
        current = (
            f"(select t.*, {self._key_columns()} from {self.dialect.render(table)} t where {self._is_current('t')}) c"
        )
        source = f"{self.dialect.render(incoming)} s"
        same_key = " and ".join(f"s.{name} = c.{name}" for name in self.key_names)
        old_id, at = f"c.{self.quoted['scd_id']}", f"s.{_OURS}at"
        gone = f"from {current} left join {source} on {same_key} where s.{_OURS}id is null"
        if self.deletions == "new_record":
            was_deleted = f"coalesce(c.{self.quoted['is_deleted']}, 'False') = 'True'"
            changed, gone = f"{changed} or {was_deleted}", f"{gone} and not {was_deleted}"
        branches = [
            (
                1,
                self._row(columns, "s", f"s.{_OURS}id", at),
                f"from {source} left join {current} on {same_key} where {old_id} is null or {changed}",
            ),
            (
                0,
                self._row(columns, "s", old_id, at, closed=True),
                f"from {source} join {current} on {same_key} where {changed}",
            ),
        ]
        if self.deletions != "ignore":
            branches.append((0, self._row(columns, "s", old_id, self.now, closed=True), gone))
        if self.deletions == "new_record":
            branches.append((1, self._row(columns, "c", self._hash([old_id, self.now]), self.now, deleted=True), gone))
        return "\nunion all\n".join(f"select {opens} as {_OURS}opens, {row}\n{rest}" for opens, row, rest in branches)

    def _changed(self, columns: Sequence[Column], added: Sequence[Column]) -> str:
        config = self.build.config
        if config["strategy"] == "timestamp":
            return f"c.{self.quoted['valid_from']} < s.{_OURS}at"
        by_lower_case = {column.name.lower(): column for column in columns}
        named = [name.strip(self.dialect.quote_character).lower() for name in listed(config, "check_cols")]
        if unknown := [name for name in named if name not in by_lower_case and named != ["all"]]:
            raise ProjectError(
                f"check_cols names '{unknown[0]}', which is not a column", fix=suggest(unknown[0], by_lower_case)
            )
        checked = list(columns) if named == ["all"] else [by_lower_case[name] for name in named]
        if any(column in added for column in checked):
            return "1 = 1"
        names = [self.dialect.quote(column.name) for column in checked]
        return " or ".join(f"c.{name} <> s.{name} or (c.{name} is null) <> (s.{name} is null)" for name in names)

    def _row(
        self, columns: Sequence[Column], alias: str, version: str, at: str, closed: bool = False, deleted: bool = False
    ) -> str:
        # `nullif` gives a NULL that has the time's own type.
        open_end = f"coalesce(nullif({at}, {at}), {self.open_end})" if self.open_end else f"nullif({at}, {at})"
        values = {
            "scd_id": version,
            "updated_at": at,
            "valid_from": at,
            "valid_to": at if closed else open_end,
            "is_deleted": f"'{deleted}'",
        }
        history = ", ".join(f"{values[role]} as {name}" for role, name in self.quoted.items())
        return f"{self.dialect.column_list((column.name for column in columns), alias)}, {history}"

    def _is_current(self, alias: str) -> str:
        valid_to = f"{alias}.{self.quoted['valid_to']}"
        return f"({valid_to} is null or {valid_to} = {self.open_end})" if self.open_end else f"{valid_to} is null"

    def _key_columns(self) -> str:
        return ", ".join(f"{key} as {name}" for key, name in zip(self.keys, self.key_names, strict=True))

    def _hash(self, expressions: Sequence[str]) -> str:
        texts = (
            f"coalesce({self.dialect.cast(expression, self.dialect.types['text'])}, '')" for expression in expressions
        )
        return self.dialect.md5(" || '|' || ".join(texts))
