"""Spark's own behaviour, on a real Connect server."""

import signal
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count

import pyarrow as pa
import pytest

from crossdock.adapter import DatabaseError, Relation, TransientError
from crossdock.api import CrossdockError
from crossdock.testing import plugin
from crossdock.testing.faults import Saboteur, survives
from tests.engines.base import free_port, real_account

pytestmark = pytest.mark.engines("spark")
local_files = pytest.mark.skipif(bool(real_account("spark")), reason="the server must share this machine's files")
kit, crossdock_known_gaps = plugin.kit, plugin.crossdock_known_gaps
TABLE = "{{ config(materialized='table') }} "
ENDLESS = "select max(hash(id)) as v from range(1000000000000)"
FAILS_LATE = "select cast(if(id = 2, raise_error('late'), id) as int) as v, 'a' as part from range(3)"


@pytest.fixture
def crossdock_profile(profile):
    return profile


def details(project, name):
    return {row[0]: row[1] for row in project.sql(f"describe table extended $s.{name}")}


@pytest.mark.parametrize(
    "config",
    [
        {"materialized": "table"},
        {"materialized": "incremental", "incremental_strategy": "insert_overwrite"},
        {"materialized": "incremental", "incremental_strategy": "insert_overwrite", "partition_by": "part"},
    ],
    ids=["table", "overwrite", "partitions"],
)
def test_a_query_that_fails_while_writing_keeps_the_old_rows(kit, config):
    kit.model("m", "select 7 as v, 'a' as part", **config)
    kit.build()
    kit.model("m", FAILS_LATE, **config)
    message = kit.failure()
    assert "late" in message
    assert "org.apache" not in message
    assert (kit.rows("m"), list(kit.kinds())) == ([(7, "a")], ["m"])


def test_unpartitioned_overwrite_replaces_every_row_and_survives_any_kill(kit):
    config = {"materialized": "incremental", "incremental_strategy": "insert_overwrite"}
    kit.model("m", "select cast(-1 as bigint) as v", **config)
    kit.build()
    before = -1
    for statements in count():
        kit.model("m", f"select {statements} as v", **config)
        built = survives(kit, statements, "m")
        ((now,),) = kit.rows("m")
        assert now in (statements, None if built else before)
        if built:
            break
        before = now
    assert (kit.read(kit.relation("m")).schema.types, list(kit.kinds())) == ([pa.int64()], ["m"])


@local_files
def test_a_table_under_location_root_survives_any_kill(kit, tmp_path):
    config = {"materialized": "table", "location_root": str(tmp_path / "lake"), "partition_by": "v"}
    kit.model("m", "select 0 as w, -1 as v", **config)
    kit.build()
    for statements in count():
        # Each attempt starts from whatever the last one left, so this also shows that no kill blocks a later build.
        (before,) = kit.rows("m", "v")
        kit.model("m", f"select 0 as w, {statements} as v", **config)
        built = survives(kit, statements, "m")
        assert kit.rows("m", "v") in ([(statements,)], None if built else [before])
        assert statements < 40
        if built:
            break
    assert [folder.name for folder in (tmp_path / "lake").glob("*/v=*")] == [f"v={statements}"]
    assert ([folder.name for folder in (tmp_path / "lake").iterdir()], list(kit.kinds())) == (["m"], ["m"])


@local_files
def test_location_root_overwrites_only_the_tables_own_files(project, tmp_path):
    root = tmp_path / "the lake"
    project.sql(
        "create schema $s",
        f"create table $s.carried using parquet location '{root}/carried' as select 1 as v",
        f"create table $s.theirs using parquet location '{root}/taken' as select 1 as v",
    )
    project.configure(models={"+location_root": str(root)}, seeds={"+location_root": str(root)})
    project.models(carried=TABLE + "select 2 as v", taken=TABLE + "select 2 as v").write({"seeds/s.csv": "v\n3\n"})
    for _ in range(2):
        assert "holds files that are not those of" in project.workspace().build()["taken"].message
    assert (project.rows("carried"), project.rows("s"), project.sql("select * from $s.theirs")) == (
        [(2,)],
        [(3,)],
        [(1,)],
    )
    assert sorted(folder.name for folder in root.iterdir()) == ["carried", "s", "taken"]
    assert details(project, "carried")["Type"] == "EXTERNAL"


@local_files
def test_location_root_may_be_the_schemas_own_folder(project, tmp_path):
    project.sql(f"create schema $s location '{tmp_path}/own'")
    project.configure(models={"+location_root": f"{tmp_path}/own"})
    for value in (1, 2):
        project.models(m=f"{TABLE} select {value} as v").build()
        assert project.sql(f"select * from parquet.`{tmp_path}/own/m`") == [(value,)]


def test_a_kill_is_repaired_for_readers_through_a_view_or_a_source(kit):
    kit.write(
        {
            "seeds/s.csv": "v\n1\n",
            "models/s.yml": {"sources": [{"name": "raw", "schema": kit.schema, "tables": [{"name": "s"}]}]},
        }
    )
    kit.model("staged", "select * from {{ source('raw', 's') }}")
    kit.model("reader", "select * from {{ ref('staged') }}", materialized="table")
    kit.build()
    for statements in range(20):
        with suppress(DatabaseError):
            kit.workspace(Saboteur("killed", statements).target(kit.target)).seed()
        if "s" not in kit.kinds():
            break
    assert "s" not in kit.kinds()
    kit.build("reader")
    assert kit.rows("reader") == [(1,)]


