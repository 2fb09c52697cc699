"""Copying rows into a table of another warehouse, in types that hold each value exactly."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa

from crossdock.adapter import Column, Connection, Dialect, Replacement, Steps, UnsupportedError
from crossdock.adapter.types import split_type
from crossdock.transfer.loading import replace_with_data
from crossdock.transfer.reading import Lease, read_ahead

_WIDEST = 38
# These travel as text, and get their type back where the destination has it.
_AS_TEXT = ("json", "uuid", "interval")


def copy_rows(
    source: Lease,
    query: str,
    destination: Connection,
    steps: Steps,
    change: Replacement,
    progress: Callable[[int], None] = lambda rows: None,
    declared_types: Mapping[str, str] | None = None,
) -> int:
    """Make `change.target` hold the rows of a query. On failure, what was there stays."""
    own = destination.dialect
    with source() as connection:
        origin, columns = connection.dialect, connection.describe(query)
        sized = _sized_from_data(connection, query, columns) if own.default_decimal else {}
    names = [own.adopted_name(column.name, origin) for column in columns]
    if (repeated := Counter(name.lower() for name in names).most_common(1)[0])[1] > 1:
        raise UnsupportedError(f"two of its columns would be called '{repeated[0]}'")
    declared = {
        name: type_name
        for name, column in zip(names, columns, strict=True)
        if column.name not in sized and (type_name := _declared_type(column, origin, own))
    } | dict(declared_types or {})
    with read_ahead(source, query) as reader:
        types = [
            sized.get(column.name) or _storable(type) for column, type in zip(columns, reader.schema.types, strict=True)
        ]
        schema = pa.schema(list(zip(names, types, strict=True)))
        for field in schema:
            try:
                own.type_for(field.type)
            except UnsupportedError as error:
                raise UnsupportedError(f"column '{field.name}' cannot be kept: {error.cause}") from None

        def batches() -> Iterator[pa.RecordBatch]:
            rows = 0
            for batch in reader:
                yield pa.record_batch(list(map(_converted, batch.columns, schema)), schema=schema)
                progress(rows := rows + batch.num_rows)

        return replace_with_data(
            destination, steps, change, pa.RecordBatchReader.from_batches(schema, batches()), declared
        )


def _declared_type(column: Column, origin: Dialect, own: Dialect) -> str | None:
    """For a type that Arrow does not carry."""
    portable = origin.portable_type(column.type)
    unbounded = portable == "decimal" and not split_type(column.type)[1] and not origin.default_decimal
    if unbounded or (portable in _AS_TEXT and portable in own.types):
        return own.types[portable or ""]
    return None


def _storable(type: pa.DataType) -> pa.DataType:
    if isinstance(type, pa.DictionaryType):
        return _storable(type.value_type)
    if isinstance(type, pa.TimestampType):
        return pa.timestamp("us", "UTC") if type.tz else pa.timestamp("us")
    if isinstance(type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return pa.list_(_storable(type.value_type))
    if pa.types.is_time(type):
        return pa.time64("us")
    return pa.string() if type in (pa.large_string(), pa.string_view()) else type


def _converted(values: "pa.Array[Any]", field: "pa.Field[Any]") -> "pa.Array[Any]":
    try:
        return values.cast(field.type)
    except pa.ArrowInvalid as error:
        raise UnsupportedError(f"column '{field.name}' has a value that the copy would damage: {error}") from None


def _sized_from_data(connection: Connection, query: str, columns: Sequence[Column]) -> dict[str, pa.DataType]:
    """A size for each decimal that has none, or one too wide for most warehouses."""
    dialect = connection.dialect
    unlimited = 0 if dialect.default_decimal else _WIDEST + 1
    names = [
        column.name
        for column in columns
        if dialect.portable_type(column.type) == "decimal" and (split_type(column.type)[1] or unlimited) > _WIDEST
    ]
    if not names:
        return {}

    def places(text: str) -> str:
        return f"max(case when position('.' in {text}) > 0 then length({text}) - position('.' in {text}) else 0 end)"

    def measures(name: str) -> str:
        text = dialect.cast(dialect.quote(name), dialect.types["text"])
        return f"max(abs({dialect.quote(name)})), {places(text)}, " + places(f"rtrim({text}, '0')")

    row = connection.execute(f"select {', '.join(map(measures, names))} from (\n{query}\n) q").rows[0]
    return {name: _fitting_decimal(name, *row[3 * at : 3 * at + 3]) for at, name in enumerate(names)}


def _fitting_decimal(name: str, largest: Decimal | None, printed: int | None, needed: int | None) -> pa.DataType:
    if largest is not None and not largest.is_finite():
        raise UnsupportedError(f"column '{name}' holds {largest}, which no decimal of a fixed size can")
    digits = max(largest.adjusted() + 1, 0) if largest else 0
    if digits + (needed or 0) > _WIDEST:
        raise UnsupportedError(
            f"column '{name}' needs {digits + (needed or 0)} digits, and the copy would keep {_WIDEST}",
            fix="Round it in a view, and copy that.",
        )
    return pa.decimal128(_WIDEST, min(printed or 0, _WIDEST - digits))
