"""What a project is made of. Nodes are plain data, so a format can cache them."""

from datetime import timedelta
from enum import StrEnum
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from crossdock.project.relation import Relation

DEFAULT_CONNECTION = "default"


class NodeKind(StrEnum):
    SOURCE = "source"
    SEED = "seed"
    MODEL = "model"
    SNAPSHOT = "snapshot"
    TEST = "test"
    UNIT_TEST = "unit_test"
    ANALYSIS = "analysis"
    EXPOSURE = "exposure"
    OPERATION = "operation"


TEST_KINDS = frozenset({NodeKind.TEST, NodeKind.UNIT_TEST})
DATA_KINDS = frozenset({NodeKind.SEED, NodeKind.MODEL, NodeKind.SNAPSHOT})


class Threshold(Struct, frozen=True, forbid_unknown_fields=True):
    count: Annotated[int, Meta(ge=0, le=999_999_999)]
    period: Literal["minute", "hour", "day"]

    @property
    def duration(self) -> timedelta:
        return timedelta(**{f"{self.period}s": self.count})

    def __str__(self) -> str:
        return f"{self.count} {self.period}{'' if self.count == 1 else 's'}"


class FreshnessPolicy(Struct, frozen=True, omit_defaults=True):
    """How a source's age is read and judged. With neither `field` nor `query`, metadata is read."""

    warn_after: Threshold | None = None
    error_after: Threshold | None = None
    field: str | None = None
    filter: str | None = None
    query: str | None = None
    timezone: str = "UTC"
    # A policy that was written wrongly fails its own check and leaves every other command usable.
    problem: str | None = None


class Node(Struct, kw_only=True, omit_defaults=True):
    id: str
    kind: NodeKind
    name: str
    package: str
    file: str
    # Package, folders and name: what dotted selectors match.
    path: list[str]
    relation: Relation | None = None
    materialization: str | None = None
    connection: str = DEFAULT_CONNECTION
    depends_on: list[str] = field(default_factory=list)
    config: dict[str, Any] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    description: str = ""
    described_in: str | None = None
    columns: dict[str, dict[str, Any]] = field(default_factory=dict)
    freshness: FreshnessPolicy | None = None
    # Whatever else the format needs in order to compile the node. The kernel never looks inside.
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def output(self) -> Relation | None:
        """The relation that running this node writes, if it writes one."""
        writes = self.config.get("store_failures") if self.kind is NodeKind.TEST else self.kind in DATA_KINDS
        return self.relation if writes and self.materialization else None

    @property
    def label(self) -> str:
        """The name that people know the node by."""
        return ".".join(self.path[-2:]) if self.kind is NodeKind.SOURCE else self.name
