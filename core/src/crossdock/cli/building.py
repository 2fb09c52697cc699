"""Commands that change or check the warehouse."""

import sys
from typing import Any

import click

from crossdock.adapter import hookimpl
from crossdock.api import Report
from crossdock.cli.options import FULL_REFRESH, SELECTION_OPTIONS, command, opened


def exit_with(report: Report) -> None:
    sys.exit(0 if report.ok else 1)


def _building(name: str, summary: str) -> click.Command:
    @command(name, *SELECTION_OPTIONS, FULL_REFRESH, help=summary)
    def execute(**flags: Any) -> None:
        with opened(flags) as workspace:
            exit_with(getattr(workspace, name)(**flags))

    return execute


@click.group()
def source() -> None:
    """Check the project's sources."""


@command(
    "freshness",
    *SELECTION_OPTIONS,
    click.option("--output", "-o", metavar="FILE", help="Write the results here, not to target/sources.json."),
)
def freshness(**flags: Any) -> None:
    """Check how old each source's newest row is."""
    with opened(flags) as workspace:
        exit_with(workspace.freshness(**flags))


source.add_command(freshness)

_COMMANDS = [
    _building("build", "Load seeds, build models and run tests, in dependency order."),
    _building("run", "Build models."),
    _building("seed", "Load CSV files as tables."),
    _building("test", "Run tests."),
    source,
]


@hookimpl
def crossdock_commands() -> list[click.Command]:
    return _COMMANDS
