"""`run_results.json` (v6) and `sources.json` (v3)."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from crossdock.formats.dbt.artifacts.entries import freshness_criteria
from crossdock.formats.dbt.artifacts.files import metadata, read_artifact
from crossdock.formats.dbt.context.base import command_arguments
from crossdock.formats.dbt.setup import Setup
from crossdock.run.format import Unfinished
from crossdock.run.results import Report, Result

# The schema requires a time, and this is how dbt writes "there is none".
NEVER = datetime.min.replace(tzinfo=UTC)


def _timing(result: Result) -> dict[str, Any]:
    return {
        "timing": [{"name": "execute", "started_at": result.started_at, "completed_at": result.finished_at}],
        "thread_id": result.thread,
        "execution_time": result.seconds,
    }


def result_entry(setup: Setup, result: Result) -> dict[str, Any]:
    output, affected = result.node.output, result.rows_affected
    return {
        "status": result.status.value,
        **_timing(result),
        "adapter_response": {"_message": result.message, **({} if affected is None else {"rows_affected": affected})},
        "message": result.message or None,
        "failures": result.failures,
        "unique_id": result.node.id,
        "compiled": result.sql is not None,
        "compiled_code": result.sql,
        "relation_name": output and setup.dialect.render(output),
    }


def run_results(setup: Setup, report: Report) -> dict[str, Any]:
    return {
        "metadata": metadata(setup, "run-results/v6"),
        "results": [result_entry(setup, result) for result in report.results],
        "elapsed_time": report.seconds,
        "args": setup.host.secrets.scrub_all(command_arguments(setup)),
    }


def read_unfinished(setup: Setup) -> Unfinished:
    earlier = read_artifact(setup.output_dir / "run_results.json", "results", "There is no earlier run to retry.")
    arguments = earlier.get("args") or {}
    flags = ("full_refresh", "empty", "store_failures", "require_fresh", "defer", "favor_state", "defer_state")
    options = {key: arguments[key] for key in flags if arguments.get(key)}
    options |= {
        key: datetime.fromisoformat(arguments[key])
        for key in ("event_time_start", "event_time_end")
        if arguments.get(key)
    }
    options["node_ids"] = [
        result["unique_id"]
        for result in earlier["results"]
        if result["status"] not in ("success", "pass", "warn", "no-op")
    ]
    return Unfinished(
        command=arguments.get("which", ""),
        options=options,
        target=arguments.get("target"),
        vars=arguments.get("vars") or {},
        state=Path(arguments["state"]) if arguments.get("state") else None,
        dialect=arguments.get("dialect"),
        at=datetime.fromisoformat(arguments["at"]) if arguments.get("at") else None,
    )


def source_results(setup: Setup, report: Report) -> dict[str, Any]:
    return {
        "metadata": metadata(setup, "sources/v3"),
        "results": [_source_entry(result) for result in sorted(report.results, key=lambda result: result.node.id)],
        "elapsed_time": report.seconds,
    }


def _source_entry(result: Result) -> dict[str, Any]:
    freshness = result.freshness
    if freshness is None or freshness.checked_at is None:
        return {"unique_id": result.node.id, "error": result.message, "status": "runtime error"}
    loaded_at = freshness.loaded_at or NEVER
    return {
        "unique_id": result.node.id,
        "max_loaded_at": loaded_at.isoformat(),
        "snapshotted_at": freshness.checked_at.isoformat(),
        "max_loaded_at_time_ago_in_s": (freshness.checked_at - loaded_at).total_seconds(),
        "status": result.status.value,
        "criteria": freshness_criteria(result.node.freshness),
        "adapter_response": {"_message": result.message},
        **_timing(result),
    }
