from dataclasses import replace

import click
import pytest
from click.testing import CliRunner

from crossdock.adapter import RelationKind, hookimpl
from crossdock.cli import crossdock
from crossdock.errors import PluginError
from crossdock.materialize import Materialization, Outcome
from crossdock.plugins import Plugins
from crossdock.run.events import NodeFinished


def announce(folder, package, entry):
    info = folder / f"{package}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[crossdock.adapters]\n{entry}\n")


def test_a_duplicated_and_an_unimportable_adapter_each_say_so(tmp_path, monkeypatch):
    announce(tmp_path, "rival", "duckdb = rival")
    announce(tmp_path, "broken", "odd = no_such_module")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(PluginError, match="crossdock-duckdb and rival both provide 'duckdb'"):
        Plugins().adapter("duckdb")
    with pytest.raises(PluginError, match=r"(?s)cannot be loaded.*Reinstall or upgrade broken"):
        Plugins().adapter("odd")


def test_an_adapter_for_another_api_is_refused():
    future = replace(Plugins().adapter("duckdb"), name="future", api_version=99)

    class Plugin:
        @hookimpl
        def crossdock_adapters(self):
            return [future]

    with pytest.raises(PluginError, match="Upgrade crossdock-core"):
        Plugins([Plugin()]).adapter("future")


def test_a_plugin_adds_a_materialisation_a_listener_and_a_command(project):
    def doubled(build):
        build.replace(RelationKind.TABLE, f"{build.query()} union all {build.query()}")
        return Outcome("doubled")

    class Plugin:
        heard = []

        @hookimpl
        def crossdock_materializations(self):
            return [Materialization("doubled", doubled)]

        @hookimpl
        def crossdock_event(self, event):
            if isinstance(event, NodeFinished):
                self.heard.append(event.result.message)

        @hookimpl
        def crossdock_commands(self):
            return [click.Command("hello", callback=lambda: click.echo("hi"))]

    project.models(a="{{ config(materialized='doubled') }} select 1").workspace(plugins=[Plugin()]).run()
    assert (project.rows("a"), Plugin.heard) == ([(1,), (1,)], ["doubled"])
    assert CliRunner().invoke(crossdock, ["hello"], obj=Plugins([Plugin()])).output == "hi\n"
