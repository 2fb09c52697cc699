"""Reading a CSV file into columns of text, or saying why it cannot be read without guessing."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crossdock.errors import ProjectError
from crossdock.project.files import decode, read_bytes

_BATCH_ROWS = 20_000
_SEPARATORS = ",;\t|"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# `Null` is left alone: it is also a surname.
_NULLS = pa.array(["", "null", "NULL"])

csv.field_size_limit(2**31 - 1)


def read_text_columns(path: Path, file: str, delimiter: str | None) -> pa.Table:
    text = decode(read_bytes(path, file), file)
    rows = _rows(text, file, delimiter or _separator(text))
    header = next(rows, None)
    if header is None:
        raise ProjectError("is empty", file=file, fix="A seed needs at least a header row.")
    names = _column_names(header, file)
    batches = []
    while chunk := list(islice(rows, _BATCH_ROWS)):
        columns = [_with_nulls(pa.array(values, pa.string())) for values in zip(*chunk, strict=True)]
        batches.append(pa.record_batch(columns, names=names))
    return pa.Table.from_batches(batches, pa.schema([(name, pa.string()) for name in names]))


def _separator(text: str) -> str:
    """The header decides: a comma if it has one, else what a spreadsheet uses in its place."""
    header = next((line[0] for line in _LINE.finditer(text) if line[0].strip()), "")
    unquoted = re.sub(r'"[^"]*"', "", header)
    return max(_SEPARATORS, key=unquoted.count)


def _rows(text: str, file: str, delimiter: str) -> Iterator[list[str]]:
    """Every row that is not blank, as wide as the header."""
    if len(delimiter) != 1:
        raise ProjectError(f"delimiter {delimiter!r} must be one character", file=file)
    reader = csv.reader((line[0] for line in _LINE.finditer(text)), delimiter=delimiter, strict=True)
    width, line = 0, 0
    try:
        for row in reader:
            line = reader.line_num
            if len(row) < 2 and not "".join(row).strip() and (width != 1 or row != [""]):
                continue
            if not width:
                # Spreadsheets pad every row out to the widest one that was ever touched.
                width = max((index + 1 for index, name in enumerate(row) if name.strip()), default=0)
                if not width:
                    continue
            if len(row) == width:
                yield row
            elif "".join(row[width:]).strip():
                raise ProjectError(
                    f"this row has {len(row)} values, but the header names {width}",
                    file=file,
                    line=line,
                    fix=f"Quote values that contain {delimiter!r}, and make the header the first line.",
                )
            else:
                yield (row + [""] * width)[:width]
    except csv.Error as error:
        raise ProjectError(
            f"invalid CSV: {error}", file=file, line=line + 1, fix='Close every quote, and write "" for one inside.'
        ) from None


def _column_names(header: list[str], file: str) -> list[str]:
    names = [name.strip() for name in header]
    if "" in names:
        raise ProjectError(f"column {names.index('') + 1} has no name in the header", file=file)
    name, count = Counter(name.lower() for name in names).most_common(1)[0]
    if count > 1:
        raise ProjectError(f"the header names '{name}' {count} times", file=file, fix="Rename all but one.")
    return names


def _with_nulls(values: pa.StringArray) -> Any:
    is_null = pc.is_in(pc.utf8_trim_whitespace(values), _NULLS)
    return pc.if_else(is_null, pa.scalar(None, pa.string()), values)
