"""Choosing a seed column's type from all of its values. A type is taken only if no value changes."""

from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crossdock.materialize.csv_columns import all_match

_INTEGER = r"[+-]?(0|[1-9]\d*)"
_DECIMAL = rf"({_INTEGER}(\.\d*)?|[+-]?\.\d+)"
_DATE = r"\d{4}-\d\d-\d\d"
_SHORT_DATE = r"\d{4}-\d\d?-\d\d?"
_TIME = r"T\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
_ZONE = r"(Z|[+-]\d\d(:?\d\d)?)"
# Every decimal of this many digits survives a trip through a double.
_DOUBLE_DIGITS = 15
_DECIMAL_DIGITS = 38


def with_inferred_type(text: "pa.ChunkedArray[Any]") -> "pa.ChunkedArray[Any]":
    if text.null_count == len(text):
        return text.cast(pa.int32())
    values: Any = pc.utf8_trim_whitespace(text)
    fits = partial(all_match, values)
    typed: Any = text
    try:
        if fits(rf"{_DECIMAL}([eE][+-]?\d{{1,2}})?"):
            numbers = pc.utf8_ltrim(values, "+")
            number_type = _number_type(numbers, fits(_INTEGER), fits(_DECIMAL))
            typed = numbers.cast(number_type) if number_type else text
        elif fits("(?i:true|false)"):
            typed = values.cast(pa.bool_())
        elif fits(_DATE):
            typed = values.cast(pa.date32())
        elif fits(rf"{_DATE}({_TIME}| \d\d:\d\d:\d\d)"):
            typed = values.cast(pa.timestamp("us"))
        elif fits(_SHORT_DATE):
            typed = _padded(values).cast(pa.date32())
        elif fits(rf"{_SHORT_DATE} \d\d?:\d\d?:\d\d?"):
            typed = _padded(values).cast(pa.timestamp("us"))
        elif fits(f"{_DATE}{_TIME}{_ZONE}"):
            # The same instants, as UTC without a zone: the one timestamp that every warehouse has.
            typed = values.cast(pa.timestamp("us", "UTC")).cast(pa.timestamp("us"))
    except pa.ArrowInvalid:
        pass  # It only looks like a date, such as 2024-02-30.
    return typed  # type: ignore[no-any-return]


def _padded(times: Any) -> Any:
    """With the leading zeros that spreadsheets drop."""
    return pc.replace_substring_regex(times, r"\b(\d)\b", r"0\1")


def most_places(numbers: Any) -> int:
    """The most digits that any of these has after its point."""
    return _longest(pc.utf8_trim_whitespace(numbers), r"^[^.]*\.?")


def _longest(numbers: Any, remove: str) -> int:
    return int(pc.max(pc.utf8_length(pc.replace_substring_regex(numbers, remove, ""))).as_py() or 0)


def _number_type(numbers: Any, whole: bool, plain: bool) -> pa.DataType | None:
    longest = partial(_longest, numbers)
    if whole:
        for integer_type in (pa.int32(), pa.int64()):
            try:
                numbers.cast(integer_type)
                return integer_type
            except pa.ArrowInvalid:
                continue
    elif pc.max(pc.utf8_length(numbers)).as_py() <= _DOUBLE_DIGITS or not plain:
        return pa.float64() if longest(r"^[-0.]+|\.|[eE].*") <= _DOUBLE_DIGITS + 2 else None
    elif longest(r"^[-0.]+|\.0*$|\.") <= _DOUBLE_DIGITS:
        return pa.float64()
    scale = most_places(numbers)
    return pa.decimal128(_DECIMAL_DIGITS, scale) if longest(r"^-|\..*") + scale <= _DECIMAL_DIGITS else None
