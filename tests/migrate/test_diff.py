import json

import pytest

from crossdock.migrate import DiffOptions, diff

BOTH = pytest.mark.engines("duckdb", "postgres")
TABLE = "{{ config(materialized='table') }}"


def either(first, second):
    return f"{{% if target.name == 'duck' %}}{first}{{% else %}}{second}{{% endif %}}"


def compared(pair, **options):
    for target in ("duck", "dev"):
        assert pair.workspace(target=target).run().ok
    return diff(pair.workspace(), "duck", "dev", options=DiffOptions(**options))


@BOTH
def test_verdicts_name_the_first_node_that_differs(pair):
    pair.models(
        same="select 1 as id",
        root=f"select id, {either(1, 2)} as v from {{{{ ref('same') }}}}",
        inlined="{{ config(materialized='ephemeral') }}select * from {{ ref('root') }}",
        heir="select * from {{ ref('inlined') }}",
        healed="select id from {{ ref('root') }}",
        second=f"select {either(1, 2)} as v from {{{{ ref('healed') }}}}",
        empty="select 1 as v where false",
        stamped=TABLE
        + "with x as (select 1 as id, now() as \"at\", random() as r, '{{ invocation_id }}' as run) select * from x",
        derived="select id, cast(\"at\" as text) as shown from {{ ref('stamped') }}",
        mixed=f"select {either(1, 2)} as v, \"at\" from {{{{ ref('stamped') }}}}",
        lonely="{{ config(enabled=target.name == 'duck') }}select 1 as v",
        wider=f"select 1 as v{either('', ', 2 as extra')}",
    )
    found = compared(pair)
    assert {result.name: result.verdict for result in found.results} == {
        **dict.fromkeys(["same", "healed"], "equal"),
        **dict.fromkeys(["root", "second", "mixed", "wider"], "different"),
        **dict.fromkeys(["empty", "stamped", "derived"], "unproven"),
        "heir": "inherited",
        "lonely": "missing",
    }
    assert found["heir"].root_causes == ["model.demo.root"]
    output = pair.cli("diff", "--from", "duck", "--to", "dev", code=1).stdout
    assert "only 'dev' has extra" in output
    assert {item["unique_id"]: item["verdict"] for item in pair.artifact("diff.json")["results"]}[
        "model.demo.heir"
    ] == "inherited"


def test_exit_codes(pair):
    pair.models(same="select 1 as v", empty="select 1 as v where false", broken="select error('no') as v from range(2)")
    compared(pair)
    for code, flags in ((0, "same empty"), (1, "same empty --strict"), (2, "empty"), (2, "same broken")):
        output = pair.cli("diff", "--from", "duck", "--to", "dev", "-s", *flags.split(), code=code).stdout
        assert ("Unproven: empty" in output) == ("empty" in flags)
    assert "two targets" in pair.cli("diff", "--from", "dev", "--to", "dev", code=2).stderr


@BOTH
@pytest.mark.parametrize("keyed", [True, False])
def test_each_column_gets_a_count_and_a_likely_cause(pair, keyed):
    columns = {
        "integer division": ("16.25", "16"),
        "scale": ("1.2346", "1.235"),
        "float width": ("cast(4.2 as real)", "cast(4.2 as double precision)"),
        "time zone": ("timestamp '2024-01-01 10:00'", "timestamp '2024-01-01 15:30'"),
        "case": ("'Ab'", "'AB'"),
        "white space": ("'a '", "'a'"),
        "NULL against empty": ("cast(null as text)", "''"),
    }
    listed = ", ".join(f'{either(*values)} as "{cause}"' for cause, values in columns.items())
    config = "{{ config(meta={'crossdock': {'diff': {'key': 'ID'}}}) }}" * keyed
    (result,) = compared(pair.models(m=f"{config}select id, {listed} from (values (1), (2)) t (id)")).results
    assert {column.name: (column.rows, column.cause) for column in result.columns} == {
        cause: (2, cause) for cause in columns
    }
    assert result.key == ["id"] * keyed
    assert (result.samples[0].from_row["case"], result.samples[0].to_row["case"]) == ("Ab", "AB")


def test_keys_come_from_unique_key_or_a_unique_test(pair):
    rows = f"select * from (values (1, 'a'), (2, {either(repr('b'), repr('c'))}), ({either(3, 4)}, 'd')) t (id, v)"
    pair.models(by_config="{{ config(unique_key='id') }}" + rows, by_test=rows)
    pair.write({"models/m.yml": {"models": [{"name": "by_test", "columns": [{"name": "id", "tests": ["unique"]}]}]}})
    for result in compared(pair).results:
        assert (result.key, result.changed, result.only_in_from, result.only_in_to) == (["id"], 1, 1, 1)


@pytest.mark.engines("postgres")
@pytest.mark.parametrize("method", ["stream", "checksum"])
def test_spelling_order_and_type_do_not_matter(pair, method):
    first = "select 1.50 as \"Price\", 2 as n, date '2024-01-01' as d, 0.1::double + 0.2 as f, 'é' as s union all select 0, 3, null, 0, 'Z'"
    second = "select 'Z' as s, 0::float as f, null::timestamp as d, 3.0 as n, 0.0000000000 as price union all select 'é', 0.3, '2024-01-01', 2, 1.5"
    (result,) = compared(pair.models(m=either(first, second)), method=method).results
    assert (result.verdict, result.method) == ("equal", method)
    assert any(note.startswith("n has equal values in different types") for note in result.notes)


def test_tolerances_and_ignored_columns(pair):
    pair.models(m=f"select {either('1.001::double', '1.002::double')} as f, {either(1.001, 1.002)} as exact")
    assert [column.name for column in compared(pair, relative_tolerance=0.01)["m"].columns] == ["exact"]
    pair.write({"crossdock.yml": {"diff": {"ignore_columns": ["EXACT"], "absolute_tolerance": 0.01}}})
    assert compared(pair)["m"].verdict == "equal"


@BOTH
def test_it_says_when_the_origin_was_built_before_its_source_changed(pair):
    pair.write({"models/s.yml": {"sources": [{"name": pair.schema, "tables": [{"name": "t"}]}]}})
    pair.models(m=TABLE + f"select * from {{{{ source('{pair.schema}', 't') }}}}")
    pair.sql("create schema $s", "create table $s.t as select 1 as v")
    pair.build()
    pair.sql("insert into $s.t values (2)")
    assert "built before its sources" in pair.cli("migrate", "--from", "dev", "--to", "duck", code=1).stdout


def test_a_template_cannot_write_while_it_is_compared(pair):
    pair.models(
        m=TABLE + f"{{% do run_query('create table log_' ~ flags.WHICH ~ ' (v int)') %}}select {either(1, 2)} as v"
    )
    assert compared(pair)["m"].verdict == "different"
    assert pair.sql("select table_name from duckdb_tables() order by 1", target="duck") == [("log_run",), ("m",)]


def test_a_secret_in_the_rows_is_not_shown_or_stored(pair, monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_X", "hunter2")
    compared(pair.models(m=f"select {either(repr('hunter2'), repr('other'))} as v"))
    output = pair.cli("diff", "--from", "duck", "--to", "dev", code=1).stdout + json.dumps(pair.artifact("diff.json"))
    assert "other" in output
    assert "hunter2" not in output
