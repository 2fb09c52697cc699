import pytest

from crossdock.api import CrossdockError, Workspace

OFFLINE_POSTGRES = {
    "type": "postgres",
    "dbname": "analytics",
    "schema": "dev",
    "password": "{{ env_var('UNSET_PASSWORD') }}",
}


def failure(project, **settings):
    with pytest.raises(CrossdockError) as caught:
        project.workspace(**settings).parse()
    return str(caught.value)


def test_a_source_compiles_to_its_identifier_with_no_connection(project):
    project.use(OFFLINE_POSTGRES)
    project.write(
        {
            "models/anything.yml": """
            sources:
              - name: event_data
                database: raw
                schema: snowplow
                tables: [{name: events, identifier: snowplow_events}]
              - name: billing
                tables: [{name: invoices}]
              - name: bare
                quoting: {database: false, schema: false}
                tables: [{name: t, quoting: {identifier: false}}]
            """
        }
    )
    assert project.compiled("{{ source('event_data', 'events') }}") == '"raw"."snowplow"."snowplow_events"'
    assert project.compiled("{{ source('billing', 'invoices') }}") == '"analytics"."billing"."invoices"'
    assert project.compiled("{{ source('bare', 't') }}") == "analytics.bare.t"


def test_a_name_is_text_however_yaml_would_read_it(project):
    project.write({"models/s.yml": "sources: [{name: 2024, tables: [{name: on}, {name: no, identifier: 010}]}]"})
    assert project.compiled("{{ source('2024', 'on').name }} {{ source('2024', 'no').name }}") == "on 010"


def test_an_unset_credential_is_reported_only_on_connecting(project):
    project.use(OFFLINE_POSTGRES)
    project.models(a="select 1")
    assert project.ls() == ["a"]
    with pytest.raises(CrossdockError, match=r"profiles.yml: the environment variable UNSET_PASSWORD is not set"):
        project.workspace().run()


@pytest.mark.engines("duckdb", "postgres")
def test_a_staging_model_builds_where_its_folder_and_the_naming_macros_say(project):
    project.configure(
        models={"demo": {"+materialized": "table", "staging": {"materialized": "view", "+schema": "stage"}}}
    )
    project.write(
        {
            "macros/names.sql": """
            {% macro generate_schema_name(custom, node) %} {{ target.schema }}_{{ custom }}_{{ node.resource_type }} {% endmacro %}
            {% macro generate_alias_name(custom, node) %} {{ node.name | replace('stg_', '') }} {% endmacro %}
            {% macro dollars(column) %}cast({{ column }} as numeric(10, 2)) * 2{% endmacro %}
            """,
            "models/staging/stg_pay.sql": "select cast(id as integer) as id, {{ dollars('c') }} as d from {{ source('s', 'pay') }}",
            "models/s.yml": {"sources": [{"name": "s", "schema": project.schema, "tables": [{"name": "pay"}]}]},
        }
    )
    project.sql("create schema $s", "create table $s.pay as select '7' as id, '1.25' as c")
    project.build()
    assert project.relations(f"{project.schema}_stage_model") == {"pay": "view"}
    assert project.sql("select * from $s_stage_model.pay") == [(7, 2.5)]


def test_configs_go_from_project_to_yaml_to_file(project):
    project.configure(
        models={"+tags": "a", "+meta": {"x": 1, "y": 1}, "demo": {"+schema": "project", "+alias": "project"}}
    )
    project.write(
        {
            "models/m.yml": {
                "models": [
                    {"name": "m", "config": {"tags": ["b"], "meta": {"y": 2}, "alias": "yaml", "schema": "yaml"}}
                ]
            }
        }
    )
    project.models(m="{{ config(alias='file', tags='c') }} select 1")
    (node,) = project.workspace().ls()
    assert (node.tags, node.config["meta"]) == (["a", "b", "c"], {"x": 1, "y": 2})
    assert (node.relation.schema, node.relation.name) == (f"{project.schema}_yaml", "file")


def test_vars_go_from_global_to_scoped_to_command_line(project):
    project.configure(vars={"a": 1, "b": 1, "c": 1, "t": "{{ target.name }}", "demo": {"b": 2, "c": 2}})
    sql = "{{ var('a') }}{{ var('b') }}{{ var('c') }}{{ var('d', 4) }}{{ var('t') }}"
    assert project.compiled(sql, vars={"c": 3}) == "1234dev"


def test_a_switch_from_the_environment_is_not_just_truthy_text(project):
    project.configure(models={"+enabled": "{{ env_var('ON') }}"})
    project.models(a="select 1")
    assert [len(project.workspace(env={"ON": value}).ls()) for value in ("true", "False")] == [1, 0]


def test_dispatch_prefers_the_adapter_then_the_default(project):
    project.write(
        {"macros/m.sql": "{% macro default__f() %}any{% endmacro %}{% macro postgres__f() %}pg{% endmacro %}"}
    )
    assert project.compiled("{{ adapter.dispatch('f')() }} {{ current_timestamp() }}") == "any now()"
    project.use(OFFLINE_POSTGRES)
    assert project.compiled("{{ adapter.dispatch('f')() }}") == "pg"


def test_a_macro_can_call_itself_and_return_values(project):
    project.write({"macros/m.sql": "{% macro f(n) %}{{ return(n * f(n - 1) if n else 1) }}{% endmacro %}"})
    assert project.compiled("{{ f(5) }}") == "120"


