import shutil
from xml.etree import ElementTree

import pytest

from crossdock.migrate import migrate
from tests.workbench import EXAMPLE


@pytest.mark.engines
def test_the_example_migrates_from_duckdb(pair, engine):
    shutil.copytree(
        EXAMPLE, pair.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("profiles.yml", "target", "*.duckdb")
    )
    assert pair.workspace(profile="demo", target="duck").build().ok
    done = migrate(pair.workspace(profile="demo"), "duck", "dev")
    if engine == "sqlite":
        assert "SQLite has no exact decimals" in done.diff["stg_payments"].message
        assert done.diff["stg_orders"].verdict == "equal"
    else:
        assert {result.name: result.message for result in done.diff.results if result.verdict != "equal"} == {}
        assert (len(done.models), done.exit_code()) == (5, 0)


@pytest.fixture
def warehouse(pair):
    """Built twice on `dev`, so that its incremental model has history."""
    pair.configure(
        on_run_start=[
            "create table if not exists {{ target.schema }}.hooks (v int); insert into {{ target.schema }}.hooks values (1)"
        ]
    )
    pair.write(
        {
            "models/s.yml": {
                "sources": [{"name": "raw", "schema": pair.schema, "tables": [{"name": "t"}, {"name": "gone"}]}]
            }
        }
    )
    pair.models(
        halves="select v / 2 as v from {{ source('raw', 't') }}",
        log="{{ config(materialized='incremental') }}select v from {{ ref('halves') }}",
        total="select sum(v) as v from {{ ref('log') }}",
    )
    pair.write(
        {
            "snapshots/s.yml": {
                "snapshots": [
                    {
                        "name": "history",
                        "relation": "ref('halves')",
                        "config": {"strategy": "check", "check_cols": "all", "unique_key": "v"},
                    }
                ]
            }
        }
    )
    pair.sql("create schema $s", "create table $s.t as select 7 as v")
    pair.build()
    pair.build()
    return pair


@pytest.mark.engines("postgres")
def test_history_is_copied_and_the_origin_is_left_alone(warehouse):
    for _ in range(2):
        output = warehouse.cli("migrate", "--from", "dev", "--to", "duck").stdout
        verdicts = {item["name"]: item["verdict"] for item in warehouse.artifact("diff.json")["results"]}
        assert verdicts == {
            "raw.t": "equal",
            "raw.gone": "unproven",
            "halves": "equal",
            "log": "copied",
            "history": "copied",
            "total": "equal",
        }
        assert output.endswith("2 of 4 models proven equal (50%)\n")
    assert "NO-OP copy of source raw.t" in output
    assert warehouse.sql("select count(*) from $s.hooks") == [(2,)]
    assert (
        warehouse.sql("select schema_name from duckdb_schemas() where schema_name like 'crossdock%'", target="duck")
        == []
    )
    assert warehouse.workspace(target="duck", dialect="postgres").build().ok
    assert warehouse.sql(
        "select v from $s.total", "select count(*), (select v from $s.total) from $s.history", target="duck"
    ) == [(1, 9)]


@pytest.mark.engines("postgres")
def test_without_translation_the_first_difference_is_named(warehouse):
    assert (
        "Root causes: halves\n"
        in warehouse.cli("migrate", "--from", "dev", "--to", "duck", "--dialect", "none", code=1).stdout
    )


@pytest.mark.engines("postgres")
def test_a_copied_model_whose_sql_cannot_run_is_not_called_copied(warehouse):
    warehouse.models(
        log="{{ config(materialized='incremental') }}select v from {{ ref('halves') }} {{ 'where soundex(v) = 1' if is_incremental() }}"
    )
    done = migrate(warehouse.workspace(), "dev", "duck")
    assert (done.diff["log"].verdict, done.exit_code()) == ("error", 2)
    assert "soundex" in done.diff["log"].message


def test_a_destination_that_shares_a_model_with_the_origin_is_refused(project):
    project.use(project.profile, others={"twin": project.profile}).models(m="select 1 as v").build()
    project.models(m="select 2 as v")
    assert "belongs to 'dev'" in project.cli("migrate", "--from", "dev", "--to", "twin", code=2).stderr
    assert project.rows("m") == [(1,)]


@pytest.mark.engines("postgres")
def test_a_matrix_gives_a_grid_junit_xml_and_a_fixture(pair, crossdock_matrix):
    pair.models(same="select 1 as v", halves="select 7 / 2 as v")
    pair.write({"tests/whole.sql": "select * from {{ ref('halves') }} where v <> 3"})
    output = pair.cli("matrix", "--targets", "dev,duck", code=1).stdout
    assert ["halves", "built", "different,", "1", "test", "failed"] in map(str.split, output.splitlines())
    suites = ElementTree.parse(pair.folder / "target/matrix.xml").getroot()
    assert [(suite.get("name"), suite.get("tests"), suite.get("failures")) for suite in suites] == [
        ("dev", "2", "0"),
        ("duck", "2", "1"),
    ]
    with pytest.raises(pytest.fail.Exception, match="halves on duck: different"):
        crossdock_matrix(pair.folder, ["dev", "duck"], profiles_dir=pair.folder)
    assert (
        crossdock_matrix(pair.folder, ["dev", "duck"], profiles_dir=pair.folder, dialect="postgres")
        .grid["halves"]["duck"]
        .outcome
        == "equal"
    )


def test_seeds_are_there_before_a_model_asks_for_them(pair):
    asks = "adapter.get_relation(this.database, this.schema, 'z') is not none"
    pair.write({"seeds/z.csv": "v\n1\n"}).models(
        a=f"{{{{ config(materialized='table') }}}}select {{{{ {asks} }}}} as v"
    )
    assert pair.workspace(target="duck").seed().ok
    assert pair.workspace(target="duck").run().ok
    assert migrate(pair.workspace(threads=1), "duck", "dev").diff["a"].verdict == "equal"
