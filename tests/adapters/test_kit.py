"""The kit fails an adapter that is broken, and the commands around it work."""

from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pytest

from crossdock.adapter import DatabaseError, Steps
from crossdock.run.target import Target
from crossdock.testing.check import check_adapter
from crossdock_sqlite import ADAPTER
from crossdock_sqlite.connection import SQLiteConnection
from crossdock_sqlite.dialect import SQLiteDialect
from crossdock_sqlite.profile import SQLiteProfile
from tests.workbench import REPOSITORY

pytestmark = pytest.mark.engines("sqlite")


class DropsBeforeItBuilds(Steps):
    def replace(self, connection, change, sql):
        if change.existing:
            connection.execute(connection.dialect.drop(change.existing))
        return connection.execute(connection.dialect.create_as(change.target, sql, change.config))


class SwallowsListingErrors(SQLiteConnection):
    def list_relations(self, database, schema):
        with suppress(DatabaseError):
            return super().list_relations(database, schema)
        return []


class NeverEscapesQuotes(SQLiteDialect):
    def quote(self, name):
        return f'"{name}"'


class QuotesWrongly(SQLiteConnection):
    def __init__(self, profile):
        super().__init__(profile)
        self.dialect = NeverEscapesQuotes()


class LosesABatch(SQLiteConnection):
    def load(self, table, data):
        batches = list(data)
        super().load(table, pa.RecordBatchReader.from_batches(data.schema, batches[:1] + batches[2:]))


@pytest.mark.parametrize(
    ("fault", "keyword"),
    [
        ({"steps": DropsBeforeItBuilds()}, "failed_rebuild"),
        ({"connect": SwallowsListingErrors}, "failed_lookup"),
        ({"connect": QuotesWrongly, "dialect": NeverEscapesQuotes()}, "double_quote"),
        ({"connect": LosesABatch}, "batch"),
    ],
    ids=["drops-first", "swallows-errors", "quotes-wrongly", "loses-a-batch"],
)
def test_a_broken_adapter_fails_what_the_sound_one_passes(engine, tmp_path, fault, keyword):
    def outcomes(adapter):
        target = Target(name="kit", adapter=adapter, profile=SQLiteProfile(path=str(tmp_path / "kit.sqlite")))
        return {check.outcome for check in check_adapter(target, keyword)}

    assert outcomes(ADAPTER) == {"passed"}
    assert "failed" in outcomes(replace(ADAPTER, **fault))


def test_check_prints_a_table_and_leaves_nothing_behind(project):
    project.sql("create table mine (v integer)")
    output = project.cli("adapter", "check", "-k", "rebuild_changes_kind").stdout
    assert "rebuild_changes_kind_and_keeps_other_views[view-table]" in output
    assert output.endswith("sqlite: 4 passed\n")
    assert project.sql("select name from sqlite_master") == [("mine",)]


def test_check_exits_1_on_a_failure(project, tmp_path):
    site = tmp_path / "site"
    (site / "broken-0.dist-info").mkdir(parents=True)
    (site / "broken-0.dist-info/METADATA").write_text("Name: broken\nVersion: 0\n")
    (site / "broken-0.dist-info/entry_points.txt").write_text("[crossdock.adapters]\nbroken = broken\n")
    (site / "broken.py").write_text(
        "import dataclasses, crossdock.adapter as api, crossdock_sqlite\n"
        "ADAPTER = dataclasses.replace(crossdock_sqlite.ADAPTER, name='broken', steps=api.Steps())\n"
        "crossdock_adapters = api.hookimpl(lambda: [ADAPTER])\n"
    )
    project.use(project.profile | {"type": "broken"})
    output = project.cli("adapter", "check", "-k", "failed_rebuild", code=1, env={"PYTHONPATH": str(site)}).stdout
    assert "2 failed" in output


def test_list_shows_capabilities(project):
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")]
        for line in project.cli("adapter", "list", "--output", "markdown").stdout.splitlines()
    )
    merge = dict(zip(header, next(row for row in rows if row[1] == "merge"), strict=True))
    assert (merge["duckdb"], merge["sqlite"]) == ("yes", "no")


@pytest.mark.engines
def test_the_capability_table_in_the_docs_is_current(project):
    header, *rows = (
        line.split("|")[1:-1] for line in project.cli("adapter", "list", "--output", "markdown").stdout.splitlines()
    )
    page = (REPOSITORY / "docs/adapters/README.md").read_text().splitlines()
    written, *written_rows = (line.split("|")[1:-1] for line in page if line.startswith("|"))
    # Each engine's environment has only some of the adapters.
    for at, name in enumerate(header):
        assert [row[at] for row in rows] == [row[written.index(name)] for row in written_rows]
