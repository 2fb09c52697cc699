"""Pairing two relations' columns, and bringing each pair's values to one type without changing any."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crossdock.adapter import Column, Dialect, Feature

Array = Any
_NUMBERS = ("smallint", "integer", "bigint", "decimal", "real", "double", "boolean")
_SEMI_STRUCTURED = ("json", "variant", "object", "array")


@dataclass(frozen=True)
class End:
    """A column on one side."""

    column: Column
    dialect: Dialect

    @property
    def kind(self) -> str | None:
        return self.dialect.portable_type(self.column.type)

    @property
    def sql(self) -> str:
        return self.dialect.quote(self.column.name)


@dataclass(frozen=True)
class Pair:
    ends: tuple[End, End]

    @property
    def name(self) -> str:
        return self.ends[0].column.name

    @property
    def is_number(self) -> bool:
        return all(end.kind in _NUMBERS for end in self.ends)

    @property
    def is_float(self) -> bool:
        return self.is_number and any(end.kind in ("real", "double") for end in self.ends)


def pair_columns(ends: tuple[Sequence[End], Sequence[End]]) -> tuple[list[Pair], list[End], list[End]]:
    """The pairs, and what is left on each side. Case matters only between names that differ in nothing else."""
    left, right, pairs = list(ends[0]), list(ends[1]), []
    if not left or not right:
        return [], left, right
    first, second = left[0].dialect, right[0].dialect
    spellings: list[Callable[[str], str]] = [str, lambda name: first.shortened(second.shortened(name)).lower()]
    for spelled in spellings:
        by_name = {spelled(end.column.name): end for end in right}
        for end in list(left):
            if other := by_name.pop(spelled(end.column.name), None):
                pairs.append(Pair((end, other)))
                left.remove(end)
                right.remove(other)
    return sorted(pairs, key=lambda pair: ends[0].index(pair.ends[0])), left, right


def converter(pair: Pair, types: tuple[pa.DataType, pa.DataType]) -> Callable[[Array], Array]:
    """One function for both sides' Arrow values."""
    kinds = pa.types

    def both(*tests: Callable[[Any], bool]) -> bool:
        return all(any(test(type) for test in tests) for type in types)

    if pair.is_float:
        return lambda values: values.cast(pa.float64(), safe=False)
    if both(kinds.is_signed_integer, kinds.is_boolean):
        return lambda values: values.cast(pa.int64())
    if both(kinds.is_decimal, kinds.is_integer):
        scale = max(getattr(type, "scale", 0) for type in types)
        digits = scale + max(getattr(type, "precision", 20) - getattr(type, "scale", 0) for type in types)
        if digits <= 76:
            return lambda values: values.cast((pa.decimal128 if digits <= 38 else pa.decimal256)(digits, scale))
    if pair.is_number:
        return _number_text
    if both(kinds.is_timestamp, kinds.is_date):
        if any(getattr(type, "unit", "") == "ns" for type in types):
            return lambda values: values.cast(pa.timestamp("ns"))
        return lambda values: values.cast(pa.date32() if both(kinds.is_date) else pa.timestamp("us"))
    if both(kinds.is_binary, kinds.is_large_binary, kinds.is_fixed_size_binary):
        return lambda values: values.cast(pa.binary())
    named = (end.kind == "json" or end.column.type.lower() in _SEMI_STRUCTURED for end in pair.ends)
    if any(map(kinds.is_nested, types)) or any(named):
        return _json_text
    typeless = any(Feature.TYPED_TIMESTAMPS not in end.dialect.capabilities.features for end in pair.ends)
    if any(map(kinds.is_temporal, types)):
        return lambda values: _time_text(values, whole_days=typeless)
    return _plain_text


def _plain_text(values: Array) -> Array:
    if pa.types.is_decimal(values.type):
        return _without_exponents(values.cast(pa.string()))
    return values.cast(pa.string())


def _without_exponents(texts: Array) -> Array:
    """Arrow writes a very small decimal with an exponent."""
    odd = pc.fill_null(pc.match_substring(texts, "E"), False)
    plain = [format(Decimal(text), "f") for text in texts.filter(odd).to_pylist()]
    return pc.replace_with_mask(texts, odd, pa.array(plain, pa.string())) if plain else texts


def _number_text(values: Array) -> Array:
    """For a decimal that no Arrow type holds."""
    texts = _plain_text(values.cast(pa.int8()) if pa.types.is_boolean(values.type) else values)
    return pc.replace_substring_regex(texts, r"\.0*$|(\.\d*[1-9])0+$", r"\1")


def _time_text(values: Array, *, whole_days: bool) -> Array:
    if pa.types.is_timestamp(values.type):
        values = values.cast(pa.timestamp(values.type.unit))
    texts = pc.replace_substring_regex(values.cast(pa.string()), r"^(\d{4}-\d\d-\d\d)T", r"\1 ")
    texts = pc.replace_substring_regex(texts, r"(:\d\d)(?:\.0*|(\.\d*[1-9])0*)?(?:Z|\+00(?::00)?)?$", r"\1\2")
    return pc.replace_substring_regex(texts, " 00:00:00$", "") if whole_days else texts


def _json_text(values: Array) -> Array:
    is_text = not pa.types.is_nested(values.type)

    def canonical(value: Any) -> str:
        try:
            parsed = json.loads(value, parse_float=Decimal) if is_text and isinstance(value, str) else value
        except (ValueError, RecursionError):
            return str(value)
        return repr(_comparable(parsed))

    return pa.array([None if value is None else canonical(value) for value in values.to_pylist()], pa.string())


class _Bare(str):
    def __repr__(self) -> str:
        return str(self)


def _comparable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _comparable(value[key]) for key in sorted(value)}
    if isinstance(value, list | tuple):
        return list(map(_comparable, value))
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        text = str(value) if abs(Decimal(str(value)).adjusted()) > 100 else format(Decimal(str(value)), "f")
        return _Bare(text.rstrip("0").rstrip(".") if "." in text and "e" not in text.lower() else text)
    return value if isinstance(value, bool | None) else str(value)