def test_doc_blocks_fill_descriptions(project):
    project.models(m="select 1")
    project.write(
        {
            "models/d.md": "{% docs about %}\nIt's {% raw %}{{ this }}{% endraw %}.\n{% enddocs %}",
            "models/m.yml": {"models": [{"name": "m", "description": "{{ doc('about') }}"}]},
        }
    )
    assert project.workspace().ls()[0].description == "It's {{ this }}."


SOURCE = {"sources": [{"name": "shop", "tables": [{"name": "orders"}]}]}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"models/a.sql": "\n\nselect * from\n{{ ref('ordrs') }}", "models/orders.sql": "select 1"},
            ["models/a.sql:4", "Did you mean 'orders'?"],
        ),
        (
            {"models/a.sql": "{{ source('shop', 'order') }}", "models/s.yml": SOURCE},
            ["models/a.sql:1", "'shop.orders'"],
        ),
        ({"models/a.sql": "{{ ref('b') }}", "models/b.sql": "{{ ref('a') }}"}, ["cycle", "a -> b"]),
        ({"models/a.sql": "select 1", "models/x/a.sql": "select 1"}, ["models/a.sql", "models/x/a.sql"]),
        ({"models/a.sql": "select 1", "seeds/a.csv": "x\n1"}, ["models/a.sql", "seeds/a.csv"]),
        ({"models/a.sql": "select 1", "models/b.sql": "{{ config(alias='A') }}"}, ["would both be built as"]),
        ({"models/a.sql": "{{ ref('b') }}", "models/b.sql": "{{ config(enabled=false) }}"}, ["ref('b') is disabled"]),
        ({"models/a.sql": "select\n{% if %}"}, ["models/a.sql:2", "invalid Jinja"]),
        (
            {"models/a.sql": "{{ m() }}", "macros/m.sql": "\n{% macro m() %}\n'a'\n{{ 1 / 0 }}{% endmacro %}"},
            ["macros/m.sql:4", "division"],
        ),
        (
            {"models/a.sql": "\n{{ m(1) }}", "macros/m.sql": "{% macro m() %}{% endmacro %}"},
            ["models/a.sql:2", "macro 'm' takes"],
        ),
        ({"models/a.sql": "{{ m() }}", "macros/m.sql": "{% macro m() %}{{ m() }}{% endmacro %}"}, ["nest too deeply"]),
        ({"macros/m.sql": "{% macro m() %}"}, ["macros/m.sql:1", "no {% endmacro %}"]),
        ({"models/a.yml": b"models:\n\t- name: a"}, ["models/a.yml:2", "tabs"]),
        ({"models/a.yml": "models: {name: a}"}, ["models/a.yml", "must hold a list"]),
        ({"models/s.yml": SOURCE, "models/t.yml": SOURCE}, ["models/s.yml", "models/t.yml", "shop.orders"]),
        ({"models/a.sql": "{{ env_var('NOT_SET_ANYWHERE') }}"}, ["models/a.sql:1", "NOT_SET_ANYWHERE"]),
    ],
)
def test_a_mistake_names_its_place_and_cause(project, files, expected):
    message = failure(project.write(files))
    assert [part for part in expected if part not in message] == [], message


def test_what_matches_nothing_is_a_warning(project):
    project.configure(models={"demo": {"stagign": {"+schema": "x"}}})
    project.models(a="select 1").write({"models/a.yml": {"models": [{"name": "a", "colums": []}, {"name": "gone"}]}})
    for _cold_then_cached in range(2):
        project.messages.clear()
        assert project.ls() == ["a"]
        assert [word in " ".join(project.warnings) for word in ("models.demo.stagign", "'columns'", "'gone'")] == [
            True
        ] * 3
    assert "--warn-error" in failure(project, warn_error=True)


def test_profiles_are_searched_here_then_at_home_then_in_the_project(project, tmp_path, monkeypatch):
    for place in ("here", "home/.dbt", "project"):
        project.write(
            {f"../{place}/profiles.yml": {"demo": {"outputs": {"default": {"type": "duckdb", "schema": place}}}}}
        )
    monkeypatch.chdir(tmp_path / "here")
    for place in ("here", "home/.dbt", "project"):
        (target,) = Workspace(project.folder, env={"HOME": str(tmp_path / "home")}).targets().values()
        assert target.profile.schema == place
        (tmp_path / place / "profiles.yml").unlink()


def test_an_unknown_target_or_adapter_says_what_to_do(project):
    assert "Did you mean 'dev'?" in failure(project, target="deb")
    project.use({"type": "teradata", "schema": "x"})
    assert "crossdock-teradata" in failure(project)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_are_read_however_they_were_saved(project, encoding):
    project.write(
        {
            "models/año fiscal/a.sql": "select 'Zürich €' as city;\r\n-- done\r\n".encode(encoding),
            "models/a.yml": "models:\r\n  - name: a\r\n    description: café\r\n".encode(encoding),
        }
    )
    assert project.build()["a"].node.description == "café"
    assert project.rows("a") == [("Zürich €",)]


def test_as_bool_fails_only_as_a_final_value(project):
    project.models(m="select 1 as v")
    project.configure(models={"+enabled": "{{ target.type == 'snowflake' | as_bool }}"})
    assert project.ls() == []
    project.configure(models={"+enabled": "{{ 'maybe' | as_bool }}"})
    with pytest.raises(CrossdockError, match="as_bool needs true or false"):
        project.ls()
