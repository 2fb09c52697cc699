"""What phrasebooks can call beside the meanings: steps that depend on a literal, a scale or a list of arguments."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

from sqlglot import exp

from crossdock.translate import literals
from crossdock.translate.values import NULL, Type, UntranslatableError, Value, built, common_type

if TYPE_CHECKING:
    from crossdock.translate.expressions import Translation

HELPERS: dict[str, Callable[..., Value]] = {}


def helper(function: Callable[..., Value]) -> Callable[..., Value]:
    HELPERS[function.__name__] = function
    return function


def _whole(value: Value) -> int:
    if not re.fullmatch(r"-?\d+", value.constant or ""):
        raise UntranslatableError("the number of digits must be a literal")
    return int(value.constant or "")


@helper
def settled(translation: "Translation", value: Value) -> Value:
    """A quotient as an exact number, ready to be rounded: without a double's error, a half is seen as a half."""
    if value.type.kind != "quotient" or not translation.target.default_decimal:
        return replace(value, type=Type("decimal", value.type.scale)) if value.type.kind == "quotient" else value
    return translation.writer.say("fifteen_digits", [value])


@helper
def as_quotient(translation: "Translation", value: Value) -> Value:
    return translation.writer.cast(value, Type("quotient"))


@helper
def unchecked_text(translation: "Translation", value: Value) -> Value:
    """However the target prints it."""
    return translation.writer.cast(value, Type("text"))


@helper
def zone(translation: "Translation", name: Value) -> Value:
    if re.search(r"\d", name.constant or ""):
        raise UntranslatableError("offsets are read with opposite signs", fix="Use a name such as Europe/Berlin.")
    return name


@helper
def caseless(translation: "Translation", pattern: Value) -> Value:
    return translation.writer.text((pattern.constant or "").replace("(?s)", "(?si)", 1))


@helper
def with_places(translation: "Translation", value: Value, places: Value, most: Value | None = None) -> Value:
    """As a decimal, rounded half away from zero. With `most`, it has no more places than that value has."""
    scale = max(_whole(places), 0)
    if most is not None and most.type.places is not None:
        scale = min(scale, most.type.places)
    if most is not None and most.type.is_a("whole"):
        return translation.writer.cast(value, Type("bigint"))
    return translation.writer.cast(value, Type("decimal", scale))


@helper
def more_places(translation: "Translation", value: Value, extra: Value, most: Value) -> Value:
    if value.type.places is None:
        raise UntranslatableError("the scale of its operand is not known", fix="Cast it to a decimal with a size.")
    return translation.writer.number(str(max(value.type.places, min(value.type.places + _whole(extra), _whole(most)))))


@helper
def whole_decimal(translation: "Translation", value: Value) -> Value:
    return translation.writer.cast(value, Type("decimal", 0, 18))


@helper
def decimal_text(translation: "Translation", value: Value) -> Value:
    type, sized = value.type, translation.source.default_decimal is not None
    if type.scale is None or (type.ragged and not sized) or "casts drop sizes" in translation.writer.book.habits:
        raise UntranslatableError("the number of digits that it prints varies", fix="Cast it to a decimal with a size.")
    return translation.writer.cast(translation.writer.cast(value, Type("decimal", type.scale)), Type("text"))


@helper
def printed(translation: "Translation", value: Value) -> Value:
    """As the source would cast it to text."""
    if value.type.is_a("text"):
        return value
    expressions = translation.expressions()
    return expressions.value(exp.Cast(this=expressions.given(value), to=exp.DataType.build("text")))


@helper
def joined(translation: "Translation", *values: Value) -> Value:
    parts = [printed(translation, value) for value in values]
    # Joining is associative, so a chain needs no parentheses.
    sql = " || ".join(part.sql if part.chain == "||" else part.operand for part in parts)
    return replace(built(sql, Type("text"), parts), chain="||")


@helper
def joined_present(translation: "Translation", *values: Value) -> Value:
    parts = [printed(translation, value) for value in values]
    return joined(translation, *(it if it.constant else translation.combine("coalesce(a, '')", a=it) for it in parts))


@helper
def separated(translation: "Translation", separator: Value, *values: Value) -> Value:
    """Those that are not NULL, with the separator between them."""
    parts = [printed(translation, value) for value in values]
    return translation.writer.say("concat_ws", [separator, _listed(parts, Type("text"))])


def _listed(values: list[Value], type: Type) -> Value:
    return built(", ".join(value.sql for value in values), type, values, atomic=True)


