"""Structs and arrays, whose fields a project names with dots."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from crossdock.adapter import Column

# A parent's declared type, then its constraints.
_PARENT = re.compile(r"\s*(\w*)(?:<.*>)?(.*)", re.DOTALL)


def nest(columns: Sequence[Column], quote: Callable[[str], str]) -> list[Column]:
    """`a.b` becomes a field of the struct `a`, or of its elements if `a` is declared as an array."""
    own = {column.name: column.type for column in columns}
    nested = []
    for name in dict.fromkeys(path.partition(".")[0] for path in own):
        prefix, type_name = f"{name}.", own.get(name, "")
        fields = [Column(path.removeprefix(prefix), kind) for path, kind in own.items() if path.startswith(prefix)]
        if fields and (parent := _PARENT.fullmatch(type_name)):
            struct = f"struct<{', '.join(f'{quote(field.name)} {field.type}' for field in nest(fields, quote))}>"
            type_name = (f"array<{struct}>" if parent[1].lower() == "array" else struct) + parent[2]
        nested.append(Column(name, type_name))
    return nested


def walk(fields: Sequence[dict[str, Any]], prefix: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Each field of a schema as the API gives it, at any depth, with its dotted name."""
    for field in fields:
        yield prefix + field["name"], field
        yield from walk(field.get("fields", ()), f"{prefix}{field['name']}.")
