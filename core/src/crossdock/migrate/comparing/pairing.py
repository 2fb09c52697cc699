"""Pairing the rows that did not cancel, and finding in which columns each pair differs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crossdock.migrate.comparing.leftovers import WEIGHT

# Matching each row against every other is only worth it for this many.
_MOST_RETRIED = 2_000


@dataclass(frozen=True)
class Tolerance:
    """Two floats are equal if they are within either of these."""

    relative: float = 1e-12
    absolute: float = 1e-12

    def distinct(self, first: Any, second: Any) -> Any:
        """For two arrays. NULL equals NULL, and NaN equals NaN."""
        differs = pc.not_equal(first, second)
        if pa.types.is_floating(first.type):
            size = pc.max_element_wise(pc.abs(first), pc.abs(second))
            allowed = pc.max_element_wise(pc.multiply(size, self.relative), self.absolute)
            gap = pc.abs(pc.subtract(first, second))
            close = pc.and_(pc.less_equal(gap, allowed), pc.is_finite(gap))
            differs = pc.and_not(differs, pc.or_(close, pc.and_(pc.is_nan(first), pc.is_nan(second))))
        return pc.coalesce(differs, pc.xor(pc.is_null(first), pc.is_null(second)))

    def same(self, first: Any, second: Any) -> bool:
        if not isinstance(first, float) or not isinstance(second, float):
            return bool(first == second)
        both_nan = math.isnan(first) and math.isnan(second)
        return both_nan or math.isclose(first, second, rel_tol=self.relative, abs_tol=self.absolute)


@dataclass
class Paired:
    # Row for row.
    changed: tuple[pa.Table, pa.Table]
    alone: tuple[pa.Table, pa.Table]


def by_side(rows: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Each row as many times as its weight says."""
    first, second = (rows.filter(test(rows[WEIGHT], pa.scalar(0))) for test in (pc.greater, pc.less))
    return _repeated(first), _repeated(second)


def _repeated(rows: pa.Table) -> pa.Table:
    ends: Any = pc.cumulative_sum(pc.abs(rows[WEIGHT])).combine_chunks()
    if rows.num_rows and ends[-1].as_py() > rows.num_rows:
        rows = rows.take(pc.run_end_decode(pa.RunEndEncodedArray.from_arrays(ends, _positions(rows.num_rows))))
    return rows.drop_columns(WEIGHT)


def _positions(count: int) -> Any:
    return pa.arange(0, count)


def pair_rows(sides: tuple[pa.Table, pa.Table], match: Sequence[str], tolerance: Tolerance) -> Paired:
    """Rows pair up if they are alike in `match`; several such rows pair in the order of their other columns."""
    first, second = sides
    others = [name for name in first.column_names if name not in match]
    if not first.num_rows or not second.num_rows:
        return Paired((first.slice(0, 0), second.slice(0, 0)), sides)
    rows = pa.concat_tables(sides).combine_chunks()
    is_second = pc.greater_equal(_positions(rows.num_rows), pa.scalar(first.num_rows))
    # Coarse floats go first, so that noise in one does not decide the order ahead of a real step in the next.
    coarse = [
        rows[name].cast(pa.float32(), safe=False) if pa.types.is_floating(rows[name].type) else rows[name]
        for name in others
    ]
    keys = [*(rows[name] for name in match), is_second, *coarse, *(rows[name] for name in others)]
    names = [str(at) for at in range(len(keys))]
    order = pc.sort_indices(pa.table(keys, names), [(name, "ascending") for name in names])
    is_second = is_second.take(order)
    steps = [_starts(rows[name].take(order).combine_chunks(), tolerance) for name in match]
    new_group = reduce(pc.or_, steps, pc.equal(_positions(len(order)), pa.scalar(0)))
    run_start = pc.if_else(pc.or_(new_group, _starts(is_second, tolerance)), _positions(len(order)), 0)
    places = pa.table(
        {
            "group": pc.cumulative_sum(new_group.cast(pa.int64())),
            "rank": pc.subtract(_positions(len(order)), pc.cumulative_max(run_start)),
            "row": order,
        }
    )
    joined = (
        places.filter(pc.invert(is_second))
        .join(
            places.filter(is_second),
            ["group", "rank"],
            join_type="full outer",
            right_suffix="_second",
            use_threads=False,
        )
        .sort_by([("group", "ascending"), ("rank", "ascending")])
    )
    ours, theirs = joined["row"], joined["row_second"]
    both = joined.drop_null()
    left, right = rows.take(both["row"]), rows.take(both["row_second"])
    nothing = pa.repeat(pa.scalar(False), both.num_rows)
    differs = reduce(pc.or_, (tolerance.distinct(left[name], right[name]) for name in others), nothing)
    alone = rows.take(ours.filter(pc.is_null(theirs))), rows.take(theirs.filter(pc.is_null(ours)))
    return Paired((left.filter(differs), right.filter(differs)), alone)


def _starts(values: Any, tolerance: Tolerance) -> Any:
    return pa.concat_arrays([pa.array([True]), tolerance.distinct(values[1:], values[:-1])])


def unmatched(paired: Paired, tolerance: Tolerance) -> tuple[pa.Table, pa.Table]:
    """With no key, a pair that differs is two rows without a partner. Some may only have been paired wrongly."""
    first, second = (pa.concat_tables(own) for own in zip(paired.changed, paired.alone, strict=True))
    if not paired.changed[0].num_rows or first.num_rows + second.num_rows > _MOST_RETRIED:
        return first, second
    candidates = {at: list(row.values()) for at, row in enumerate(second.to_pylist())}
    left = []
    for at, row in enumerate(first.to_pylist()):
        same = (other for other, values in candidates.items() if all(map(tolerance.same, row.values(), values)))
        if candidates.pop(next(same, -1), None) is None:
            left.append(at)
    return first.take(pa.array(left, pa.int64())), second.take(pa.array(list(candidates), pa.int64()))
