"""A small table of awkward values, and the means to run one query over it in any dialect on any engine."""

import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa

from crossdock.adapter import Column, CrossdockError, DatabaseError, Relation, RelationKind, Replacement
from crossdock.plugins import Plugins
from crossdock.run.secrets import Secrets
from crossdock.run.target import Target, make_profile
from crossdock.transfer.loading import replace_with_data
from crossdock.translate.expressions import Translation
from crossdock.translate.parsing import grammar_of, parse
from crossdock.translate.statements import Statements
from crossdock.translate.values import type_named

CORPUS = [line for line in Path(__file__).with_name("corpus.sql").read_text().splitlines() if not line.startswith("--")]


def _decimals(*texts):
    return [text and Decimal(text) for text in texts]


def _times(*texts):
    return [text and datetime.fromisoformat(text) for text in texts]


TABLE = pa.table(
    {
        "id": pa.array([1, 2, 3, 4, 5], pa.int32()),
        "i": pa.array([7, -7, 0, 25, 5], pa.int32()),
        "j": pa.array([2, 2, 3, -4, 2], pa.int32()),
        "n": pa.array([None, 2, None, -1, 9], pa.int32()),
        "big": [1_700_000_000_123, -5, 0, 3_000_000_001, None],
        "f": [2.5, -2.5, 0.1, 3.5, None],
        "g": [1.005, 0.5, -1.5, 2.675, 1234567.891],
        "r": pa.array([4.2, 0.5, -2.5, 100.1, None], pa.float32()),
        "m": pa.array(_decimals("2.50", "-0.25", "10.05", "1234.45", None), pa.decimal128(10, 2)),
        "k": pa.array(_decimals("0.125", "3.000", "-7.001", "2.000", "1.500"), pa.decimal128(8, 3)),
        "s": ["Ab", "", "é", "aB", "Zoo"],
        "t": ["  pad\t ", None, "a\nb", "a%", "B b"],
        "u": ["a,b,c", "a_b 12", "", "x\\", None],
        "num": ["12", "1.55", "-0.5", " 3 ", None],
        "doc": ['{"k": "v", "a": {"b": 1}, "list": [1, "two"]}', '{"k": null}', '{"k": 1.5}', "{}", None],
        "d": [date(2024, 2, 29), date(2023, 1, 1), date(2024, 12, 30), date(2021, 1, 31), None],
        "e": [date(2024, 3, 3), date(2021, 12, 31), None, date(2021, 1, 30), date(2020, 1, 1)],
        "ts": _times(
            "2024-02-29 13:45:12.789", "2023-01-01", "2024-12-31 23:59:59.999999", "1969-07-20 20:17:40.5", None
        ),
        "ts2": _times("2024-03-01 01:00", "2022-11-30 23:59:59", "2025-01-01", "1970-01-01 00:00:01", "2020-01-01"),
        "tz": pa.array(
            _times("2024-03-10 06:30Z", "2023-07-01 23:00:00.25Z", "2024-01-01 00:00Z", "2001-09-09 01:46:40Z", None),
            pa.timestamp("us", "UTC"),
        ),
        "b": [True, False, None, True, False],
    }
)


def opened_target(settings, folder):
    adapter = Plugins().adapter(settings["type"])
    return Target(name="test", adapter=adapter, profile=make_profile(adapter, settings, folder, Secrets()))


class Engine:
    def __init__(self, target, *, empty=False):
        self.adapter = target.adapter
        self.connection = target.adapter.connect(target.profile)
        dialect = self.connection.dialect
        self.table = Relation(target.profile.database, target.profile.schema, "sample", kind=RelationKind.TABLE)
        self.connection.execute(dialect.create_schema(self.table))
        if empty:
            columns = [Column(field.name, dialect.type_for(field.type)) for field in TABLE.schema]
            self.connection.execute(dialect.create_table(self.table, columns, {}))
        else:
            replace_with_data(self.connection, self.adapter.steps, Replacement(self.table, None), TABLE.to_reader(), {})
        self.shape = [(column.name, type_named(column.type, dialect)) for column in self.connection.columns(self.table)]

    def rows(self, line, written_for=None):
        """The sorted rows; "refused" if the translation was, and "failed" if the engine gave an error."""
        is_query = line.startswith(("select", "with", "(select"))
        aggregates = "over" not in line and any(line.startswith(name) or f"({name}" in line for name in _AGGREGATES)
        sql = line if is_query else f"select {'' if aggregates else 'id, '}{line} as v from t"
        author = written_for or self.adapter
        sql = f"with t as (select * from {author.dialect.render(self.table)})\nselect * from (\n{sql}\n) q"
        try:
            if written_for:
                translator = Statements(Translation(written_for, self.adapter), lambda _: self.shape, self.table)
                sql = translator.statement(parse(sql, grammar_of(author.dialect))[0])
            self.sent = sql
            rows = self.connection.execute(sql).rows
        except DatabaseError as error:
            self.error = error
            return "failed"
        except CrossdockError as error:
            self.error = error
            return "refused"
        return sorted(([_plain(value) for value in row] for row in rows), key=lambda row: list(map(_order, row)))


_AGGREGATES = "count sum( avg( min( max( bool_ stddev var median percentile string_agg listagg array_agg corr".split()


def _plain(value):
    if isinstance(value, datetime):
        return value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
    return datetime.combine(value, time()) if isinstance(value, date) else value


def _order(value):
    number = isinstance(value, int | float | Decimal)
    return value is None, round(float(value), 6) if number else 0, "" if number else str(value)


def same_rows(first, second):
    return len(first) == len(second) and all(
        len(ours) == len(theirs) and all(map(_same, ours, theirs)) for ours, theirs in zip(first, second, strict=True)
    )


def _same(first, second):
    if isinstance(first, str | timedelta | None) or isinstance(second, str | timedelta | None):
        return first == second
    if isinstance(first, float) or isinstance(second, float):
        if first != first:
            return second != second
        # One driver gives a four-byte float's exact value, and another the shortest decimal for it.
        narrow = [pa.scalar(float(value), pa.float32()).as_py() for value in (first, second)]
        return (narrow[0] == narrow[1] and narrow[0] in (first, second)) or math.isclose(
            first, second, rel_tol=1e-12, abs_tol=1e-12
        )
    return first == second
