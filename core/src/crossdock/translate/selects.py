"""Translating one SELECT. Stars are expanded, and an alias that is used again is replaced by what it stands for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from crossdock.translate.expressions import Expressions
from crossdock.translate.parsing import refuse_other_parts, unwrapped
from crossdock.translate.scope import Query, Scope, named, stored_name
from crossdock.translate.values import Type, UntranslatableError, Value
from crossdock.translate.windows import sort_key

MODIFIERS = ("order", "limit", "offset")
_CLAUSES = ("expressions", "with_", "from_", "joins", "where", "group", "having", "qualify", "windows", "distinct")
Outputs = list[tuple[str, Value]]


def select(
    node: exp.Select, expressions: Expressions, scope: Scope, sources: str, fresh_alias: Callable[[], str]
) -> Query:
    refuse_other_parts(node, *_CLAUSES, *MODIFIERS)
    quote = scope.translation.target.quote
    scope.windows = {window.name.lower(): window for window in node.args.get("windows") or ()}
    outputs = scope.aliases
    for item in node.expressions:
        outputs += list(_projected(item, expressions, scope))
    body = f"\nfrom {sources}" if sources else ""
    if where := node.args.get("where"):
        # BigQuery has no WHERE without a FROM.
        body = body or f"\nfrom (select 1 as one) {quote(fresh_alias())}"
        body += f"\nwhere {expressions.condition(where.this).sql}"
    body += _grouping(node.args["group"], expressions, scope) if node.args.get("group") else ""
    if having := node.args.get("having"):
        body += f"\nhaving {expressions.condition(having.this).sql}"
    order = _order(node, expressions, scope)
    distinct = node.args.get("distinct")
    keep = _kept_rows(node, expressions, scope, order)
    head = "select distinct " if distinct and not distinct.args.get("on") else "select "
    limit = _limit(node, expressions)
    # Text is sorted by an expression, which a distinct select cannot be.
    if keep or (distinct and any(value.type.kind == "text" for _, value in order)):
        hidden = [*(value for _, value in outputs), *(value for _, value in order), *filter(None, [keep])]
        table = scope.table(fresh_alias(), [(f"c{at}", value.type) for at, value in enumerate(hidden)])
        inner = _listed([(f"c{at}", value) for at, value in enumerate(hidden)], quote)
        values = [value for _, value in table.columns]
        body = f"\nfrom ({'select ' if keep else head}{inner}{body}) {quote(table.alias)}"
        body += f"\nwhere {values[-1].sql}" if keep else ""
        head = head if keep else "select "
        order = [(item, value) for (item, _), value in zip(order, values[len(outputs) :], strict=False)]
        outputs = [(name, value) for (name, _), value in zip(outputs, values, strict=False)]
    if order:
        body += "\norder by " + ", ".join(
            sort_key(expressions, item, _by_position(value, outputs)) for item, value in order
        )
    bare = not (order or limit)

    def refit(types: Sequence[Type], fit: Callable[[Value, Type], Value]) -> str:
        return (
            head
            + _listed([(name, fit(value, type)) for (name, value), type in zip(outputs, types, strict=True)], quote)
            + body
        )

    columns = [(name, value.type) for name, value in outputs]
    return Query(head + _listed(outputs, quote) + body + limit, columns, bare, refit if bare else None)


def _listed(outputs: Outputs, quote: Callable[[str], str]) -> str:
    return ",\n  ".join(f"{value.sql} as {quote(name)}" for name, value in outputs)


def _projected(item: exp.Expr, expressions: Expressions, scope: Scope) -> Iterator[tuple[str, Value]]:
    translation = scope.translation
    if not item.is_star or not isinstance(item, exp.Star | exp.Column):
        value = expressions.value(item.unalias())
        named_by = item.args["alias"] if isinstance(item, exp.Alias) else _default_name(item)
        yield stored_name(translation, named_by), value
        return
    star = item.this if isinstance(item, exp.Column) else item
    refuse_other_parts(star, "except_", "replace", "rename")
    columns = scope.columns_of(item.args["table"]) if isinstance(item, exp.Column) else scope.visible
    if not columns:
        raise UntranslatableError(f"`{item.sql()}` names no table")
    dropped = [expressions.value(column) if column.table else None for column in star.args.get("except_") or ()]
    dropped_names = {column.name.lower() for column in star.args.get("except_") or () if not column.table}
    replaced = {alias.alias.lower(): alias.this for alias in star.args.get("replace") or ()}
    renamed = {alias.this.name.lower(): alias.args["alias"] for alias in star.args.get("rename") or ()}
    for name, value in columns:
        key = name.lower()
        if key not in dropped_names and value not in dropped:
            own_name = stored_name(translation, renamed[key]) if key in renamed else name
            yield own_name, expressions.value(replaced[key]) if key in replaced else value


def _default_name(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren | exp.Cast | exp.Window | exp.Filter):
        node = node.this
    if isinstance(node, exp.Column):
        return node.this  # type: ignore[no-any-return]
    return exp.Identifier(this=node.name if isinstance(node, exp.Anonymous) else node.key)


def _output(node: exp.Expr, expressions: Expressions, scope: Scope, *, alias_first: bool) -> Value:
    node = unwrapped(node)
    if node.is_int:
        if not 0 < node.to_py() <= len(scope.aliases):
            raise UntranslatableError(f"there is no column {node.sql()} in the select list")
        return scope.aliases[int(node.to_py()) - 1][1]
    bare = alias_first and isinstance(node, exp.Column) and not node.table
    return next(
        iter(named(scope.aliases, stored_name(scope.translation, node.this)) if bare else ()), None
    ) or expressions.value(node)


def _by_position(value: Value, outputs: Outputs) -> Value:
    """A position is the one spelling that no target can mistake for another column."""
    at = next((at for at, (_, own) in enumerate(outputs) if own.sql == value.sql), None)
    needs_expression = value.type.kind == "text" and value.constant is None
    return value if at is None or needs_expression else replace(value, sql=str(at + 1), type=Type("integer"))


def _grouping(group: exp.Group, expressions: Expressions, scope: Scope) -> str:
    refuse_other_parts(group, "expressions", "all", "rollup", "cube", "grouping_sets")
    outputs = scope.aliases

    def key(node: exp.Expr, top: bool = False) -> str:
        if isinstance(node, exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple):
            if not node.expressions and not isinstance(node, exp.Tuple):
                raise UntranslatableError(f"WITH {node.key.upper()} is not supported")
            word = {"groupingsets": "grouping sets ", "tuple": ""}.get(node.key, f"{node.key} ")
            return f"{word}({', '.join(map(key, node.expressions))})"
        value = _output(node, expressions, scope, alias_first=False)
        return _by_position(replace(value, type=Type("other")), outputs).sql if top else value.sql

    listed = [
        *group.expressions,
        *(item for name in ("rollup", "cube", "grouping_sets") for item in group.args.get(name) or ()),
    ]
    keys = [key(node, top=True) for node in listed]
    if group.args.get("all") and not keys:
        plain = (at for at, (_, value) in enumerate(outputs) if not value.uses & {"aggregate", "window"})
        keys = [str(at + 1) for at in plain if "column" in outputs[at][1].uses]
    return f"\ngroup by {', '.join(keys)}" if keys else ""


def _order(node: exp.Select, expressions: Expressions, scope: Scope) -> list[tuple[exp.Expr, Value]]:
    items = node.args["order"].expressions if node.args.get("order") else []
    if len(items) == 1 and items[0].this.sql().upper() == "ALL":
        return [(items[0], value) for _, value in scope.aliases]
    return [(item, _output(item.this, expressions, scope, alias_first=True)) for item in items]


def _kept_rows(
    node: exp.Select, expressions: Expressions, scope: Scope, order: list[tuple[exp.Expr, Value]]
) -> Value | None:
    """QUALIFY and DISTINCT ON, as a condition that needs a query around this one."""
    qualify, distinct = node.args.get("qualify"), node.args.get("distinct")
    on = distinct and distinct.args.get("on")
    if qualify and on:
        raise UntranslatableError("QUALIFY together with DISTINCT ON is not supported")
    if not on:
        return expressions.condition(qualify.this) if qualify else None
    keys = [_output(key, expressions, scope, alias_first=True).sql for key in on.expressions or [on]]
    sorting = ", ".join(sort_key(expressions, item, value) for item, value in order) or keys[0]
    return Value(f"row_number() over (partition by {', '.join(keys)} order by {sorting}) = 1", Type("boolean"), False)


def _limit(node: exp.Select, expressions: Expressions) -> str:
    limit, offset = node.args.get("limit"), node.args.get("offset")
    rows = None
    if limit:
        refuse_other_parts(limit, "expression", "count", "direction", "limit_options")
        if options := limit.args.get("limit_options"):
            refuse_other_parts(options, "rows")
        rows = expressions.value(limit.expression or limit.args.get("count") or exp.Literal.number(1)).sql
    if not offset:
        return f"\nlimit {rows}" if rows else ""
    return f"\nlimit {rows or 2**31 - 1} offset {expressions.value(offset.expression).sql}"
