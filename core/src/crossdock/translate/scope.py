"""What a query's names refer to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from crossdock.errors import suggest
from crossdock.translate.expressions import Translation
from crossdock.translate.values import Type, UntranslatableError, Value

Shape = list[tuple[str, Type]]


@dataclass(frozen=True)
class Query:
    sql: str
    # Each column's name as the target stores it.
    columns: Shape
    # Whether it can be one side of a union without being wrapped.
    bare: bool = True
    # Writes it again, with each column fitted to a type.
    refit: Callable[[Sequence[Type], Callable[[Value, Type], Value]], str] | None = None

    @property
    def stored_columns(self) -> Shape:
        """As another query sees them: a quoted literal has become text."""
        return [(name, Type("text") if type.kind == "string" else type) for name, type in self.columns]


@dataclass
class Table:
    """A table as a query sees it. Names are as the target stores them."""

    alias: str
    columns: list[tuple[str, Value]]


def stored_name(translation: Translation, node: exp.Expr) -> str:
    """What the target calls something that the source calls this."""
    source, target = translation.source, translation.target
    quoted = isinstance(node, exp.Identifier) and node.quoted
    return (
        target.adopted_name(node.name, source)
        if quoted or not node.name.isascii()
        else target.shortened(target.fold(node.name))
    )


def named(columns: Sequence[tuple[str, Value]], name: str) -> list[Value]:
    """A copied table may spell a name in another case than the query does."""
    exact = [value for own, value in columns if own == name]
    return exact or [value for own, value in columns if own.lower() == name.lower()]


@dataclass
class Scope:
    translation: Translation
    # Translates a nested query that can see this scope.
    nested: Callable[[exp.Expr, "Scope"], Query]
    outer: "Scope | None" = None
    ctes: dict[str, tuple[str, Shape]] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    # What `*` gives: a column that USING joins on is here once.
    visible: list[tuple[str, Value]] = field(default_factory=list)
    # The select list so far, whose names can be used where no table has them.
    aliases: list[tuple[str, Value]] = field(default_factory=list)
    windows: dict[str, exp.Window] = field(default_factory=dict)
    correlated: bool = False

    def child(self) -> "Scope":
        return Scope(self.translation, self.nested, self)

    def chain(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def table(self, alias: str, columns: Shape) -> Table:
        quote = self.translation.target.quote
        prefix, uses = f"{quote(alias)}." if alias else "", frozenset({"column"})
        return Table(alias, [(name, Value(prefix + quote(name), type, uses=uses)) for name, type in columns])

    def add(self, table: Table) -> None:
        self.tables.append(table)
        self.visible += table.columns

    def columns_of(self, alias: exp.Expr) -> list[tuple[str, Value]]:
        name = stored_name(self.translation, alias).lower()
        return next((table.columns for table in self.tables if table.alias.lower() == name), [])

    def column(self, node: exp.Column) -> Value:
        name, table = stored_name(self.translation, node.this), node.args.get("table")
        for scope in self.chain():
            found = named(scope.columns_of(table), name) if table else named(scope.visible, name)
            if len(found) > 1 and not table:
                raise UntranslatableError("more than one table has that column")
            if found := found or (named(scope.aliases, name) if scope is self and not table else []):
                return found[0]
            scope.correlated = True
        known = [own for scope in self.chain() for own, _ in scope.visible]
        raise UntranslatableError("there is no such column", fix=suggest(name, known))

    def subquery(self, node: exp.Expr) -> tuple[str, list[Type]]:
        query = self.nested(node, self)
        return query.sql, [type for _, type in query.columns]

    def window(self, name: str) -> exp.Window:
        if name.lower() not in self.windows:
            raise UntranslatableError(f"there is no window '{name}'")
        return self.windows[name.lower()]
