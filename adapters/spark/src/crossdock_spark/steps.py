"""Replacing tables where there are no transactions, and where a failed overwrite destroys the old rows."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from crossdock.adapter import (
    Config,
    Connection,
    Dialect,
    ProjectError,
    Relation,
    RelationKind,
    Replacement,
    Rows,
    Steps,
)
from crossdock_spark import constraints, folders
from crossdock_spark.connection import SparkConnection
from crossdock_spark.description import describe_table
from crossdock_spark.dialect import DIALECT
from crossdock_spark.table_config import LOGGED_FORMATS, file_format, is_logged, location, names, placed

_OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"
_OVERWRITE_FOLDER = {"spark.sql.legacy.allowNonEmptyLocationInCTAS": "true", _OVERWRITE_MODE: "static"}


class SparkSteps(Steps):
    def can_rename(self, dialect: Dialect, relation: Relation) -> bool:
        # Spark refuses to rename a view whose query no longer resolves.
        return relation.kind is RelationKind.TABLE

    def replace(self, connection: Connection, change: Replacement, sql: str) -> Rows:
        if change.target.kind is RelationKind.VIEW:
            return super().replace(connection, change, sql)
        if self._is_one_statement(connection, change):
            return connection.execute(DIALECT.create_as(change.target, sql, change.config, replace=True))
        # Even a first build: if it were killed, its files would block the name's folder.
        with self.staging(connection, change.target) as staged:
            rows = connection.execute(DIALECT.create_as(staged, sql, change.config))
            self._install(connection, change, staged)
        return rows

    def swap(self, connection: Connection, change: Replacement, staged: Relation) -> None:
        if change.has_constraints:
            constraints.verify(connection, staged, change.config)
        if self._is_one_statement(connection, change):
            connection.execute(_copy(staged, change))
            connection.execute(DIALECT.drop(staged))
        else:
            self._install(connection, change, staged)
        if change.has_constraints and file_format(change.config) == "delta":
            constraints.attach(connection, change.target, change.config)

    def replaces_in_place(self, connection: Connection, change: Replacement) -> bool:
        # Tables are decided by `_is_one_statement`, before core's steps are asked.
        return change.target.kind is RelationKind.VIEW and super().replaces_in_place(connection, change)

    def _is_one_statement(self, connection: Connection, change: Replacement) -> bool:
        """Whether `create or replace` does it. That cannot change a table's format, or replace a view."""
        existing, config = change.existing, change.config
        if not is_logged(config) or (existing and existing.kind is RelationKind.VIEW):
            return False
        return not existing or describe_table(connection, existing).file_format == file_format(config)

    def _install(self, connection: Connection, change: Replacement, staged: Relation) -> None:
        """Give a finished table the target's name, and its folder if it has one."""
        folder = location(change.target, change.config)
        if not folder or folders.is_reached_by_renaming(connection, staged, folder):
            super().swap(connection, change, staged)
        elif is_logged(change.config):
            self.displace(connection, change, _copy(staged, change))
            connection.execute(DIALECT.drop(staged))
        else:
            # SQL cannot move files. So the staged table stands in while the folder is rewritten from it.
            folders.require_own(connection, change, folder)
            folders.claim(connection, staged, folder)
            super().swap(connection, change, staged)
            with self.staging(connection, change.target) as final:
                with _settings(connection, _OVERWRITE_FOLDER):
                    connection.execute(DIALECT.create_as(final, _rows_of(change.target), placed(change.config, folder)))
                super().swap(connection, replace(change, existing=change.target), final)

    def overwrite_partitions(
        self, connection: Connection, table: Relation, staged: Relation, columns: Sequence[str], config: Config
    ) -> Rows:
        current, by_partition = describe_table(connection, table), bool(names(config, "partition_by"))
        if by_partition and not current.partitions:
            raise ProjectError(
                f"{table} is not partitioned, so overwriting by 'partition_by' would remove all its rows",
                fix="Run with --full-refresh.",
            )
        if by_partition or current.file_format in LOGGED_FORMATS:
            with _settings(connection, {_OVERWRITE_MODE: "dynamic" if by_partition else "static"}):
                return connection.execute(DIALECT.overwrite(table, columns, staged))
        # The whole table goes, and `insert overwrite` would delete its files before it writes.
        with self.staging(connection, table) as whole:
            connection.execute(DIALECT.create_table(whole, current.columns, config))
            select = f"select {DIALECT.column_list(columns)} from {DIALECT.render(staged)}"
            rows = connection.execute(DIALECT.insert(whole, columns, select))
            self.swap(connection, Replacement(table, table, config), whole)
        return rows

    def comment(
        self, connection: Connection, relation: Relation, description: str | None, columns: Mapping[str, str]
    ) -> None:
        if columns:
            current = describe_table(connection, relation)
            if relation.kind is RelationKind.VIEW:
                texts = {column.name: columns.get(column.name) for column in current.columns}
                connection.execute(DIALECT.commented_view(relation, current.details["View Text"], texts))
            elif current.file_format not in LOGGED_FORMATS:
                # Spark refuses to alter a partition column of plain files in any way.
                columns = {name: text for name, text in columns.items() if name not in current.partitions}
        super().comment(connection, relation, description, columns)


def _rows_of(table: Relation) -> str:
    return f"select * from {DIALECT.render(table)}"


def _copy(staged: Relation, change: Replacement) -> str:
    return DIALECT.create_as(change.target, _rows_of(staged), change.config, replace=True)


def _settings(connection: Connection, values: Mapping[str, str]) -> AbstractContextManager[None]:
    assert isinstance(connection, SparkConnection)
    return connection.settings(values)
