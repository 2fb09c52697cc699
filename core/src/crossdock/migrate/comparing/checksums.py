"""Finding, inside both warehouses, the few buckets of rows that are not the same.

A row's bucket comes from its own hash, so a changed row shows in one bucket on each side, and both are fetched.
"""

from collections.abc import Sequence
from dataclasses import replace

from crossdock.adapter import Adapter, Connection, UnsupportedError
from crossdock.migrate.comparing.columns import End, Pair
from crossdock.translate.expressions import Translation
from crossdock.translate.values import Value, type_named

# A float is hashed to within this, so a tighter tolerance needs every row.
FLOAT_STEP = 2.0**-44
_WHOLE = ("smallint", "integer", "bigint", "boolean")
_MOMENTS = ("date", "timestamp", "timestamptz")
# Two integers that every engine computes alike. What is too large for them is marked by side, and so is fetched.
_FLOAT = (
    "case when abs(a) < 9e18 then cast(cast(floor(a) as bigint) as text) || '.' "
    f"|| cast(cast(floor((a - floor(a)) * {2**44}) as bigint) as text) when a is not null then b end"
)
_DECIMAL = "case when position_in(a, '.') > 0 then rstrip(rstrip(a, '0'), '.') else a end"


class RowHash:
    """Raises `UnsupportedError` if a column, or the warehouse, has no hash that equal values are sure to share."""

    def __init__(self, adapter: Adapter, pairs: Sequence[Pair], side: int) -> None:
        self._translation = translation = Translation(None, adapter)
        texts = [translation.combine("coalesce(a, 'n')", a=self._text(pair, pair.ends[side], side)) for pair in pairs]
        joined = replace(texts[0], sql=" || '|' || ".join(text.operand for text in texts), atomic=False)
        self._hash = translation.combine("hash_number(a)", a=joined)

    def _text(self, pair: Pair, end: End, side: int) -> Value:
        combine, kinds = self._translation.combine, {own.kind for own in pair.ends}
        value = Value(end.sql, type_named(end.column.type, end.dialect))
        if end.kind == "boolean":
            value = combine("cast(a as integer)", a=value)
        if pair.is_float:
            return combine(
                _FLOAT, a=combine("cast(a as double)", a=value), b=self._translation.writer.text(f"side {side}")
            )
        if kinds <= set(_WHOLE):
            return combine("unchecked_text(a)", a=value)
        if pair.is_number:
            return combine(_DECIMAL, a=combine("unchecked_text(a)", a=value))
        if kinds <= set(_MOMENTS):
            return combine("unchecked_text(epoch_micros(a))", a=value)
        if kinds <= {"text", "uuid"}:
            return combine("cast(length(a) as text) || ':' || a", a=combine("unchecked_text(a)", a=value))
        raise UnsupportedError(f"column '{pair.name}' has a type that checksums do not cover")

    def _bucket(self, value: Value, buckets: int) -> str:
        return self._translation.combine(f"remainder(a, {buckets})", a=value).sql

    def sums(self, connection: Connection, rows: str, buckets: int) -> dict[int, tuple[int, int]]:
        """How many rows each bucket has, and the sum of their hashes."""
        hashed = replace(self._hash, sql="row_hash", atomic=True)
        total = self._translation.combine("sum(cast(a as decimal(38, 0)))", a=hashed).sql
        inner = f"select {self._hash.sql} as row_hash from {rows}"
        measures = f"{self._bucket(hashed, buckets)} as bucket, count(*) as size, {total} as total"
        sql = f"select {measures} from ({inner}) h group by 1"
        return {int(bucket): (int(size), int(total)) for bucket, size, total in connection.execute(sql).rows}

    def condition(self, chosen: Sequence[int], buckets: int) -> str:
        return f"{self._bucket(self._hash, buckets)} in ({', '.join(map(str, chosen))})"
