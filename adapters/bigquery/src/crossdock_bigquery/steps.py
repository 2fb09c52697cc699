from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from crossdock.adapter import Column, Config, Connection, Relation, RelationKind, Replacement, Rows, Steps
from crossdock_bigquery.connection import BigQueryConnection
from crossdock_bigquery.dialect import DIALECT
from crossdock_bigquery.layout import has_layout, partitioning
from crossdock_bigquery.nested import walk


class BigQuerySteps(Steps):
    def replaces_in_place(self, connection: Connection, change: Replacement) -> bool:
        assert isinstance(connection, BigQueryConnection)
        if not super().replaces_in_place(connection, change):
            return False
        return change.target.kind is RelationKind.VIEW or has_layout(connection.metadata(change.target), change.config)

    def replace(self, connection: Connection, change: Replacement, sql: str) -> Rows:
        target, existing = change.target, change.existing
        if existing is None or self.replaces_in_place(connection, change):
            return connection.execute(DIALECT.create_as(target, sql, change.config, replace=bool(existing)))
        with self.staging(connection, target) as staged:
            rows = connection.execute(DIALECT.create_as(staged, sql, change.config))
            if target.kind is RelationKind.TABLE:
                super().swap(connection, change, staged)
                return rows
            # A view cannot be renamed, so the staged one only proves the query before anything is moved.
            connection.execute(DIALECT.drop(staged))
        return self.displace(connection, change, DIALECT.create_as(target, sql, change.config))

    def swap(self, connection: Connection, change: Replacement, staged: Relation) -> None:
        """Copies rather than renames: the staged table lacks the target's options, and the name is never missing."""
        assert isinstance(connection, BigQueryConnection)
        everything = f"select * from {DIALECT.render(staged)}"
        statements = [DIALECT.create_as(change.target, everything, change.config, replace=True)]
        if change.existing and not self.replaces_in_place(connection, change):
            self.replace(connection, change, everything)
            statements = []
        if change.has_constraints:
            statements = [DIALECT.copy_table(staged, change.target, change.config)]
        connection.execute_idempotent([*statements, DIALECT.drop(staged)])

    def displace(self, connection: Connection, change: Replacement, install: str) -> Rows:
        assert isinstance(connection, BigQueryConnection)
        assert change.existing is not None
        # A table with a primary key cannot be renamed.
        if (keys := connection.metadata(change.existing).table_constraints) and keys.primary_key:
            connection.execute(DIALECT.alter_table(change.existing, ["drop primary key"]))
        return super().displace(connection, change, install)

    @contextmanager
    def scratch_table(self, connection: Connection, target: Relation, sql: str) -> Iterator[Relation]:
        assert isinstance(connection, BigQueryConnection)
        config = connection.config
        with self.staging(connection, target.as_kind(RelationKind.TABLE)) as staged:
            create = DIALECT.create_as(staged, sql, {"kms_key_name": config.get("kms_key_name")})
            connection.execute(DIALECT.preamble(sql, config, target) + create)
            yield staged
            connection.execute(DIALECT.drop(staged))

    def alter_columns(
        self,
        connection: Connection,
        change: Replacement,
        add: Sequence[Column],
        drop: Sequence[Column],
        retype: Sequence[Column],
    ) -> None:
        if retype:
            # `alter column` can only widen a number, so the table is written again.
            names = [DIALECT.quote(column.name) for column in retype]
            casts = (f"{DIALECT.cast(name, column.type)} as {name}" for name, column in zip(names, retype, strict=True))
            everything = " and ".join(DIALECT.required_conditions(change.config, "target")) or "true"
            table = DIALECT.render(change.target)
            self.replace(
                connection, change, f"select * replace ({', '.join(casts)}) from {table} target where {everything}"
            )
        # Many columns to a statement, since a table takes only five changes in ten seconds.
        for actions in (
            [f"add column {DIALECT.quote(column.name)} {column.type}" for column in add],
            [f"drop column {DIALECT.quote(column.name)}" for column in drop],
        ):
            if actions:
                connection.execute(DIALECT.alter_table(change.target, actions))

    def commentable(self, connection: Connection, relation: Relation) -> list[str]:
        assert isinstance(connection, BigQueryConnection)
        if relation.kind is RelationKind.MATERIALIZED_VIEW:
            return []  # The service refuses any change to its schema.
        return [name for name, _ in walk([field.to_api_repr() for field in connection.metadata(relation).schema])]

    def comment(
        self, connection: Connection, relation: Relation, description: str | None, columns: Mapping[str, str]
    ) -> None:
        assert isinstance(connection, BigQueryConnection)
        connection.set_descriptions(relation, description, columns)

    def overwrite_partitions(
        self, connection: Connection, table: Relation, staged: Relation, columns: Sequence[str], config: Config
    ) -> Rows:
        partitions = partitioning(config)
        assert partitions is not None
        start = partitions.first_value()
        listed = [str(value) for value in config.get("partitions") or ()]
        preamble = DIALECT.preamble(" ".join(listed), config, table) if listed else ""
        if not listed:
            # Read first: a subquery in their place would scan, and bill, every partition.
            rows = connection.execute(f"select distinct {start} from {DIALECT.render(staged)}").rows
            listed = [DIALECT.literal(row[0]) for row in rows]
        if not listed:
            return Rows(affected=0)
        # As under dbt, old rows whose partition is null are never replaced.
        conditions = [f"{start} in ({', '.join(listed)})", *DIALECT.required_conditions(config, "target")]
        return connection.execute(preamble + DIALECT.overwrite(table, staged, columns, " and ".join(conditions)))
