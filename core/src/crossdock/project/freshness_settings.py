"""Reading a freshness policy as people write it."""

from collections.abc import Mapping, Sequence
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from crossdock.errors import ProjectError, suggest
from crossdock.project.nodes import FreshnessPolicy, Threshold

THRESHOLDS = ("warn_after", "error_after")
_TEXTS = ("loaded_at_field", "filter", "loaded_at_query")


def read_policy(settings: Mapping[str, Any]) -> FreshnessPolicy:
    """From one mapping that holds all of it."""
    refuse_unknown_keys("freshness", settings, (*THRESHOLDS, *_TEXTS, "timezone"))
    warn_after, error_after = (read_threshold(key, settings.get(key)) for key in THRESHOLDS)
    if not (warn_after or error_after):
        raise ProjectError("it needs warn_after or error_after")
    field, where, query = (str(settings[key]) if key in settings else None for key in _TEXTS)
    if field and query:
        raise ProjectError("it has both loaded_at_field and loaded_at_query", fix="Keep one.")
    return FreshnessPolicy(warn_after, error_after, field, where, query, read_timezone(settings))


def read_threshold(key: str, written: Any) -> Threshold | None:
    if written is None or (isinstance(written, dict) and all(value is None for value in written.values())):
        return None
    example = f"Write, for example, '{key}: {{count: 12, period: hour}}'."
    if not isinstance(written, dict):
        raise ProjectError(f"'{key}' needs a count and a period", fix=example)
    refuse_unknown_keys(key, written, ("count", "period"))
    for part in ("count", "period"):
        if written.get(part) is None:
            raise ProjectError(f"'{key}' has no '{part}'", fix=example)
    try:
        return msgspec.convert(
            {**written, "period": str(written["period"]).lower().removesuffix("s")}, Threshold, strict=False
        )
    except msgspec.ValidationError as error:
        part, wanted = (
            ("period", "minute, hour or day") if "$.period" in str(error) else ("count", "a whole number, 0 or more")
        )
        raise ProjectError(f"'{key}.{part}' must be {wanted}, not {written[part]!r}") from None


def read_timezone(settings: Mapping[str, Any]) -> str:
    name = str(settings.get("timezone") or "UTC")
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ProjectError(f"'{name}' is not a time zone", fix="Use a name such as Europe/Berlin.") from None
    return name


def refuse_unknown_keys(parent: str, settings: Mapping[str, Any], known: Sequence[str]) -> None:
    for key in settings:
        if key not in known:
            raise ProjectError(f"'{parent}' has the unknown key '{key}'", fix=suggest(key, known))
