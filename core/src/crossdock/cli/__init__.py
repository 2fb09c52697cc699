"""Flags and terminal output. Every subcommand is a plugin, imported only when it is run."""

import gc
import signal
import sys
from typing import Any

import click

from crossdock import __version__
from crossdock.cli.options import GLOBAL_OPTIONS, with_options
from crossdock.errors import CrossdockError, suggest
from crossdock.plugins import Plugins

COULD_NOT_START = 2


class PluginGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return ctx.ensure_object(Plugins).command_names()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command = ctx.ensure_object(Plugins).command(cmd_name)
        if command is None and not ctx.resilient_parsing:
            ctx.fail(f"No such command '{cmd_name}'. {suggest(cmd_name, self.list_commands(ctx)) or ''}")
        return command


@click.group(cls=PluginGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, "-V", "--version", message="crossdock %(version)s")
@with_options(*GLOBAL_OPTIONS)
def crossdock(**_: Any) -> None:
    """Run a dbt or SAYN project on any warehouse, and compare the results."""


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A command builds one large graph and keeps it, so frequent collection only costs time.
    gc.set_threshold(200_000, 20, 20)
    try:
        crossdock(prog_name="crossdock")
    except (CrossdockError, OSError) as error:
        click.echo(f"{click.style('Error:', fg='red')} {error}", err=True)
        sys.exit(COULD_NOT_START)
    finally:
        gc.freeze()
