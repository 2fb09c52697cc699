"""How a node's build, test or freshness check ended."""

from enum import StrEnum


class Status(StrEnum):
    SUCCESS = "success"
    PASS = "pass"
    WARN = "warn"
    FAIL = "fail"  # a test found bad rows
    ERROR = "error"  # a node could not be built, or a source is too old
    RUNTIME_ERROR = "runtime error"  # a source's age could not be read
    SKIPPED = "skipped"
    NO_OP = "no-op"  # the node only marks a place in the graph

    @property
    def failed(self) -> bool:
        return self in (Status.FAIL, Status.ERROR, Status.RUNTIME_ERROR)
