"""`api.Relation`: what `ref`, `source` and `this` give to a template."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

from crossdock.adapter import Dialect, Relation, RelationKind

_PARTS = ("database", "schema", "identifier")
Policy = tuple[bool, bool, bool]


def _policy(base: Policy, changes: Any) -> Policy:
    given = changes if isinstance(changes, Mapping) else vars(changes) if changes else {}
    database, schema, identifier = (
        old if given.get(part) is None else bool(given[part]) for part, old in zip(_PARTS, base, strict=True)
    )
    return database, schema, identifier


@dataclass(frozen=True, eq=False, repr=False)
class DbtRelation(Mapping[str, Any]):
    """A mapping too, because that is how packages recognise a relation."""

    _dialect: Dialect
    database: str | None = None
    schema: str | None = None
    identifier: str | None = None
    type: str | None = None
    _quoted: Policy = (True, True, True)
    _included: Policy = (True, True, True)
    # Stands in for the name when the relation is printed: a file to read, or a filtered query.
    _rows: str | None = field(default=None)

    Table = "table"
    View = "view"
    CTE = "cte"
    MaterializedView = "materialized_view"
    External = "external"

    def create(
        self,
        database: str | None = None,
        schema: str | None = None,
        identifier: str | None = None,
        type: str | None = None,
        quote_policy: Any = None,
        include_policy: Any = None,
        **_: Any,
    ) -> "DbtRelation":
        quoted = _policy(self._quoted, quote_policy)
        return DbtRelation(
            self._dialect, database, schema, identifier, type, quoted, _policy((True,) * 3, include_policy)
        )

    def render(self) -> str:
        return self._dialect.render(from_template(self, included_only=True))

    def include(
        self, database: bool | None = None, schema: bool | None = None, identifier: bool | None = None
    ) -> "DbtRelation":
        changes = dict(zip(_PARTS, (database, schema, identifier), strict=True))
        return replace(self, _included=_policy(self._included, changes), _rows=None)

    def quote(
        self, database: bool | None = None, schema: bool | None = None, identifier: bool | None = None
    ) -> "DbtRelation":
        changes = dict(zip(_PARTS, (database, schema, identifier), strict=True))
        return replace(self, _quoted=_policy(self._quoted, changes))

    def replace_path(self, **path: Any) -> "DbtRelation":
        return replace(self, _rows=None, **path)

    def incorporate(
        self, path: Any = None, quote_policy: Any = None, include_policy: Any = None, **changes: Any
    ) -> "DbtRelation":
        return replace(
            self.replace_path(**(path or {})),
            type=changes.get("type", self.type),
            _quoted=_policy(self._quoted, quote_policy),
            _included=_policy(self._included, include_policy),
        )

    def without_identifier(self) -> "DbtRelation":
        return self.replace_path(identifier=None)

    def information_schema(self, view_name: str | None = None) -> "DbtRelation":
        return DbtRelation(
            self._dialect, self.database, "information_schema", view_name, "view", (self._quoted[0], False, False)
        )

    def matches(self, database: str | None = None, schema: str | None = None, identifier: str | None = None) -> bool:
        other = self.replace_path(
            database=database or self.database, schema=schema or self.schema, identifier=identifier or self.identifier
        )
        return self._dialect.key(from_template(other)) == self._dialect.key(from_template(self))

    def quoted(self, identifier: str) -> str:
        return self._dialect.quote(identifier)

    @property
    def name(self) -> str | None:
        return self.identifier

    table = name

    @property
    def project(self) -> str | None:
        return self.database

    @property
    def dataset(self) -> str | None:
        return self.schema

    @property
    def path(self) -> SimpleNamespace:
        return SimpleNamespace(database=self.database, schema=self.schema, identifier=self.identifier)

    @property
    def quote_policy(self) -> SimpleNamespace:
        return SimpleNamespace(**dict(zip(_PARTS, self._quoted, strict=True)))

    @property
    def include_policy(self) -> SimpleNamespace:
        return SimpleNamespace(**dict(zip(_PARTS, self._included, strict=True)))

    @property
    def is_table(self) -> bool:
        return self.type == self.Table

    @property
    def is_view(self) -> bool:
        return self.type == self.View

    @property
    def is_cte(self) -> bool:
        return self.type == self.CTE

    @property
    def is_materialized_view(self) -> bool:
        return self.type == self.MaterializedView

    @property
    def can_be_renamed(self) -> bool:
        return self.is_table or self.is_view

    def __getitem__(self, key: str) -> Any:
        if key == "metadata":
            return {"type": "Relation"}
        if key in (*_PARTS, "type"):
            return getattr(self, key)
        raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        return iter((*_PARTS, "type"))

    def __len__(self) -> int:
        return len(_PARTS) + 1

    def __str__(self) -> str:
        return self._rows or self.render()

    def __repr__(self) -> str:
        return f"<Relation {self.render()}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DbtRelation) and self.render() == other.render()

    def __hash__(self) -> int:
        return hash(self.render())


def for_template(dialect: Dialect, relation: Relation, rows: str | None = None) -> DbtRelation:
    kind = relation.kind and relation.kind.value
    return DbtRelation(dialect, relation.database, relation.schema, relation.name, kind, relation.quoted, _rows=rows)


def from_template(relation: DbtRelation, *, included_only: bool = False) -> Relation:
    database, schema, name = (
        None if part is None or (included_only and not included) else str(part)
        for part, included in zip(
            (relation.database, relation.schema, relation.identifier), relation._included, strict=True
        )
    )
    kind = next((kind for kind in RelationKind if kind == relation.type), None) if relation.type else None
    return Relation(database, schema, name or "", relation._quoted, kind)
