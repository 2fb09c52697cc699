from datetime import date, datetime
from decimal import Decimal

import pytest

pytestmark = pytest.mark.engines("duckdb", "postgres")


def test_types_come_from_the_whole_column_and_change_no_value(project):
    columns = {
        "small": (["1", "-2"], [1, -2]),
        "big": (["1", "3000000000"], [1, 3000000000]),
        "huge": (["1", "9" * 25], [Decimal(1), Decimal("9" * 25)]),
        "zeros": (["007", "8"], ["007", "8"]),
        "floats": (["1", " 2.5"], [1.0, 2.5]),
        "exact": (["1234567890.123456789", "1"], [Decimal("1234567890.123456789"), Decimal(1)]),
        "comma": (['"2,5"', "3"], ["2,5", "3"]),
        "percent": (["5%", "6"], ["5%", "6"]),
        "flag": (["TRUE", "false"], [True, False]),
        "day": (["2024-02-29", ""], [date(2024, 2, 29), None]),
        "no_day": (["2024-02-30", "2024-01-01"], ["2024-02-30", "2024-01-01"]),
        "moment": (
            ["2024-01-01T10:00:00.5", "2024-01-02 00:00:00"],
            [datetime(2024, 1, 1, 10, 0, 0, 500000), datetime(2024, 1, 2)],
        ),
        "zoned": (
            ["2024-01-01T10:00:00+02:00", "2024-01-01T10:00:00Z"],
            [datetime(2024, 1, 1, 8), datetime(2024, 1, 1, 10)],
        ),
        "words": (['" a ""b""\nc"', "Null"], [' a "b"\nc', "Null"]),
        "nothing": (["", "NULL"], [None, None]),
    }
    lines = [",".join(columns), *(",".join(written[row] for written, _ in columns.values()) for row in range(2))]
    project.write({"seeds/t.csv": "\n".join(lines).encode()}).build()
    stored = dict(zip(columns, zip(*project.sql("select * from $s.t order by small desc"), strict=True), strict=True))
    for name, (_, expected) in columns.items():
        assert [(type(value), value) for value in stored[name]] == [(type(value), value) for value in expected], name


CLEAN = "id,order,City Name\n1,a,Zürich\n2,b,\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", ";").encode(),
        CLEAN.replace(",", "\t").encode(),
        CLEAN.replace("\n", "\n\n").encode(),
        CLEAN.replace("\n", ",,\n").encode(),
        CLEAN.replace("b,\n", "b").encode(),
    ],
)
def test_a_file_gives_the_same_table_however_it_was_saved(project, saved):
    project.write({"seeds/t.CSV": saved}).build()
    assert project.rows("t", 'id, "order", "City Name"') == [(1, "a", "Zürich"), (2, "b", None)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("a,A\n1,2", "2 times"),
        ("a,,c\n1,2,3", "no name"),
        ("Title\na,b\n1,2", "t.csv:2"),
        ('a\n"open', "invalid CSV"),
    ],
)
def test_an_ambiguous_file_is_refused_and_the_old_rows_stay(project, text, cause):
    project.write({"seeds/t.csv": "a\n1\n"}).build()
    (result,) = project.write({"seeds/t.csv": text}).workspace().seed().results
    assert cause in result.message
    assert project.rows("t") == [(1,)]


def test_column_types_win(project):
    project.configure(seeds={"+column_types": {"ID": "varchar(5)", "price": "numeric(10,3)", "absent": "date"}})
    project.write({"seeds/t.csv": "id,price\n1,007.5\n", "seeds/header_only.csv": "a,b\n"}).build()
    assert (project.rows("t"), project.rows("header_only")) == ([("1", Decimal("7.500"))], [])


def test_a_header_may_carry_its_own_quotes(project):
    project.write({"seeds/s.csv": 'id,"""default"""\n1,2\n'}).build()
    assert project.rows("s", '"default"') == [(2,)]


@pytest.mark.engines("postgres")
def test_a_header_that_is_too_long_for_the_warehouse_can_still_be_selected(project):
    name = "long_" * 15
    project.write({"seeds/s.csv": f"{name}\n1\n"}).build()
    assert project.rows("s", name) == [(1,)]
