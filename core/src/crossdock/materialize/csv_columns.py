"""Gathering a CSV file's rows into Arrow columns of text."""

from collections.abc import Iterable, Iterator
from itertools import islice, repeat
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crossdock.materialize.csv_rows import CsvRows

# A value takes several times more room in Python than in Arrow, so few are held at once.
_BATCH_VALUES = 100_000
# `Null` is left alone: it is also a surname.
_NULLS = pa.array(["", "null", "NULL"])


def text_columns(source: CsvRows) -> list[Any]:
    rows = _without_padding(source)
    chunks: list[list[Any]] = [[] for _ in source.names]
    while batch := list(islice(rows, _BATCH_VALUES // len(chunks) + 1)):
        for column, values in zip(chunks, zip(*batch, strict=True), strict=True):
            text = pa.array(values, pa.string())
            column.append(
                pc.if_else(pc.is_in(pc.utf8_trim_whitespace(text), _NULLS), pa.scalar(None, pa.string()), text)
            )
    return [pa.chunked_array(column, pa.string()) for column in chunks]


def _without_padding(rows: Iterable[list[str]]) -> Iterator[list[str]]:
    """A spreadsheet ends with a row of bare separators for each row that was once used."""
    empty = 0
    for row in rows:
        if len(row) > 1 and not any(row):
            empty += 1
            continue
        if empty:
            yield from repeat([""] * len(row), empty)
            empty = 0
        yield row


def drained(table: pa.Table) -> pa.RecordBatchReader:
    """Frees each batch once it has been read, so that a warehouse in this process can use the room."""
    batches = table.to_batches()[::-1]

    def remaining() -> Iterator[pa.RecordBatch]:
        while batches:
            yield batches.pop()
            pa.default_memory_pool().release_unused()

    return pa.RecordBatchReader.from_batches(table.schema, remaining())


def matching(values: Any, pattern: str) -> Any:
    """Which values fit a pattern, apart from the space around them."""
    return pc.match_substring_regex(values, rf"^[\s\pZ]*(?:{pattern})[\s\pZ]*$")


def all_match(values: Any, pattern: str) -> bool:
    # A few values rule out most patterns, for far less than a pass over the column.
    return all(pc.all(matching(sample, pattern), min_count=0).as_py() for sample in (values[:100], values))


def example(values: Any, pattern: str, *, fits: bool = True) -> str | None:
    """The first value that fits a pattern, or the first that does not."""
    index = pc.index(matching(values, pattern), pa.scalar(fits)).as_py()
    return None if index < 0 else str(values[index].as_py())
