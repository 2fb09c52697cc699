"""What a command did."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from crossdock.freshness import Freshness
from crossdock.project.nodes import Node
from crossdock.project.relation import Column, Relation
from crossdock.project.status import Status


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class Result:
    node: Node
    status: Status
    message: str = ""
    started_at: datetime = field(default_factory=now)
    finished_at: datetime = field(default_factory=now)
    thread: str = "main"
    sql: str | None = None
    failures: int | None = None
    rows_affected: int | None = None
    freshness: Freshness | None = None
    # For a source that did not pass: the final models and the exposures that depend on it.
    affected: Sequence[Node] = ()

    @property
    def seconds(self) -> float:
        return (self.finished_at - self.started_at).total_seconds()


@dataclass(frozen=True)
class Described:
    node: Node
    relation: Relation
    columns: list[Column]


@dataclass(frozen=True)
class Report:
    command: str
    results: list[Result]
    started_at: datetime
    finished_at: datetime = field(default_factory=now)
    interrupted: bool = False

    @property
    def ok(self) -> bool:
        """True if everything ran to its end, and at worst gave a warning."""
        return not self.interrupted and not any(result.status.failed for result in self.results)

    @property
    def seconds(self) -> float:
        return (self.finished_at - self.started_at).total_seconds()

    @property
    def counts(self) -> Counter[Status]:
        return Counter(result.status for result in self.results)

    def __getitem__(self, name: str) -> Result:
        """The result of the node with this id or name."""
        for result in self.results:
            if name in (result.node.id, result.node.label):
                return result
        raise KeyError(name)
