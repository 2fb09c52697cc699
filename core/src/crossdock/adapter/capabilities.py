"""What a warehouse can do, as data. The runtime and the conformance kit read the same values."""

from dataclasses import dataclass
from enum import StrEnum


class NameParts(StrEnum):
    DATABASE_SCHEMA_NAME = "database.schema.name"
    OPTIONAL_DATABASE = "[database.]schema.name"
    SCHEMA_NAME = "schema.name"


class NameCase(StrEnum):
    FOLDS_LOWER = "folds to lower"  # unless quoted
    FOLDS_UPPER = "folds to upper"  # unless quoted
    EXACT = "exact"  # kept, and matters
    IGNORED = "ignored"  # never matters, quoted or not


class Transactions(StrEnum):
    DDL = "ddl"  # creating, renaming and dropping roll back too
    DML = "dml"  # only changes to rows roll back
    NONE = "none"


class Feature(StrEnum):
    """The value completes the sentence "this warehouse has no ..."."""

    REPLACE_TABLE = "atomic table replacement"
    REPLACE_VIEW = "atomic view replacement"
    RENAME_VIEW = "view renaming"
    MATERIALIZED_VIEWS = "materialized views"
    ROW_CHANGES = "update and delete"
    MERGE = "merge"
    PARTITION_OVERWRITE = "partition overwrite"
    EXACT_DECIMALS = "exact decimals"
    TYPED_TIMESTAMPS = "date and timestamp types"
    LAST_MODIFIED = "last-modified metadata"
    LOCKS = "locks between runs"
    COMMENTS = "comments"
    GRANTS = "grants"
    INDEXES = "indexes"
    CHANGE_COLUMN_TYPE = "way to change a column's type"
    DROP_COLUMN = "way to drop a column"
    ARRAYS = "arrays"


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    name_parts: NameParts = NameParts.DATABASE_SCHEMA_NAME
    name_case: NameCase = NameCase.FOLDS_LOWER
    # In UTF-8 bytes.
    max_name_length: int | None = None
    # A regular expression that every name must match, even in quotes.
    name_pattern: str | None = None
    transactions: Transactions = Transactions.NONE
    features: frozenset[Feature] = frozenset()
    # Of not_null, unique, primary_key, foreign_key and check: those that `create table` accepts.
    constraints: frozenset[str] = frozenset()

    def describe(self) -> dict[str, str]:
        """In words, for a table."""
        return {
            "names": self.name_parts,
            "case of names": self.name_case,
            "longest name": f"{self.max_name_length} bytes" if self.max_name_length else "no limit",
            "transactions": self.transactions,
            **{
                feature.name.lower().replace("_", " "): "yes" if feature in self.features else "no"
                for feature in Feature
            },
            "constraints": ", ".join(sorted(self.constraints)) or "none",
        }
