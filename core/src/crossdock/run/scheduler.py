"""Running a graph of work on threads."""

import heapq
import threading
from collections.abc import Callable, Set
from dataclasses import dataclass

from crossdock.project.graph import Edges, parents_first, reverse

# A cancel can land between two statements, so it is repeated until every thread has stopped.
_CANCEL_INTERVAL = 0.2


@dataclass(kw_only=True)
class Scheduler:
    waits_for: Edges
    # The rest of the graph only passes on order and failure.
    work: Set[str]
    # Gives False on failure.
    execute: Callable[[str], bool]
    # Told of work that will not run, and of the failure that it depends on, if any.
    skip: Callable[[str, str | None], None]
    cancel: Callable[[], None]
    thread_finished: Callable[[], None]
    stopping: threading.Event
    threads: int
    fail_fast: bool = False
    # Work whose failure holds nothing back.
    tolerated: Set[str] = frozenset()

    def run(self) -> bool:
        """False if it was interrupted. A second interrupt gives up waiting for the warehouse."""
        self._dependants = reverse(self.waits_for)
        order = parents_first(self.waits_for)
        depth, height = _distances(order, self.waits_for), _distances(order[::-1], self._dependants)
        # Level by level, since projects that read a table without declaring it rely on that; then longest path first.
        self._rank = {key: (depth[key], -height[key], key) for key in order}
        self._waiting = {key: len(parents) for key, parents in self.waits_for.items()}
        self._ready = sorted(self._rank[key] for key, count in self._waiting.items() if not count)
        self._failure: dict[str, str] = {}
        self._changed = threading.Condition()
        self._crash: BaseException | None = None
        self._ended = threading.Semaphore(0)
        self._running = 0
        interrupted = False
        try:
            for number in range(min(self.threads, len(self.work))):
                self._running += 1
                threading.Thread(target=self._serve, name=f"Thread-{number + 1}", daemon=True).start()
            self._wait()
        except KeyboardInterrupt:
            interrupted = True
            self.stopping.set()
            self._wait()
        if self._crash:
            raise self._crash
        return not interrupted

    def _wait(self) -> None:
        while self._running:
            if self.stopping.is_set():
                self.cancel()
            if self._ended.acquire(timeout=_CANCEL_INTERVAL):
                self._running -= 1

    def _serve(self) -> None:
        try:
            while (key := self._next()) is not None:
                failure = self._failure.get(key)
                try:
                    if key in self.work and (failure or self.stopping.is_set()):
                        self.skip(key, failure)
                    elif key in self.work and not self.execute(key):
                        failure = None if key in self.tolerated else key
                        if self.fail_fast:
                            self.stopping.set()
                except BaseException as error:
                    self._crash = self._crash or error
                    self.stopping.set()
                self._finish(key, failure)
            self.thread_finished()
        finally:
            self._ended.release()

    def _next(self) -> str | None:
        with self._changed:
            while not self._ready and self._waiting:
                self._changed.wait()
            return heapq.heappop(self._ready)[-1] if self._ready else None

    def _finish(self, key: str, failure: str | None) -> None:
        with self._changed:
            del self._waiting[key]
            for dependant in self._dependants[key]:
                if failure:
                    self._failure.setdefault(dependant, failure)
                self._waiting[dependant] -= 1
                if not self._waiting[dependant]:
                    heapq.heappush(self._ready, self._rank[dependant])
            # This thread takes one of the ready nodes itself.
            self._changed.notify(max(0, len(self._ready) - 1) if self._waiting else self.threads)


def _distances(order: list[str], edges: Edges) -> dict[str, int]:
    """The longest way from each key along `edges`. In `order`, a key comes after those that it leads to."""
    found: dict[str, int] = {}
    for key in order:
        found[key] = 1 + max([found[neighbour] for neighbour in edges[key]], default=0)
    return found
