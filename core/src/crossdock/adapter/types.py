"""Type names, to and from Arrow. A dialect lists only the names in which it differs."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from crossdock.errors import UnsupportedError

if TYPE_CHECKING:
    import pyarrow as pa

# The portable types, each with its standard spelling.
STANDARD_TYPES = {
    "boolean": "boolean",
    "smallint": "smallint",
    "integer": "integer",
    "bigint": "bigint",
    "real": "real",
    "double": "double precision",
    "decimal": "decimal",
    "text": "text",
    "binary": "blob",
    "date": "date",
    "time": "time",
    "timestamp": "timestamp",
    "timestamptz": "timestamp with time zone",
}
_SYNONYMS = {
    "bool": "boolean",
    "int": "integer",
    "jsonb": "json",
    "int2": "smallint",
    "int4": "integer",
    "int8": "bigint",
    "float4": "real",
    "float8": "double",
    "float": "double",
    "number": "decimal",
    "numeric": "decimal",
    "datetime": "timestamp",
    "time without time zone": "time",
    "timestamp without time zone": "timestamp",
    "char": "text",
    "character": "text",
    "character varying": "text",
    "string": "text",
    "varchar": "text",
}
_ARROW_ALIASES = {
    "boolean": "bool",
    "smallint": "int16",
    "integer": "int32",
    "bigint": "int64",
    "real": "float",
    "double": "double",
    "binary": "binary",
    "date": "date32",
    "time": "time64[us]",
    "timestamp": "timestamp[us]",
}
_SIZE = re.compile(r"\s*\(\s*(\d+)\s*(?:,\s*(-?\d+)\s*)?\)")


def split_type(name: str) -> tuple[str, int | None, int | None]:
    """`numeric(10,2)` gives ('numeric', 10, 2)."""
    size = _SIZE.search(name)
    if not size:
        return name.strip(), None, None
    return _SIZE.sub("", name, count=1).strip(), int(size[1]), int(size[2]) if size[2] else None


def portable_name(name: str, spellings: Mapping[str, str]) -> str | None:
    """Which portable type a warehouse's type is. Where several share one spelling, the widest."""
    base = split_type(name.lower())[0]
    own = {spelling.lower(): portable for portable, spelling in spellings.items()}
    return own.get(base) or _SYNONYMS.get(base) or (base if base in STANDARD_TYPES else None)


def to_arrow(portable: str | None, precision: int | None, scale: int | None) -> "pa.DataType":
    import pyarrow as pa

    if portable == "decimal" and precision and precision <= 76:
        return (pa.decimal128 if precision <= 38 else pa.decimal256)(precision, scale or 0)
    if portable == "timestamptz":
        return pa.timestamp("us", "UTC")
    # Text also carries a decimal of unbounded size, which no Arrow decimal can hold.
    alias: str = _ARROW_ALIASES.get(portable or "", "string")
    return pa.type_for_alias(alias)


def from_arrow(arrow_type: "pa.DataType", spellings: Mapping[str, str]) -> str:
    import pyarrow as pa

    kinds = pa.types
    if isinstance(arrow_type, pa.TimestampType):
        return spellings["timestamptz" if arrow_type.tz else "timestamp"]
    if kinds.is_integer(arrow_type):
        bits = arrow_type.bit_width + kinds.is_unsigned_integer(arrow_type)
        if bits > 64:
            return f"{spellings['decimal']}(20,0)"
        return spellings["smallint" if bits <= 16 else "integer" if bits <= 32 else "bigint"]
    for portable, fits in (
        ("boolean", kinds.is_boolean(arrow_type)),
        ("real", kinds.is_float32(arrow_type)),
        ("double", kinds.is_float64(arrow_type)),
        ("text", arrow_type in (pa.string(), pa.large_string(), pa.null())),
        ("binary", arrow_type in (pa.binary(), pa.large_binary())),
        ("date", kinds.is_date(arrow_type)),
        ("time", kinds.is_time(arrow_type)),
    ):
        if fits:
            return spellings[portable]
    raise UnsupportedError(f"this warehouse has no type for {arrow_type}")
