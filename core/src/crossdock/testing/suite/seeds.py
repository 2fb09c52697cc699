"""Seeds as spreadsheets and Windows save them: each gives the same table on every warehouse, or is refused."""

from datetime import UTC, datetime
from typing import Any

import pytest

from crossdock.freshness.verdict import as_instant
from crossdock.testing.scratch import Scratch

CLEAN_SEED = "id,city,amount,zip\n1,Zürich €,1234.5,007\n2,,-0.25,010\n3,,,\n"
SAVED_SEEDS = {
    "marked.csv": CLEAN_SEED.encode("utf-8-sig"),
    "wide.csv": CLEAN_SEED.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "european.CSV": CLEAN_SEED.replace(",", ";").replace(".", ",").replace("1234", "1.234").encode("cp1252"),
    "padded.csv": (CLEAN_SEED.replace("\n", ",,\n\n") + ",,,,,\n").encode(),
    "short.csv": CLEAN_SEED.replace(",,,", "").replace("\n", "\r").encode(),
}


def _seed(kit: Scratch, text: str, meta: Any = None, **kinds: str) -> None:
    types = {name: kit.dialect.types[kind] for name, kind in kinds.items()}
    config = {"column_types": types, "meta": {"crossdock": meta}}
    kit.write({"seeds/s.csv": text, "seeds/s.yml": {"seeds": [{"name": "s", "config": config}]}})


def test_seed_is_the_same_however_it_was_saved(kit: Scratch) -> None:
    (kit.folder / "seeds").mkdir()
    for name, data in SAVED_SEEDS.items():
        (kit.folder / "seeds" / name).write_bytes(data)
    kit.build()
    expected = [(1, "Zürich €", 1234.5, "007"), (2, None, -0.25, "010"), (3, None, None, None)]
    for name in SAVED_SEEDS:
        assert kit.rows(name.partition(".")[0], "id, city, amount, zip") == expected, name


def test_seed_dates_do_not_depend_on_the_warehouse(kit: Scratch) -> None:
    _seed(
        kit,
        "id,day_first,month_first,named,zoned,inferred\n"
        "1,01.02.2024,2/1/2024 1:05 PM,1 Feb 2024,2024-02-01 15:05:00+02:00,2024-02-01T15:05:00+02:00\n"
        "2,25.03.2024,3/25/2024 12:00 AM,25 Mar 2024,2024-03-25T00:00:00Z,2024-03-25T00:00:00Z\n",
        day_first="date",
        month_first="timestamp",
        named="date",
        zoned="timestamp",
    )
    kit.build()
    day, later = datetime(2024, 2, 1, tzinfo=UTC), datetime(2024, 3, 25, tzinfo=UTC)
    moment = day.replace(hour=13, minute=5)
    found = [list(map(as_instant, row[1:])) for row in kit.rows("s")]
    assert found == [[day, moment, day, moment, moment], [later] * 5]


def test_seed_column_types_win(kit: Scratch) -> None:
    text = 'code,whole,ratio,flag\n1.50,"1,200","2,5",TRUE\n2,007.0,3,false\n'
    _seed(kit, text, code="text", whole="bigint", ratio="double", flag="boolean")
    kit.build()
    assert kit.rows("s") == [("1.50", 1200, 2.5, True), ("2", 7, 3.0, False)]


@pytest.mark.parametrize(
    ("kind", "value", "cause"),
    [
        ("date", "01/02/2024", "date_format"),
        ("double", '"1,234"', "decimal_mark"),
        ("bigint", "n/a", "n/a"),
        ("bigint", "2.5", "whole"),
    ],
)
def test_unclear_seed_is_refused_and_the_old_rows_stay(kit: Scratch, kind: str, value: str, cause: str) -> None:
    _seed(kit, "v\n1\n")
    kit.build()
    _seed(kit, f"v\n{value}\n", v=kind)
    assert cause in kit.failure()
    assert (kit.rows("s"), list(kit.kinds())) == ([(1,)], ["s"])


def test_seed_may_have_reserved_headers_and_no_rows(kit: Scratch) -> None:
    kit.write({"seeds/s.csv": "order,select\n1,a\n", "seeds/bare.csv": "a,b\n"})
    kit.build()
    assert (kit.rows("s"), kit.rows("bare", "a, b")) == ([(1, "a")], [])
