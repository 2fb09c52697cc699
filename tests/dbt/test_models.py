import shutil

import pytest
from dbt_artifacts_parser.parser import parse_catalog_v1, parse_manifest_v12, parse_run_results_v6

from crossdock.api import CrossdockError
from tests.workbench import REPOSITORY, statuses

both = pytest.mark.engines("duckdb", "postgres")
postgres = pytest.mark.engines("postgres")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"models/m.py": "def model(dbt, session):\n    return dbt.ref('ok')"}, "Python model"),
        ({"models/m.sql": "{{ config(materialized='tabel') }}"}, "Did you mean 'table'?"),
        (
            {"macros/m.sql": "{% macro duckdb__create_view_as(relation, sql) %}{% endmacro %}"},
            "macros/m.sql:1: 'duckdb__create_view_as' overrides",
        ),
        ({"models/m.sql": "{{ config(materialized='incremental', merge_clauses={}) }}"}, "merge_clauses"),
        ({"models/m.sql": "{{ config(materialized='incremental', on_schema_change='sync') }}"}, "on_schema_change"),
        ({"snapshots/s.sql": "{% snapshot s %}{{ config(strategy='mine') }}{% endsnapshot %}"}, "timestamp or check"),
    ],
)
def test_what_cannot_be_done_is_refused_before_anything_runs(project, files, cause):
    with pytest.raises(CrossdockError) as caught:
        project.models(ok="select 1").write(files).workspace().build()
    assert cause in str(caught.value)
    assert project.sql("select count(*) from information_schema.tables") == [(0,)]


def test_a_private_model_is_for_its_group_only(project):
    project.write({"models/g.yml": {"groups": [{"name": "g", "owner": {"name": "team"}}]}})
    project.models(a="{{ config(access='private', group='g') }}", b="{{ config(group='g') }} {{ ref('a') }}")
    assert project.ls("group:g,access:private") == ["a"]
    with pytest.raises(CrossdockError, match=r"models/c.sql: model 'a' is private"):
        project.models(c="{{ ref('a') }}").ls()


@postgres
def test_a_second_run_of_an_incremental_model_waits_for_the_first(project):
    project.models(
        m="""{{ config(materialized='incremental') }}
        select v from (select 1 as v from pg_sleep(1)) t {% if is_incremental() %} where v not in (select v from {{ this }}) {% endif %}"""
    )
    project.sql("create schema $s")
    runs = [project.start("run", "--target-path", f"target{number}") for number in range(2)]
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0, 0]
    assert project.rows("m") == [(1,)]


@postgres
def test_columns_change_under_a_view(project):
    config = "{{ config(materialized='incremental', on_schema_change='sync_all_columns') }} "
    project.models(
        m=config + "select 1 as n, cast('a' as varchar(1)) as s, 0 as gone", above="select * from {{ ref('m') }}"
    ).build()
    project.models(m=config + "select 3000000000 as n, cast('abc' as varchar(3)) as s").build()
    assert project.rows("above") == [(1, "a"), (3000000000, "abc")]


@postgres
def test_grants_indexes_and_comments(project):
    roles = [f"{project.schema}_{name}" for name in "ab"]
    project.sql(*(f"create role {role}" for role in roles))
    project.write(
        {
            "models/m.yml": {
                "models": [{"name": "m", "description": "it's \\", "columns": [{"name": "V", "description": "$$"}]}]
            }
        }
    )
    for role in roles:
        config = {
            "materialized": "table",
            "grants": {"select": [role]},
            "indexes": [{"columns": ["v"], "unique": True}],
            "persist_docs": {"relation": True, "columns": True},
        }
        project.models(m=f"{{{{ config({config}) }}}} select 1 as v").build()
    assert project.sql(
        f"select has_table_privilege('{roles[0]}', '$s.m', 'select'), has_table_privilege('{roles[1]}', '$s.m', 'select'), "
        "obj_description('$s.m'::regclass), col_description('$s.m'::regclass, 1), (select count(*) from pg_indexes where schemaname = '$s')"
    ) == [(False, True, "it's \\", "$$", 1)]
    project.sql(f"drop owned by {', '.join(roles)}", f"drop role {', '.join(roles)}")


@both
def test_empty_reads_no_rows(project):
    project.models(a="select 1 as v", b="{{ config(materialized='table') }} select * from {{ ref('a') }}").build(
        empty=True
    )
    assert (project.rows("a"), project.rows("b")) == ([(1,)], [])


