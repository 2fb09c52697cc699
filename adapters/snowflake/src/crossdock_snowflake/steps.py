from crossdock.adapter import Connection, Relation, RelationKind, Replacement, Rows, Steps
from crossdock_snowflake.dialect import DIALECT


class SnowflakeSteps(Steps):
    def replace(self, connection: Connection, change: Replacement, sql: str) -> Rows:
        rows = super().replace(connection, change, sql)
        # Any other replacement has been through `swap`.
        if change.existing is None or self.replaces_in_place(connection, change):
            _cluster(connection, change)
        # The driver counts the one row of the status message.
        return Rows(rows.columns, rows.rows)

    def swap(self, connection: Connection, change: Replacement, staged: Relation) -> None:
        if change.target.kind is RelationKind.TABLE and self.replaces_in_place(connection, change):
            # A clone is atomic, copies no rows, and keeps constraints; unlike a rename, it can keep the old grants.
            connection.execute(DIALECT.replace_with_clone(change.target, staged, change.config))
            connection.execute(DIALECT.drop(staged))
        else:
            super().swap(connection, change, staged)
        _cluster(connection, change)


def _cluster(connection: Connection, change: Replacement) -> None:
    """Set last, because a clone of a clustered table starts with its reclustering suspended."""
    if key := DIALECT.clustering_key(change.target, change.config):
        connection.execute(f"alter table {DIALECT.render(change.target)} cluster by ({key})")
