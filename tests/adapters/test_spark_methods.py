"""The thrift and session methods: the part of the kit that depends on the driver, on real Spark."""

import pyarrow as pa
import pytest

from crossdock.adapter import Relation
from tests.engines import spark
from tests.workbench import Workbench

pytestmark = pytest.mark.engines("spark")
CHECKS = (
    "round_trip or literals or unchanged or empty_result or missing_things or failed_lookup or cancel "
    "or threads or across_zones or partition_overwrite"
)


@pytest.fixture(autouse=True)
def needs_spark(engine):
    with spark.required():
        spark.spark_home()


def check(project):
    """In a process of its own, whose zone is neither UTC nor the session's."""
    output = project.cli("adapter", "check", "-k", CHECKS, env=spark.ENVIRONMENT | {"TZ": "America/Lima"}).stdout
    assert "spark: 20 passed" in output


def test_thrift(tmp_path):
    with spark.start_thrift() as profile:
        zone = {"spark.sql.session.timeZone": "Asia/Kolkata"}
        project = Workbench(
            tmp_path, profile | {"schema": "smoke", "server_side_parameters": zone | {"spark.driver.memory": "1g"}}
        )
        check(project)
        project.sql("create schema $s", "create table $s.t (v array<bigint>)")
        with project.connect()[0] as connection:
            connection.load(Relation(None, "smoke", "t"), pa.table({"v": [[1, None], [], None]}).to_reader())
        assert project.sql("select * from $s.t order by v") == [(None,), ("[]",), ("[1,null]",)]
        assert project.sql("select current_timezone(), cast('x' as int)") == [("Asia/Kolkata", None)]


def test_session(tmp_path):
    settings = spark.settings(tmp_path) | {"spark.sql.session.timeZone": "Asia/Kolkata"}
    check(
        Workbench(
            tmp_path, {"type": "spark", "method": "session", "schema": "smoke", "server_side_parameters": settings}
        )
    )
