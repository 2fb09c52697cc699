"""The ways to reach Spark. Each module imports its own client library, and is imported only when it is chosen."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar

from crossdock.adapter import Column, CrossdockError, Rows, UnsupportedError
from crossdock_spark.profile import SparkProfile

if TYPE_CHECKING:
    import pyarrow as pa


class Driver(ABC):
    """One Spark session, with settings and temporary views of its own."""

    # How much Arrow data one insert takes.
    load_bytes: ClassVar[int] = 32 * 2**20

    @abstractmethod
    def __init__(self, profile: SparkProfile) -> None: ...

    @abstractmethod
    def run(self, sql: str) -> Rows:
        """A `timestamp` comes with a zone, and a `timestamp_ntz` without."""

    @abstractmethod
    def describe(self, sql: str) -> list[Column]: ...

    @abstractmethod
    def stream(self, sql: str) -> tuple["pa.Schema", Iterator["pa.RecordBatch"]]: ...

    @abstractmethod
    def offer(self, rows: "pa.Table") -> str:
        """A query that gives these rows, until the next call."""

    @abstractmethod
    def setting(self, key: str) -> str: ...

    @abstractmethod
    def configure(self, key: str, value: str) -> None: ...

    @abstractmethod
    def cancel(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def adopt(self, settings: Mapping[str, str]) -> None:
        """Apply a profile's settings, apart from those that count only when Spark starts."""
        for key, value in settings.items():
            try:
                self.configure(key, value)
            except Exception as error:
                if "Cannot modify the value" not in self.message(error):
                    self.close()
                    raise

    @staticmethod
    def message(error: Exception) -> str:
        return str(error)

    @staticmethod
    def is_lost(error: Exception) -> bool:
        """Whether the server could not be reached."""
        return isinstance(error, ConnectionError)


def driver_class(method: str) -> type[Driver]:
    if method in ("http", "odbc"):
        raise UnsupportedError(
            f"the Spark adapter does not support the method '{method}'", fix="Use connect, thrift or session."
        )
    try:
        kind: type[Driver] = import_module(f"{__name__}.{method}").DRIVER
    except ImportError as error:
        raise CrossdockError(
            f"the Spark method '{method}' lacks a library: {error}",
            fix=f"Install the adapter with its '{method}' extra.",
        ) from None
    return kind
