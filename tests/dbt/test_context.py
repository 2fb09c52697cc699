import pytest

both = pytest.mark.engines("duckdb", "postgres")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("fromjson(tojson({'a': [1]})).a", "[1]"),
        ("fromyaml(toyaml({'a': 1})).a, fromjson('{', 'bad')", "(1, 'bad')"),
        ("zip([1], [2]) | list, set([1, 1]), local_md5('')[:4]", "([(1, 2)], {1}, 'd41d')"),
        ("modules.re.sub('a+', 'b', 'caa'), modules.itertools.chain([1]) | list", "('cb', [1])"),
        ("modules.datetime.date(2024, 1, 31) + modules.datetime.timedelta(1)", "2024-02-01"),
        ("modules.pytz.timezone('Asia/Tokyo').zone, run_started_at.tzname()", "('Asia/Tokyo', 'UTC')"),
        ("flags.WHICH, flags.FULL_REFRESH, execute, project_name", "('compile', False, True, 'demo')"),
        ("api.Relation.create('d', 's', 't').quote(schema=false).include(database=false)", 's."t"'),
        (
            "api.Relation.create(schema='s', identifier='t').incorporate(path={'identifier': 'u'}, type='view').is_view",
            "True",
        ),
        (
            "api.Column('c', 'numeric', none, 5, 2).data_type, api.Column.from_description('c', 'varchar(9)').string_size()",
            "('numeric(5,2)', 9)",
        ),
        ("graph.nodes.values() | map(attribute='config.materialized') | list", "['view']"),
        ("ref('a') is mapping and ref('a').get('metadata').type", "Relation"),
        ("context['dbt']['type_int'](), [] | is_list, '1' | as_number", "('integer', True, '1')"),
    ],
)
def test_context_values(project, expression, expected):
    assert project.models(a="select 1").compiled(f"{{{{ {expression} }}}}") == expected


@both
def test_templates_can_query_and_look_up(project):
    project.models(
        a="{{ config(materialized='table') }} select 1 as id, cast(2.5 as numeric(4,1)) as n, 'x' as s"
    ).build()
    found = project.compiled(
        """
        {%- set table = run_query('select * from ' ~ ref('a')) -%}
        {%- call statement('q', fetch_result=true) %}select id from {{ ref('a') }}{% endcall -%}
        {{ table.columns[0].values() }} {{ table.rows[0].n }} {{ table.column_names }} {{ load_result('q').data }}
        {{- adapter.get_columns_in_relation(ref('a')) | selectattr('numeric_scale') | map(attribute='name') | list }}
        {{- adapter.get_relation(target.database, target.schema, 'a').type }}
        {{- adapter.get_relation(target.database, target.schema, 'b') }}
        {%- do run_query('create table ' ~ target.schema ~ '.b as select 1 as v') %}
        {{- adapter.get_relation(target.database, target.schema, 'b').type }}"""
    )
    assert found == "(1,) 2.5 ('id', 'n', 's') [(1,)]['n']tableNonetable"


def test_a_ref_that_parsing_could_not_see_says_how_to_declare_it(project):
    project.models(a="select 1", b="{% if execute %}select * from {{ ref('a') }}{% endif %}")
    assert "-- depends_on: {{ ref('a') }}" in project.workspace().run()["b"].message


@both
def test_ephemeral_models_nest_inside_a_with_clause(project):
    ephemeral = "{{ config(materialized='ephemeral') }} "
    project.models(
        one=ephemeral + "select 1 as v;",
        two=ephemeral + "with t as (select v + 1 as v from {{ ref('one') }}) select * from t",
        both="-- with a comment\nWITH recursive t as (select * from {{ ref('two') }}) select * from t union all select * from {{ ref('one') }}",
    )
    project.build()
    assert (project.rows("both"), list(project.relations())) == ([(1,), (2,)], ["both"])


@both
def test_hooks_run_in_order_and_see_the_results(project):
    def note(text):
        return f"insert into {{{{ target.schema }}}}.log select count(*), '{text}' from {{{{ target.schema }}}}.log"

    project.configure(
        on_run_start=["create table {{ target.schema }}.log (n integer, note text)", "{# nothing #}"],
        on_run_end=[note("{% for result in results %}{{ result.node.name }} {{ result.status }}{% endfor %}")],
        models={"+pre-hook": note("project"), "+post-hook": [{"sql": note("outside"), "transaction": False}]},
    )
    project.models(
        a=f'{{{{ config(pre_hook="{note("own")}", post_hook="{note("{{ this.name }}")}") }}}} select 1 as v'
    ).build()
    assert [text for (text,) in project.sql("select note from $s.log order by n")] == [
        "project",
        "own",
        "a",
        "outside",
        "a success",
    ]


@both
def test_one_models_session_does_not_leak_into_the_next(project):
    hook = "{{ config(materialized='table', pre_hook='create temporary table scratch as select 1 as v') }} select v from scratch"
    assert project.models(a=hook, b=hook).workspace(threads=1).run().ok


def test_an_operation_takes_arguments_and_fails_with_exit_1(project):
    project.write(
        {"macros/m.sql": "{% macro say(word) %}{{ print(word) }}{{ run_query('select ' ~ word) }}{% endmacro %}"}
    )
    assert project.cli("run-operation", "say", "--args", "{word: 42}").stdout == "42\n"
    assert "macros/m.sql:1" in project.cli("run-operation", "demo.say", "--args", "{word: nope}", code=1).stdout
    assert "Did you mean 'say'?" in project.cli("run-operation", "sa", code=2).stderr


def test_a_query_comment_stays_a_comment(project):
    project.configure(query_comment={"comment": "{{ node.name }} */ oops", "append": True})
    assert project.models(a="select 1 as v").workspace(log_statements=True).run().ok
    assert any(message.text.endswith("/* a * / oops */") for message in project.messages)
