"""Dates as spreadsheets write them. Each warehouse would read `01/02/2024` its own way, so none is given one."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crossdock.errors import ProjectError
from crossdock.materialize.csv_columns import all_match, example

_DAY = r"\d{4}[/.]\d\d?[/.]\d\d?|(\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]|[A-Za-z]{3,9} \d\d?,? )\d\d(\d\d)?"
_SPELLED = rf"({_DAY})([ T,]+\d\d?:.*)?"
# `1.2.10` is more likely a version.
_UNMISTAKABLE = r".*(/|\d{4}|[A-Za-z]{3}).*"
_TIME = re.compile(r"[ T,]+(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)?\s*(?:([AP])M)?(.*)", re.IGNORECASE)
# No two-digit years: their century is a guess.
_FORMATS = [
    *(gap.join(order) for gap in "/.-" for order in (("%Y", "%m", "%d"), ("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
    *(form.replace("M", month) for month in ("%b", "%B") for form in ("%d M %Y", "%d-M-%Y", "M %d, %Y", "M %d %Y")),
]
_FORMAT_FIX = "Give the day's format in the seed's config, such as meta: {crossdock: {date_format: '%d/%m/%Y'}}."


def spelled_date(text: Any) -> str | None:
    """One of the values, if they all look like dates in a spelling other than ISO's."""
    return example(text, _UNMISTAKABLE) if all_match(text, _SPELLED) else None


def iso_dates(text: Any, date_format: str | None, *, declared: bool) -> Any:
    """Rewritten in the one format that fits the whole column; unchanged if they are not dates."""
    if not date_format and not (declared and example(text, _SPELLED)):
        if declared and (serial := example(text, r"\d{5}(\.\d+)?")):
            raise ProjectError(f"'{serial}' is a spreadsheet's day number", fix="Format the cells as dates.")
        return text
    days = pc.unique(pc.replace_substring_regex(text, r"^\s+|[ T,]+\d\d?:.*|\s+$", "")).drop_null().to_pylist()
    formats = [date_format] if date_format else _FORMATS
    readings: list[dict[str, str]] = []
    for form in formats:
        with suppress(ValueError):
            reading = {day: _iso_day(day, form) for day in days}
            if reading not in readings:
                readings.append(reading)
    if len(readings) > 1:
        unclear = next(day for day in days if readings[0][day] != readings[1][day])
        raise ProjectError(f"'{unclear}' may have its day or its month first", fix=_FORMAT_FIX)
    if not readings:
        if declared and (value := example(text, _SPELLED)):
            cause = f"'{date_format}' does not fit" if date_format else "no one format with a four-digit year fits"
            raise ProjectError(f"{cause} all of its dates, such as '{value}'", fix=_FORMAT_FIX)
        return text
    return _each(text, lambda value: _iso_moment(value, readings[0], " " if declared else "T"))


def in_utc(text: Any) -> Any:
    """For a type without a zone: some warehouses would drop an offset, and others apply it."""

    def convert(value: str) -> str:
        with suppress(ValueError):
            if (moment := datetime.fromisoformat(value)).tzinfo:
                return str(moment.astimezone(UTC).replace(tzinfo=None))
        return value

    return _each(text, convert) if example(text, r".*:\d\d(\.\d+)? ?(Z|[+-]\d\d(:?\d\d)?)") else text


def _each(text: Any, convert: Any) -> Any:
    chunks = ([value and convert(value.strip()) for value in chunk.to_pylist()] for chunk in text.chunks)
    return pa.chunked_array([pa.array(chunk, pa.string()) for chunk in chunks], pa.string())


def _iso_day(day: str, form: str) -> str:
    return day if re.fullmatch(r"\d{4}-\d\d-\d\d", day) else datetime.strptime(day, form).date().isoformat()


def _iso_moment(value: str, days: dict[str, str], gap: str) -> str:
    time = _TIME.search(value)
    if not time:
        return days.get(value, value)
    hour, minute, seconds, half, zone = time.groups()
    hours = int(hour) % 12 + 12 * (half.upper() == "P") if half else int(hour)
    day = value[: time.start()]
    return f"{days.get(day, day)}{gap}{hours:02}:{minute}{seconds or ':00'}{zone}"
