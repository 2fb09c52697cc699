from collections.abc import Sequence

from crossdock.adapter import Config, Connection, Relation, RelationKind, Replacement, Rows, Steps
from crossdock_snowflake.dialect import DIALECT, comma_separated


class SnowflakeSteps(Steps):
    def swap(self, connection: Connection, change: Replacement, staged: Relation) -> None:
        if change.target.kind is not RelationKind.TABLE or not self.replaces_in_place(connection, change):
            super().swap(connection, change, staged)
            return
        # A clone is atomic, copies no rows, and keeps constraints; unlike a rename, it can keep the old grants.
        connection.execute(DIALECT.replace_with_clone(change.target, staged, change.config))
        if change.config.get("cluster_by"):
            # A clone starts with its reclustering suspended.
            connection.execute(f"alter table {DIALECT.render(change.target)} resume recluster")
        connection.execute(DIALECT.drop(staged))

    def overwrite_partitions(
        self, connection: Connection, table: Relation, staged: Relation, columns: Sequence[str], config: Config
    ) -> Rows:
        """Snowflake has no partitions of this kind, so every row is replaced."""
        names = comma_separated(config.get("overwrite_columns")) or DIALECT.column_list(columns)
        return connection.execute(
            f"insert overwrite into {DIALECT.render(table)} ({names})\nselect {names} from {DIALECT.render(staged)}"
        )
