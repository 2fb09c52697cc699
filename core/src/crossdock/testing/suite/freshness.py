"""The warehouse's clock, and the age of sources."""

from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa

from crossdock.adapter import Feature
from crossdock.api import Report
from crossdock.freshness.verdict import as_instant
from crossdock.testing.scratch import Scratch

_CLOCK_SKEW = timedelta(minutes=5)


def _check(kit: Scratch, tables: list[dict[str, Any]]) -> Report:
    freshness = {"warn_after": {"count": 12, "period": "hour"}, "error_after": {"count": 24, "period": "hour"}}
    kit.write(
        {"models/s.yml": {"sources": [{"name": "s", "schema": kit.schema, "freshness": freshness, "tables": tables}]}}
    )
    return kit.workspace().freshness()


def test_current_timestamp_is_now(kit: Scratch) -> None:
    now = as_instant(kit.select("select {{ current_timestamp() }} as v")[0][0])
    assert now is not None
    assert abs(now - datetime.now(UTC)) < _CLOCK_SKEW


def test_freshness_holds_across_zones_and_types(kit: Scratch) -> None:
    now, tokyo = datetime.now(UTC), ZoneInfo("Asia/Tokyo")
    moments = [now - timedelta(hours=13), now - timedelta(days=9)]
    columns = {
        "naive": pa.array([moment.replace(tzinfo=None) for moment in moments]),
        "zoned": pa.array(moments),
        "tokyo": pa.array([moment.astimezone(tokyo).replace(tzinfo=None) for moment in moments]),
        "iso": pa.array([moment.astimezone(tokyo).isoformat() for moment in moments]),
        "ahead": pa.array([moments[0], now + timedelta(days=9)]),
    }
    kit.load(kit.relation("t"), pa.table({kit.dialect.column_name(name): values for name, values in columns.items()}))
    tables = [
        {
            "name": name,
            "identifier": "t",
            "loaded_at_field": name,
            "meta": {"crossdock": {"timezone": "Asia/Tokyo" if name == "tokyo" else "UTC"}},
        }
        for name in columns
    ]
    query = {"name": "query", "identifier": "t", "loaded_at_query": "select max(zoned) as v from {{ this }}"}
    report = _check(kit, [*tables, query, {"name": "missing", "loaded_at_field": "naive"}])
    for name in (*columns, "query"):
        freshness = report[f"s.{name}"].freshness
        assert freshness is not None
        assert (name, freshness.status, freshness.loaded_at) == (name, "warn", moments[0]), freshness.message
    assert report["s.missing"].status == "runtime error"


def test_freshness_from_metadata_works_or_is_refused(kit: Scratch) -> None:
    kit.load(kit.relation("t"), pa.table({"v": [1]}))
    report = _check(kit, [{"name": "t"}, {"name": "missing"}])
    assert report["s.missing"].status == "runtime error"
    if kit.has(Feature.LAST_MODIFIED):
        assert report["s.t"].status == "pass", report["s.t"].message
    else:
        assert "no last-modified metadata" in report["s.t"].message
