"""Commands that change or check the warehouse."""

import sys
from typing import Any

import click

from crossdock.adapter import hookimpl
from crossdock.api import Report
from crossdock.cli.options import (
    EMPTY,
    FULL_REFRESH,
    SELECTION_OPTIONS,
    Decorator,
    command,
    opened,
    option,
    yaml_mapping,
)

_MODEL_OPTIONS = (
    FULL_REFRESH,
    EMPTY,
    option("--event-time-start", type=click.DateTime(), help="Microbatch models start here (UTC)."),
    option("--event-time-end", type=click.DateTime(), help="Microbatch models stop before this (UTC)."),
)
_STORE_FAILURES = option("--store-failures", is_flag=True, help="Keep each test's failing rows in a table.")
_REQUIRE_FRESH = click.option(
    "--require-fresh", is_flag=True, help="Check the sources first, and skip what depends on one in error."
)


def exit_with(report: Report) -> None:
    sys.exit(0 if report.ok else 1)


def _building(name: str, summary: str, *options: Decorator) -> click.Command:
    @command(name, *SELECTION_OPTIONS, *options, help=summary)
    def execute(**flags: Any) -> None:
        with opened(flags) as workspace:
            with_tests = flags.get("format_flags", {}).get("with_tests")
            exit_with(getattr(workspace, "build" if with_tests else name)(**flags))

    return execute


@command("retry")
def retry(**flags: Any) -> None:
    """Run again what the last command failed or skipped."""
    with opened(flags) as workspace:
        exit_with(workspace.retry(**flags))


@command(
    "run-operation",
    click.argument("macro"),
    click.option(
        "--args",
        "arguments",
        metavar="YAML",
        callback=yaml_mapping,
        help="The macro's arguments, such as '{key: value}'.",
    ),
)
def run_operation(macro: str, arguments: dict[str, Any], **flags: Any) -> None:
    """Call a macro."""
    with opened(flags, progress=False) as workspace:
        exit_with(workspace.run_operation(macro, arguments))


_COMMANDS = [
    _building(
        "build",
        "Load seeds, build models and run tests, in dependency order.",
        *_MODEL_OPTIONS,
        _STORE_FAILURES,
        _REQUIRE_FRESH,
    ),
    _building("run", "Build models.", *_MODEL_OPTIONS, _REQUIRE_FRESH),
    _building("seed", "Load CSV files as tables.", FULL_REFRESH),
    _building("snapshot", "Record changed rows in snapshot tables.", EMPTY),
    _building("test", "Run tests.", _STORE_FAILURES),
    retry,
    run_operation,
]


@hookimpl
def crossdock_commands() -> list[click.Command]:
    return _COMMANDS
