"""YAML and SQL as people type them."""

import os

import pytest

from crossdock.api import CrossdockError

SOURCE = "sources:\n- name: s\n  loaded_at_field: at\n  freshness: {warn_after: %s}\n  tables: [{name: t}]\n"
UNIT_TEST = "unit_tests:\n- {name: u, model: b, given: [{input: ref('a'), format: csv, fixture: %s}], expect: {rows: [{id: 1, city: Köln}]}}"


@pytest.mark.parametrize("ending", [";", ";\n-- done", " -- done", "; /* a; b */\n", "\r\n;\r\n", "\r-- a\r"])
def test_a_query_may_end_as_it_would_in_an_editor(project, ending):
    kinds = ("view", "table", "incremental", "ephemeral")
    project.write(
        {
            f"models/año 2024/{kind}_.sql": f"{{{{ config(materialized='{kind}') }}}}select\t1 as id{ending}".encode()
            for kind in kinds
        }
        | {
            "models/top.sql": "select * from {{ ref('ephemeral_') }}",
            "tests/t.sql": f"select 1 where false{ending}".encode(),
        }
    )
    project.build()
    assert project.rows("top") == project.rows("table_") == [(1,)]


def test_empty_files_are_passed_over_but_an_empty_query_is_named(project):
    quiet = "models/p.yml models/d.md macros/m.sql snapshots/s.sql crossdock.yml selectors.yml packages.yml vars.yml"
    project.write(dict.fromkeys([*quiet.split(), "models/a.sql", "tests/t.sql"], ""))
    assert sorted(result.message.splitlines()[0] for result in project.workspace().build().results) == [
        "models/a.sql: holds no query",
        "tests/t.sql: holds no query",
    ]


def test_a_repeated_key_is_reported_and_a_merged_one_is_not(project):
    text = "anchors: [&b {name: x, description: base}]\nmodels:\n- <<: *b\n  name: a\n  description: one\n  description: two\n"
    project.models(a="select 1").write({"models/p.yml": text})
    for _cold_then_cached in range(2):
        project.messages.clear()
        assert project.workspace().ls()[0].description == "two"
        assert [warning.partition(" is ")[0] for warning in project.warnings] == [
            "models/p.yml:6: the key 'description'"
        ]


@pytest.mark.parametrize("file", ["dbt_project.yml", "profiles.yml", "selectors.yml", "packages.yml", "vars.yml"])
def test_every_file_reports_a_repeated_key(project, file):
    with open(project.folder / file, "a") as opened:
        opened.write("x: 1\nx: 2\n")
    project.ls()
    assert [warning for warning in project.warnings if file in warning and "'x' is repeated" in warning]


@pytest.mark.parametrize("written", ["{count: '12', period: hour}", "{count: 12, period: Hours}"])
def test_a_threshold_may_be_spelled_loosely(project, written):
    def policy(text):
        return project.write({"models/s.yml": SOURCE % text}).workspace().ls()[0].freshness

    assert policy(written) == policy("{count: 12, period: hour}")


@pytest.mark.parametrize("written", ["0123", "2024_01", "1.10", "12:30", "0x1F", "2024-01-02", "1234"])
def test_a_password_or_schema_that_looks_like_a_number_is_kept_as_typed(project, written):
    output = f"type: postgres\n      dbname: d\n      schema: {written}\n      password: {written}\n      port: 5433"
    project.write({"profiles.yml": f"demo:\n  outputs:\n    default:\n      {output}"})
    (target,) = project.workspace().targets().values()
    assert (target.profile.password, target.profile.schema, target.profile.port) == (written, written, 5433)


def test_odd_scalars_survive_the_cache(project):
    project.models(a="select 1").write({"models/p.yml": f"models: [{{name: a, meta: {{n: {'9' * 25}, op: =}}}}]"})
    assert project.workspace().ls()[0].config["meta"] == {"n": "9" * 25, "op": "="}


@pytest.mark.parametrize("saved", ["id,city\r1,Köln\r", "id;city\n1;Köln\n  \n", "id , city,\n1,Köln,\n"])
def test_a_fixture_is_read_as_a_seed_is(project, saved):
    project.models(a="select 2 as id, 'x' as city", b="select * from {{ ref('a') }}")
    project.write({"models/u.yml": UNIT_TEST % "2024", "tests/fixtures/2024.csv": saved.encode("cp1252")})
    assert project.build()["u"].status == "pass"


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("crossdock.yml", "diff: {key: a}\ndiff: {key: b}", "crossdock.yml:2: the key 'diff' is repeated"),
        ("models/p.yml", "version:\xa02\nmodels: []", "no-break space"),
        ("models/p.yml", "models: [{name: a, description: !important }]", "Put it in quotes"),
        ("models/p.yml", UNIT_TEST % "[x]", "there is no fixture"),
        ("models/c.sql", "{{ config(meta={'n': 10 ** 30}) }}", "models/c.sql: a config holds"),
        ("selectors.yml", "selectors: 7", "selectors.yml: each selector"),
        ("selectors.yml", "selectors: [{name: [x], definition: a}]", "selectors.yml: each selector"),
        (
            "selectors.yml",
            "selectors: [{name: x, default: true, definition: {method: fqn, value: a, parents: true, parents_depth: [1]}}]",
            "selectors.yml",
        ),
        (os.fsdecode(b"models/caf\xe9.sql"), "select 1", "its name is not UTF-8"),
    ],
    ids=range(9),
)
def test_a_mistake_is_one_message(project, file, text, expected):
    project.models(a="select 1", b="select 1").write({file: text})
    with pytest.raises(CrossdockError, match=expected):
        project.ls()
