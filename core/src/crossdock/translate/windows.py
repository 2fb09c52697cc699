"""Calls, with what may surround them: DISTINCT, ORDER BY, FILTER, IGNORE NULLS and OVER."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlglot import exp

from crossdock.translate.parsing import refuse_other_parts
from crossdock.translate.values import UntranslatableError, Value, built
from crossdock.translate.writer import Modifiers

if TYPE_CHECKING:
    from crossdock.translate.expressions import Expressions

# Their default frame is not the same everywhere, so it is always written out.
_FRAMED = ("first_value", "last_value", "nth_value")


def call(self: "Expressions", node: exp.Expr) -> Value:
    window, condition, order, ignore_nulls, distinct = None, None, None, False, False
    while not isinstance(node, exp.Anonymous):
        if isinstance(node, exp.Window):
            window = node
        elif isinstance(node, exp.Filter):
            condition = node.expression.this
        elif isinstance(node, exp.WithinGroup):
            order = node.expression
        elif isinstance(node, exp.IgnoreNulls | exp.RespectNulls):
            ignore_nulls = isinstance(node, exp.IgnoreNulls)
        else:
            raise UntranslatableError("nothing is known to give the same result")
        node = node.this
    arguments, name = list(node.expressions), node.name.lower()
    while arguments and isinstance(
        last := arguments[-1], exp.Order | exp.IgnoreNulls | exp.RespectNulls | exp.Distinct
    ):
        order = last if isinstance(last, exp.Order) else order
        distinct |= isinstance(last, exp.Distinct)
        ignore_nulls |= isinstance(last, exp.IgnoreNulls)
        arguments[-1:] = last.expressions if isinstance(last, exp.Distinct) else [last.this]
    if not (window or condition or order or distinct or ignore_nulls):
        return self.read(node)
    if order and name.startswith("percentile"):
        if order.expressions[0].args.get("desc"):
            raise UntranslatableError("a percentile in descending order is not supported")
        arguments, order = [order.expressions[0].this, *arguments], None
    if condition:
        arguments[:1] = [_filtered(self, name, arguments[0] if arguments else exp.Star(), condition)]
    if distinct and order and self.value(arguments[0]).type.kind == "text":
        # Postgres wants the two to be spelled alike.
        arguments[0] = self.given(self.writer.say("sortable", [self.value(arguments[0])]))
    over = _window(self, window, name) if window else None
    sorting = ordering(self, order.expressions) if order else ""
    bare = exp.Anonymous(this=node.name)
    bare.args["expressions"] = arguments
    value = self.read(bare, Modifiers(distinct, sorting, ignore_nulls, over))
    if not value.uses & {"aggregate", "window"}:
        raise UntranslatableError("it is not known as an aggregate")
    return value


def _filtered(self: "Expressions", name: str, argument: exp.Expr, condition: exp.Expr) -> exp.Expr:
    if name in ("array_agg", "list"):
        raise UntranslatableError("FILTER on an aggregate that keeps NULLs is not supported")
    kept = self.writer.number("1") if isinstance(argument, exp.Star) else self.value(argument)
    test = self.condition(condition)
    return self.given(built(f"case when {test.sql} then {kept.sql} end", kept.type, [test, kept], atomic=True))


def ordering(self: "Expressions", items: Sequence[exp.Expr]) -> str:
    return ", ".join(sort_key(self, item, self.value(item.this)) for item in items)


def sort_key(self: "Expressions", item: exp.Expr, value: Value) -> str:
    refuse_other_parts(item, "this", "desc", "nulls_first")
    value = self.writer.say("sortable", [value]) if value.type.kind == "text" else value
    descending, nulls_first = bool(item.args.get("desc")), bool(item.args.get("nulls_first"))
    rule = self.writer.book.grammar.NULL_ORDERING
    by_default = rule != "nulls_are_last" and descending == (rule == "nulls_are_large")
    known = self.translation.target.sqlglot_name is not None
    nulls = "" if known and nulls_first == by_default else f" nulls {'first' if nulls_first else 'last'}"
    return f"{value.sql}{' desc' * descending}{nulls}"


def _window(self: "Expressions", window: exp.Window, function: str) -> str:
    refuse_other_parts(window, "this", "partition_by", "order", "spec", "alias", "over")
    parts = dict(window.args)
    while base := parts.pop("alias", None):
        parts = self.names.window(base.name).args | {key: part for key, part in parts.items() if part}
    clauses = []
    if keys := parts.get("partition_by"):
        clauses.append(f"partition by {', '.join(self.value(key).sql for key in keys)}")
    if order := parts.get("order"):
        clauses.append(f"order by {ordering(self, order.expressions)}")
    if frame := parts.get("spec"):
        refuse_other_parts(frame, "kind", "start", "start_side", "end", "end_side")
        start, end = (_bound(self, frame, side) for side in ("start", "end"))
        clauses.append(f"{frame.args['kind'].lower()} between {start} and {end}")
    elif order and function in _FRAMED:
        whole = "value functions see the whole partition" in self.book.habits
        clauses.append(f"{'rows' if whole else 'range'} between unbounded preceding and ")
        clauses[-1] += "unbounded following" if whole else "current row"
    return " ".join(clauses)


def _bound(self: "Expressions", frame: exp.WindowSpec, side: str) -> str:
    edge = frame.args.get(side) or "current row"
    distance = edge.lower() if isinstance(edge, str) else self.value(edge).sql
    return f"{distance} {frame.text(f'{side}_side').lower()}".strip()
