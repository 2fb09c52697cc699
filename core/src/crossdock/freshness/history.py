"""Every check of every source, kept under the project's `.crossdock/`.

A source has one file for each target: a line of JSON, then fixed-width records in order of time. A year of
hourly checks is read as three arrays, and what a killed writer left of a record is plain from the length.
"""

import hashlib
import struct
import sys
from array import array
from bisect import bisect_left
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import msgspec

from crossdock.errors import CrossdockError
from crossdock.freshness.verdict import Freshness
from crossdock.project.files import write_atomically
from crossdock.project.status import Status

VERSION = 1
# A status is stored as its place here. Higher is worse.
STATUSES = (Status.PASS, Status.WARN, Status.RUNTIME_ERROR, Status.ERROR)
# Seconds since 1970; the age in seconds plus one, or 0 if there was none; the status.
_RECORD = struct.Struct("<3I")
_LARGEST = 2**32 - 1
_LOCK_SECONDS = 60


class _Header(msgspec.Struct):
    version: int
    source: str = ""
    target: str = ""


@dataclass(frozen=True)
class Checks:
    """One source's checks on one target, oldest first."""

    source: str
    target: str
    times: Sequence[int]
    _ages: Sequence[int]
    statuses: bytes

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, part: slice) -> "Checks":
        return Checks(self.source, self.target, self.times[part], self._ages[part], self.statuses[part])

    def since(self, moment: datetime | None) -> "Checks":
        return self[bisect_left(self.times, moment.timestamp()) :] if moment else self

    @property
    def greatest_age(self) -> int | None:
        """In seconds. None if no check found a row."""
        stored = max(self._ages, default=0)
        return stored - 1 if stored else None


class History:
    def __init__(self, project_dir: Path) -> None:
        self.folder = project_dir / ".crossdock" / "freshness"

    def append(self, target: str, found: Mapping[str, Sequence[Freshness]]) -> None:
        """`found` is by the source's id. A file that cannot be added to does not hold back the others."""
        from filelock import FileLock, Timeout

        problems = []
        with _explained(self.folder):
            if not self.folder.exists():
                write_atomically(self.folder / ".gitignore", b"*\n")
            try:
                with FileLock(self.folder / "lock", timeout=_LOCK_SECONDS):
                    for source, checks in found.items():
                        try:
                            self._append(_Header(VERSION, source, target), checks)
                        except CrossdockError as error:
                            problems.append(error)
            except Timeout:
                raise CrossdockError("another process is holding it", file=str(self.folder / "lock")) from None
        if problems:
            raise problems[0]

    def _append(self, header: _Header, checks: Sequence[Freshness]) -> None:
        name = hashlib.sha256(msgspec.json.encode([header.source, header.target])).hexdigest()[:32]
        path, rows = self.folder / f"{name}.checks", list(map(_row, checks))
        with _explained(path):
            if path.exists():
                with path.open("r+b") as file:
                    _read_header(file, path)
                    start = file.tell()
                    end = start + (file.seek(0, 2) - start) // _RECORD.size * _RECORD.size
                    file.seek(max(start, end - _RECORD.size))
                    last = _RECORD.unpack(file.read(_RECORD.size))[0] if end > start else 0
                    if all(row[0] >= last for row in rows):
                        file.seek(end)
                        file.write(_packed(rows))
                        return
                    # A slower run has finished after a later one.
                    file.seek(start)
                    rows = [*_RECORD.iter_unpack(file.read(end - start)), *rows]
            write_atomically(path, msgspec.json.encode(header) + b"\n" + _packed(rows))

    def read(self, sources: Container[str]) -> Iterator[Checks]:
        """Needs no lock: a record that is being written is not whole yet, and is left out."""
        for path in sorted(self.folder.glob("*.checks")):
            with _explained(path), path.open("rb") as file:
                header = _read_header(file, path)
                if header.source not in sources:
                    continue
                data = file.read()
            data = data[: len(data) - len(data) % _RECORD.size]
            values, statuses = array("I", data), data[8 :: _RECORD.size]
            if sys.byteorder == "big":
                values.byteswap()
            times = values[::3]
            if statuses.translate(None, bytes(range(len(STATUSES)))) or (times and not times[-1]):
                raise _damaged(path)
            yield Checks(header.source, header.target, times, values[1::3], statuses)


def _row(check: Freshness) -> tuple[int, ...]:
    assert check.checked_at is not None
    age = int((check.checked_at - check.loaded_at).total_seconds()) if check.loaded_at else None
    stored = 0 if age is None else min(max(age, 0) + 1, _LARGEST)
    return min(max(int(check.checked_at.timestamp()), 1), _LARGEST), stored, STATUSES.index(check.status)


def _packed(rows: Sequence[tuple[int, ...]]) -> bytes:
    return b"".join(_RECORD.pack(*row) for row in sorted(rows, key=lambda row: row[0]))


def _read_header(file: BinaryIO, path: Path) -> _Header:
    try:
        header = msgspec.json.decode(file.readline(), type=_Header)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise _damaged(path) from None
    if header.version != VERSION:
        raise CrossdockError(
            f"holds history in version {header.version}, and this crossdock reads version {VERSION}",
            file=str(path),
            fix="Upgrade crossdock.",
        )
    return header


def _damaged(path: Path) -> CrossdockError:
    return CrossdockError(
        "is damaged", file=str(path), fix="Restore or delete it. It holds one source's history on one target."
    )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CrossdockError(error.strerror or str(error), file=str(path)) from None
