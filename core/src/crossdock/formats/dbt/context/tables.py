"""Query results as agate tables, which is what macros are written against."""

import json
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

from crossdock.adapter import Rows


def as_table(rows: Rows) -> Any:
    import agate

    names = agate.utils.deduplicate(list(rows.columns), column_names=False)
    columns = [[_plain(row[index]) for row in rows.rows] for index in range(len(names))]
    # A fork takes the values as they are; otherwise agate would turn integers into decimals.
    return agate.Table(
        [agate.Row(values, names) for values in zip(*columns, strict=True)],
        names,
        [_agate_type(column) for column in columns],
        _is_fork=True,
    )


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return Decimal(repr(value))
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, default=str)
    return value if value is None or isinstance(value, int | Decimal | date | timedelta) else str(value)


def _agate_type(values: Sequence[Any]) -> Any:
    import agate

    sample = next((value for value in values if value is not None), 0)
    for kinds, agate_type in (
        (bool, agate.Boolean),
        (int | Decimal, agate.Number),
        (datetime, agate.DateTime),
        (date, agate.Date),
        (timedelta, agate.TimeDelta),
    ):
        if isinstance(sample, kinds):
            return agate_type()
    return agate.Text(cast_nulls=False)


class Response(dict[str, Any]):
    def __init__(self, message: str = "OK", code: str | None = None, rows_affected: int | None = None) -> None:
        super().__init__(_message=message, code=code, rows_affected=rows_affected)

    def __str__(self) -> str:
        return str(self["_message"])


class StatementResult:
    """What `load_result` gives. The table is built on first use, as importing agate is slow."""

    def __init__(self, rows: Rows, response: Any = None) -> None:
        self._rows = rows
        self.response = response or Response(rows_affected=rows.affected)

    @cached_property
    def table(self) -> Any:
        return as_table(self._rows)

    @property
    def data(self) -> list[tuple[Any, ...]]:
        return [tuple(map(_plain, row)) for row in self._rows.rows]

    def __iter__(self) -> Iterator[Any]:
        """`adapter.execute` gives the same thing, as a pair."""
        return iter((self.response, self.table))

    def __getitem__(self, index: int) -> Any:
        return tuple(self)[index]
