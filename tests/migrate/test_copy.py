import random
from decimal import Decimal

import pytest

from crossdock.migrate import copy, diff

BOTH = pytest.mark.engines("duckdb", "postgres")


def declare(pair, *names):
    return pair.write(
        {
            "models/s.yml": {
                "sources": [{"name": "raw", "schema": pair.schema, "tables": [{"name": name} for name in names]}]
            }
        }
    )


@pytest.mark.engines("postgres")
@pytest.mark.parametrize("targets", [("dev", "duck"), ("duck", "dev")])
def test_every_common_type_keeps_its_type_and_value(pair, targets):
    values = {
        "smallint": "-3",
        "bigint": "9223372036854775807",
        "numeric(20, 5)": "0.00001",
        "real": "4.2",
        "double precision": "'NaN'",
        "boolean": "false",
        "text": "'\ufeff\"a\",\n\\.\n'",
        "varchar": "''",
        "bytea": "'ab'",
        "date": "'0001-01-01'",
        "time": "'23:59:59.999999'",
        "timestamp": "'1969-12-31 23:59:59.000001'",
        "timestamptz": "'2024-01-01 00:00+05:30'",
        "uuid": "'00000000-0000-0000-0000-000000000001'",
        "json": "'{\"a\": [1, null]}'",
        "interval": "'2 days'",
        "integer[]": "array[1, null]",
        "text[]": "array['a\"b', 'NULL', '']",
    }
    row = ", ".join(f'cast({value} as {name}) as "C {at}"' for at, (name, value) in enumerate(values.items()))
    declare(pair, "t").sql(
        "create schema $s", f"create table $s.t as select {row}", "insert into $s.t default values", target=targets[0]
    )
    assert copy(pair.workspace(), *targets)["raw.t"].rows_affected == 2
    assert repr(pair.sql('select "C 0", "C 1", "C 2", "C 6", "C 7", "C 16", "C 17" from $s.t', target="dev")) == repr(
        pair.sql('select "C 0", "C 1", "C 2", "C 6", "C 7", "C 16", "C 17" from $s.t', target="duck")
    )
    (result,) = diff(pair.workspace(), *targets).results
    assert (result.verdict, result.notes) == ("equal", [])


@pytest.mark.engines("postgres")
def test_an_unconstrained_numeric_is_sized_from_its_data_or_refused(pair):
    values = {"fine": "1234567890123456789012.000000000001", "wide": "1e30 + 1e-10", "nan": "'NaN'"}
    declare(pair, *values, "endless").sql(
        "create schema $s",
        *(
            f"create table $s.{name} as select cast({value} as numeric) as v union all select 2"
            for name, value in values.items()
        ),
        "create table $s.endless as select date 'infinity' as v",
    )
    report = copy(pair.workspace(), "dev", "duck")
    assert pair.sql("select max(v) from $s.fine", target="duck") == [(Decimal(values["fine"]),)]
    assert "needs 41 digits" in report["raw.wide"].message
    assert "holds NaN" in report["raw.nan"].message
    assert "infinity" in report["raw.endless"].message
    assert pair.sql("select table_name from duckdb_tables()", target="duck") == [("fine",)]


@pytest.mark.engines("postgres", "sqlite")
def test_a_value_that_would_be_damaged_is_refused_and_the_old_table_stays(pair, engine):
    declare(pair, "t").sql("create schema $s", "create table $s.t as select 1 as v", target="duck")
    assert copy(pair.workspace(), "duck", "dev").ok
    damaged = {
        "postgres": ["'a' || chr(0)", "timestamp_ns '2020-01-01 00:00:00.000000001'"],
        "sqlite": ["'nan'::double", "1.5"],
    }
    for value in damaged[engine]:
        pair.sql(f"create or replace table $s.t as select {value} as v", target="duck")
        assert not copy(pair.workspace(), "duck", "dev", replace=True).ok
        assert pair.workspace().show("source:raw")[0].rows == [(1,)]


@BOTH
def test_an_existing_table_is_replaced_only_when_asked(pair):
    declare(pair, "t")
    for target, value in (("duck", 1), ("dev", 2)):
        pair.sql("create schema $s", f"create table $s.t as select {value} as v", target=target)
    assert "Pass --replace" in pair.cli("copy", "--from", "duck", "--to", "dev", code=1).stdout
    assert pair.sql("select * from $s.t") == [(2,)]
    assert "OK copy of source raw.t [1 rows" in pair.cli("copy", "--from", "duck", "--to", "dev", "--replace").stdout
    assert pair.sql("select * from $s.t") == [(1,)]


@pytest.mark.engines("duckdb", "postgres", "sqlite")
def test_a_relation_of_the_origin_is_never_written(project, engine):
    respelled = (
        {"host": "localhost"} if engine == "postgres" else {"path": project.profile["path"].replace("/ware", "/./ware")}
    )
    project.use(project.profile, others={"same": project.profile | respelled | {"schema": project.schema + "_b"}})
    project.write({"seeds/t.csv": "v\n1\n"}).models(m="select 2 as v")
    declare(project, "t").build()
    project.write({"crossdock.yml": {"targets": {"same": {"sources": {"raw.t": {"identifier": "m"}}}}}})
    report = copy(project.workspace(), "dev", "same", replace=True)
    assert "is one of the relations of 'dev'" in report["raw.t"].message
    assert project.rows("m") == [(2,)]


@pytest.mark.engines("postgres")
def test_decimals_of_every_scale_arrive_exactly(pair):
    draw, scales = random.Random(1), (0, 1, 2, 3, 4, 5, 9, 18, 36, 37)
    numbers = [draw.randint(-(10**digits), 10**digits) * 10 ** (digits % 3) for digits in [*range(35)] * 4]
    rows = ", ".join(
        f"({at}, "
        + ", ".join(f"cast('{Decimal(f'{number}e-{scale}'):f}' as decimal(38, {scale}))" for scale in scales)
        + ")"
        for at, number in enumerate(numbers)
    )
    declare(pair, "t").sql("create schema $s", f"create table $s.t as values {rows}", target="duck")
    assert copy(pair.workspace(), "duck", "dev").ok
    assert pair.sql("select * from $s.t order by 1") == pair.sql("select * from $s.t order by 1", target="duck")
