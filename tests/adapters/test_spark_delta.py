"""The Delta path, on Sail: Spark itself needs jars for Delta that its Python package does not have."""

from datetime import datetime

import pytest

from crossdock.testing import plugin
from crossdock.testing.suite import faults, incrementals, snapshots
from crossdock.testing.suite.snapshots import _snapshot
from tests.engines import spark

pytestmark = pytest.mark.engines("spark")
DELTA = {"file_format": "delta"}
bare_kit = plugin.kit


@pytest.fixture(scope="module")
def sail():
    with spark.required(), spark.start_sail() as profile:
        yield profile


@pytest.fixture
def crossdock_profile(engine, sail, monkeypatch):
    """Sail's catalog lives and dies with a session, so here every connection is given the same one."""
    from pyspark.sql.connect.session import SparkSession

    session = SparkSession(sail["remote"])
    stop, session.stop = session.stop, lambda: session.sql("drop view if exists crossdock_rows")
    monkeypatch.setattr("crossdock_spark.drivers.connect.SparkSession", lambda channel: session)
    yield sail
    stop()


@pytest.fixture
def crossdock_known_gaps():
    return spark.SAIL_GAPS


@pytest.fixture
def delta(bare_kit, tmp_path):
    # Sail has its own words for a missing schema, and writes Delta only under an absolute path.
    with bare_kit.connection() as connection:
        connection.execute(f"create schema {bare_kit.schema} location '{tmp_path}/schema'")
    return bare_kit


def test_a_table_is_replaced_in_place_and_kept_on_failure(delta, tmp_path):
    for value in (1, 2):
        delta.model("m", f"select {value} as v", materialized="table", location_root=f"{tmp_path}/lake", **DELTA)
        delta.build()
    delta.model(
        "m",
        "select cast(raise_error('late') as int) as v",
        materialized="table",
        location_root=f"{tmp_path}/lake",
        **DELTA,
    )
    assert "late" in delta.failure()
    assert delta.rows("m") == [(2,)]
    assert len(list(tmp_path.glob("lake/m/_delta_log/*.json"))) >= 2


def test_a_replacement_may_change_columns(delta):
    for sql in ("select 1 as v", "select 2 as v, 3 as w"):
        delta.model("m", sql, materialized="table", **DELTA)
        delta.build()
    assert delta.rows("m") == [(2, 3)]


def test_a_seed_is_replaced_in_place(delta):
    delta.write({"seeds/s.yml": {"seeds": [{"name": "s", "config": DELTA}]}})
    for value in (1, 2):
        delta.write({"seeds/s.csv": f"v\n{value}\n"})
        delta.build()
    assert (delta.rows("s"), list(delta.kinds())) == ([(2,)], ["s"])


@pytest.mark.parametrize("strategy", ["append", "merge"])
def test_incremental(delta, strategy):
    incrementals.test_incremental_strategy_works_or_is_refused(delta, DELTA, strategy, ["id", "part"])


def test_killed_merge(delta):
    faults.test_a_build_survives_a_fault_at_every_statement(delta, DELTA, "merge", "killed")


@pytest.mark.parametrize(
    ("partition_by", "left"), [(None, [(3, "b")]), ("part", [(1, "a"), (3, "b")])], ids=["whole", "partitions"]
)
def test_overwrite(delta, partition_by, left):
    config = {"materialized": "incremental", "incremental_strategy": "insert_overwrite", "partition_by": partition_by}
    for rows in ([(1, "a"), (2, "b")], [(3, "b")]):
        delta.model("m", delta.values("v part", *rows), **config, **DELTA)
        delta.build()
    assert delta.rows("m") == left


def test_constraints_hold_for_later_writes(delta):
    columns = [{"name": "v", "data_type": "int", "constraints": [{"type": "not_null"}]}]
    delta.write(
        {"models/m.yml": {"models": [{"name": "m", "config": {"contract": {"enforced": True}}, "columns": columns}]}}
    )
    delta.model("m", "select 1 as v", materialized="incremental", on_schema_change="fail", **DELTA)
    delta.build()
    delta.model("m", "select cast(null as int) as v", materialized="incremental", on_schema_change="fail", **DELTA)
    assert "crossdock_check_0" in delta.failure()
    assert delta.rows("m") == [(1,)]


def test_check_snapshot(delta):
    snapshots.test_check_snapshot_works_or_is_refused(delta, DELTA, "new_record", [(2, "a", 0), (2, "a", 1)])


def test_timestamp_snapshot(delta):
    for day, value in ((1, "a"), (2, "b")):
        _snapshot(
            delta,
            "id v changed",
            [(1, value, datetime(2024, 1, day))],
            strategy="timestamp",
            unique_key="id",
            updated_at="changed",
            **DELTA,
        )
        delta.build()
    assert delta.rows("s", "v, dbt_valid_to") == [("a", datetime(2024, 1, 2)), ("b", None)]


def test_new_columns(delta):
    incrementals.test_incremental_takes_new_columns_only_when_told_to(delta, DELTA)
