"""Saying meanings, literals and casts in the target's SQL."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation

from crossdock.adapter import Adapter, Feature
from crossdock.translate.phrasebook import PARAMETERS, Form, Kinds, phrasebook
from crossdock.translate.values import FAMILIES, Type, UntranslatableError, Value, built, common_type, whole_number

MAX_EXPRESSION_LENGTH = 1_000_000
_WIDEST = 38
_PIECE = re.compile(r"'[^']*'|\b[a-e]\b")
_ONE_CALL = re.compile(r"\w*[({](?:[^(){}]|[({](?:[^(){}]|[({][^(){}]*[)}])*[)}])*[)}]")


@dataclass(frozen=True)
class Modifiers:
    """What surrounds an aggregate or a window function. It goes where a form has its braces."""

    distinct: bool = False
    order: str = ""
    ignore_nulls: bool = False
    over: str | None = None


PLAIN = Modifiers()
# Evaluates an expression of the standard phrasebook, given its parameters.
Evaluate = Callable[[str, Mapping[str, Sequence[Value]], Modifiers], Value]


def accepts(kinds: Kinds, value: Value, *, loosely: bool = False) -> bool:
    """Loosely, a quoted literal is of any type."""
    if "days" in kinds and value.steps and all(unit in ("month", "day") for unit, _ in value.steps):
        return True
    if "nonzero" in kinds:
        return value.type.is_a("number") and float(value.constant or 0) != 0
    if "positive" in kinds:
        return value.type.is_a("whole") and int(value.constant or 0) > 0
    return any(map(value.type.is_a, kinds)) or value.type.kind == "null" or (loosely and value.type.kind == "string")


class Writer:
    def __init__(self, adapter: Adapter, evaluate: Evaluate) -> None:
        self.dialect = adapter.dialect
        self.book = phrasebook(adapter.phrasebook, self.dialect.sqlglot_name)
        self._evaluate = evaluate

    def text(self, text: str) -> Value:
        return Value(self.dialect.string_literal(text), Type("string"), constant=text)

    def number(self, text: str, *, as_float: bool = False) -> Value:
        try:
            number = Decimal(text)
        except InvalidOperation:
            raise UntranslatableError(f"'{text}' is not a number") from None
        if text.lstrip("+-").isdigit() and abs(number) < 2**63:
            return whole_number(int(text))
        digits = format(number, "f")
        if as_float:
            return Value(self.dialect.cast(repr(float(number)), self.dialect.types["double"]), Type("double"))
        value = Value(digits, Type("decimal", len(digits.partition(".")[2])), number >= 0, digits)
        if "fractions are floats" in self.book.habits and self._has_decimals:
            return replace(self.cast(self.text(digits), value.type), constant=digits)
        return value

    @property
    def _has_decimals(self) -> bool:
        return Feature.EXACT_DECIMALS in self.dialect.capabilities.features

    def spelling(self, type: Type) -> str:
        dialect = self.dialect
        if type.kind == "array" and type.element and Feature.ARRAYS in dialect.capabilities.features:
            return dialect.array_of(self.spelling(type.element))
        if type.kind == "decimal" and not self._has_decimals:
            raise dialect.lacks(Feature.EXACT_DECIMALS)
        if type.kind == "decimal" and type.scale is not None:
            return dialect.decimal_type(type.size or _WIDEST, type.scale)
        if type.kind in ("decimal", "quotient"):
            return dialect.types["double" if dialect.default_decimal else "decimal"]
        if type.kind not in dialect.types:
            raise UntranslatableError(f"{dialect.display_name} has no type that is known to match")
        return dialect.types[type.kind]

    def declaration(self, type: Type) -> str:
        """For a column, which must hold the source's values exactly."""
        if type.kind == "decimal" and type.scale is None and self.dialect.default_decimal:
            raise UntranslatableError(f"{self.dialect.display_name} has no decimal of any size", fix="Give it a size.")
        return self.spelling(type)

    def cast(self, value: Value, type: Type) -> Value:
        """The target's own cast, for values that every warehouse converts alike."""
        if type.kind == "decimal" and type.scale is None and self.dialect.default_decimal:
            type = Type("quotient")
        if type.kind in ("real", "double", "quotient") and value.type.places == 0:
            type = replace(type, scale=0)
        # Where a type is stored as another, a cast does not make it.
        if value.type.kind != "null" and _fitting(self.book.writes.get(f"to_{type.kind}", ()), [value]):
            return replace(self.say(f"to_{type.kind}", [value]), type=type)
        sql = self.dialect.cast(value.sql, self.spelling(type))
        if type.kind == "decimal" and "casts drop sizes" in self.book.habits:
            sql = f"round({sql}, {type.scale})"
        return built(sql, type, [value], atomic=True)

    def coerce(self, value: Value, type: Type) -> Value:
        """Make a value fit beside others of `type`, where warehouses would not do that alike."""
        own = value.type
        if own.kind == "string" and type.is_a("number") and not type.is_a("float"):
            return self.number((value.constant or "").strip())
        if own.is_a("exact") and value.constant and type.kind == "double" and not own.scale:
            return value
        needs_cast = (own.kind in ("string", "text") and not type.is_a("text")) or (
            own.kind != type.kind and own.kind != "null" and (type.is_a("float") or type.is_a("moment"))
        )
        return self.cast(value, replace(type, scale=None, size=None)) if needs_cast else value

    def typed(self, values: Sequence[Value], parameters: Sequence[Kinds]) -> list[Value]:
        """Give each NULL and quoted literal a type that its parameter takes: that of a neighbour, if one fits."""
        typed = []
        for value, kinds in zip(values, parameters, strict=True):
            if value.type.kind in ("null", "string") and not any(map(value.type.is_a, kinds)):
                fitting = [other.type for other in values if any(map(other.type.is_a, kinds))]
                first = "interval" if kinds[0] == "days" else kinds[0]
                type = fitting[0] if fitting else Type(FAMILIES.get(first, [first])[0])
                value = self.cast(value, type) if value.type.kind == "null" else self.coerce(value, type)
            typed.append(value)
        return typed

    def say(self, name: str, values: Sequence[Value], modifiers: Modifiers = PLAIN) -> Value:
        standard = _fitting(self.book.meanings[name], values)
        if standard is None:
            raise UntranslatableError(f"it is not known for {' and '.join(value.type.kind for value in values)}")
        values = self.typed(values, standard.parameters)
        result = _result_type(standard.result, values)
        if standard.result in ("common", "product"):
            values = [self.coerce(value, result) for value in values]
            if result.kind == "decimal" and not self._has_decimals:
                raise self.dialect.lacks(Feature.EXACT_DECIMALS)
        text = (_fitting(self.book.writes.get(name, ()), values) or standard).text
        if text[:1] in "!":
            raise UntranslatableError(text[1:].strip() or f"{self.dialect.display_name} has nothing known to match it")
        named = dict(zip(PARAMETERS, values, strict=False))
        if text.startswith("="):
            value = self._evaluate(text[1:], {key: [value] for key, value in named.items()}, modifiers)
            return replace(value, type=result)
        return self._filled(text, named, result, modifiers)

    def _filled(self, form: str, values: Mapping[str, Value], type: Type, modifiers: Modifiers) -> Value:
        used: set[str] = set()
        chain = "+" if form == "a + b" else None

        def fill(word: re.Match[str]) -> str:
            value = values.get(word[0])
            if value is None:
                return word[0]
            if word[0] in used and "random" in value.uses:
                raise UntranslatableError("its translation would draw the random value twice")
            used.add(word[0])
            before, after = word.string[: word.start()].rstrip(), word.string[word.end() :].lstrip()
            alone = before[-1:] in "(," and (after[:1] in ")," or after.startswith("as "))
            return value.sql if alone or (chain and value.chain == chain and not before) else value.operand

        head, brace, rest = form.partition("{")
        inside, _, tail = rest.partition("}")
        pieces = [_PIECE.sub(fill, piece) for piece in (head, inside, tail)]
        value = built(pieces[0], type, values.values(), atomic=bool(_ONE_CALL.fullmatch(form)))
        value = replace(value, chain=chain)
        if brace:
            sql = f"{pieces[0]}{self._call(pieces[1], modifiers)}{pieces[2]}"
            value = replace(value, sql=sql, uses=value.uses | {"aggregate" if modifiers.over is None else "window"})
        if len(value.sql) > MAX_EXPRESSION_LENGTH:
            raise UntranslatableError(f"its translation is longer than {MAX_EXPRESSION_LENGTH:,} characters")
        return value

    def _call(self, arguments: str, modifiers: Modifiers) -> str:
        habits = self.book.habits
        inside, after = f"{'distinct ' if modifiers.distinct else ''}{arguments}", ""
        if modifiers.ignore_nulls and "ignore nulls inside" in habits:
            inside += " ignore nulls"
        elif modifiers.ignore_nulls and "ignore nulls after" in habits:
            after = " ignore nulls"
        elif modifiers.ignore_nulls:
            raise UntranslatableError(f"{self.dialect.display_name} has no IGNORE NULLS")
        if modifiers.order and "within group" in habits:
            after += f" within group (order by {modifiers.order})"
        elif modifiers.order:
            inside += f" order by {modifiers.order}"
        return f"({inside}){after}" + ("" if modifiers.over is None else f" over ({modifiers.over})")


def _fitting(forms: Sequence[Form], values: Sequence[Value]) -> Form | None:
    """A form that names no parameters takes whatever the meaning does."""
    for loosely in (False, True):
        for form in forms:
            same_count = len(form.parameters) == len(values)
            if (not form.parameters and not form.result) or (
                same_count
                and all(accepts(*pair, loosely=loosely) for pair in zip(form.parameters, values, strict=True))
            ):
                return form
    return None


def _result_type(rule: str, values: Sequence[Value]) -> Type:
    types = [value.type for value in values]
    if rule in ("a", "array"):
        first = Type("text") if types[0].kind == "string" else replace(types[0], size=None)
        return first if rule == "a" else Type("array", element=first)
    if rule == "element":
        return types[0].element or Type("other")
    if rule == "rounded":
        return Type(types[0].kind, 0)
    if rule not in ("common", "product"):
        return Type(rule)
    shared = replace(common_type(types), ragged=any(type.ragged for type in types))
    return (
        replace(shared, scale=shared.scale and sum(type.places or 0 for type in types)) if rule == "product" else shared
    )
