"""Numbers as spreadsheets write them: decimal commas, and marks between the thousands."""

from collections.abc import Iterable
from typing import Any

import pyarrow.compute as pc

from crossdock.errors import ProjectError
from crossdock.materialize.csv_columns import all_match, example

_SIGN = "[-+\N{MINUS SIGN}]?"
# Not a plain space: `123 456` is as likely a code.
_GAPS = "'\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_OTHER = {".": ",", ",": "."}
_DECORATED = r"[-+(\x{2212}]?\p{Sc}? ?-?\d[\d.,]*\pZ?[\p{Sc}%]?[-)]?"
_STAND_IN = r"#[A-Z/0]+[!?]?|(?i:n/?a|nan|-?inf|total)|\p{Sc}"


def _fitting_marks(text: Any, gaps: str = _GAPS) -> list[str]:
    """The decimal marks with which every value is a number."""
    return [
        mark
        for mark, other in _OTHER.items()
        if all_match(text, rf"{_SIGN}([1-9]\d{{0,2}}([{other}{gaps}]\d{{3}})+|\d+)([{mark}]\d+)?")
    ]


def decimal_mark(columns: Iterable[Any], delimiter: str) -> str | None:
    """A spreadsheet that writes decimal commas separates with `;` or tabs. None if nothing shows which it is."""
    if delimiter not in ";\t":
        return None
    shown = {
        marks[0] for text in columns if len(marks := _fitting_marks(text)) == 1 and example(text, f".*[{marks[0]}].*")
    }
    return shown.pop() if len(shown) == 1 else None


def plain_numbers(text: Any, mark: str | None, *, declared: bool, whole: bool = False) -> Any:
    """With a decimal point and nothing between the thousands; unchanged if the values are not all numbers."""
    gaps = _GAPS + " " * declared
    marks = _fitting_marks(text, gaps)
    if mark in marks:
        chosen = mark
    elif len(marks) == 2 and (unclear := example(text, ".*,.*")) and not whole:
        if not declared:
            return text
        raise ProjectError(f"the comma in '{unclear}' may mark decimals or thousands", fix=mark_fix(","))
    elif "." in marks or (marks and declared):
        chosen = marks[0]
    else:
        return text
    # Addresses and versions look like thousands with points.
    if chosen == "," and not declared and example(text, r"\d+(\.\d+){2,}") and not example(text, ".*,.*"):
        return text
    if example(text, f".*[,{_OTHER[chosen]}{gaps}\N{MINUS SIGN}].*"):
        text = pc.replace_substring_regex(text, f"[{_OTHER[chosen]}{gaps}]", "")
        text = pc.replace_substring(pc.replace_substring(text, ",", "."), "\N{MINUS SIGN}", "-")
    return pc.replace_substring_regex(text, r"\.0+\s*$", "") if whole else text


def mark_fix(mark: str) -> str:
    return f"Say which marks the decimals in the seed's config: meta: {{crossdock: {{decimal_mark: '{mark}'}}}}."


def unclear_point(text: Any) -> str | None:
    """A value such as 1.234, if nothing in its column shows that the point marks decimals."""
    return example(text, r".*\..*") if len(_fitting_marks(text)) == 2 else None


def spoiler(text: Any) -> str | None:
    """The value that keeps a column of amounts from being numbers, such as `$5` or `#DIV/0!`."""
    if not all_match(text, f"{_DECORATED}|{_STAND_IN}") or not example(text, _DECORATED):
        return None
    return example(text, rf"{_STAND_IN}|.*[\p{{Sc}}%,)].*|.*-")
