"""Reading the configs that say how and where a table is stored."""

from collections.abc import Mapping

from crossdock.adapter import Config, ProjectError, Relation, UnsupportedError

# Formats with a log of their own, in which one statement takes effect whole or not at all.
LOGGED_FORMATS = ("delta", "iceberg")


def file_format(config: Config) -> str:
    """Empty for the server's default."""
    name = str(config.get("file_format") or "").lower()
    # Both keep the table's identity outside the catalog, so a table built aside would be the live one.
    if name in ("hudi", "jdbc"):
        raise UnsupportedError(f"the Spark adapter does not support the file_format '{name}'")
    return name


def is_logged(config: Config) -> bool:
    return file_format(config) in LOGGED_FORMATS


def names(config: Config, key: str) -> list[str]:
    value = config.get(key) or []
    listed = [value] if isinstance(value, str) else value
    if not isinstance(listed, list) or not all(isinstance(name, str) for name in listed):
        raise ProjectError(f"on Spark, '{key}' must be a column or a list of columns")
    return listed


def pairs(config: Config, key: str) -> dict[str, str]:
    entries = config.get(key) or {}
    if not isinstance(entries, Mapping):
        raise ProjectError(f"the config '{key}' must hold 'key: value' entries")
    if "path" in (str(name).lower() for name in entries):
        raise UnsupportedError(f"the Spark adapter does not support 'path' in '{key}'", fix="Use location_root.")
    return as_text(entries)


def as_text(entries: Mapping[str, object]) -> dict[str, str]:
    """Spark's properties are all text, where YAML gives numbers and booleans."""
    return {str(name): str(value).lower() if isinstance(value, bool) else str(value) for name, value in entries.items()}


def location(table: Relation, config: Config) -> str | None:
    """Where a table's files go. Work in progress has no place under `location_root`, unless `placed` gave it one."""
    if "crossdock_location" in config:
        return str(config["crossdock_location"]) if config["crossdock_location"] else None
    if not config.get("location_root") or table.name.startswith("crossdock_new_"):
        return None
    return f"{str(config['location_root']).rstrip('/')}/{table.name}"


def placed(config: Config, folder: str | None) -> Config:
    return {**config, "crossdock_location": folder}
