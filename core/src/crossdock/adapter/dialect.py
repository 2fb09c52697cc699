"""A warehouse's SQL, as pure functions. The defaults are standard SQL; override what differs."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from crossdock.adapter import types
from crossdock.adapter.capabilities import Capabilities, Feature, NameCase, NameParts, Transactions
from crossdock.errors import ProjectError, UnsupportedError
from crossdock.project.relation import Column, Relation, RelationKind

if TYPE_CHECKING:
    import pyarrow as pa

# A node's settings. A dialect reads the keys that it knows, and ignores other warehouses' keys.
Config = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Merge:
    """Upsert the rows of `source` into `target`. Conditions use the two aliases."""

    target: Relation
    source: Relation
    target_alias: str
    source_alias: str
    on: str
    update: Sequence[str]
    insert: Sequence[str]
    insert_if: str | None = None


class Dialect:
    display_name: ClassVar[str]
    capabilities: Capabilities = Capabilities()
    sqlglot_name: ClassVar[str | None] = None
    quote_character: ClassVar[str] = '"'
    # Whether a project's names are quoted when it does not say.
    quotes_by_default: ClassVar[bool] = True
    backslash_escapes: ClassVar[bool] = False
    # The portable types whose spelling here is not the standard one, and any of json, uuid and interval.
    type_names: ClassVar[Mapping[str, str]] = {}
    # The size of a decimal that is declared without one. None if such a decimal holds any number exactly.
    default_decimal: ClassVar[tuple[int, int] | None] = (38, 0)
    # What this warehouse calls types that templates name loosely.
    type_aliases: ClassVar[Mapping[str, str]] = {"string": "TEXT"}
    # Read as UTC if it has no zone.
    current_timestamp: ClassVar[str] = "current_timestamp"
    # Where the warehouse's own date functions start a week.
    first_weekday: ClassVar[str] = "sunday"
    begin: ClassVar[str] = "begin"
    default_incremental_strategy: ClassVar[str] = "delete+insert"
    # How a microbatch replaces its time window: by "delete+insert" on time, or by another strategy.
    microbatch_strategy: ClassVar[str] = "delete+insert"
    # Without sessions a `sql_header` cannot run ahead of the build, so `preamble` and `create_as` must give it.
    header_joins_statement: ClassVar[bool] = False
    # Settings that this warehouse's users may have, and that would change the result if ignored.
    refused_configs: ClassVar[frozenset[str]] = frozenset()
    # Macros that this warehouse's users may override, and that no build of ours calls.
    refused_overrides: ClassVar[frozenset[str]] = frozenset()

    # Capabilities

    def features(self, config: Config) -> frozenset[Feature]:
        """Override this where a table's own settings, such as its file format, change what works."""
        return self.capabilities.features

    def lacks(self, feature: Feature, fix: str | None = None) -> UnsupportedError:
        return UnsupportedError(f"{self.display_name} has no {feature}", fix=fix)

    def require(self, feature: Feature, config: Config, fix: str | None = None) -> None:
        if feature not in self.features(config):
            raise self.lacks(feature, fix)

    def check_config(self, config: Config) -> None:
        """Raise if a node's settings cannot work here, whatever its materialisation. Called before anything runs."""

    def check_incremental(self, strategy: str, config: Config) -> None:
        """Raise if an incremental model's settings cannot work here. Called before anything runs."""

    # Names

    def quote(self, name: str) -> str:
        mark = self.quote_character
        return mark + name.replace(mark, mark * 2) + mark

    def fold(self, name: str) -> str:
        """The name that the warehouse stores when this one is written with no quotes added."""
        mark = self.quote_character
        if len(name) > 2 and name[0] == name[-1] == mark:
            return name[1:-1].replace(mark * 2, mark)
        case = self.capabilities.name_case
        if case is NameCase.FOLDS_UPPER:
            return name.upper()
        return name.lower() if case is NameCase.FOLDS_LOWER else name

    def column_name(self, name: str) -> str:
        """The stored name for a column that is declared in a file: a word folds, and quotes go, as in SQL."""
        is_sql = (name.isascii() and name.isidentifier()) or name[:1] == name[-1:] == self.quote_character
        return self.fold(name) if is_sql else name

    def adopted_name(self, name: str, origin: "Dialect") -> str:
        """What to call here what another warehouse calls this. A name that needs no quotes there needs none here."""
        plain = name.isascii() and name.isidentifier() and origin.fold(name) == name
        return self.shortened(self.fold(name) if plain else name)

    def stored(self, relation: Relation) -> Relation:
        """The same relation, spelled as the warehouse's catalog spells it."""
        if all(relation.quoted):
            return relation
        database, schema, name = (
            part if quoted or not part else self.fold(part)
            for part, quoted in zip((relation.database, relation.schema, relation.name), relation.quoted, strict=True)
        )
        return Relation(database, schema, name or "", kind=relation.kind)

    def key(self, relation: Relation) -> tuple[str, str, str]:
        """Equal for two relations exactly when they are the same object."""
        stored = self.stored(relation)
        has_database = self.capabilities.name_parts is not NameParts.SCHEMA_NAME
        database, schema = (stored.database or "") if has_database else "", stored.schema or ""
        if self.capabilities.name_case is NameCase.IGNORED:
            return database.lower(), schema.lower(), stored.name.lower()
        return database, schema, stored.name

    def render(self, relation: Relation) -> str:
        has_database = self.capabilities.name_parts is not NameParts.SCHEMA_NAME
        parts = (relation.database if has_database else None, relation.schema, relation.name)
        return ".".join(
            [self.quote(part) if quoted else part for part, quoted in zip(parts, relation.quoted, strict=True) if part]
        )

    def unrendered(self, written: Relation) -> Relation:
        """What `render` was given, from the parts that its text has. Override this where they are not the same."""
        return written

    def external_source(self, relation: Relation, config: Config) -> str | None:
        """What to select from, for a source whose settings say that it is not a table."""
        return None

    def subquery_alias(self, name: str) -> str:
        """Follows a query that stands in for a table's name. Empty is best: the user may add an alias."""
        return ""

    def column_list(self, names: Iterable[str], alias: str | None = None) -> str:
        return ", ".join(f"{alias}.{self.quote(name)}" if alias else self.quote(name) for name in names)

    def shortened(self, name: str) -> str:
        """As much of a name as the warehouse keeps."""
        return name.encode()[: self.capabilities.max_name_length].decode(errors="ignore")

    def check_name(self, name: str) -> None:
        """Refuse a name that the warehouse would reject or, worse, cut short."""
        limit, pattern = self.capabilities.max_name_length, self.capabilities.name_pattern
        if limit and len(name.encode()) > limit:
            raise ProjectError(
                f"the name '{name}' is longer than the {limit} bytes that {self.display_name} allows",
                fix="Give it a shorter name or alias.",
            )
        if pattern and not re.fullmatch(pattern, name):
            raise ProjectError(
                f"the name '{name}' has a character that {self.display_name} does not allow",
                fix="Give it another name or alias.",
            )

    def check_column_name(self, name: str) -> None:
        self.check_name(name)

    # Types and values

    @cached_property
    def types(self) -> Mapping[str, str]:
        return {**types.STANDARD_TYPES, **self.type_names}

    def portable_type(self, name: str) -> str | None:
        return types.portable_name(name, self.types)

    def arrow_type(self, name: str) -> "pa.DataType":
        return types.to_arrow(self.portable_type(name), *types.split_type(name)[1:])

    def type_for(self, arrow_type: "pa.DataType") -> str:
        import pyarrow as pa

        if isinstance(arrow_type, pa.Decimal128Type | pa.Decimal256Type):
            self.require(Feature.EXACT_DECIMALS, {}, "Give the column a text or floating-point type.")
            return self.decimal_type(arrow_type.precision, arrow_type.scale)
        if isinstance(arrow_type, pa.ListType):
            self.require(Feature.ARRAYS, {})
            return self.array_of(self.type_for(arrow_type.value_type))
        return types.from_arrow(arrow_type, self.types)

    def adopted_type(self, name: str, origin: "Dialect") -> str:
        """This warehouse's name for another's type. A type that it lacks is text."""
        portable, (_, size, scale) = origin.portable_type(name), types.split_type(name)
        if portable == "decimal" and size:
            return self.decimal_type(size, scale or 0)
        if name.endswith("[]") and Feature.ARRAYS in self.capabilities.features:
            return self.array_of(self.adopted_type(name[:-2], origin))
        return self.types.get(portable or "", self.types["text"])

    def decimal_type(self, precision: int, scale: int) -> str:
        return f"{self.types['decimal']}({precision},{scale})"

    def array_of(self, element_type: str) -> str:
        return f"{element_type}[]"

    def cast(self, expression: str, type_name: str) -> str:
        return f"cast({expression} as {type_name})"

    def strict_cast(self, expression: str, type_name: str) -> str:
        """A cast that fails on a bad value. Override this where `cast` would give NULL instead."""
        return self.cast(expression, type_name)

    def string_literal(self, text: str) -> str:
        if not self.backslash_escapes:
            return "'" + text.replace("'", "''") + "'"
        escapes = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r"}
        return "'" + text.translate(str.maketrans(escapes)) + "'"

    def literal(self, value: str | float | Decimal | date | None) -> str:
        if value is None:
            return "null"
        if isinstance(value, bool):
            return "true" if value else "false"
        if isinstance(value, str):
            return self.string_literal(value)
        if isinstance(value, datetime):
            text = (value.astimezone(UTC) if value.tzinfo else value).isoformat(" ")
            return self.cast(f"'{text}'", self.types["timestamptz" if value.tzinfo else "timestamp"])
        if isinstance(value, date):
            return self.cast(f"'{value.isoformat()}'", self.types["date"])
        if isinstance(value, float) and not math.isfinite(value):
            return self.cast(f"'{value}'", self.types["double"])
        return format(value, "f") if isinstance(value, Decimal) else repr(value)

    def typed_literal(self, value: Any, type_name: str) -> str:
        """A value from a YAML or CSV file, as an expression of a column's type."""
        literal = self.literal(json.dumps(value) if isinstance(value, dict | list) else value)
        # A cast to a sized text type would cut the value short.
        return self.cast(literal, self.types["text"] if self.portable_type(type_name) == "text" else type_name)

    def nest(self, columns: Sequence[Column]) -> Sequence[Column]:
        """Where a declared column `a.b` means a field of the column `a`, fold it into that column's type."""
        return columns

    def within(self, column: str, start: datetime, end: datetime) -> str:
        """A condition on a date, or on a timestamp with or without a zone. The bounds are UTC."""
        # The bounds are left untyped to take the column's type; a column without a zone ignores the offset.
        return f"{column} >= '{start.isoformat(' ')}' and {column} < '{end.isoformat(' ')}'"

    def md5(self, text_expression: str) -> str:
        """Lower-case hexadecimal."""
        return f"md5({text_expression})"

    # Statements

    def create_schema(self, relation: Relation) -> str | None:
        """For the schema that holds `relation`. None where schemas need no creating."""
        return f"create schema if not exists {self.render(relation.renamed(''))}"

    def drop_schema(self, relation: Relation) -> str | None:
        return f"drop schema if exists {self.render(relation.renamed(''))} cascade"

    def kind_keyword(self, relation: Relation) -> str:
        keywords = {RelationKind.VIEW: "view", RelationKind.MATERIALIZED_VIEW: "materialized view"}
        return keywords.get(relation.kind or RelationKind.TABLE, "table")

    def create_clause(self, relation: Relation, config: Config, replace: bool) -> str:
        """The start of a `create` statement, up to and including the name."""
        return f"create {'or replace ' if replace else ''}{self.kind_keyword(relation)} {self.render(relation)}"

    def options_clause(self, relation: Relation, config: Config) -> str:
        """Partitioning, clustering and the like, which follow the name and the column list."""
        return ""

    def preamble(self, sql: str, config: Config, table: Relation | None = None) -> str:
        """What must stand ahead of `sql` in the same script. `table` is the node's own, if it keeps its rows."""
        return ""

    def create_as(self, relation: Relation, sql: str, config: Config, replace: bool = False) -> str:
        """Make a relation of `relation.kind` from a query."""
        head = f"{self.create_clause(relation, config, replace)} {self.options_clause(relation, config)}"
        # The query ends on a line of its own, in case its last line is a comment.
        return f"{head.rstrip()} as (\n{sql}\n)"

    def creates_by_replacing(self, kind: RelationKind, config: Config) -> bool:
        """Whether a project's own materialisation expects `create` to replace. It does where DDL cannot roll back."""
        feature = Feature.REPLACE_TABLE if kind is RelationKind.TABLE else Feature.REPLACE_VIEW
        return self.capabilities.transactions is not Transactions.DDL and feature in self.features(config)

    def temporary(self, relation: Relation) -> Relation:
        """Where a temporary table of this name would be."""
        return Relation(None, None, relation.name, relation.quoted, RelationKind.TABLE)

    def create_temporary_as(self, relation: Relation, sql: str) -> str:
        return f"create temporary table {self.render(self.temporary(relation))} as\n{sql}\n"

    def create_table(
        self, table: Relation, columns: Sequence[Column], config: Config, constraints: Sequence[str] = ()
    ) -> str:
        body = ", ".join([*(f"{self.quote(column.name)} {column.type}" for column in columns), *constraints])
        return f"{self.create_clause(table, config, False)} ({body}) {self.options_clause(table, config)}".rstrip()

    def partition_by_date(self, column: str) -> Any:
        """The `partition_by` setting that gives one partition for each value of a date column."""
        return column

    def required_conditions(self, config: Config, alias: str) -> list[str]:
        """Conditions, true of every row, without which a table with these settings refuses to be read."""
        return []

    def constraint(self, kind: str, clause: str) -> str:
        """Adjust a constraint's standard clause, for example by marking it as not enforced."""
        return clause

    def drop(self, relation: Relation) -> str:
        return f"drop {self.kind_keyword(relation)} if exists {self.render(relation)}"

    def rename(self, relation: Relation, to: Relation) -> str:
        """`to` is in the same schema."""
        name = self.quote(to.name) if to.quoted[2] else to.name
        return f"alter {self.kind_keyword(relation)} {self.render(relation)} rename to {name}"

    def insert(self, table: Relation, columns: Sequence[str], sql: str) -> str:
        return f"insert into {self.render(table)} ({self.column_list(columns)})\n{sql}"

    def add_column(self, table: Relation, column: Column) -> str:
        return f"alter table {self.render(table)} add column {self.quote(column.name)} {column.type}"

    def drop_column(self, table: Relation, name: str) -> str:
        return f"alter table {self.render(table)} drop column {self.quote(name)}"

    def change_column_type(self, table: Relation, column: Column) -> str:
        name = self.quote(column.name)
        return f"alter table {self.render(table)} alter {name} type {column.type} using {self.cast(name, column.type)}"

    def delete(self, table: Relation, alias: str, condition: str) -> str:
        return f"delete from {self.render(table)} as {alias} where {condition}"

    def truncate(self, table: Relation) -> str:
        return f"delete from {self.render(table)} where true"

    def key_is_in(self, keys: Sequence[str], source: Relation) -> str:
        """A condition: the row's key, which may be expressions, is among those of `source`."""
        return f"({', '.join(keys)}) in (select {', '.join(keys)} from {self.render(source)})"

    def merge(self, merge: Merge) -> str:
        lines = [
            f"merge into {self.render(merge.target)} as {merge.target_alias}",
            f"using {self.render(merge.source)} as {merge.source_alias} on {merge.on}",
        ]
        if merge.update:
            lines.append(f"when matched then update set {self._assignments(merge)}")
        values = self.column_list(merge.insert, merge.source_alias)
        condition = f" and {merge.insert_if}" if merge.insert_if else ""
        lines.append(f"when not matched{condition} then insert ({self.column_list(merge.insert)}) values ({values})")
        return "\n".join(lines)

    def update_from(self, merge: Merge) -> str:
        """Only the updating half of `merge`."""
        return (
            f"update {self.render(merge.target)} as {merge.target_alias} set {self._assignments(merge)}\n"
            f"from {self.render(merge.source)} as {merge.source_alias} where {merge.on}"
        )

    def _assignments(self, merge: Merge) -> str:
        return ", ".join(f"{name} = {merge.source_alias}.{name}" for name in map(self.quote, merge.update))

    def comments(self, relation: Relation, description: str | None, columns: Mapping[str, str]) -> list[str]:
        """Needed with `Feature.COMMENTS`."""
        name = self.render(relation)
        own = [f"comment on {self.kind_keyword(relation)} {name} is {self.literal(description)}"] if description else []
        return own + [
            f"comment on column {name}.{self.quote(column)} is {self.literal(text)}" for column, text in columns.items()
        ]

    def grant(self, relation: Relation, privilege: str, grantee: str) -> str:
        """Needed with `Feature.GRANTS`. The grantee comes as the user wrote it."""
        return f"grant {privilege} on {self.render(relation)} to {grantee}"

    def revoke(self, relation: Relation, privilege: str, grantee: str) -> str:
        """The grantee comes as `Connection.grants` gave it."""
        return f"revoke {privilege} on {self.render(relation)} from {grantee}"

    def create_index(self, table: Relation, name: str, columns: Sequence[str], unique: bool, method: str | None) -> str:
        """Needed with `Feature.INDEXES`. Columns come as the user wrote them."""
        head = f"create {'unique ' if unique else ''}index {self.quote(name)} on {self.render(table)}"
        return f"{head}{f' using {method}' if method else ''} ({', '.join(columns)})"