def _extreme(name: str) -> Callable[..., Value]:
    def choose(translation: "Translation", *values: Value) -> Value:
        writer, type = translation.writer, common_type(value.type for value in values)
        alike = [writer.coerce(value, type) for value in values]
        alike = [writer.say("sortable", [value]) if type.kind == "text" else value for value in alike]
        return writer.say(name, [_listed(alike, type)]) if len(alike) > 1 else alike[0]

    return choose


HELPERS |= {f"{name}_of": _extreme(name) for name in ("greatest", "least")}


@helper
def unless_null(translation: "Translation", result: Value, *values: Value) -> Value:
    nullable = [value for value in values if value.constant is None]
    if not nullable:
        return result
    test = " or ".join(f"{value.operand} is null" for value in nullable)
    return built(f"case when {test} then null else {result.sql} end", result.type, [result, *values], atomic=True)


@helper
def span(translation: "Translation", unit: Value, count: Value) -> Value:
    return literals.span(translation, [(unit.constant or "", count)])


@helper
def scaled(translation: "Translation", interval: Value, factor: Value) -> Value:
    if not interval.steps or factor.type.places != 0:
        raise UntranslatableError("only a literal interval times a whole number is supported")
    return literals.span(
        translation, [(unit, literals.times(translation, own, factor)) for unit, own in interval.steps]
    )


@helper
def shifted(translation: "Translation", moment: Value, interval: Value) -> Value:
    """A date stays a date, so the phrasebook casts it first if it should not."""
    if not interval.steps:
        return translation.writer.say("add_interval", [moment, interval])
    for unit, count in interval.steps:
        moment = translation.writer.say(f"add_{unit}s", [moment, count])
    return moment


@helper
def formatted(translation: "Translation", moment: Value, format: Value) -> Value:
    pieces: list[Value | str] = []
    for field, text in literals.format_pieces(translation.book, format.constant):
        if field is None and pieces and isinstance(pieces[-1], str):
            pieces[-1] += text
        else:
            pieces.append(translation.combine(field, a=moment) if field else text)
    if all(isinstance(piece, str) for piece in pieces):
        raise UntranslatableError("its format has no field")
    return joined(translation, *(translation.writer.text(it) if isinstance(it, str) else it for it in pieces))


@helper
def parsed(translation: "Translation", text: Value, format: Value) -> Value:
    """Only numbers with a four-digit year: the rules for the rest differ."""
    own = {field: code for code, field in reversed(translation.writer.book.time_formats.items())}
    codes, fields = [], set()
    for field, piece in literals.format_pieces(translation.book, format.constant):
        if (field and (field not in own or "_digits(a)" not in field)) or (not field and piece.isalpha()):
            raise UntranslatableError(f"'{piece}' in a format for parsing is not supported")
        codes.append(own[field] if field else piece)
        fields.add(field)
    if "year_digits(a)" not in fields:
        raise UntranslatableError("a format for parsing needs a four-digit year")
    return translation.writer.say("parse_time", [text, translation.writer.text("".join(codes))])


@helper
def pattern(translation: "Translation", text: Value, purpose: Value = NULL) -> Value:
    """With a purpose, what the pattern matches is used, and engines choose differently among alternatives."""
    dotted = "dots match newlines" in translation.book.habits
    portable = literals.portable_pattern(text.constant, dot_matches_newline=dotted)
    if purpose is not NULL and ("|" in portable or re.fullmatch(portable, "")):
        raise UntranslatableError("a pattern with alternatives, or one that can match nothing, is not supported here")
    if purpose.constant == "extracted" and re.compile(portable).groups:
        raise UntranslatableError("a pattern with groups is not supported here")
    return translation.writer.text(portable)


@helper
def plain_text(translation: "Translation", text: Value) -> Value:
    """A replacement, or a separator that is read as a pattern, in which no character is special anywhere."""
    if text.constant is None or re.search(r"[\\$^.*+?|()\[\]{}]", text.constant):
        raise UntranslatableError("that argument must be a literal with no special characters")
    return text


@helper
def json_at(translation: "Translation", value: Value, *keys: Value) -> Value:
    if any(key.constant is None or re.search(r"""^[$/]|["'\\*]""", key.constant) for key in keys):
        raise UntranslatableError("only a literal path of keys and positions is supported")
    start = value if value.type.kind == "json" else translation.writer.cast(value, Type("json"))
    return reduce(lambda inner, key: translation.writer.say("json_member", [inner, key]), keys, start)


@helper
def json_text_at(translation: "Translation", value: Value, *keys: Value) -> Value:
    json_at(translation, value, keys[-1])
    return translation.writer.say("json_text", [json_at(translation, value, *keys[:-1]), keys[-1]])
