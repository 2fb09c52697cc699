"""Reading a query on a thread of its own, a few batches ahead of whoever uses the rows."""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

import pyarrow as pa

from crossdock.adapter import Connection

# Gives the calling thread a connection for the length of a block, and discards it if the block fails.
Lease = Callable[[], AbstractContextManager[Connection]]
_AHEAD = 2
_BATCH_ROWS = 131_072


class _AbandonedError(Exception):
    pass


@contextmanager
def read_ahead(lease: Lease, sql: str) -> Iterator[pa.RecordBatchReader]:
    items: queue.Queue[pa.Schema | pa.RecordBatch | BaseException | None] = queue.Queue(_AHEAD)
    abandoned = threading.Event()

    def produce() -> None:
        try:
            with lease() as connection:
                reader = connection.stream(sql)
                items.put(reader.schema)
                for batch in reader:
                    for start in range(0, batch.num_rows, _BATCH_ROWS):
                        if abandoned.is_set():
                            raise _AbandonedError
                        items.put(batch.slice(start, _BATCH_ROWS))
            items.put(None)
        except BaseException as error:
            items.put(error)

    def consume() -> Iterator[pa.Schema | pa.RecordBatch]:
        while (item := items.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item

    thread = threading.Thread(target=produce, daemon=True)
    thread.start()
    try:
        received = consume()
        schema = next(received)
        assert isinstance(schema, pa.Schema)
        yield pa.RecordBatchReader.from_batches(schema, (item for item in received if isinstance(item, pa.RecordBatch)))
    finally:
        abandoned.set()
        while thread.is_alive():
            while not items.empty():
                items.get()
            thread.join(0.05)
