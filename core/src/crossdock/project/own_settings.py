"""`crossdock.yml`, and `meta: {crossdock: ...}` on a node: the settings that no project format has a place for."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, field, structs

from crossdock.errors import ProjectError, suggest
from crossdock.project.files import load_yaml, read_bytes
from crossdock.project.nodes import Node, NodeKind

OWN_FILE = "crossdock.yml"
T = TypeVar("T")
Tolerance = Annotated[float, Meta(ge=0)]


class Location(Struct, forbid_unknown_fields=True):
    database: str | None = None
    schema: str | None = None
    identifier: str | None = None


class TargetSettings(Struct, forbid_unknown_fields=True):
    # By `*`, `source` or `source.table`; the narrower entry wins.
    sources: dict[str, Location] = field(default_factory=dict)


class DiffSettings(Struct, forbid_unknown_fields=True):
    key: str | list[str] | None = None
    ignore_columns: list[str] = field(default_factory=list)
    relative_tolerance: Tolerance | None = None
    absolute_tolerance: Tolerance | None = None


class NodeSettings(Struct, forbid_unknown_fields=True):
    dialect: str | None = None
    timezone: str | None = None
    # How a seed spells its values, where the file cannot show it.
    date_format: str | None = None
    decimal_mark: Literal[".", ","] | None = None
    diff: DiffSettings = field(default_factory=DiffSettings)


class OwnSettings(Struct, forbid_unknown_fields=True):
    dialect: str | None = None
    # Functions that are called as they are written, each with the type that it gives.
    trusted_functions: dict[str, str] = field(default_factory=dict)
    targets: dict[str, TargetSettings] = field(default_factory=dict)
    diff: DiffSettings = field(default_factory=DiffSettings)
    # For formats that cannot declare it themselves, by source.
    freshness: dict[str, dict[str, Any]] = field(default_factory=dict)


def read_own_settings(folder: Path) -> OwnSettings:
    path = folder / OWN_FILE
    return checked(load_yaml(read_bytes(path, OWN_FILE), OWN_FILE) if path.is_file() else {}, OwnSettings, OWN_FILE)


def node_settings(node: Node) -> NodeSettings:
    own = (node.config.get("meta") or {}).get("crossdock")
    return checked(own, NodeSettings, node.file, "meta.crossdock.") if own else _NO_SETTINGS


_NO_SETTINGS = NodeSettings()


def checked(values: Any, kind: type[T], file: str, prefix: str = "") -> T:
    """A key with nothing after it counts as left out."""
    try:
        return msgspec.convert(_without_nulls(values), kind, strict=False)
    except msgspec.ValidationError as error:
        raise ProjectError(f"invalid setting: {str(error).replace('$.', prefix)}", file=file) from None


def _without_nulls(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    return {key: _without_nulls(value) for key, value in values.items() if value is not None}


def move_sources(nodes: Iterable[Node], locations: Mapping[str, Location]) -> None:
    """Point each source at where one target keeps it."""
    known: set[str] = {"*"}
    for node in nodes if locations else ():
        if node.kind is not NodeKind.SOURCE or not node.relation:
            continue
        names = ("*", node.path[-2], node.label)
        known.update(names)
        for place in (locations[name] for name in names if name in locations):
            parts = {"database": place.database, "schema": place.schema, "name": place.identifier}
            node.relation = structs.replace(node.relation, **{key: part for key, part in parts.items() if part})
    for name in locations.keys() - known:
        raise ProjectError(f"there is no source '{name}'", file=OWN_FILE, fix=suggest(name, known))
