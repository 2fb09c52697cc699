"""Splitting CSV text into a header and rows, or saying why that cannot be done without guessing."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from crossdock.errors import ProjectError

_SEPARATORS = ",;\t|"
_SAMPLE_LINES = 20
_TITLE_FIX = "If there is a title or a note above the header, delete it."

csv.field_size_limit(2**31 - 1)


class CsvRows:
    """Every row that is not a blank line, as wide as the header. `lines` keep their endings."""

    def __init__(self, lines: Iterable[str], file: str | None, delimiter: object = None) -> None:
        self._file = file
        lines = iter(lines)
        head = list(islice(lines, _SAMPLE_LINES))
        # Excel reads its separator from such a line, so some exports begin with one.
        if head and (hint := re.fullmatch(r'"?sep=(.)"?\s*', head[0])):
            head[0], delimiter = "\n", delimiter or hint[1]
        sample = [re.sub(r'"[^"]*"', "_", line) for line in head if line.strip()] or [""]
        # In YAML's single quotes, or none, \t is two characters.
        self.delimiter = str(delimiter or self._separator(sample)).replace("\\t", "\t")
        if len(self.delimiter) != 1 or self.delimiter in '"\r\n':
            raise ProjectError(f"delimiter {delimiter!r} must be one character, and not a quote", file=file)
        spaced = sample[0].count(self.delimiter) == sample[0].count(f"{self.delimiter} ") > 0
        self._reader = csv.reader(chain(head, lines), delimiter=self.delimiter, skipinitialspace=spaced, strict=True)
        self._rows = self._split()
        self.names = self._column_names(next((row for row in self._rows if "".join(row).strip()), []))

    def __iter__(self) -> Iterator[list[str]]:
        width = len(self.names)
        for row in self._rows:
            if len(row) < 2 and not "".join(row).strip() and (width != 1 or row != [""]):
                continue
            if len(row) == width:
                yield row
            elif "".join(row[width:]).strip():
                raise ProjectError(
                    f"this row has {len(row)} values, but the header names {width}",
                    file=self._file,
                    line=self._reader.line_num,
                    fix=f"{_TITLE_FIX} Otherwise quote the values that contain {self.delimiter!r}.",
                )
            else:
                yield (row + [""] * width)[:width]

    def _split(self) -> Iterator[list[str]]:
        line = 0
        try:
            for row in self._reader:
                line = self._reader.line_num
                yield row
        except csv.Error as error:
            fix = 'Close every quote, and write "" for one inside.'
            raise ProjectError(f"invalid CSV: {error}", file=self._file, line=line + 1, fix=fix) from None

    def _separator(self, sample: list[str]) -> str:
        """One that the header has: best if every row has as many, since a name may hold a comma."""
        header, *rows = sample
        steady = {mark for mark in _SEPARATORS if len({line.count(mark) for line in sample}) == 1}
        if present := [mark for mark in _SEPARATORS if mark in header]:
            return max(present, key=lambda mark: (mark in steady, header.count(mark)))
        for mark in ";\t":
            if (
                len(rows) > 1
                and mark in rows[-1]
                and rows[-1].count(mark) == rows[-2].count(mark) == rows[0].count(mark)
            ):
                raise ProjectError(
                    f"the rows are separated by {mark!r}, but the first line is not",
                    file=self._file,
                    fix=f"{_TITLE_FIX} If there is only one column, set delimiter: ','.",
                )
        return ","

    def _column_names(self, header: list[str]) -> list[str]:
        names = [name.strip() for name in header]
        # Spreadsheets pad every row out to the widest one that was ever touched.
        while names and not names[-1]:
            names.pop()
        if "" in names:
            raise ProjectError(
                f"column {names.index('') + 1} has no name in the header",
                file=self._file,
                line=self._reader.line_num,
                fix=f"Name it. {_TITLE_FIX}",
            )
        for name, count in Counter(name.lower() for name in names).items():
            if count > 1:
                raise ProjectError(
                    f"the header names '{name}' {count} times", file=self._file, fix="Rename all but one."
                )
        return names