def test_duckdb_reads_and_writes_files_and_attaches_databases(project, tmp_path):
    (tmp_path / "people.csv").write_text("id\n1\n2\n")
    project.use(
        project.profile
        | {
            "external_root": str(tmp_path),
            "attach": [{"path": str(tmp_path / "other.duckdb")}],
            "settings": {"TimeZone": "Asia/Tokyo"},
        }
    )
    source = {
        "name": "files",
        "meta": {"external_location": f"{tmp_path}/{{name}}.csv"},
        "tables": [{"name": "people"}],
    }
    project.write({"models/s.yml": {"sources": [source]}}).models(
        written="{{ config(materialized='external') }} select * from {{ source('files', 'people') }}",
        moved="{{ config(materialized='table', database='other') }} select id, current_setting('TimeZone') as zone from {{ ref('written') }}",
    )
    project.build()
    project.build()
    assert project.sql("select * from other.$s.moved order by id") == [(1, "Asia/Tokyo"), (2, "Asia/Tokyo")]
    assert not project.models(written="{{ config(materialized='external') }} select nope").workspace().run().ok
    assert project.sql(f"select count(*) from '{tmp_path}/written.parquet'") == [(2,)]


@both
def test_a_unit_test_runs_before_its_model_and_shows_the_difference(project):
    project.models(
        a="select 1 as id, cast('x' as varchar(1)) as word",
        m="""{{ config(materialized='incremental') }}
        select id * {{ var('times', 1) }} as id, word, '{{ mark() }}' as mark from {{ ref('a') }}
        {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}""",
    )

    def declare(expected):
        given = [
            {"input": "ref('a')", "format": "csv", "fixture": "words"},
            {"input": "this", "format": "sql", "rows": "select 1 as id"},
        ]
        overrides = {"macros": {"is_incremental": True, "mark": "fake"}, "vars": {"times": 10}}
        project.write(
            {
                "models/u.yml": {
                    "unit_tests": [
                        {
                            "name": "u",
                            "model": "m",
                            "given": given,
                            "overrides": overrides,
                            "expect": {"rows": expected},
                        }
                    ]
                }
            }
        )

    project.write(
        {
            "macros/m.sql": "{% macro mark() %}real{% endmacro %}",
            "tests/fixtures/words.csv": "id,word\n1,old\n2,it's\n3,\n",
        }
    )
    declare([{"id": 20, "word": "it's", "mark": "fake"}, {"id": 31, "mark": "fake"}])
    report = project.workspace().build()
    assert statuses(report) == {"a": "success", "u": "fail", "m": "skipped"}
    assert "expected, but missing: 31, None, fake\n  not expected: 30, None, fake" in report["u"].message
    declare([{"id": 20, "word": "it's", "mark": "fake"}, {"id": 30, "mark": "fake"}])
    project.build()
    assert project.rows("m") == [(1, "x", "real")]


@both
def test_every_artifact_fits_its_schema(project):
    shutil.copytree(REPOSITORY / "tests/parity/fixture", project.folder, dirs_exist_ok=True)
    project.use(project.profile, "parity")
    project.write(
        {
            "models/s.yml": {"sources": [{"name": "s", "schema": project.schema, "tables": [{"name": "audit"}]}]},
            "models/off.sql": "{{ config(enabled=false) }}",
        }
    )
    project.cli("build", "--event-time-start", "2024-01-01", "--event-time-end", "2024-01-03")
    parse_run_results_v6(project.artifact("run_results.json"))
    manifest = parse_manifest_v12(project.artifact("manifest.json"))
    assert manifest.parent_map["exposure.fixture.board"] == ["model.fixture.labelled.v2"]
    project.cli("docs", "generate")
    catalog = parse_catalog_v1(project.artifact("catalog.json"))
    assert list(catalog.nodes["model.fixture.labelled.v1"].columns) == ["id", "label"]
    assert list(catalog.sources) == ["source.fixture.s.audit"]
    assert project.ls("labelled,version:prerelease", indirect_selection="empty") == ["labelled"]


@pytest.mark.engines("duckdb", "postgres")
def test_an_override_of_the_merge_macro_is_called(project):
    project.write(
        {
            "macros/m.sql": "{% macro default__get_merge_sql(target, source, key, columns, predicates) %}"
            "{{ dbt.default__get_merge_sql(target, source, key, columns, ['DBT_INTERNAL_DEST.v > 5']) }}{% endmacro %}"
        }
    )
    project.models(
        m="{{ config(materialized='incremental', incremental_strategy='merge', unique_key='v') }}select 1 as v"
    )
    project.build()
    project.build()
    assert project.rows("m") == [(1,), (1,)]


def test_nodes_start_level_by_level_so_that_an_undeclared_input_is_there(project):
    project.models(
        a="select 1 as v",
        b="select * from {{ ref('a') }}, {{ this.schema }}.z",
        c="select 1 as v from {{ ref('b') }}",
        z="select 2 as w",
    )
    assert project.workspace(threads=1).build().ok
