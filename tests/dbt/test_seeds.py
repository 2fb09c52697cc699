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


def load(project, text, meta=None, **types):
    project.configure(seeds={"+column_types": types, "+meta": {"crossdock": meta}})
    (result,) = project.write({"seeds/t.csv": text.encode()}).workspace().seed().results
    return result.message if result.status.failed else project.rows("t")


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize(
    ("text", "meta", "expected"),
    [
        ("sep=;\na;b\n1;x,y", None, [(1, "x,y")]),
        ('a, b\n1, "x, y"', None, [(1, "x, y")]),
        ("Net, EUR;b\n1,5;x\n2;y", None, [(1.5, "x"), (2.0, "y")]),
        ("a;b\n1.234;2,5", None, [(1234, 2.5)]),
        ("a;b\n1\xa0234,5;192.168.100.200", None, [(1234.5, "192.168.100.200")]),
        ("a;b\n007;2,5", None, [("007", 2.5)]),
        ('a,b\n"1,234.5",\N{MINUS SIGN}2', None, [(1234.5, -2)]),
        ("a,b\n123 456,1.2.10", None, [("123 456", "1.2.10")]),
        ("a,b\n,\n1,2\nnull,\n,\n,\n", None, [(1, 2), (None, None), (None, None)]),
        ('a,b\n"1,234",x', {"decimal_mark": ","}, [(1.234, "x")]),
        ('a,b\n"1,234",x', {"decimal_mark": "."}, [(1234, "x")]),
        ("a,b\n1/2/24,x", {"date_format": "%d/%m/%y"}, [(date(2024, 2, 1), "x")]),
        ("a,b\n1/2/2024 9:05,7", {"date_format": "%m/%d/%Y"}, [(datetime(2024, 1, 2, 9, 5), 7)]),
    ],
)
def test_a_spelling_that_is_clear_is_read_in_silence(project, text, meta, expected):
    assert (load(project, text, meta), project.warnings) == (expected, [])


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize("value", ["25/03/2024", "2 Jan 2024", "1,234", "$5", "5%", "(5)", "5-", "#DIV/0!", "n/a"])
def test_a_number_or_date_that_stays_text_is_reported_until_it_is_declared(project, value):
    text = f'a\n"{value}"\n' + ("" if "2024" in value else "7\n")
    assert (value,) in load(project, text)
    assert (value,) in load(project, text, a="text")
    (warning,) = project.warnings
    assert warning.startswith(f"seeds/t.csv: column 'a': it is loaded as text, because of values such as '{value}'")


@pytest.mark.engines("duckdb")
def test_a_point_that_may_mark_thousands_is_reported(project):
    assert load(project, "a;b\n1.234;x") == [(1.234, "x")]
    assert "decimal_mark" in project.warnings[0]


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize(
    ("text", "types", "cause"),
    [
        ("Report\n\na;b\n1;2\n", {}, "title"),
        ("Report,,\na,b,c\n1,2,3\n", {}, "title"),
        ("a\n25/03/24", {"a": "date"}, "four-digit year"),
        ("a\n25/03/2024\n03/25/2024", {"a": "date"}, "no one format"),
        ("a\n45293", {"a": "date"}, "day number"),
        ("a\nperhaps", {"a": "boolean"}, "column 'a': 'perhaps' is not true or false"),
        ("a\nx\0", {}, "Save it as UTF-8"),
    ],
)
def test_a_refusal_names_its_cause(project, text, types, cause):
    assert cause in load(project, text, **types)


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_last_row_of_a_large_file_decides_its_encoding_and_types(project, encoding):
    project.write(
        {"seeds/t.csv": ("n,word\n" + "1,abcdefghijklmnopqrs\n" * 60_000 + "2.5,é€\n").encode(encoding)}
    ).build()
    assert project.sql("select count(*), max(n), max(word) from $s.t") == [(60_001, 2.5, "é€")]
