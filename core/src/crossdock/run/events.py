"""What happens during a command. Listeners get events one at a time, with secrets already removed."""

from dataclasses import dataclass
from typing import Literal

from crossdock.project.nodes import Node
from crossdock.run.results import Report, Result


@dataclass(frozen=True)
class Message:
    text: str
    level: Literal["debug", "info", "warn", "print"] = "info"


@dataclass(frozen=True)
class RunStarted:
    command: str
    nodes: list[Node]
    target: str
    threads: int
    invocation_id: str


@dataclass(frozen=True)
class NodeStarted:
    node: Node


@dataclass(frozen=True)
class NodeProgress:
    node: Node
    rows: int


@dataclass(frozen=True)
class NodeFinished:
    result: Result


@dataclass(frozen=True)
class RunFinished:
    report: Report


Event = Message | RunStarted | NodeStarted | NodeProgress | NodeFinished | RunFinished
