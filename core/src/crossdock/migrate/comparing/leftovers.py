"""Cancelling equal rows of two streams against each other, in bounded memory.

A row carries its `WEIGHT`: how many more times the first side has it than the second.
"""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

WEIGHT = "weight"
# Rows are cancelled this many bytes at a time, and what is left goes to disk past the second figure.
CHUNK_BYTES = 8 << 20
MEMORY_BYTES = 48 << 20
_PART_BITS = 6
_DEEPEST = 3
_MULTIPLIER = pa.scalar(0x9E3779B97F4A7C15, pa.uint64())


def weighed(first: Iterator[pa.Table], second: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Both sides in step, without the stretches that are equal row for row."""
    ours, theirs = next(first, None), next(second, None)
    while ours is not None and theirs is not None:
        size = min(ours.num_rows, theirs.num_rows)
        if not ours.slice(0, size).equals(theirs.slice(0, size)):
            yield pa.concat_tables([_with_weight(ours.slice(0, size), 1), _with_weight(theirs.slice(0, size), -1)])
        ours = ours.slice(size) if size < ours.num_rows else next(first, None)
        theirs = theirs.slice(size) if size < theirs.num_rows else next(second, None)
    for held, rest, weight in ((ours, first, 1), (theirs, second, -1)):
        if held is not None:
            yield _with_weight(held, weight)
        yield from (_with_weight(table, weight) for table in rest)


def _with_weight(table: pa.Table, weight: int) -> pa.Table:
    return table.append_column(WEIGHT, pa.repeat(pa.scalar(weight, pa.int64()), table.num_rows))


def _cancelled(tables: Sequence[pa.Table]) -> pa.Table:
    table = pa.concat_tables(tables)
    names = table.column_names[:-1]
    summed = table.group_by(names, use_threads=False).aggregate([(WEIGHT, "sum")])
    summed = summed.select([*names, f"{WEIGHT}_sum"]).rename_columns(table.column_names)
    return summed.filter(pc.not_equal(summed[WEIGHT], pa.scalar(0)))


def leftovers(tables: Iterable[pa.Table], together: Sequence[str], depth: int = 0) -> Iterator[pa.Table]:
    """What does not cancel, in parts that fit in memory. Rows alike in the columns `together` are in one part."""
    held: list[pa.Table] = []
    kept = fresh = 0
    with ExitStack() as stack:
        spill = None
        for table in tables:
            if spill:
                spill.write(table)
                continue
            held.append(table)
            fresh += table.nbytes
            if fresh > max(CHUNK_BYTES, kept):
                held = [_cancelled(held)]
                kept, fresh = held[0].nbytes, 0
            if kept + fresh > MEMORY_BYTES and together and depth < _DEEPEST:
                spill = _Spill(stack, together, depth)
                while held:
                    spill.write(held.pop())
        if spill:
            for part in spill.parts():
                yield from leftovers(part, together, depth + 1)
        elif held and (rest := _cancelled(held)).num_rows:
            held.clear()
            yield rest


class _Spill:
    def __init__(self, stack: ExitStack, names: Sequence[str], depth: int) -> None:
        self._stack, self._names, self._depth = stack, names, depth
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="crossdock-diff-")))
        self._writers: dict[int, Any] = {}

    def write(self, table: pa.Table) -> None:
        if not table.num_rows:
            return
        parts = self._parts(table)
        table, start = table.take(pc.sort_indices(parts)), 0
        for part, count in sorted((item["values"], item["counts"]) for item in pc.value_counts(parts).to_pylist()):
            if part not in self._writers:
                writer = pa.ipc.new_stream(str(self._folder / str(part)), table.schema)
                self._writers[part] = self._stack.enter_context(writer)
            self._writers[part].write_table(table.slice(start, count))
            start += count

    def _parts(self, table: pa.Table) -> Any:
        mixed: Any = pa.scalar(self._depth, pa.uint64())
        for name in self._names:
            values = table[name].combine_chunks()
            if values.type in (pa.int64(), pa.timestamp("us")):
                numbers = values.view(pa.uint64()).fill_null(0)
            else:
                numbers = pa.array(
                    map(hash, values.cast(pa.binary() if values.type == pa.binary() else pa.string()).to_pylist()),
                    pa.int64(),
                ).view(pa.uint64())
            mixed = pc.multiply(pc.bit_wise_xor(mixed, numbers), _MULTIPLIER)
        below = pc.shift_left(mixed, pa.scalar(_PART_BITS * self._depth, pa.uint64()))
        return pc.shift_right(below, pa.scalar(64 - _PART_BITS, pa.uint64())).cast(pa.uint8())

    def parts(self) -> Iterator[Iterator[pa.Table]]:
        for part, writer in self._writers.items():
            writer.close()
            with pa.OSFile(str(self._folder / str(part))) as file:
                yield (pa.Table.from_batches([batch]) for batch in pa.ipc.open_stream(file))
            (self._folder / str(part)).unlink()
