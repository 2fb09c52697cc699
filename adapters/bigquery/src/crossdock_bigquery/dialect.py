import re
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from crossdock.adapter import (
    Capabilities,
    Column,
    Config,
    Dialect,
    Feature,
    NameCase,
    ProjectError,
    Relation,
    RelationKind,
    Transactions,
    UnsupportedError,
)
from crossdock_bigquery.layout import layout_clauses, partitioning
from crossdock_bigquery.nested import nest

if TYPE_CHECKING:
    import pyarrow as pa

# The digits that each type holds before and after the point.
_DECIMALS = {"numeric": (29, 9), "bignumeric": (38, 38)}
# Configs that are options of the same name, with a value that is SQL as it stands.
_PLAIN_OPTIONS = {
    RelationKind.TABLE: ["enable_change_history"],
    RelationKind.MATERIALIZED_VIEW: ["enable_refresh", "refresh_interval_minutes", "max_staleness"],
}
_PARTITION_OPTIONS = ["require_partition_filter", "partition_expiration_days"]
_LATEST_PARTITION = "_dbt_max_partition"
# No cast gives these types; a function reads them from text.
_PARSERS = {"json": "parse_json", "geography": "st_geogfromtext"}


class BigQueryDialect(Dialect):
    display_name = "BigQuery"
    sqlglot_name = "bigquery"
    capabilities = Capabilities(
        name_case=NameCase.EXACT,
        max_name_length=1024,
        # Outside ASCII the rule goes by Unicode category, and is left to the service.
        name_pattern=r"[\w\- \x80-\U0010ffff]*",
        transactions=Transactions.DML,
        features=frozenset(
            {
                Feature.REPLACE_TABLE,
                Feature.REPLACE_VIEW,
                Feature.MATERIALIZED_VIEWS,
                Feature.ROW_CHANGES,
                Feature.MERGE,
                Feature.PARTITION_OVERWRITE,
                Feature.EXACT_DECIMALS,
                Feature.TYPED_TIMESTAMPS,
                Feature.LAST_MODIFIED,
                Feature.COMMENTS,
                Feature.GRANTS,
                Feature.CHANGE_COLUMN_TYPE,
                Feature.DROP_COLUMN,
                Feature.ARRAYS,
            }
        ),
        constraints=frozenset({"not_null", "primary_key", "foreign_key"}),
    )
    quote_character = "`"
    backslash_escapes = True
    type_names = {
        "boolean": "bool",
        "smallint": "int64",
        "integer": "int64",
        "bigint": "int64",
        "real": "float64",
        "double": "float64",
        "decimal": "numeric",
        "text": "string",
        "binary": "bytes",
        "timestamp": "datetime",
        "timestamptz": "timestamp",
    }
    type_aliases = {"text": "STRING", "float": "FLOAT64", "integer": "INT64", "bigint": "INT64"}
    default_decimal = (38, 9)
    current_timestamp = "current_timestamp()"
    begin = "begin transaction"
    default_incremental_strategy = "merge"
    microbatch_strategy = "insert_overwrite"
    header_joins_statement = True
    refused_configs = frozenset({"grant_access_to", "policy_tags", "catalog_name", "table_format", "storage_uri"})

    def check_incremental(self, strategy: str, config: Config) -> None:
        partitions = partitioning(config)
        if strategy != "insert_overwrite":
            return
        if not partitions:
            raise ProjectError(f"on BigQuery, the strategy '{config['incremental_strategy']}' needs 'partition_by'")
        # Copying takes only the listed partitions of the new rows, where a merge takes them all.
        if partitions.copy_partitions and config.get("partitions"):
            raise UnsupportedError("the BigQuery adapter does not support copy_partitions together with 'partitions'")
        # A batch smaller than its partition would erase the batches before it.
        if config["incremental_strategy"] == "microbatch" and partitions.granularity != config["batch_size"]:
            raise ProjectError("on BigQuery, 'batch_size' must equal the granularity in 'partition_by'")

    # Names, types and values

    def quote(self, name: str) -> str:
        return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"

    def portable_type(self, name: str) -> str | None:
        return "decimal" if name.lower().startswith("bignumeric") else super().portable_type(name)

    def arrow_type(self, name: str) -> "pa.DataType":
        if digits := _DECIMALS.get(name.lower()):
            name = f"numeric({sum(digits)},{digits[1]})"
        return super().arrow_type(name)

    def array_of(self, element_type: str) -> str:
        return f"array<{element_type}>"

    def decimal_type(self, precision: int, scale: int) -> str:
        for name, (before, after) in _DECIMALS.items():
            if precision - scale <= before and scale <= after:
                return name
        raise UnsupportedError(f"BigQuery has no type for decimal({precision},{scale})")

    def cast(self, expression: str, type_name: str) -> str:
        if parser := _PARSERS.get(type_name.lower()):
            return f"{parser}({expression})"
        # Only a column's type may have a size, which then applies on assignment.
        return super().cast(expression, re.sub(r"\s*\([\d\s,]+\)", "", self._sql_type(type_name)))

    def _sql_type(self, name: str) -> str:
        """A seed's `column_types` may use the API's names, such as FLOAT, which SQL lacks."""
        return self.type_aliases.get(name.lower(), name)

    def typed_literal(self, value: Any, type_name: str) -> str:
        outer, _, inner = type_name.partition("<")
        if outer.lower() == "array" and isinstance(value, list):
            return f"{type_name}[{', '.join(self.typed_literal(item, inner[:-1]) for item in value)}]"
        # YAML has no way to write these types, so the text is an expression.
        if isinstance(value, str) and (inner or outer.lower() == "geography"):
            return super().cast(value, type_name)
        return super().typed_literal(value, type_name)

    def nest(self, columns: Sequence[Column]) -> Sequence[Column]:
        return nest(columns, self.quote)

    def within(self, column: str, start: datetime, end: datetime) -> str:
        moment = self.cast(column, "timestamp")
        return f"{moment} >= {self.literal(start)} and {moment} < {self.literal(end)}"

    def md5(self, text_expression: str) -> str:
        return f"to_hex(md5({text_expression}))"

    # Statements

    def kind_keyword(self, relation: Relation) -> str:
        return "external table" if relation.kind is RelationKind.EXTERNAL else super().kind_keyword(relation)

    def options_clause(self, relation: Relation, config: Config) -> str:
        layout = [] if relation.kind is RelationKind.VIEW else layout_clauses(config)
        return " ".join([*layout, self._options(relation, config)]).strip()

    def _options(self, relation: Relation, config: Config) -> str:
        kind = relation.kind or RelationKind.TABLE
        plain = _PLAIN_OPTIONS.get(kind, [])
        if kind is RelationKind.TABLE and config.get("partition_by"):
            plain = plain + _PARTITION_OPTIONS
        options = {key: config[key] for key in plain if config.get(key) is not None}
        if (hours := config.get("hours_to_expiration")) is not None:
            options["expiration_timestamp"] = f"timestamp_add(current_timestamp(), interval {hours} hour)"
        if config.get("kms_key_name") and kind is not RelationKind.VIEW:
            options["kms_key_name"] = self.literal(config["kms_key_name"])
        from_meta = config.get("meta") if config.get("labels_from_meta") else None
        labels = {**(from_meta or {}), **(config.get("labels") or {})}
        for option, pairs in (("labels", labels), ("tags", config.get("resource_tags"))):
            if pairs:
                listed = (f"({self.literal(str(key))}, {self.literal(str(value))})" for key, value in pairs.items())
                options[option] = f"[{', '.join(listed)}]"
        return f"options ({', '.join(f'{key} = {value}' for key, value in options.items())})" if options else ""

    def preamble(self, sql: str, config: Config, table: Relation | None = None) -> str:
        statements = []
        if _LATEST_PARTITION in sql and (partitions := partitioning(config)):
            field = partitions.field
            latest = table and f" default (select max({field}) from {self.render(table)} where {field} is not null)"
            statements.append(f"declare {_LATEST_PARTITION} {partitions.data_type}{latest or ''};")
        if config.get("sql_header"):
            statements.append(config["sql_header"])
        return "".join(f"{statement}\n" for statement in statements)

    def create_as(self, relation: Relation, sql: str, config: Config, replace: bool = False) -> str:
        return self.preamble(sql, config) + super().create_as(relation, sql, config, replace)

    def temporary(self, relation: Relation) -> Relation:
        """A real temporary table would end with its job, so this is an ordinary one that expires."""
        return relation.as_kind(RelationKind.TABLE)

    def create_temporary_as(self, relation: Relation, sql: str) -> str:
        return self.create_as(self.temporary(relation), sql, {"hours_to_expiration": 12}, replace=True)

    def create_table(
        self, table: Relation, columns: Sequence[Column], config: Config, constraints: Sequence[str] = ()
    ) -> str:
        # Such a table is only staged, and must be read whole. Its other options come with the swap.
        kept = {key: config.get(key) for key in ("partition_by", "cluster_by", "kms_key_name")}
        columns = [Column(column.name, self._sql_type(column.type)) for column in columns]
        return super().create_table(table, columns, kept, constraints)

    def copy_table(self, source: Relation, target: Relation, config: Config) -> str:
        """Unlike a query, a copy keeps the constraints and scans nothing."""
        head = self.create_clause(target, config, replace=True)
        return f"{head} copy {self.render(source)} {self._options(target, config)}".rstrip()

    def alter_table(self, table: Relation, actions: Sequence[str]) -> str:
        return f"alter table {self.render(table)} {', '.join(actions)}"

    def partition_by_date(self, column: str) -> Any:
        return {"field": column, "data_type": "date"}

    def required_conditions(self, config: Config, alias: str) -> list[str]:
        partitions = partitioning(config)
        if not (partitions and config.get("require_partition_filter")):
            return []
        return [f"({alias}.{partitions.field} is null or {alias}.{partitions.field} is not null)"]

    def constraint(self, kind: str, clause: str) -> str:
        if kind == "primary_key":
            clause = re.sub(r"^constraint \S+ ", "", clause)  # A primary key cannot be named.
        return f"{clause} not enforced" if kind.endswith("_key") else clause

    def key_is_in(self, keys: Sequence[str], source: Relation) -> str:
        # The subquery must give one column, so several keys make a struct.
        key = f"({', '.join(keys)})"
        return f"{key} in (select {key} from {self.render(source)})"

    def overwrite(self, table: Relation, staged: Relation, columns: Sequence[str], replaced: str) -> str:
        """Delete the rows that meet `replaced`, and add those of `staged`."""
        return (
            f"merge into {self.render(table)} as target using {self.render(staged)} as source on false\n"
            f"when not matched by source and {replaced} then delete\n"
            f"when not matched then insert ({self.column_list(columns)}) values ({self.column_list(columns, 'source')})"
        )

    def grant(self, relation: Relation, privilege: str, grantee: str) -> str:
        return f"grant {self._role_on(relation, privilege)} to {self.literal(grantee)}"

    def revoke(self, relation: Relation, privilege: str, grantee: str) -> str:
        return f"revoke {self._role_on(relation, privilege)} from {self.literal(grantee)}"

    def _role_on(self, relation: Relation, role: str) -> str:
        return f"{self.quote(role)} on {self.kind_keyword(relation)} {self.render(relation)}"


DIALECT = BigQueryDialect()
