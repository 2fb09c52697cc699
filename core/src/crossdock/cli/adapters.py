"""`crossdock adapter`: listing, starting and checking adapters."""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

import click

from crossdock.adapter import hookimpl
from crossdock.cli.options import command, opened
from crossdock.cli.tables import print_table
from crossdock.errors import PluginError
from crossdock.plugins import Plugins
from crossdock.project.files import write_new_files
from crossdock.project.nodes import DEFAULT_CONNECTION


@click.group()
def adapter() -> None:
    """List, write and check warehouse adapters."""


@adapter.command("list")
@click.option("--output", type=click.Choice(["text", "markdown"]), default="text")
@click.pass_obj
def list_(plugins: Plugins, output: str) -> None:
    """Show the installed adapters and what each can do."""
    described = {}
    for name in plugins.adapter_names():
        try:
            described[name] = plugins.adapter(name).dialect.capabilities.describe()
        except PluginError as error:
            click.echo(f"Error: {error}", err=True)
    if not described:
        click.echo("No adapter is installed. Install one, such as crossdock-duckdb.")
        return
    header = ["", *described]
    rows = [[label, *(own[label] for own in described.values())] for label in next(iter(described.values()))]
    if output == "markdown":
        click.echo("\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]))
    else:
        print_table(header, rows)


@adapter.command()
@click.argument("name")
@click.option("--like", metavar="ADAPTER", help="The installed adapter to start from. Default: the smallest.")
@click.pass_obj
def new(plugins: Plugins, name: str, like: str | None) -> None:
    """Write a working adapter package, with tests, in ./crossdock-NAME."""
    from crossdock.testing.new_adapter import adapter_files

    for path in write_new_files(Path(f"crossdock-{name}"), adapter_files(name, like, plugins)):
        click.echo(f"Wrote {path}")
    click.echo(f"Next: pip install -e crossdock-{name} && pytest crossdock-{name}")


@command("check", click.option("-k", "keyword", default="", help="Run only the checks whose names contain this."))
def check(keyword: str, **flags: Any) -> None:
    """Run the conformance kit on a target, in scratch schemas that it then drops."""
    from crossdock.testing.check import check_adapter

    with opened(flags) as workspace:
        target = workspace.targets()[DEFAULT_CONNECTION]
        workspace.query("select 1")
    checks = check_adapter(
        target, keyword, lambda done: click.echo(done.outcome[0].upper().replace("P", "."), nl=False, err=True)
    )
    click.echo(err=True)
    print_table(
        ["check", "result", "detail"],
        [(done.name, done.outcome, done.detail.partition("\n")[0][:200]) for done in checks],
    )
    counts = Counter(done.outcome for done in checks)
    click.echo(f"{target.adapter.name}: " + ", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    sys.exit(1 if counts["failed"] else 0)


adapter.add_command(check)


@hookimpl
def crossdock_commands() -> list[click.Command]:
    return [adapter]
