"""The materialisations that come with core, registered like anyone else's."""

from functools import partial

from crossdock.adapter import Feature, RelationKind, hookimpl
from crossdock.materialize.build import Build, Materialization, Outcome
from crossdock.materialize.contracts import create
from crossdock.materialize.data_test import run_test
from crossdock.materialize.finishing import finish
from crossdock.materialize.incremental import build_incremental, check_incremental
from crossdock.materialize.seed import build_seed
from crossdock.materialize.snapshot import build_snapshot, check_snapshot
from crossdock.project.status import Status


def _build_whole(kind: RelationKind, build: Build) -> Outcome:
    with build.hooks():
        rows = create(build, kind, build.query())
        finish(build, kind, created=True)
    return Outcome(kind.value, rows_affected=rows)


@hookimpl
def crossdock_materializations() -> list[Materialization]:
    return [
        Materialization("view", partial(_build_whole, RelationKind.VIEW)),
        Materialization("table", partial(_build_whole, RelationKind.TABLE)),
        # Replaced, not refreshed: a refresh would keep running the SQL of an earlier build.
        Materialization(
            "materialized_view",
            partial(_build_whole, RelationKind.MATERIALIZED_VIEW),
            check=lambda config, dialect: dialect.require(Feature.MATERIALIZED_VIEWS, config),
        ),
        Materialization("incremental", build_incremental, exclusive=True, check=check_incremental),
        Materialization("snapshot", build_snapshot, exclusive=True, check=check_snapshot),
        Materialization("seed", build_seed),
        Materialization("test", run_test),
        Materialization("no-op", lambda build: Outcome("", Status.NO_OP)),
    ]