def test_a_view_that_no_longer_resolves_can_become_a_table(project):
    project.sql(
        "create schema $s",
        "create table $s.gone as select 1 as v",
        "create view $s.m as select * from $s.gone",
        "drop table $s.gone",
    )
    project.models(m=TABLE + "select 2 as v").build()
    assert (project.rows("m"), project.relations()) == ([(2,)], {"m": "table"})


def test_storage_configs_and_descriptions_reach_a_three_part_name(project):
    project.use(project.profile | {"catalog": "spark_catalog"})
    project.configure(models={"+persist_docs": {"relation": True, "columns": True}})
    columns = [{"name": "v", "description": "it's ${v}"}, {"name": "part", "description": "a partition"}]
    project.write(
        {"models/m.yml": {"models": [{"name": name, "description": "all\nof it", "columns": columns} for name in "tw"]}}
    )
    config = "file_format='orc', partition_by='part', clustered_by=['v'], buckets=2, tblproperties={'team': 'x'}, options={'compression': 'zlib'}"
    project.models(
        t=f"{{{{ config(materialized='table', {config}) }}}} select 'a' as part, 1 as v",
        w="select * from {{ ref('t') }} -- end",
    )
    project.build()
    project.build()
    table = details(project, "t")
    assert (table["Provider"], table["Num Buckets"], table["Comment"]) == ("orc", "2", "all\nof it")
    assert "team=x" in table["Table Properties"]
    assert "compression=zlib" in table["Storage Properties"]
    assert project.sql("describe $s.t")[0] == ("v", "int", "it's ${v}")
    assert project.sql("describe $s.w") == [("v", "int", "it's ${v}"), ("part", "string", "a partition")]
    assert (details(project, "w")["Comment"], project.rows("w")) == ("all\nof it", [(1, "a")])


def test_a_hive_table_carries_on_but_is_not_overwritten_as_if_partitioned(project):
    project.sql("create schema $s", "create table $s.m using hive as select 1 as v, 'a' as part")
    model = "{{{{ config(materialized='incremental', {}) }}}} select 'b' as part, 2 as v"
    project.models(m=model.format("unique_key='v'")).build()
    project.models(m=model.format("incremental_strategy='insert_overwrite', partition_by='part'"))
    assert "is not partitioned" in project.workspace().run()["m"].message
    assert project.rows("m") == [(1, "a"), (2, "b")]


def test_a_check_constraint_stops_a_build(project):
    columns = [{"name": "v", "data_type": "int"}]
    model = {
        "name": "m",
        "config": {"contract": {"enforced": True}},
        "columns": columns,
        "constraints": [{"type": "check", "expression": "v > 0"}],
    }
    project.write({"models/m.yml": {"models": [model]}}).models(m=TABLE + "select explode(array(1, null)) as v").build()
    assert "1 rows fail (v > 0)" in project.models(m=TABLE + "select 0 as v").workspace().run()["m"].message
    assert project.rows("m") == [(1,), (None,)]


def test_a_bad_cast_is_null_in_a_model_but_an_error_in_a_seed(project):
    project.configure(seeds={"+column_types": {"n": "tinyint"}})
    project.write({"seeds/s.csv": "n,two words\n1,a\n"}).models(m="select cast('x' as int) as n").build()
    message = project.write({"seeds/s.csv": "n,two words\n300,a\n"}).workspace().seed()["s"].message
    assert "not a valid tinyint: 300" in message
    assert (project.rows("s"), project.rows("m")) == ([(1, "a")], [(None,)])


def test_a_hooks_settings_last_for_its_node_only(project):
    project.models(
        a="{{ config(materialized='table', pre_hook=\"set time zone '+09:00'\") }} select current_timezone() as zone",
        b=TABLE + "select zone, current_timezone() = zone as same from {{ ref('a') }}",
    )
    assert project.workspace(threads=1).run().ok
    assert project.rows("b") == [("+09:00", False)]


def test_a_projects_own_materialization_can_use_a_temporary_relation(project):
    project.write(
        {
            "macros/refill.sql": """
                {% materialization refill, default %}
                {% set temporary = make_temp_relation(this) %}
                {% do run_query(create_table_as(true, temporary, sql)) %}
                {% do adapter.truncate_relation(this) %}
                {% call statement('main') %}insert into {{ this }} select * from {{ temporary }}{% endcall %}
                {% do adapter.drop_relation(temporary) %}
                {{ return({'relations': [this]}) }}
                {% endmaterialization %}"""
        }
    )
    project.sql("create schema $s", "create table $s.m as select 1 as v")
    project.models(m="{{ config(materialized='refill') }} select 2 as v").build()
    assert project.rows("m") == [(2,)]


