"""The materialisations that come with core, registered like anyone else's."""

from crossdock.adapter import RelationKind, hookimpl
from crossdock.materialize.build import Build, Materialization, Outcome
from crossdock.materialize.data_test import run_test
from crossdock.materialize.seed import build_seed


def build_view(build: Build) -> Outcome:
    with build.hooks():
        build.replace(RelationKind.VIEW, build.query())
    return Outcome("view")


def build_table(build: Build) -> Outcome:
    with build.hooks():
        rows = build.replace(RelationKind.TABLE, build.query())
    return Outcome("table", rows_affected=rows)


@hookimpl
def crossdock_materializations() -> list[Materialization]:
    return [
        Materialization("view", build_view),
        Materialization("table", build_table),
        Materialization("seed", build_seed),
        Materialization("test", run_test),
    ]
