"""Showing a comparison: a line for each node, then the root causes in full."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from textwrap import fill, indent
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from crossdock.migrate import Comparison, Diff, Migration

_COLOURS = {"equal": "green", "copied": "cyan", "unproven": "yellow", "inherited": "yellow"}


@dataclass
class DiffPrinter:
    strict: bool
    quiet: bool
    colour: bool

    def _verdict(self, result: "Comparison") -> str:
        word = f"{result.verdict.upper():9}"
        return click.style(word, fg=_COLOURS.get(result.verdict, "red")) if self.colour else word

    def line(self, result: "Comparison") -> None:
        if not self.quiet:
            detail = result.message.partition("\n")[0] or f"{result.from_rows:,} rows"
            click.echo(f"{self._verdict(result)} {result.kind} {result.name} [{detail}]")

    def summary(self, diff: "Diff", scrub: Callable[[str], str]) -> None:
        names = {result.unique_id: result.name for result in diff.results}
        failed = [result for result in diff.results if result.verdict == "error"]
        for result in [*diff.root_causes, *failed]:
            heirs = [other.name for other in diff.results if result.unique_id in other.root_causes]
            click.echo(f"\n{self._verdict(result).replace(' ', '')} {result.kind} {names[result.unique_id]}")
            click.echo(indent(scrub("\n".join(_details(result, diff, heirs))), "  "))
        click.echo()
        for result in diff.results if not self.quiet else ():
            for note in result.notes if result.verdict == "equal" else ():
                click.echo(f"Note on {result.name}: {note}")
        if unproven := [result.name for result in diff.results if result.verdict == "unproven"]:
            click.echo(_listed("Unproven", unproven))
        if diff.root_causes:
            click.echo(_listed("Root causes", [result.name for result in diff.root_causes]))
        counts = ", ".join(f"{count} {verdict}" for verdict, count in diff.counts.most_common()) or "nothing compared"
        click.echo(f"'{diff.from_target}' against '{diff.to_target}': {counts}")

    def share(self, migration: "Migration") -> None:
        tests = [result for report in migration.reports if report.command == "test" for result in report.results]
        if failed := [result.node.name for result in tests if result.status.failed]:
            click.echo(_listed(f"Tests that failed on '{migration.diff.to_target}'", failed))
        models = migration.models
        equal = sum(result.verdict == "equal" for result in models)
        # Rounded down, so that 100% means all.
        click.echo(f"{equal} of {len(models)} models proven equal ({100 * equal // max(len(models), 1)}%)")


def _listed(title: str, names: list[str]) -> str:
    return fill(f"{title}: {', '.join(names)}", 110, subsequent_indent="  ", break_long_words=False)


def _details(result: "Comparison", diff: "Diff", heirs: list[str]) -> list[str]:
    lines = [result.message]
    if result.from_rows is not None:
        matched = f"matched on {', '.join(result.key)}" if result.key else "with no key"
        lines[0] += f" (of {result.from_rows:,} and {result.to_rows:,}, {matched})"
    for column in result.columns:
        if column.rows:
            cause = f"; likely cause: {column.cause}" if column.cause else ""
            lines.append(f"{column.name} ({column.from_type}, {column.to_type}) differs in {column.rows:,}{cause}")
    for sample in result.samples:
        if sample.from_row and sample.to_row:
            changes = (
                f"{name} {_shown(old)} -> {_shown(sample.to_row[name])}" for name, old in sample.from_row.items()
            )
            lines.append(f"  {_row(sample.key)}{': ' * bool(sample.key)}{', '.join(changes)}")
        else:
            side = diff.from_target if sample.from_row else diff.to_target
            lines.append(f"  only on '{side}': {_row(sample.from_row or sample.to_row or {})[:300]}")
    return [*lines, *result.notes, *([_listed("Passed on to", heirs)] if heirs else [])]


def _row(values: Mapping[str, str | None]) -> str:
    return ", ".join(f"{name}={_shown(value)}" for name, value in values.items())


def _shown(value: str | None) -> str:
    """In quotes wherever white space, or anything that a terminal would obey, could hide a difference."""
    if value is None:
        return "NULL"
    return value if value and value.isprintable() and " " not in value and value != "NULL" else repr(value)
