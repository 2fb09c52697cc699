"""The phrasebook: each meaning that an adapter does not refuse must give the value that the others give."""

from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pytest

from crossdock.adapter import UnsupportedError
from crossdock.testing.scratch import Scratch
from crossdock.translate.expressions import Translation
from crossdock.translate.values import Type, Value

__all__ = ["test_meanings_give_the_same_values_everywhere"]

# The columns that the expressions read.
_ROW = {"a": -7, "b": 2.5, "c": "a_b,Cd", "d": date(2024, 12, 30), "e": datetime(2024, 1, 31, 13, 45, 12, 500000)}
MEANINGS: dict[str, dict[str, Any]] = {
    "numbers": {
        "whole_quotient(a, 2)": -3,
        "float_quotient(a, 2)": -3.5,
        "remainder(a, 4)": -3,
        "round_half_away(b)": 3,
        "round_half_even(b)": 2,
        "toward_zero(-b)": -2,
        "round_exact(a * 0.25, 1)": -1.8,
        "cast(round_exact(a * 0.5, 0) as integer)": -4,
        "greatest_of(a, cast(null as integer))": -7,
        "log10(100)": 2,
    },
    "text": {
        "slice(c, 2, 3)": "_b,",
        "overlap(c, -1, 4)": "a_",
        "last_characters(c, 2)": "Cd",
        "position_in(c, ',')": 4,
        "strip(c, 'da')": "_b,C",
        "lstrip(c, '_a')": "b,Cd",
        "lpad(c, 3, '0')": "a_b",
        "split_part(c, ',', 3)": "",
        "like_plain(c, 'a\\_%')": False,
        "like_plain(c, '%cd')": False,
        "like_backslash(c, 'a\\_%')": True,
        "matches(c, '[A-Z]')": True,
        "replace_matches(c, '[_,]', '')": "abCd",
        "first_match(c, '[0-9]')": None,
        "sortable(c) < 'B'": False,
        "md5('a')": "0cc175b9c0f1b6a831c399e269772661",
    },
    "checksums": {
        "hash_number('a')": 0x0CC175B9C0F1B6A,
        "epoch_micros(e)": 1706708712500000,
        "epoch_micros(d)": 1735516800000000,
    },
    "times": {
        "isodow(d)": 1,
        "week(d)": 1,
        "isoyear(d)": 2025,
        "doy(d)": 365,
        "second(e)": 12,
        "microsecond(e)": 500000,
        "day(add_months(e, 1))": 29,
        "day(add_days(d, a))": 23,
        "day(trunc_week(e))": 29,
        "minute(add_seconds(e, 3000))": 35,
        "days_between(d, cast(e as date))": 334,
        "timestamp_text(e)": "2024-01-31 13:45:12.5",
        "hour(local_time(instant(e, 'UTC'), 'Asia/Tokyo'))": 22,
    },
}


@pytest.mark.parametrize("group", MEANINGS)
def test_meanings_give_the_same_values_everywhere(kit: Scratch, group: str) -> None:
    dialect, table = kit.dialect, kit.relation("given")
    kit.load(table, pa.table({name: [value] for name, value in _ROW.items()}))
    types = dict(zip(_ROW, ("bigint", "double", "text", "date", "timestamp"), strict=True))
    columns = {name: Value(dialect.quote(name), Type(kind)) for name, kind in types.items()}
    translation, said = Translation(None, kit.target.adapter), {}
    for meaning in MEANINGS[group]:
        with suppress(UnsupportedError):
            said[meaning] = translation.combine(meaning, **columns).sql
    if not said:
        pytest.skip("the adapter refuses all of these")
    listed = ", ".join(f"{sql} as c{at}" for at, sql in enumerate(said.values()))
    with kit.connection() as connection:
        (row,) = connection.execute(f"select {listed} from {dialect.render(table)}").rows
    found = [float(value) if isinstance(value, Decimal) and value % 1 else value for value in row]
    assert dict(zip(said, found, strict=True)) == {meaning: MEANINGS[group][meaning] for meaning in said}
