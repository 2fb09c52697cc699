"""The cross-database macros, by value."""

import hashlib
from datetime import date, datetime
from typing import Any

import pytest

from crossdock.adapter import Feature, UnsupportedError
from crossdock.freshness.verdict import as_instant
from crossdock.testing.scratch import Scratch

# 2023-12-31 was a Sunday.
_TIMES = {
    "eve": datetime(2023, 12, 31, 23, 59, 59),
    "jan": datetime(2024, 1, 31, 10, 30),
    "sat": datetime(2023, 12, 30, 12),
}
_BETWEEN = {"year": 1, "quarter": 1, "month": 1, "week": 4, "day": 31, "hour": 731, "minute": 43831, "second": 2629801}
MACRO_VALUES: dict[str, dict[str, Any]] = {
    "text": {
        "concat(['word', \"'-'\", 'word'])": "a,bc,d-a,bc,d",
        "hash('word')": hashlib.md5(b"a,bc,d").hexdigest(),
        "hash('n')": hashlib.md5(b"7").hexdigest(),
        "length('word')": 6,
        "position(\"'bc'\", 'word')": 3,
        "position(\"'x'\", 'word')": 0,
        "replace('word', \"','\", \"''\")": "abcd",
        "right('word', 3)": "c,d",
        "right('word', 0)": "",
        "split_part('word', \"','\", 2)": "bc",
        "split_part('word', \"','\", -1)": "d",
        'string_literal(dbt.escape_single_quotes("it\'s"))': "it's",
    },
    "casts": {
        "cast('n', dbt.type_string())": "7",
        "cast(\"'12'\", dbt.type_int())": 12,
        "cast(\"'3000000000'\", dbt.type_bigint())": 3000000000,
        "cast(\"'0.5'\", dbt.type_float())": 0.5,
        "cast(\"'1.25'\", dbt.type_numeric())": 1.25,
        "cast('1 = 1', dbt.type_boolean())": True,
        "cast(\"'2024-01-02 03:04:05'\", dbt.type_timestamp())": datetime(2024, 1, 2, 3, 4, 5),
        "safe_cast(\"'12'\", dbt.type_int())": 12,
        "cast_bool_to_text('n > 1')": "true",
        "equals('n', 'nullif(n, n)')": False,
        "equals('nullif(n, n)', 'nullif(n, n)')": True,
    },
    "dateadd": {
        "dateadd('hour', 1, 'eve')": datetime(2024, 1, 1, 0, 59, 59),
        "dateadd('day', -1, 'jan')": datetime(2024, 1, 30, 10, 30),
        "dateadd('week', 'n', 'jan')": datetime(2024, 3, 20, 10, 30),
        "dateadd('month', 1, 'jan')": datetime(2024, 2, 29, 10, 30),
        "dateadd('quarter', 1, 'jan')": datetime(2024, 4, 30, 10, 30),
        "dateadd('year', 1, 'jan')": datetime(2025, 1, 31, 10, 30),
    },
    "datediff": {
        **{f"datediff('eve', 'jan', '{part}')": count for part, count in _BETWEEN.items()},
        "datediff('jan', 'eve', 'day')": -31,
        "datediff('jan', 'eve', 'month')": -1,
    },
    "dates": {
        "date(2024, 2, 3)": date(2024, 2, 3),
        "date_trunc('hour', 'jan')": datetime(2024, 1, 31, 10),
        "date_trunc('month', 'jan')": date(2024, 1, 1),
        "date_trunc('quarter', 'eve')": date(2023, 10, 1),
        "last_day('sat', 'month')": date(2023, 12, 31),
        "last_day('jan', 'quarter')": date(2024, 3, 31),
        "last_day('jan', 'year')": date(2024, 12, 31),
    },
    "aggregates": {"any_value('n')": 7, "bool_or('n > 1')": True, "listagg('word')": "a,bc,d"},
}


@pytest.mark.parametrize("group", MACRO_VALUES)
def test_macros_give_the_same_values_everywhere(kit: Scratch, group: str) -> None:
    expected = MACRO_VALUES[group]
    if group == "datediff" and kit.dialect.first_weekday == "monday":
        expected = expected | {"datediff('eve', 'jan', 'week')": 5}
    calls = ",\n".join(f"{{{{ dbt.{call} }}}} as c{index}" for index, call in enumerate(expected))
    (row,) = kit.select(f"select {calls} from ({kit.values('word n eve jan sat', ['a,bc,d', 7, *_TIMES.values()])}) t")
    found = {
        call: as_instant(value) if isinstance(expected[call], date) else value
        for call, value in zip(expected, row, strict=True)
    }
    assert found == {call: as_instant(value) if isinstance(value, date) else value for call, value in expected.items()}


def test_macros_that_make_rows(kit: Scratch) -> None:
    assert sorted(kit.select("{{ dbt.generate_series(12) }}")) == [(number,) for number in range(1, 13)]
    spine = kit.select("{{ dbt.date_spine('day', dbt.date(2024, 2, 28), dbt.date(2024, 3, 1)) }}")
    assert [as_instant(day) for (day,) in spine] == [as_instant(date(2024, 2, day)) for day in (28, 29)]
    numbers = f"select v from ({kit.values('v', [1], [2])}) t"
    assert kit.select(f"{numbers} {{{{ dbt.except() }}}} select 1") == [(2,)]
    assert kit.select(f"{numbers} {{{{ dbt.intersect() }}}} select 1") == [(1,)]


def test_array_macros_work_or_are_refused(kit: Scratch) -> None:
    joined = "dbt.array_concat(dbt.array_append(dbt.array_construct([1]), 2), dbt.array_construct([3]))"
    letters = kit.values("v n", ["c", 1], ["a", 2], ["b", 3])
    first_two = """dbt.listagg('v', "'-'", 'order by v', 2)"""
    if not kit.has(Feature.ARRAYS):
        with pytest.raises(UnsupportedError, match="arrays"):
            kit.select(f"select {{{{ {joined} }}}}")
        return
    (row,) = kit.select(f"select {{{{ {joined} }}}} as a, {{{{ {first_two} }}}} as b from ({letters}) t")
    assert ([letter for letter in str(row[0]) if letter.isdigit()], row[1]) == (["1", "2", "3"], "a-b")
