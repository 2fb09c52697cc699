"""The dbt project format."""

from collections.abc import Mapping
from pathlib import Path

from crossdock.adapter import Adapter, hookimpl
from crossdock.formats.dbt.artifacts.results import read_unfinished
from crossdock.formats.dbt.package import PROJECT_FILE
from crossdock.formats.dbt.project import DbtProject
from crossdock.formats.dbt.scaffold import new_project
from crossdock.formats.dbt.setup import Setup
from crossdock.project.nodes import DEFAULT_CONNECTION
from crossdock.run.format import Host, Invocation, Project, ProjectFormat, Unfinished
from crossdock.run.target import Target


class DbtFormat(ProjectFormat):
    name = "dbt"
    marker = PROJECT_FILE

    def load(self, host: Host, invocation: Invocation) -> Project:
        return DbtProject(Setup(host, invocation))

    def load_targets(self, host: Host) -> Mapping[str, Target]:
        return {DEFAULT_CONNECTION: Setup(host, Invocation(command="debug")).target}

    def disposable_paths(self, host: Host) -> list[Path]:
        return Setup(host, Invocation(command="clean")).disposable_paths()

    def install_packages(self, host: Host, *, upgrade: bool) -> Mapping[str, str]:
        from crossdock.formats.dbt.deps.installing import install

        return install(Setup(host, Invocation(command="deps")), upgrade=upgrade)

    def unfinished(self, host: Host) -> Unfinished:
        return read_unfinished(Setup(host, Invocation(command="retry")))

    def scaffold(self, name: str, adapter: Adapter) -> dict[str, str]:
        return new_project(name, adapter)


_FORMAT = DbtFormat()


@hookimpl
def crossdock_formats() -> list[ProjectFormat]:
    return [_FORMAT]
