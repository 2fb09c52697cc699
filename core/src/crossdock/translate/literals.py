"""Literals that hold a small language of their own: intervals, time formats and regular expressions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

from sqlglot import exp

from crossdock.translate.parsing import unwrapped
from crossdock.translate.phrasebook import Phrasebook
from crossdock.translate.values import UntranslatableError, Value
from crossdock.translate.writer import Writer

if TYPE_CHECKING:
    from crossdock.translate.expressions import Expressions, Translation

# Every warehouse adds months first, then days, then time.
_STEPS = {
    "year": ("month", 12),
    "quarter": ("month", 3),
    "month": ("month", 1),
    "week": ("day", 7),
    "day": ("day", 1),
    "hour": ("second", 3600),
    "minute": ("second", 60),
    "second": ("second", 1),
    "millisecond": ("microsecond", 1000),
    "microsecond": ("microsecond", 1),
}
_ORDER = ("month", "day", "second", "microsecond")
_AMOUNT = re.compile(r"\s*([+-]?)\s*(\d+)\s*([a-zA-Z]+)")
# Lookaround, back references, named classes and word boundaries differ between engines; so does a lazy match.
_UNPORTABLE = re.compile(r"\(\?(?!:)|\\[^dDsSwW\W]|\[:|[*+?}][?+]")


def interval(self: "Expressions", amount: exp.Expr, unit: str | None) -> Value:
    amount = unwrapped(amount)
    if unit is None and isinstance(amount, exp.DPipe) and amount.expression.is_string:
        amount, unit = amount.this, amount.expression.name.strip()
        amount = amount.this if isinstance(amount, exp.DPipe) and not amount.expression.name.strip() else amount
    count = self.value(amount)
    if count.type.kind == "interval" and unit is None:
        return count
    if count.constant is None:
        return span(self.translation, [(self.book.unit(unit or ""), count)])
    text = f"{count.constant} {unit or ''}"
    if _AMOUNT.sub("", text).strip() or not text.strip():
        raise UntranslatableError("only whole amounts of named units are supported, such as '90 minutes'")
    parts = [(self.book.unit(word), self.writer.number(sign + digits)) for sign, digits, word in _AMOUNT.findall(text)]
    return span(self.translation, parts)


def span(translation: "Translation", parts: Sequence[tuple[str, Value]]) -> Value:
    steps = []
    for unit, count in parts:
        if unit not in _STEPS or count.type.places != 0:
            raise UntranslatableError("an interval needs a whole number of a known unit")
        step, size = _STEPS[unit]
        steps.append((step, times(translation, count, translation.writer.number(str(size)))))
    steps.sort(key=lambda step: _ORDER.index(step[0]))
    try:
        pieces = [translation.writer.say(f"{unit}s", [count]) for unit, count in steps]
        whole = reduce(lambda first, second: translation.writer.say("longer", [first, second]), pieces)
    except UntranslatableError:
        # It can still be added to a time. Anywhere else the target rejects this name.
        whole = translation.writer.say("lost_interval", [])
    return replace(whole, steps=tuple(steps), uses=frozenset().union(*(count.uses for _, count in steps)))


def times(translation: "Translation", count: Value, factor: Value) -> Value:
    if count.constant and factor.constant:
        return translation.writer.number(str(int(float(count.constant)) * int(float(factor.constant))))
    if not count.type.is_a("whole") or not factor.type.is_a("whole"):
        count, factor = (translation.combine("cast(a as bigint)", a=value) for value in (count, factor))
    if "1" in (count.constant, factor.constant):
        return factor if count.constant == "1" else count
    return translation.combine("cast(a as bigint) * b", a=count, b=factor)


def format_pieces(book: Phrasebook, text: str | None) -> Iterator[tuple[str | None, str]]:
    """Each piece's field, as an expression of `a`, or None for plain text; and the piece itself."""
    if text is None:
        raise UntranslatableError("its format must be a literal")
    codes = sorted(book.time_formats, key=len, reverse=True)
    with_percent = any(code.startswith("%") for code in codes)
    plain = "[^%]" if with_percent else r"""[^a-zA-Z'"\\\[\]]"""
    pieces = re.compile("|".join([*map(re.escape, codes), f"({plain})", "(.)"]), re.DOTALL)
    previous = ""
    for piece in pieces.finditer(text):
        # A run of one letter that is longer than any code is a code that we do not know.
        runs_on = not with_percent and piece[1] is None and previous[-1:] == piece[0][0] and len(set(previous)) == 1
        if piece[2] is not None or runs_on:
            raise UntranslatableError(f"its format has a code, at '{text[piece.start() :]}', that is not supported")
        previous = "" if piece[1] else piece[0]
        yield book.time_formats.get(piece[0]), piece[0]


def portable_pattern(text: str | None, *, dot_matches_newline: bool) -> str:
    if text is None or _UNPORTABLE.search(re.sub(r"\\\\", "", text)):
        raise UntranslatableError(
            "only a literal pattern with no lookaround, back reference or lazy match is supported"
        )
    try:
        re.compile(text)
    except re.error as error:
        raise UntranslatableError(f"its pattern is not understood: {error.msg}") from None
    dot = "." if dot_matches_newline else "[^\n]"
    return "(?s)" + re.sub(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|\.", lambda piece: dot if piece[0] == "." else piece[0], text)


def json_keys(writer: Writer, path: str | None) -> list[Value]:
    """A key, or a path such as `$.items[0].name`."""
    if path is None or (path.startswith("$") and not re.fullmatch(r"\$(\.\w+|\[\d+\])+", path)):
        raise UntranslatableError("only a literal path of keys and positions is supported")
    steps = re.findall(r"\.(\w+)|\[(\d+)\]", path) if path.startswith("$") else [(path, "")]
    return [writer.number(position) if position else writer.text(key) for key, position in steps]
