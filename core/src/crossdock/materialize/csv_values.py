"""Turning one column of a seed into what is loaded, and saying so where it may not be what was meant."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from crossdock.errors import ProjectError
from crossdock.materialize import csv_dates, csv_numbers
from crossdock.materialize.csv_columns import example, matching
from crossdock.materialize.csv_types import with_inferred_type

_WHOLE = ("smallint", "integer", "bigint")
_NUMBER = r"(?i:[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf|infinity))"
_TRUE, _FALSE = "(?i:true|t|yes|y|on|1)", "(?i:false|f|no|n|off|0)"


@dataclass(frozen=True)
class Spelling:
    """How one file writes its values."""

    delimiter: str
    decimal_mark: str | None
    date_format: str | None

    def declared(self, text: Any, kind: str | None) -> Any:
        """What every warehouse casts to the same value of a portable type."""
        if kind in (*_WHOLE, "real", "double", "decimal"):
            text = csv_numbers.plain_numbers(text, self.decimal_mark, declared=True, whole=kind in _WHOLE)
            return (
                _checked(text, r"[+-]?\d+", "a whole number") if kind in _WHOLE else _checked(text, _NUMBER, "a number")
            )
        if kind == "boolean":
            return matching(_checked(text, f"{_TRUE}|{_FALSE}", "true or false"), _TRUE)
        if kind in ("date", "timestamp", "timestamptz"):
            text = csv_dates.iso_dates(text, self.date_format, declared=True)
        return csv_dates.in_utc(text) if kind == "timestamp" else text

    def inferred(self, text: Any, warn: Callable[[str], None]) -> Any:
        if self.delimiter == ";" and not self.decimal_mark and (value := csv_numbers.unclear_point(text)):
            warn(f"the point in '{value}' is read as a decimal point. {csv_numbers.mark_fix('.')}")
        plain = csv_dates.iso_dates(text, self.date_format, declared=False)
        if plain is text:
            plain = csv_numbers.plain_numbers(text, self.decimal_mark, declared=False)
        if (typed := with_inferred_type(plain)).type != pa.string():
            return typed
        # These stay text, since a project's models may already parse them.
        if value := csv_dates.spelled_date(text) or csv_numbers.spoiler(text):
            warn(f"it is loaded as text, because of values such as '{value}'. Give its type under column_types.")
        return text


def _checked(text: Any, pattern: str, wanted: str) -> Any:
    """Left to themselves, some warehouses round such a value, and some make it 0."""
    if value := example(text, pattern, fits=False):
        raise ProjectError(f"'{value:.80}' is not {wanted}", fix="Correct or empty it, or change column_types.")
    return text
