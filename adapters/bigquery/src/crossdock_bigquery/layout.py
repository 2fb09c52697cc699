"""How a table is partitioned and clustered, which `create or replace` cannot change."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from crossdock.adapter import Config, ProjectError, UnsupportedError


class Range(msgspec.Struct):
    start: int
    end: int
    interval: int


class Partitioning(msgspec.Struct):
    """The `partition_by` config."""

    field: str
    data_type: Literal["date", "datetime", "timestamp", "int64"] = "date"
    granularity: Literal["hour", "day", "month", "year"] = "day"
    range: Range | None = None
    time_ingestion_partitioning: bool = False
    copy_partitions: bool = False

    def __post_init__(self) -> None:
        if (self.data_type == "int64") != bool(self.range):
            raise ValueError("'range' and 'data_type: int64' need each other")

    def clause(self) -> str:
        if not self.range:
            return f"partition by {self.first_value()}"
        bounds = f"{self.range.start}, {self.range.end}, {self.range.interval}"
        return f"partition by range_bucket({self.field}, generate_array({bounds}))"

    def first_value(self) -> str:
        """An expression for the value that a row's partition starts at."""
        if self.range and self.range.interval > 1:
            return f"{self.field} - mod({self.field} - {self.range.start}, {self.range.interval})"
        if self.range or (self.data_type, self.granularity) == ("date", "day"):
            return self.field
        return f"{self.data_type}_trunc({self.field}, {self.granularity})"


def partitioning(config: Config) -> Partitioning | None:
    given = config.get("partition_by")
    if not given:
        return None
    if isinstance(given, Mapping):
        given = {key: value.lower() if isinstance(value, str) else value for key, value in given.items()}
    try:
        parsed = msgspec.convert(given, Partitioning, strict=False)
    except msgspec.ValidationError as error:
        raise ProjectError(
            f"invalid partition_by: {str(error).replace('$.', '')}",
            fix="Write it like {field: created_at, data_type: timestamp, granularity: day}.",
        ) from None
    if parsed.time_ingestion_partitioning:
        raise UnsupportedError("the BigQuery adapter does not support time_ingestion_partitioning")
    return parsed


def clustering(config: Config) -> list[str]:
    given = config.get("cluster_by") or []
    return [name.strip() for name in given.split(",")] if isinstance(given, str) else list(given)


def layout_clauses(config: Config) -> list[str]:
    partitions, clusters = partitioning(config), clustering(config)
    return ([partitions.clause()] if partitions else []) + ([f"cluster by {', '.join(clusters)}"] if clusters else [])


def has_layout(table: Any, config: Config) -> bool:
    """Whether a table, as the client describes it, is laid out as `config` asks."""
    by_time, by_range, wanted = table.time_partitioning, table.range_partitioning, partitioning(config)
    if _plain(table.clustering_fields or []) != _plain(clustering(config)):
        return False
    found = by_time or by_range
    if not (wanted and found):
        return not (wanted or found)
    if _plain([found.field or ""]) != _plain([wanted.field]):
        return False
    if by_range:
        return wanted.range == Range(by_range.range_.start, by_range.range_.end, by_range.range_.interval)
    return not wanted.range and bool(by_time.type_.lower() == wanted.granularity)


def _plain(names: list[str]) -> list[str]:
    return [name.strip("`").lower() for name in names]
