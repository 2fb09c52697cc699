import shutil
from decimal import Decimal

import pytest

from tests.workbench import EXAMPLE, statuses

both = pytest.mark.engines("duckdb", "postgres")


@pytest.mark.engines
def test_the_example_builds_and_is_fresh(project):
    shutil.copytree(EXAMPLE, project.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("target"))
    project.use(project.profile, "shop")
    for _first_then_over_itself in range(2):
        assert "Done. PASS=17 WARN=0 ERROR=0 SKIP=0" in project.cli("build").stdout
    assert project.rows("customers", "customer_id, lifetime_value") == [(1, 12.5), (2, 25.75), (3, 120), (4, 0)]
    assert set(statuses(project.workspace().freshness()).values()) == {"pass"}


def test_the_example_goes_stale(project):
    shutil.copytree(EXAMPLE, project.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("target"))
    project.use(project.profile, "shop")
    project.build()
    project.sql("update $s_raw.raw_orders set loaded_at = loaded_at - interval 2 day")
    assert project.workspace().freshness()["shop.orders"].status == "error"


@both
def test_a_failure_skips_only_what_depends_on_it(project):
    project.models(
        bad="select nope",
        child="select * from {{ ref('bad') }}",
        grandchild="select * from {{ ref('child') }}",
        other="select 1 as x",
    )
    report = project.workspace().run(exclude="child")
    assert statuses(report) == {"bad": "error", "grandchild": "skipped", "other": "success"}
    assert report["bad"].message.startswith("models/bad.sql: ")


@both
def test_failed_tests_hold_back_what_is_downstream_of_all_that_they_read(project):
    tests = [{"relationships": {"to": "ref('b')", "field": "id", "name": "a_in_b"}}]
    project.models(
        a="select 1 as id",
        b="select 2 as id",
        only_a="select * from {{ ref('a') }}",
        of_both="select * from {{ ref('only_a') }} union all select * from {{ ref('b') }}",
        of_source="select * from {{ source('s', 't') }}",
    )
    table = {"name": "t", "columns": [{"name": "id", "tests": [{"not_null": {"name": "t_filled"}}]}]}
    project.write(
        {
            "models/p.yml": {
                "models": [{"name": "a", "columns": [{"name": "id", "tests": tests}]}],
                "sources": [{"name": "s", "schema": project.schema, "tables": [table]}],
            }
        }
    )
    project.sql("create schema $s", "create table $s.t as select cast(null as integer) as id")
    assert statuses(project.workspace().build()) == {
        **dict.fromkeys(["a", "b", "only_a"], "success"),
        **dict.fromkeys(["a_in_b", "t_filled"], "fail"),
        **dict.fromkeys(["of_both", "of_source"], "skipped"),
    }


@both
def test_tests_count_their_failures(project):
    project.write(
        {
            "seeds/t.csv": "id,kind\n1,a\n1,b\n2,c\n,d\n",
            "tests/singular.sql": "select * from {{ ref('t') }} where kind > 'a';",
            "tests/generic/g.sql": "{% test below(model, column_name, top) %}{{ config(severity='warn') }}select * from {{ model }} where {{ column_name }} >= {{ top }}{% endtest %}",
            "seeds/t.yml": """
            seeds:
              - name: t
                columns:
                  - name: id
                    data_tests:
                      - unique
                      - not_null
                      - below: {arguments: {top: 2}}
                      - not_null: {name: filtered, config: {where: "kind <> 'd'"}}
                      - below: {name: tolerant, top: 0, config: {severity: error, error_if: '>3', warn_if: '>2'}}
                      - below: {name: capped, top: 0, limit: 2}
                      - below: {name: summed, top: 0, fail_calc: sum(id), store_failures: true}
                  - name: kind
                    data_tests:
                      - accepted_values: {name: kinds, values: [a, b]}
            """,
        }
    )
    found = {result.node.name: (result.status, result.failures) for result in project.workspace().build().results}
    assert found == {
        "t": ("success", None),
        "singular": ("fail", 3),
        "unique_t_id": ("fail", 1),
        "not_null_t_id": ("fail", 1),
        "below_t_id__2": ("warn", 1),
        "filtered": ("pass", 0),
        "tolerant": ("warn", 3),
        "capped": ("warn", 2),
        "summed": ("warn", 4),
        "kinds": ("fail", 2),
    }
    assert project.sql("select count(*) from $s_dbt_test__audit.summed") == [(3,)]
    assert project.workspace(warn_error=True).test("capped")["capped"].status == "fail"


@both
def test_a_relation_changes_kind_and_shape_under_its_dependants(project):
    for kind, value in (("view", "1"), ("table", "2"), ("table", "'x'"), ("view", "3.5"), ("view", "4.5")):
        project.models(
            a=f"{{{{ config(materialized='{kind}') }}}} select {value} as v", b="select * from {{ ref('a') }}"
        )
        project.build()
        assert project.relations() == {"a": kind, "b": "view"}
    assert project.rows("b") == [(Decimal("4.5"),)]


@both
def test_sql_reaches_the_warehouse_as_written(project):
    project.models(a="select '100% :x %s %% ?; -- no' as v; -- the end\n")
    project.build()
    assert project.rows("a") == [("100% :x %s %% ?; -- no",)]


def test_an_in_memory_database_is_shared_by_threads_and_lasts_for_a_with_block(project):
    project.use({"type": "duckdb", "schema": "main"})
    project.models(a="select 1 as v", b="select * from {{ ref('a') }}", c="select * from {{ ref('a') }}")
    with project.workspace() as workspace:
        assert workspace.build().ok
        assert workspace.show("c")[0].rows == [(1,)]
