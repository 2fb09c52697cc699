"""Showing a run: a line for each result, and on a terminal a live display of what is running."""

import os
import sys
import time
from collections import Counter
from textwrap import indent
from typing import TYPE_CHECKING

import click

from crossdock.adapter import hookimpl
from crossdock.project.nodes import TEST_KINDS, NodeKind
from crossdock.project.status import Status
from crossdock.run.events import Event, Message, NodeFinished, NodeProgress, NodeStarted, RunFinished, RunStarted
from crossdock.run.results import Report, Result

if TYPE_CHECKING:
    from crossdock.cli.live import LiveProgress

_LOOKS = {
    Status.SUCCESS: ("OK", "green"),
    Status.PASS: ("PASS", "green"),
    Status.WARN: ("WARN", "yellow"),
    Status.FAIL: ("FAIL", "red"),
    Status.ERROR: ("ERROR", "red"),
    Status.RUNTIME_ERROR: ("ERROR", "red"),
    Status.NO_OP: ("NO-OP", "green"),
    Status.SKIPPED: ("SKIP", "yellow"),
}
_MOST_NAMED = 30


class Terminal:
    def __init__(self, *, quiet: bool, debug: bool, colour: bool, to_stderr: bool, progress: bool) -> None:
        self._quiet = quiet
        self._debug = debug
        self._progress = progress and not quiet
        self._stream = sys.stderr if to_stderr else sys.stdout
        self._interactive = self._stream.isatty()
        self._colour = colour and self._interactive and not os.environ.get("NO_COLOR")
        self._live: LiveProgress | None = None
        self._total = self._done = 0
        self._command = ""

    @hookimpl
    def crossdock_event(self, event: Event) -> None:
        if isinstance(event, NodeStarted):
            if self._live:
                self._live.started(event.node)
        elif isinstance(event, NodeProgress):
            if self._live:
                self._live.advanced(event.node, event.rows)
        elif isinstance(event, NodeFinished):
            self._done += 1
            if self._live:
                self._live.finished(event.result.node)
            if self._progress:
                self._log(f"{self._done} of {self._total} {self._summary(event.result)}")
        elif isinstance(event, Message):
            self._message(event)
        elif isinstance(event, RunStarted):
            self._start(event)
        elif isinstance(event, RunFinished):
            self.close()
            self._finish(event.report)

    def close(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def _start(self, event: RunStarted) -> None:
        self._total, self._done, self._command = len(event.nodes), 0, event.command
        if not self._progress:
            return
        kinds = Counter(node.kind.replace("_", " ") for node in event.nodes)
        counted = ", ".join(f"{count} {kind}{'' if count == 1 else 's'}" for kind, count in kinds.items())
        self._log(f"Running {counted or 'nothing'} on target '{event.target}' ({event.threads} threads)")
        if self._interactive:
            from crossdock.cli.live import LiveProgress

            self._live = LiveProgress(self._stream, self._total, colour=self._colour)

    def _message(self, message: Message) -> None:
        if message.level == "print":
            self._write(message.text)
        elif message.level == "warn" and not self._quiet:
            self._log(f"{self._styled('WARNING', 'yellow')} {message.text}")
        elif self._debug or (message.level == "info" and not self._quiet):
            self._log(message.text)

    def _summary(self, result: Result) -> str:
        node, status = result.node, result.status
        word, colour = _LOOKS[status]
        if self._command == "copy":
            subject = f"copy of {node.kind} {node.label}"
        elif node.kind is NodeKind.SOURCE:
            word, subject = "ERROR STALE" if status is Status.ERROR else word, f"freshness of {node.label}"
        elif node.output and node.kind not in TEST_KINDS:
            subject = f"{node.materialization} {node.output.schema}.{node.output.name}"
        else:
            subject = f"{node.kind.replace('_', ' ')} {node.name}"
        notes = [f"{result.seconds:.2f}s"]
        if (status in (Status.SKIPPED, Status.NO_OP) and result.message) or (
            result.freshness and result.freshness.checked_at
        ):
            notes = [result.message]
        elif result.failures:
            notes.insert(0, f"{result.failures} failing")
        elif result.rows_affected is not None:
            notes.insert(0, f"{result.rows_affected} rows")
        return f"{self._styled(word, colour)} {subject} [{', '.join(notes)}]"

    def _finish(self, report: Report) -> None:
        for result in report.results:
            explained = result.affected or not result.freshness
            if result.status.failed or (result.status is Status.WARN and not self._quiet and explained):
                word, colour = _LOOKS[result.status]
                placed = result.status is Status.RUNTIME_ERROR or (
                    result.status is Status.ERROR and not result.freshness
                )
                detail = result.message if placed else f"{result.node.file}: {result.message}"
                detail = "\n".join([detail, *_affected(result)])
                self._write(
                    f"\n{self._styled(word, colour)} in {result.node.kind} {result.node.label}\n{indent(detail, '  ')}"
                )
        if report.interrupted:
            self._write("\nInterrupted: the running queries were cancelled.")
        if self._progress:
            self._write("")
            self._log(f"Finished in {report.seconds:.2f}s")
            self._log(closing_line(report))

    def _styled(self, text: str, colour: str) -> str:
        return click.style(text, fg=colour) if self._colour else text

    def _log(self, text: str) -> None:
        self._write(f"{time.strftime('%H:%M:%S')}  {text}")

    def _write(self, text: str) -> None:
        if self._live:
            self._live.print(text)
        else:
            self._stream.write(text + "\n")
            self._stream.flush()


def _affected(result: Result) -> list[str]:
    lines = []
    for title, exposures in (("Final models", False), ("Exposures", True)):
        if names := [node.label for node in result.affected if (node.kind is NodeKind.EXPOSURE) == exposures]:
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            lines.append(f"{title} affected: {', '.join(names[:_MOST_NAMED])}{more}")
    return lines


def closing_line(report: Report) -> str:
    """Orchestrators look for exactly this."""
    counts = report.counts
    return (
        f"Done. PASS={counts[Status.SUCCESS] + counts[Status.PASS]} WARN={counts[Status.WARN]} "
        f"ERROR={sum(count for status, count in counts.items() if status.failed)} "
        f"SKIP={counts[Status.SKIPPED]} NO-OP={counts[Status.NO_OP]} "
        f"REUSED=0 TOTAL={len(report.results)}"
    )
