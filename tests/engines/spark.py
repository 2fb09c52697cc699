"""Real Spark from the pyspark package, as a Connect or a Thrift server; and Sail, which stands in for Delta."""

import importlib.util
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.engines.base import EngineUnavailableError, free_port, server_process

KNOWN_GAPS = {}
SAIL_GAPS = {
    "test_a_replacement_may_change_columns*": "Sail's `create or replace` keeps the old columns",
    "test_overwrite[*partitions]": "Sail ignores partitionOverwriteMode",
    "test_new_columns*": "Sail has no `add column`",
}
# Keeps Spark's own ports on loopback.
ENVIRONMENT = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost"}


def settings(folder):
    """For tiny data and a short life, with every file under `folder`."""
    return {
        "spark.master": "local[2]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "WARN",
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": f"-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dderby.system.home={folder}",
        "spark.sql.session.timeZone": "UTC",
        "spark.default.parallelism": "1",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.artifact.isolation.enabled": "false",
        "spark.sql.catalogImplementation": "hive",
        "spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
        "spark.hadoop.hive.exec.scratchdir": f"{folder}/hive",
        "spark.hadoop.hive.exec.local.scratchdir": f"{folder}/hive-local",
        "spark.sql.warehouse.dir": f"{folder}/warehouse",
        "spark.local.dir": f"{folder}/local",
    }


@contextmanager
def required():
    """For the servers that `conftest` does not start: one that is missing is a skip, or in CI a failure."""
    try:
        yield
    except EngineUnavailableError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


def spark_home():
    package = importlib.util.find_spec("pyspark")
    home = package and Path(package.origin).parent
    if not home or not (home / "jars").is_dir() or not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        raise EngineUnavailableError("no Spark: install pyspark and Java 17")
    return home


@contextmanager
def _server(main_class, port, own_settings):
    home = spark_home()
    with tempfile.TemporaryDirectory(prefix="crossdock-spark-") as folder:
        options = [word for pair in (settings(folder) | own_settings).items() for word in ("--conf", "=".join(pair))]
        command = [home / "bin/spark-submit", "--class", main_class, *options, "spark-internal"]
        with server_process(command, port, env=ENVIRONMENT | {"SPARK_HOME": str(home)}, cwd=folder):
            yield


def _connect_profile(port):
    return {"type": "spark", "method": "connect", "remote": f"sc://127.0.0.1:{port}"}


@contextmanager
def start():
    """Gives a profile without a schema."""
    port = free_port()
    binding = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
    }
    with _server("org.apache.spark.sql.connect.service.SparkConnectServer", port, binding):
        yield _connect_profile(port)


@contextmanager
def start_thrift():
    port = free_port()
    binding = {
        "spark.hadoop.hive.server2.thrift.bind.host": "127.0.0.1",
        "spark.hadoop.hive.server2.thrift.port": str(port),
        "spark.hadoop.hive.server2.enable.doAs": "false",
    }
    with _server("org.apache.spark.sql.hive.thriftserver.HiveThriftServer2", port, binding):
        yield {"type": "spark", "method": "thrift", "host": "127.0.0.1", "port": port, "user": "crossdock"}


@contextmanager
def start_sail():
    """Sail speaks Spark Connect and writes Delta tables, which Spark cannot do without further jars."""
    sail = shutil.which("sail", path=os.environ.get("CROSSDOCK_TEST_EMULATOR_BIN"))
    if not sail:
        raise EngineUnavailableError("no Sail: install .ci/spark-emulator.txt, and set CROSSDOCK_TEST_EMULATOR_BIN")
    port = free_port()
    command = [sail, "spark", "server", "--ip", "127.0.0.1", "--port", port]
    with tempfile.TemporaryDirectory(prefix="crossdock-sail-") as folder, server_process(command, port, cwd=folder):
        yield _connect_profile(port)
