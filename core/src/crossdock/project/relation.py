"""The address of a table or view. A dialect turns it into SQL."""

from enum import StrEnum

from msgspec import Struct, structs


class RelationKind(StrEnum):
    TABLE = "table"
    VIEW = "view"
    MATERIALIZED_VIEW = "materialized_view"
    EXTERNAL = "external"


class Relation(Struct, frozen=True, array_like=True):
    database: str | None
    schema: str | None
    name: str
    quoted: tuple[bool, bool, bool] = (True, True, True)
    kind: RelationKind | None = None

    def as_kind(self, kind: RelationKind | None) -> "Relation":
        return structs.replace(self, kind=kind)

    def renamed(self, name: str) -> "Relation":
        return structs.replace(self, name=name)

    def __str__(self) -> str:
        """For messages only: nothing is quoted."""
        return ".".join(part for part in (self.database, self.schema, self.name) if part)


class Column(Struct, frozen=True):
    """`type` is spelled as the warehouse accepts it in DDL, with its length or precision."""

    name: str
    type: str
