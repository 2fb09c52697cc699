"""Spark inside this process: the session that is already running, or a new one."""

import threading
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
from pyspark import SparkContext  # noqa: F401 - pyspark-client lacks it, and so fails here with a clear message
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession
from pyspark.sql.conversion import LocalDataToArrowConversion

from crossdock_spark.drivers.dataframes import DataFrameDriver
from crossdock_spark.profile import SparkProfile

_BATCH_ROWS = 20_000
_starting = threading.Lock()


class SessionDriver(DataFrameDriver):
    def __init__(self, profile: SparkProfile) -> None:
        settings = profile.settings()
        with _starting:
            try:
                shared = SparkSession.active()
            except PySparkRuntimeError:
                # Some settings, such as the master, count only at the start.
                shared = SparkSession.Builder().enableHiveSupport().config(map=dict(settings)).getOrCreate()
        self.session = shared.newSession()
        self.adopt(settings)

    def table(self, frame: Any) -> pa.Table:
        table: pa.Table = frame.toArrow()
        return table

    def batches(self, frame: Any, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        # Spark holds one partition at a time for this.
        rows = frame.toLocalIterator()
        while some := list(islice(rows, _BATCH_ROWS)):
            yield from LocalDataToArrowConversion.convert(some, frame.schema, False).cast(schema).to_batches()

    def close(self) -> None:
        """Stopping would end every session in the process, and some may not be ours."""


DRIVER = SessionDriver
