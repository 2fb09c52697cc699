"""What the two methods that use PySpark share."""

import logging
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyspark.logger import PySparkLogger
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from crossdock.adapter import Column, Rows
from crossdock_spark.drivers import Driver

# PySpark prints each failed statement, unscrubbed and with its stack, as well as raising.
for _name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
    PySparkLogger.getLogger(_name).setLevel(logging.CRITICAL)


class DataFrameDriver(Driver):
    session: Any

    @abstractmethod
    def batches(self, frame: Any, schema: pa.Schema) -> Iterator[pa.RecordBatch]: ...

    @abstractmethod
    def table(self, frame: Any) -> pa.Table:
        """Through Arrow, because `collect` gives timestamps in this machine's zone without saying so."""

    def run(self, sql: str) -> Rows:
        table = self.table(self.session.sql(sql))
        return Rows(table.column_names, list(zip(*(column.to_pylist() for column in table.columns), strict=True)))

    def describe(self, sql: str) -> list[Column]:
        return [Column(field.name, field.dataType.simpleString()) for field in self.session.sql(sql).schema]

    def stream(self, sql: str) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        frame = self.session.sql(sql)
        schema = to_arrow_schema(frame.schema, timezone="UTC")
        return schema, self.batches(frame, schema)

    def offer(self, rows: pa.Table) -> str:
        schema = from_arrow_schema(rows.schema, prefer_timestamp_ntz=True)
        self.session.createDataFrame(rows, schema).createOrReplaceTempView("crossdock_rows")
        return "select * from crossdock_rows"

    def setting(self, key: str) -> str:
        return str(self.session.conf.get(key))

    def configure(self, key: str, value: str) -> None:
        self.session.conf.set(key, value)

    def cancel(self) -> None:
        self.session.interruptAll()