def test_a_unit_test_takes_arrays_as_expressions_or_as_lists(project):
    given = [{"input": "ref('a')", "rows": [{"v": "array(1, 2)"}, {"v": [3]}]}]
    test = {"name": "counts", "model": "b", "given": given, "expect": {"rows": [{"n": 2}, {"n": 1}]}}
    project.models(a="select array(1) as v", b="select size(v) as n from {{ ref('a') }}")
    assert len(project.write({"models/u.yml": {"unit_tests": [test]}}).build().results) == 3


def test_lists_load_as_arrays(kit):
    data = pa.table({"v": [[1, None], [], None]})
    kit.load(kit.relation("t"), data)
    assert kit.read(kit.relation("t")).to_pylist() == data.to_pylist()


def test_times_keep_their_meaning_in_a_session_far_from_utc(project):
    project.use(project.profile | {"server_side_parameters": {"spark.sql.session.timeZone": "Pacific/Auckland"}})
    moment = datetime.now(UTC) - timedelta(hours=1)
    data = pa.table({"zoned": [moment], "naive": [moment.replace(tzinfo=None)], "small": pa.array([255], pa.uint8())})
    project.sql("create schema $s", "create table $s.t (zoned timestamp, naive timestamp_ntz, small smallint)")
    with project.connect()[0] as connection:
        connection.load(Relation(None, project.schema, "t"), data.to_reader())
        assert connection.stream(f"select * from {project.schema}.t").read_all().to_pylist() == data.to_pylist()
    assert project.sql("select * from $s.t") == [(moment, moment.replace(tzinfo=None), 255)]
    # Clocks in Auckland went forward between these two.
    hours = project.compiled("""select {{ dbt.datediff("'2024-09-29 01:00'", "'2024-09-29 04:00'", 'hour') }}""")
    assert project.sql(hours) == [(2,)]


def test_a_large_load_goes_in_pieces_and_streams_back_in_batches(project, monkeypatch):
    monkeypatch.setattr("crossdock_spark.drivers.Driver.load_bytes", 400_000)
    project.sql("create schema $s", "create table $s.t (n bigint)")
    sent = []
    with project.connect()[0] as connection:
        connection.before_statement = lambda sql: sent.append(sql) or sql
        connection.load(Relation(None, project.schema, "t"), pa.table({"n": range(120_000)}).to_reader())
        assert len(sent) == 3
        sizes = [batch.num_rows for batch in connection.stream(f"select * from {project.schema}.t")]
    assert (sum(sizes), len(sizes) > 1) == (120_000, True)


def test_an_interrupt_cancels_the_build_and_keeps_the_old_rows(project):
    project.models(m=TABLE + "select 1 as v").build()
    process = project.models(m=TABLE + ENDLESS).start("run", "--debug")
    next(line for line in process.stdout if ENDLESS in line)
    process.send_signal(signal.SIGINT)
    output, errors = process.communicate(timeout=60)
    assert (process.returncode, "ERROR=1" in output, "Traceback" in errors) == (1, True, False)
    assert (project.rows("m"), project.relations()) == ([(1,)], {"m": "table"})


def test_query_timeout_cancels_a_statement(project):
    project.use(project.profile | {"query_timeout": 2})
    with pytest.raises(DatabaseError, match="query_timeout of 2 s"):
        project.sql(ENDLESS)


@pytest.mark.parametrize("method", ["connect", "thrift"])
def test_a_server_that_is_down_is_retried_and_then_reported(project, monkeypatch, method):
    port, pauses = free_port(), []
    monkeypatch.setattr("crossdock_spark.connection.sleep", pauses.append)
    address = {"remote": f"sc://127.0.0.1:{port}", "host": "127.0.0.1", "port": port}
    project.use(
        {"type": "spark", "schema": "s", "method": method, "connect_retries": 2, "connect_timeout": 7, **address}
    )
    with pytest.raises(TransientError, match=str(port)):
        project.sql("select 1")
    assert pauses == [7, 7]


def test_secrets_reach_no_output(project):
    project.use(project.profile | {"server_side_parameters": {"fs.s3a.secret.key": "hunter2-key"}})
    project.models(
        m="select nope as `{{ target.get('server_side_parameters') }}`",
        n=TABLE + "select raise_error('${fs.s3a.secret.key}') || 'x' as v",
    )
    done = project.cli("run", "--debug", code=1)
    assert ("hunter2" in done.stdout, "*****" in done.stdout, done.stderr) == (False, True, "")
    project.use(project.profile | {"remote": f"sc://127.0.0.1:{free_port()}/;token=hunter2=="})
    done = project.cli("run", code=2)
    assert "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "odbc"}, "does not support the method 'odbc'"),
        ({"method": "connect"}, "needs 'remote'"),
        ({"method": "thrift"}, "needs 'host'"),
        (
            {"remote": f"sc://127.0.0.1:{free_port()}/;session_id=550e8400-e29b-41d4-a716-446655440000"},
            "may not have a session_id",
        ),
    ],
)
def test_a_profile_that_cannot_work_says_why(project, settings, message):
    project.use({"type": "spark", "schema": "s", **settings})
    with pytest.raises(CrossdockError, match=message):
        project.sql("select 1")
