"""Compiling, refusals, and results that the conformance kit does not ask for."""

from datetime import date

import pytest

from crossdock.adapter import CrossdockError
from tests.workbench import Workbench

pytestmark = pytest.mark.engines("bigquery")


@pytest.fixture
def offline(engine, tmp_path):
    """Its key file does not exist, so any attempt to connect fails."""
    profile = {"type": engine, "method": "service-account", "keyfile": "absent.json", "project": "my-project"}
    return Workbench(tmp_path, profile | {"schema": "dev"})


def test_compile_needs_no_credentials_and_no_driver(offline):
    offline.use(
        {"type": "bigquery", "project": "my-project", "dataset": "dev", "keyfile": "{{ env_var('NO_SUCH_KEY') }}"}
    )
    source = {"name": "stripe", "project": "raw", "dataset": "stripe", "tables": [{"name": "payment"}]}
    offline.write({"models/s.yml": {"sources": [source]}})
    offline.models(
        m="select '{{ target.project }}.{{ target.dataset }}', {{ this }} from {{ source('stripe', 'payment') }}"
    )
    imports = offline.cli("compile", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    compiled = (offline.folder / "target/compiled/demo/models/m.sql").read_text()
    assert compiled == "select 'my-project.dev', `my-project`.`dev`.`m` from `raw`.`stripe`.`payment`"
    assert "crossdock_bigquery.dialect" in imports
    assert "google.cloud" not in imports
    assert "google.auth" not in imports


def test_templates_see_no_secret(offline):
    offline.use(offline.profile | {"token": "t0ken", "keyfile_json": {"private_key": "k3y"}})
    shown = offline.compiled("{{ target }}")
    assert "my-project" in shown
    assert "token'" not in shown
    assert "keyfile_json" not in shown


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"grant_access_to": [{"project": "p", "dataset": "d"}]}, "grant_access_to"),
        ({"catalog_name": "lake"}, "catalog_name"),
        ({"partition_by": "day"}, "invalid partition_by"),
        ({"partition_by": {"field": "n", "data_type": "int64"}}, "'range'"),
        ({"partition_by": {"field": "d", "time_ingestion_partitioning": True}}, "time_ingestion_partitioning"),
        ({"incremental_strategy": "insert_overwrite"}, "needs 'partition_by'"),
        (
            {
                "incremental_strategy": "insert_overwrite",
                "partition_by": {"field": "d", "copy_partitions": True},
                "partitions": ["current_date()"],
            },
            "copy_partitions",
        ),
        (
            {
                "incremental_strategy": "microbatch",
                "partition_by": {"field": "d", "granularity": "month"},
                "event_time": "d",
                "begin": "2024-01-01",
                "batch_size": "day",
            },
            "must equal the granularity",
        ),
    ],
)
def test_refused_before_connecting(offline, config, message):
    offline.models(m=f"{{{{ config({config | {'materialized': 'incremental'}!r}) }}}} select 1 as v")
    with pytest.raises(CrossdockError, match=message):
        offline.workspace().build()


def test_a_column_s_policy_tags_are_refused_rather_than_left_off(offline):
    offline.models(m="select 1 as v")
    offline.write({"models/m.yml": {"models": [{"name": "m", "columns": [{"name": "v", "policy_tags": ["pii"]}]}]}})
    with pytest.raises(CrossdockError, match="policy_tags"):
        offline.workspace().build()


@pytest.mark.parametrize(
    ("config", "kept"),
    [
        ({"partition_by": {"field": "d", "granularity": "month"}}, [2, 3]),
        (
            {"partition_by": {"field": "n", "data_type": "int64", "range": {"start": 0, "end": 99, "interval": 10}}},
            [2, 3],
        ),
        ({"partition_by": {"field": "d"}, "partitions": ["date '2024-02-01'"]}, [1, 3]),
    ],
    ids=["month", "range", "static"],
)
def test_insert_overwrite_replaces_whole_partitions(project, config, kept):
    header = (
        f"{{{{ config({config | {'materialized': 'incremental', 'incremental_strategy': 'insert_overwrite'}!r}) }}}}"
    )
    old = "select 1 as v, 11 as n, date '2024-01-05' as d union all select 2, 21, date '2024-02-01' union all select 3, null, null"
    new = "select 4 as v, 19 as n, date '2024-01-20' as d union all select 5, null, null"
    for sql in (old, new):
        project.models(m=f"{header} {sql}").build()
    assert [v for (v,) in project.rows("m", "v")] == [*kept, 4, 5]


def test_latest_partition_limits_an_incremental_run(project):
    for last in (2, 3):
        project.models(
            m=f"""{{{{ config(materialized='incremental', partition_by={{'field': 'd'}}) }}}}
            select d from (select date '2024-01-01' as d union all select date '2024-01-0{last}') t
            {{{{ 'where d > _dbt_max_partition' if is_incremental() }}}}"""
        ).build()
    assert project.rows("m") == [(date(2024, 1, day),) for day in (1, 2, 3)]


def test_timestamp_snapshot_closes_the_old_version(project):
    config = "{{ config(strategy='timestamp', unique_key='id', updated_at='changed') }}"
    for day in (1, 2, 2):
        sql = f"select 1 as id, {day} as v, timestamp '2024-01-0{day}' as changed"
        project.write({"snapshots/s.sql": f"{{% snapshot s %}}{config} {sql}{{% endsnapshot %}}"}).build()
    assert project.rows("s", "v, dbt_valid_to is null as is_open") == [(1, False), (2, True)]


def test_a_snapshot_table_in_dbt_s_shape_carries_on(project):
    project.sql(
        "create schema `$s`",
        """create table `$s`.s as select 1 as id, 'old' as v, timestamp '2024-01-01' as changed, 'from dbt' as dbt_scd_id,
        timestamp '2024-01-01' as dbt_updated_at, timestamp '2024-01-01' as dbt_valid_from, cast(null as timestamp) as dbt_valid_to""",
    )
    config = "{{ config(strategy='timestamp', unique_key='id', updated_at='changed') }}"
    sql = "select 1 as id, 'new' as v, timestamp '2024-01-02' as changed"
    project.write({"snapshots/s.sql": f"{{% snapshot s %}}{config} {sql}{{% endsnapshot %}}"}).build()
    assert project.rows("s", "v, dbt_valid_to is null as is_open") == [("new", True), ("old", False)]
