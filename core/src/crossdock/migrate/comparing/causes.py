"""A likely reason why a column's values differ."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal, InvalidOperation
from typing import Any

_QUARTER_HOUR = timedelta(minutes=15)
_WIDEST_OFFSET = timedelta(hours=14)


def likely_cause(pairs: Sequence[tuple[Any, Any]], *, numbers: bool, narrow_float: bool) -> str | None:
    """The reason that explains most of the pairs, if one does."""
    found = Counter(_cause(first, second, numbers, narrow_float) for first, second in pairs)
    # Rounding to no places sometimes goes down, but cutting off never goes up.
    if found["scale"]:
        found["scale"] += found.pop("integer division", 0)
    cause, count = found.most_common(1)[0] if found else (None, 0)
    return cause if count * 2 > len(pairs) else None


def _cause(first: Any, second: Any, numbers: bool, narrow_float: bool) -> str | None:
    if first is None or second is None:
        return "NULL against empty" if "" in (first, second) else "NULL on one side"
    if numbers:
        try:
            return _number_cause(Decimal(str(first)), Decimal(str(second)), narrow_float)
        except InvalidOperation:
            return None
    if isinstance(first, datetime):
        gap = abs(first - second)
        if gap < timedelta(seconds=1):
            return "fractions of a second"
        return "time zone" if gap <= _WIDEST_OFFSET and not gap % _QUARTER_HOUR else None
    if isinstance(first, str):
        if "".join(first.split()) == "".join(second.split()):
            return "white space"
        if first.casefold() == second.casefold():
            return "case"
        return "order of a list" if sorted(re.split(r"\W+", first)) == sorted(re.split(r"\W+", second)) else None
    return None


def _number_cause(first: Decimal, second: Decimal, narrow_float: bool) -> str | None:
    if not (first.is_finite() and second.is_finite()):
        return None
    if narrow_float and math.isclose(first, second, rel_tol=1e-6):
        return "float width"
    coarse, fine = sorted((first, second), key=_places)
    if _places(coarse) == 0 and coarse == int(fine):
        return "integer division"
    if _places(coarse) < _places(fine) and abs(coarse - fine) < Decimal(10) ** -_places(coarse):
        return "scale"
    return "float width" if math.isclose(first, second, rel_tol=2e-7) and _places(coarse) > 6 else None


def _places(number: Decimal) -> int:
    return len(format(number, "f").partition(".")[2].rstrip("0"))
