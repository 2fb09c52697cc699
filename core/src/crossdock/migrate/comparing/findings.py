"""Counting what differs, column by column, and keeping a few rows to show."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crossdock.migrate.comparing.causes import likely_cause
from crossdock.migrate.comparing.columns import Pair
from crossdock.migrate.comparing.leftovers import WEIGHT
from crossdock.migrate.comparing.pairing import Paired, Tolerance, by_side, pair_rows, unmatched
from crossdock.migrate.verdicts import ColumnDifference, Comparison, Sample

_SAMPLES = 5
_SHOWN_LENGTH = 200
# A cause is judged from this many values.
_EXAMINED = 1_000
# With no key, columns are told apart only while this few rows differ.
_MOST_EXPLAINED = 100_000


class Findings:
    def __init__(self, pairs: Sequence[Pair], key: Sequence[int], tolerance: Tolerance) -> None:
        self.names = [f"c{at}" for at in range(len(pairs))]
        self._pairs = dict(zip(self.names, pairs, strict=True))
        self._key = [self.names[at] for at in key]
        self._tolerance = tolerance
        # What two rows must share exactly to be compared at all.
        self.match = self._key or [name for name, pair in self._pairs.items() if not pair.is_float]
        self._alone = [0, 0]
        self._changed = 0
        self._kept: tuple[list[pa.Table], list[pa.Table]] = ([], [])
        self._by_column: Counter[str] = Counter()
        self._examined: dict[str, list[tuple[Any, Any]]] = {name: [] for name in self.names}
        self._samples: list[Sample] = []

    def add(self, rows: pa.Table) -> None:
        weights = rows[WEIGHT]
        if self.match == self.names and pc.sum(pc.abs(weights)).as_py() > _MOST_EXPLAINED:
            # Nothing can pair up, so a row that is there a million times need not be written out.
            for side, test in enumerate((pc.greater, pc.less)):
                own = rows.filter(test(weights, pa.scalar(0)))
                self._keep(side, own.drop_columns(WEIGHT), abs(pc.sum(own[WEIGHT]).as_py() or 0))
            return
        paired = pair_rows(by_side(rows), self.match, self._tolerance)
        if self._key:
            self._changed += paired.changed[0].num_rows
            self._examine(paired, self._key)
        for side, own in enumerate(paired.alone if self._key else unmatched(paired, self._tolerance)):
            self._keep(side, own, own.num_rows)

    def _keep(self, side: int, rows: pa.Table, count: int) -> None:
        self._alone[side] += count
        few = not self._key and sum(self._alone) <= _MOST_EXPLAINED
        self._kept[side].append(rows if few else rows.take(pa.arange(0, min(_SAMPLES, rows.num_rows))))

    def _examine(self, paired: Paired, key: Sequence[str]) -> None:
        first, second = paired.changed
        masks = {name: self._tolerance.distinct(first[name], second[name]) for name in self.names}
        for name, mask in masks.items():
            self._by_column[name] += pc.sum(mask).as_py() or 0
            room = _EXAMINED - len(self._examined[name])
            values = (own[name].filter(mask)[:room].to_pylist() for own in (first, second))
            self._examined[name] += zip(*values, strict=True)
        for at in range(min(_SAMPLES - len(self._samples), first.num_rows)):
            changed = [name for name, mask in masks.items() if mask[at].as_py()]
            self._samples.append(
                Sample(self._row(first, at, key), self._row(first, at, changed), self._row(second, at, changed))
            )

    def _row(self, rows: pa.Table, at: int, names: Sequence[str]) -> dict[str, str | None]:
        values = {self._pairs[name].name: rows[name][at].as_py() for name in names}
        return {name: None if value is None else str(value)[:_SHOWN_LENGTH] for name, value in values.items()}

    def _explain_without_key(self, sides: tuple[pa.Table, pa.Table]) -> tuple[pa.Table, pa.Table]:
        """Pair the rows by the columns whose values agree. Gives those that are still alone."""
        agreeing = []
        for name in self.match:
            own = pair_rows((sides[0].select([name]), sides[1].select([name])), [name], self._tolerance).alone
            if not own[0].num_rows or not own[1].num_rows:
                agreeing.append(name)
        if len(agreeing) == len(self.names):
            return sides
        paired = pair_rows(sides, agreeing, self._tolerance)
        self._examine(paired, agreeing[:3])
        return paired.alone

    def report(self, result: Comparison) -> None:
        result.only_in_from, result.only_in_to = self._alone
        result.changed = self._changed
        if not result.rows_differ:
            return
        alone = pa.concat_tables(self._kept[0]), pa.concat_tables(self._kept[1])
        if not self._key and sum(self._alone) <= _MOST_EXPLAINED:
            alone = self._explain_without_key(alone)
        for name, count in (+self._by_column).items():
            pair = self._pairs[name]
            first, second = pair.ends
            cause = likely_cause(
                self._examined[name], numbers=pair.is_number, narrow_float="real" in (first.kind, second.kind)
            )
            result.columns.append(ColumnDifference(pair.name, first.column.type, second.column.type, count, cause))
        shown = [[self._row(own, at, self.names) for at in range(min(_SAMPLES, own.num_rows))] for own in alone]
        result.samples = [
            *self._samples,
            *(Sample(from_row=row) for row in shown[0]),
            *(Sample(to_row=row) for row in shown[1]),
        ]
