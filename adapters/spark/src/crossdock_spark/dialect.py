import json
from collections.abc import Mapping, Sequence
from typing import Any

from crossdock.adapter import (
    Capabilities,
    Column,
    Config,
    Dialect,
    Feature,
    NameCase,
    NameParts,
    ProjectError,
    Relation,
    RelationKind,
    UnsupportedError,
)
from crossdock_spark.table_config import file_format, is_logged, location, names, pairs

_OF_LOGGED_FORMATS = frozenset({Feature.REPLACE_TABLE, Feature.ROW_CHANGES, Feature.MERGE})


class SparkDialect(Dialect):
    display_name = "Spark"
    sqlglot_name = "spark"
    capabilities = Capabilities(
        name_parts=NameParts.OPTIONAL_DATABASE,
        name_case=NameCase.IGNORED,
        # A name becomes a folder.
        max_name_length=255,
        name_pattern=r"[A-Za-z0-9_]+",
        features=frozenset(
            {
                Feature.REPLACE_VIEW,
                Feature.RENAME_VIEW,
                Feature.PARTITION_OVERWRITE,
                Feature.EXACT_DECIMALS,
                Feature.TYPED_TIMESTAMPS,
                Feature.COMMENTS,
                Feature.ARRAYS,
            }
        ),
        constraints=frozenset({"not_null", "check"}),
    )
    quote_character = "`"
    quotes_by_default = False
    backslash_escapes = True
    type_names = {
        "integer": "int",
        "real": "float",
        "double": "double",
        "text": "string",
        "binary": "binary",
        "timestamp": "timestamp_ntz",
        "timestamptz": "timestamp",
    }
    type_aliases = {"string": "string", "text": "string"}
    default_decimal = (10, 0)
    current_timestamp = "current_timestamp()"
    default_incremental_strategy = "append"
    microbatch_strategy = "insert_overwrite"

    def features(self, config: Config) -> frozenset[Feature]:
        if not is_logged(config):
            return self.capabilities.features
        mapping = pairs(config, "tblproperties").get("delta.columnMapping.mode", "none")
        drops_columns = file_format(config) == "iceberg" or mapping != "none"
        return self.capabilities.features | _OF_LOGGED_FORMATS | ({Feature.DROP_COLUMN} if drops_columns else set())

    def lacks(self, feature: Feature, fix: str | None = None) -> UnsupportedError:
        if feature in _OF_LOGGED_FORMATS:
            return UnsupportedError(
                f"Spark has no {feature} on plain files", fix="Set file_format to delta or iceberg."
            )
        return super().lacks(feature, fix)

    def check_config(self, config: Config) -> None:
        if config.get("materialized") != "view":
            self.options_clause(Relation(None, None, "any"), config)

    def check_incremental(self, strategy: str, config: Config) -> None:
        if config.get("incremental_strategy") == "microbatch" and not names(config, "partition_by"):
            raise ProjectError("on Spark, a microbatch model needs a 'partition_by' as fine as its batch_size")

    def check_column_name(self, name: str) -> None:
        """The catalog's rules for names do not reach columns."""

    def portable_type(self, name: str) -> str | None:
        return "smallint" if name.lower() == "tinyint" else super().portable_type(name)

    def array_of(self, element_type: str) -> str:
        return f"array<{element_type}>"

    def typed_literal(self, value: Any, type_name: str) -> str:
        if value is None or not type_name.lower().startswith(("array<", "map<", "struct<")):
            return super().typed_literal(value, type_name)
        # Text cannot be cast to these. In dbt's fixtures it is an expression, such as array(1, 2).
        if isinstance(value, str):
            return self.cast(value, type_name)
        return f"from_json({self.literal(json.dumps(value, default=str))}, {self.literal(type_name)})"

    def strict_cast(self, expression: str, type_name: str) -> str:
        complaint = f"concat({self.literal(f'not a valid {type_name}: ')}, {expression})"
        refusal = f"case when {expression} is not null then raise_error({complaint}) end"
        return f"coalesce(try_cast({expression} as {type_name}), {refusal})"

    def string_literal(self, text: str) -> str:
        # Spark substitutes ${name} before it parses, even inside quotes.
        return super().string_literal(text).replace("${", "$\\{")

    def options_clause(self, relation: Relation, config: Config) -> str:
        if relation.kind is RelationKind.VIEW:
            return ""
        clauses = [f"using {file_format(config)}"] if file_format(config) else []
        for key in ("options", "tblproperties"):
            if entries := pairs(config, key):
                clauses.append(f"{key} ({self._entries(entries)})")
        if partitions := names(config, "partition_by"):
            clauses.append(f"partitioned by ({', '.join(partitions)})")
        if (buckets := config.get("buckets")) and (columns := names(config, "clustered_by")):
            clauses.append(f"clustered by ({', '.join(columns)}) into {buckets} buckets")
        if folder := location(relation, config):
            clauses.append(f"location {self.literal(folder)}")
        return " ".join(clauses)

    def _entries(self, entries: Mapping[str, str]) -> str:
        return ", ".join(f"{self.literal(key)} = {self.literal(value)}" for key, value in entries.items())

    def create_temporary_as(self, relation: Relation, sql: str) -> str:
        # Spark has no temporary tables. `drop table` removes a temporary view too.
        return f"create or replace temporary view {self.render(self.temporary(relation))} as\n{sql}\n"

    def create_table(
        self, table: Relation, columns: Sequence[Column], config: Config, constraints: Sequence[str] = ()
    ) -> str:
        return super().create_table(table, columns, config, [clause for clause in constraints if clause])

    def constraint(self, kind: str, clause: str) -> str:
        # Plain files accept `not null` and ignore it, so the steps check the rows instead.
        return clause if kind == "custom" else ""

    def rename(self, relation: Relation, to: Relation) -> str:
        # The new name may not have a catalog, and without its schema some catalogs would move the table.
        new_name = self.render(Relation(None, to.schema, to.name, to.quoted))
        return f"alter {self.kind_keyword(relation)} {self.render(relation)} rename to {new_name}"

    def truncate(self, table: Relation) -> str:
        return f"truncate table {self.render(table)}"

    def overwrite(self, table: Relation, columns: Sequence[str], source: Relation) -> str:
        listed = self.column_list(columns)
        return f"insert overwrite {self.render(table)} ({listed})\nselect {listed} from {self.render(source)}"

    def change_column_type(self, table: Relation, column: Column) -> str:
        return f"alter table {self.render(table)} alter column {self.quote(column.name)} type {column.type}"

    def comments(self, relation: Relation, description: str | None, columns: Mapping[str, str]) -> list[str]:
        name = self.render(relation)
        if relation.kind is RelationKind.VIEW:
            return (
                [f"alter view {name} set tblproperties ({self._entries({'comment': description})})"]
                if description
                else []
            )
        return super().comments(relation, description, {}) + [
            f"alter table {name} alter column {self.quote(column)} comment {self.literal(text)}"
            for column, text in columns.items()
        ]

    def commented_view(self, view: Relation, sql: str, columns: Mapping[str, str | None]) -> str:
        """A view's columns take comments only as it is created."""
        listed = (
            self.quote(name) + (f" comment {self.literal(text)}" if text else "") for name, text in columns.items()
        )
        return f"create or replace view {self.render(view)} ({', '.join(listed)}) as\n{sql}"


DIALECT = SparkDialect()
