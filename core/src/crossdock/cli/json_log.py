"""`--log-format json`: one event a line, with the names and fields that orchestrators read from dbt."""

import os
import sys
import threading
from typing import Any

import msgspec

from crossdock.adapter import hookimpl
from crossdock.cli.terminal import closing_line
from crossdock.project.nodes import Node, NodeKind
from crossdock.project.status import Status
from crossdock.run.events import Event, Message, NodeFinished, NodeStarted, RunFinished, RunStarted
from crossdock.run.results import Result, now

_RESULT_EVENTS = {
    NodeKind.MODEL: "LogModelResult",
    NodeKind.SEED: "LogSeedResult",
    NodeKind.SNAPSHOT: "LogSnapshotResult",
    NodeKind.TEST: "LogTestResult",
    NodeKind.UNIT_TEST: "LogTestResult",
    NodeKind.SOURCE: "LogFreshnessResult",
}


class JsonLog:
    def __init__(self, *, debug: bool, to_stderr: bool) -> None:
        self._debug = debug
        self._stream = sys.stderr if to_stderr else sys.stdout
        self._invocation_id = ""
        self._total = self._done = 0

    @hookimpl
    def crossdock_event(self, event: Event) -> None:
        if isinstance(event, RunStarted):
            self._invocation_id, self._total, self._done = event.invocation_id, len(event.nodes), 0
            self._write(
                "ConcurrencyLine",
                f"Running on '{event.target}'",
                {"num_threads": event.threads, "target_name": event.target},
            )
        elif isinstance(event, NodeStarted):
            self._write("LogStartLine", f"START {event.node.label}", {"node_info": _node_info(event.node, None)})
        elif isinstance(event, NodeFinished):
            self._result(event.result)
        elif isinstance(event, RunFinished):
            self._write("StatsLine", closing_line(event.report), {"stats": dict(event.report.counts)})
        elif isinstance(event, Message) and (self._debug or event.level != "debug"):
            self._message(event)

    def close(self) -> None:
        self._stream.flush()

    def _message(self, message: Message) -> None:
        self._write("Note", message.text, {"msg": message.text}, "info" if message.level == "print" else message.level)

    def _result(self, result: Result) -> None:
        self._done += 1
        name = (
            "SkippingDetails"
            if result.status is Status.SKIPPED
            else _RESULT_EVENTS.get(result.node.kind, "LogHookEndLine")
        )
        data = {
            "node_info": _node_info(result.node, result),
            "name": result.node.name,
            "status": result.status,
            "index": self._done,
            "total": self._total,
            "execution_time": result.seconds,
            "num_failures": result.failures or 0,
        }
        if result.affected:
            data["affected"] = [node.id for node in result.affected]
        level = "error" if result.status.failed else "warn" if result.status is Status.WARN else "info"
        self._write(name, f"{result.status.upper()} {result.node.label} {result.message}".strip(), data, level)

    def _write(self, name: str, text: str, data: dict[str, Any], level: str = "info") -> None:
        info = {"name": name, "level": level, "msg": text, "ts": now(), "invocation_id": self._invocation_id}
        info |= {"pid": os.getpid(), "thread": threading.current_thread().name}
        print(msgspec.json.encode({"data": data, "info": info}, enc_hook=str).decode(), file=self._stream, flush=True)


def _node_info(node: Node, result: Result | None) -> dict[str, Any]:
    relation = node.relation
    return {
        "unique_id": node.id,
        "node_name": node.name,
        "node_path": node.file,
        "resource_type": node.kind,
        "materialized": node.materialization,
        "meta": node.config.get("meta", {}),
        "node_status": result.status if result else "started",
        "node_started_at": (result.started_at if result else now()).replace(tzinfo=None),
        "node_finished_at": result.finished_at.replace(tzinfo=None) if result else "",
        "node_relation": {"database": relation.database, "schema": relation.schema, "alias": relation.name}
        if relation
        else {},
    }
