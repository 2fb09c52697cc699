"""Literals, verbatim SQL, and types on their way to the warehouse and back."""

from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pytest

from crossdock.adapter import Feature, UnsupportedError
from crossdock.freshness.verdict import as_instant
from crossdock.testing.scratch import Scratch

AWKWARD_TEXTS = [
    "",
    " padded ",
    "it's",
    "''",
    'a "b"',
    "back\\slash\\",
    "two\nlines\r\n",
    "\\N",
    "-- ; /*",
    "a,b\tc",
    "ß表😀",
    "NULL",
]
MOMENT = datetime(2024, 2, 29, 23, 59, 58, 123456)
TYPED_VALUES: dict[str, tuple[pa.DataType, list[Any]]] = {
    "boolean": (pa.bool_(), [True, False]),
    "integer": (pa.int32(), [-(2**31), 2**31 - 1]),
    "bigint": (pa.int64(), [-(2**63) + 1, 2**63 - 1]),
    "double": (pa.float64(), [0.1, -1.7976931348623157e308, 1 / 3]),
    "decimal": (pa.decimal128(28, 9), [Decimal("1234567890123456789.123456789"), Decimal("-0.000000001")]),
    "text": (pa.string(), AWKWARD_TEXTS),
    "binary": (pa.binary(), [b"\x00\xff'\\", b"a"]),
    "date": (pa.date32(), [date(1900, 1, 1), date(9999, 12, 31)]),
    "timestamp": (pa.timestamp("us"), [MOMENT, datetime(1969, 12, 31, 1)]),
    "timestamptz": (pa.timestamp("us", "UTC"), [MOMENT.replace(tzinfo=UTC)]),
}


def test_text_literals_stay_text(kit: Scratch) -> None:
    with kit.connection() as connection:
        selected = ", ".join(f"{kit.dialect.literal(text)} as c{index}" for index, text in enumerate(AWKWARD_TEXTS))
        assert list(connection.execute(f"select {selected}").rows[0]) == AWKWARD_TEXTS


def test_other_literals_keep_their_value(kit: Scratch) -> None:
    plain, times = [None, True, -7, 2**62, 0.25], [MOMENT.date(), MOMENT, MOMENT.replace(tzinfo=UTC)]
    (row,) = kit.select(kit.values("a b c d e f g h", [*plain, *times]))
    assert list(row[:5]) == plain
    assert [as_instant(value) for value in row[5:]] == [as_instant(value) for value in times]


def test_sql_reaches_the_warehouse_unchanged(kit: Scratch) -> None:
    text = "100% %s %% %(a)s :x ? $1 @p {0};"
    kit.model("m", f"select '{text}' as v; -- the end", materialized="table")
    kit.build()
    assert kit.rows("m") == [(text,)]
    with kit.connection() as connection:
        assert connection.stream(f"select '{text}' as v").read_all().column(0).to_pylist() == [text]


@pytest.mark.parametrize("type_name", TYPED_VALUES)
def test_type_survives_a_round_trip(kit: Scratch, type_name: str) -> None:
    arrow_type, values = TYPED_VALUES[type_name]
    values = [*values, None]
    table, data = kit.relation("t"), pa.table({"position": range(len(values)), "value": pa.array(values, arrow_type)})
    if type_name == "decimal" and not kit.has(Feature.EXACT_DECIMALS):
        with pytest.raises(UnsupportedError, match="exact decimals"):
            kit.load(table, data)
        assert not kit.listing()
        return
    kit.load(table, data)
    assert kit.read(table).sort_by("position").column("value").to_pylist() == values


def test_empty_result_keeps_its_columns(kit: Scratch) -> None:
    table = kit.relation("t")
    kit.load(table, pa.table({"a": pa.array([], pa.int64()), "b": pa.array([], pa.string())}))
    assert (kit.read(table).column_names, kit.read(table).num_rows) == (["a", "b"], 0)
    with kit.connection() as connection:
        described = connection.describe(f"select * from {kit.dialect.render(table)}")
    assert [(column.name, kit.dialect.portable_type(column.type) == "text") for column in described] == [
        ("a", False),
        ("b", True),
    ]


def test_load_past_one_batch_keeps_every_row(kit: Scratch) -> None:
    table, numbers = kit.relation("t"), list(range(45_001))
    kit.load(table, pa.table({"n": numbers}), batch_rows=15_000)
    assert kit.read(table).sort_by("n").column("n").to_pylist() == numbers


def test_seed_has_the_same_values_everywhere(kit: Scratch) -> None:
    kit.write(
        {
            "seeds/s.csv": "id,zip,big,ratio,flag,note,declared\n"
            '1,007,3000000000,0.5,true,"a, b",12\n2,010,,,false,,\n',
            "seeds/s.yml": {
                "seeds": [{"name": "s", "config": {"column_types": {"declared": kit.dialect.types["bigint"]}}}]
            },
        }
    )
    kit.build()
    kit.build()
    expected = [(1, "007", 3000000000, 0.5, True, "a, b", 12), (2, "010", None, None, False, None, None)]
    assert kit.rows("s", "id, zip, big, ratio, flag, note, declared") == expected
    assert list(kit.kinds()) == ["s"]
