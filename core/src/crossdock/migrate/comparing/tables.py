"""Comparing two tables: their columns, then their rows, by streaming or by checksums."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Literal

import pyarrow as pa

from crossdock.adapter import CrossdockError, UnsupportedError
from crossdock.migrate.comparing.columns import End, Pair, converter, pair_columns
from crossdock.migrate.comparing.findings import Findings
from crossdock.migrate.comparing.leftovers import leftovers, weighed
from crossdock.migrate.comparing.pairing import Tolerance
from crossdock.migrate.verdicts import ColumnDifference, Comparison
from crossdock.run.target import Target
from crossdock.transfer.reading import Lease, read_ahead

Method = Literal["auto", "stream", "checksum"]
# Below this many rows, moving them all costs less than the queries that checksums take.
_LARGE = 1_000_000
_ROWS_PER_BUCKET = 256
_MOST_BUCKETS = 65_536
_MOST_FETCHED_BUCKETS = 10_000


@dataclass(frozen=True)
class Rows:
    """One side's table, or anything else that can follow `from`."""

    target: Target
    lease: Lease
    sql: str


@dataclass(frozen=True)
class Rules:
    # Candidates, best first.
    keys: Sequence[Sequence[str]] = ()
    ignored: Collection[str] = ()
    tolerance: Tolerance = field(default_factory=Tolerance)
    method: Method = "auto"


def compare_tables(sides: tuple[Rows, Rows], rules: Rules, result: Comparison) -> None:
    """Fill in everything but the verdict."""
    ignored = {name.lower() for name in rules.ignored}
    pairs, *extra = pair_columns((_ends(sides[0], ignored), _ends(sides[1], ignored)))
    result.columns = [ColumnDifference(end.column.name, end.column.type, None) for end in extra[0]]
    result.columns += [ColumnDifference(end.column.name, None, end.column.type) for end in extra[1]]
    if not pairs:
        result.from_rows, result.to_rows = map(_count, sides)
        result.only_in_from = max(result.from_rows - result.to_rows, 0)
        result.only_in_to = max(result.to_rows - result.from_rows, 0)
        return
    usable = {pair.name.lower(): at for at, pair in enumerate(pairs) if not pair.is_float}
    keys = ([name.lower() for name in key] for key in rules.keys)
    key = next(([usable[name] for name in key] for key in keys if key and usable.keys() >= set(key)), [])
    result.key, result.method = [pairs[at].name for at in key], "stream"
    filters = _differing_buckets(sides, pairs, rules, result)
    findings = Findings(pairs, key, rules.tolerance)
    if filters is not None:
        counts = _stream(sides, filters, pairs, findings)
        if result.from_rows is None:
            result.from_rows, result.to_rows = counts
    findings.report(result)
    differing = {column.name for column in result.columns}
    for pair in pairs:
        first, second = pair.ends
        if first.kind != second.kind and pair.name not in differing and not result.rows_differ:
            result.notes.append(
                f"{pair.name} has equal values in different types: {first.column.type}, {second.column.type}"
            )


def _ends(side: Rows, ignored: set[str]) -> list[End]:
    with side.lease() as connection:
        columns = connection.describe(f"select * from {side.sql}")
    return [End(column, connection.dialect) for column in columns if column.name.lower() not in ignored]


def _count(side: Rows) -> int:
    with side.lease() as connection:
        return int(connection.execute(f"select count(*) from {side.sql}").rows[0][0])


def _differing_buckets(
    sides: tuple[Rows, Rows], pairs: list[Pair], rules: Rules, result: Comparison
) -> list[str] | None:
    """For each side, a `where` clause that leaves out rows known to be equal. None if all are."""
    everything = ["", ""]
    if rules.method == "stream" or (
        rules.method == "auto" and not any(side.target.profile.is_remote() for side in sides)
    ):
        return everything
    rows = _count(sides[0])
    if rules.method == "auto" and rows < _LARGE:
        return everything
    from crossdock.migrate.comparing.checksums import FLOAT_STEP, RowHash

    buckets = min(max(rows // _ROWS_PER_BUCKET, 16), _MOST_BUCKETS)
    try:
        if rules.tolerance.absolute < FLOAT_STEP and any(pair.is_float for pair in pairs):
            raise UnsupportedError("the tolerance is tighter than a checksum")
        hashes = [RowHash(side.target.adapter, pairs, at) for at, side in enumerate(sides)]
    except UnsupportedError as error:
        result.notes.append(f"every row was read, without checksums: {error.cause}")
        return everything

    def sums(side: Rows, row_hash: RowHash) -> dict[int, tuple[int, int]]:
        with side.lease() as connection:
            return row_hash.sums(connection, side.sql, buckets)

    with ThreadPoolExecutor(2) as pool:
        ours, theirs = pool.map(sums, sides, hashes)
    result.method = "checksum"
    result.from_rows, result.to_rows = (sum(size for size, _ in own.values()) for own in (ours, theirs))
    differing = sorted(bucket for bucket in ours.keys() | theirs.keys() if ours.get(bucket) != theirs.get(bucket))
    if not differing:
        return None
    if len(differing) > min(buckets // 2, _MOST_FETCHED_BUCKETS):
        return everything
    return [f" where {row_hash.condition(differing, buckets)}" for row_hash in hashes]


def _stream(sides: tuple[Rows, Rows], filters: list[str], pairs: list[Pair], findings: Findings) -> tuple[int, int]:
    queries = [
        f"select {', '.join(pair.ends[at].sql for pair in pairs)} from {side.sql}{filters[at]}"
        for at, side in enumerate(sides)
    ]
    counts: Counter[int] = Counter()
    with read_ahead(sides[0].lease, queries[0]) as first, read_ahead(sides[1].lease, queries[1]) as second:
        converters = list(map(converter, pairs, zip(first.schema.types, second.schema.types, strict=True)))

        def tables(reader: pa.RecordBatchReader, side: int) -> Iterator[pa.Table]:
            for batch in reader:
                counts[side] += batch.num_rows
                yield pa.table(list(map(_converted, pairs, converters, batch.columns)), findings.names)

        for part in leftovers(weighed(tables(first, 0), tables(second, 1)), findings.match):
            findings.add(part)
    return counts[0], counts[1]


def _converted(pair: Pair, convert: Callable[[Any], Any], values: Any) -> Any:
    try:
        return convert(values)
    except pa.ArrowException as error:
        types = " with ".join(end.column.type for end in pair.ends)
        raise CrossdockError(f"column '{pair.name}' cannot be compared, {types}: {error}") from None
