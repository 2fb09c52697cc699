"""A cursor's result, as typed columns and as Arrow."""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from crossdock.adapter import Column, Rows
from crossdock_snowflake.dialect import DIALECT

if TYPE_CHECKING:
    import pyarrow as pa


def records(result: Rows) -> list[dict[str, Any]]:
    """The reply to `show`, `describe` or `copy`, whose columns vary with Snowflake's release."""
    return [dict(zip(map(str.lower, result.columns), row, strict=True)) for row in result.rows]


def described(description: Sequence[Any]) -> list[Column]:
    return [Column(field.name, _type_name(field)) for field in description]


def _type_name(field: Any) -> str:
    from snowflake.connector.constants import FIELD_ID_TO_NAME

    name = FIELD_ID_TO_NAME[field.type_code]
    if name == "FIXED":
        return "DECFLOAT" if field.scale is None else f"NUMBER({field.precision},{field.scale})"
    if name == "TEXT":
        return f"VARCHAR({field.internal_size})" if field.internal_size else "VARCHAR"
    return "FLOAT" if name == "REAL" else name


def arrow_schema(description: Sequence[Any]) -> "pa.Schema":
    import pyarrow as pa

    return pa.schema([(column.name, DIALECT.arrow_type(column.type)) for column in described(description)])


def arrow_batches(cursor: Any, schema: "pa.Schema") -> Iterator["pa.RecordBatch"]:
    import pyarrow as pa

    # One chunk at a time: `fetch_arrow_batches` reads far ahead, and fails if two chunks differ in type.
    for chunk in cursor.get_result_batches() or ():
        # Nanoseconds cannot reach the year 9999, which is a common end for a snapshot's open rows.
        for batch in chunk.to_arrow(number_to_decimal=True, force_microsecond_precision=True).to_batches():
            yield pa.record_batch(list(map(_as_declared, batch.columns, schema.types)), schema=schema)


def _as_declared(column: "pa.Array[Any]", wanted: "pa.DataType") -> "pa.Array[Any]":
    """Each chunk comes in the narrowest type that holds its own values."""
    import pyarrow as pa

    if pa.types.is_nested(column.type):
        return pa.array(
            [None if value is None else json.dumps(value, default=str) for value in column.to_pylist()], wanted
        )
    return column.cast(wanted, safe=not pa.types.is_temporal(wanted))
