"""Names, statements and refusals, with no server and no driver."""

import sys

import pytest

from crossdock.adapter import Column, DatabaseError, Relation, RelationKind, Replacement, Rows
from crossdock.api import CrossdockError
from tests.workbench import Workbench

pytestmark = pytest.mark.engines("spark")
TABLE = Relation("lake", "s", "m", (False, False, False), RelationKind.TABLE)


@pytest.fixture
def offline(engine, tmp_path):
    return Workbench(tmp_path, {"type": "spark", "schema": "dev"})


@pytest.fixture
def adapter(offline):
    return offline.workspace().targets().popitem()[1].adapter


@pytest.fixture
def scripted(offline, monkeypatch):
    """A connection that records statements, and answers each from the first reply that it starts with."""

    def connect(replies):
        class Driver:
            message, is_lost = str, staticmethod(lambda error: False)

            def __init__(self, profile):
                pass

            def run(self, sql):
                sent.append(sql)
                reply = next((reply for start, reply in replies.items() if sql.startswith(start)), [])
                if isinstance(reply, Exception):
                    raise reply
                return Rows(rows=reply)

        sent = []
        monkeypatch.setattr("crossdock_spark.connection.driver_class", lambda method: Driver)
        (target,) = offline.workspace().targets().values()
        return target.adapter.connect(target.profile), sent

    return connect


@pytest.mark.parametrize(
    ("profile", "name"),
    [
        ({}, "bronze.sample_orders"),
        ({"database": "dev"}, "bronze.sample_orders"),
        ({"catalog": "dev"}, "dev.bronze.sample_orders"),
    ],
)
def test_compiling_needs_no_connection_and_no_driver(offline, monkeypatch, profile, name):
    monkeypatch.setattr("crossdock_spark.connection.driver_class", None)
    offline.use(offline.profile | profile)
    offline.write({"models/s.yml": {"sources": [{"name": "bronze", "tables": [{"name": "sample_orders"}]}]}})
    assert offline.compiled("{{ source('bronze', 'sample_orders') }}") == name


def test_a_missing_driver_names_the_extra(offline, monkeypatch):
    monkeypatch.delitem(sys.modules, "crossdock_spark.drivers.thrift", raising=False)
    monkeypatch.setitem(sys.modules, "pyhive", None)
    offline.use(offline.profile | {"method": "thrift"})
    with pytest.raises(CrossdockError, match="its 'thrift' extra"):
        offline.sql("select 1")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (
            "materialized='incremental', incremental_strategy='merge', unique_key='v'",
            "Set file_format to delta or iceberg",
        ),
        (
            "materialized='incremental', incremental_strategy='delete+insert', unique_key='v', file_format='delta'",
            "no transactions",
        ),
        (
            "materialized='incremental', incremental_strategy='microbatch', event_time='v', begin='2024-01-01', batch_size='day'",
            "needs a 'partition_by'",
        ),
        ("materialized='table', file_format='hudi'", "file_format 'hudi'"),
        ("materialized='table', options={'path': 'elsewhere'}", "'path' in 'options'"),
        ("materialized='table', partition_by={'field': 'v'}", "a column or a list of columns"),
    ],
)
def test_what_cannot_work_is_refused_before_connecting(offline, config, message):
    with pytest.raises(CrossdockError, match=message):
        offline.models(m=f"{{{{ config({config}) }}}} select 1 as v").workspace().run()


def described(provider):
    return [
        ("v", "int"),
        ("", ""),
        ("# Partitioning", ""),
        ("Part 0", "days(at)"),
        ("", ""),
        ("# Detailed Table Information", ""),
        ("Provider", provider),
    ]


def test_iceberg_is_replaced_in_one_statement(adapter, scripted):
    connection, sent = scripted({"describe": described("iceberg")})
    config = {
        "file_format": "iceberg",
        "partition_by": ["days(at)"],
        "location_root": "s3://b/x/",
        "tblproperties": {"a.b": True},
    }
    adapter.steps.replace(connection, Replacement(TABLE, TABLE, config), "select 1")
    assert sent[1:] == [
        "create or replace table lake.s.m using iceberg tblproperties ('a.b' = 'true') partitioned by (days(at)) location 's3://b/x/m' as (\nselect 1\n)"
    ]
    assert connection.columns(TABLE) == [Column("v", "int")]


def test_a_change_of_format_builds_aside_first(adapter, scripted):
    connection, sent = scripted({"describe": described("parquet")})
    adapter.steps.replace(connection, Replacement(TABLE, TABLE, {"file_format": "delta"}), "select 1")
    assert [statement.split()[0] for statement in sent] == ["describe", "create", "alter", "alter", "drop"]
    assert sent[1].startswith("create table lake.s.crossdock_new_")
    assert sent[3].endswith("rename to s.m")


def test_only_a_catalog_without_views_may_fail_to_list_them(scripted):
    tables = {"show tables": [("s", "m", False), ("", "passing", True)]}
    connection, _ = scripted(tables | {"show views": Exception("Catalog lake does not support views.")})
    assert connection.list_relations("lake", "s") == [Relation("lake", "s", "m", kind=RelationKind.TABLE)]
    connection, _ = scripted(tables | {"show views": Exception("Permission denied")})
    with pytest.raises(DatabaseError, match="denied"):
        connection.list_relations("lake", "s")
