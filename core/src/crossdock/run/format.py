"""What a project format supplies. The kernel runs any `Project`, whatever files it came from."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from crossdock.adapter import Adapter
from crossdock.errors import UnsupportedError, suggest
from crossdock.materialize import Job, Materialization
from crossdock.project.graph import Graph
from crossdock.project.nodes import Node
from crossdock.project.own_settings import OwnSettings, node_settings
from crossdock.project.selection import Criterion, Method, Selector
from crossdock.run.events import Event, Message
from crossdock.run.results import Described, Report
from crossdock.run.secrets import Secrets
from crossdock.run.target import Target

if TYPE_CHECKING:
    from crossdock.run.state import Run

NO_DIALECT = "none"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Where a project is, and how it is to be read and run."""

    project_dir: Path
    profiles_dir: Path | None = None
    profile: str | None = None
    # A name in the project's own profile, or a target from elsewhere.
    target: str | Target | None = None
    target_path: Path | None = None
    vars: Mapping[str, Any] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    threads: int | None = None
    # A folder with the artifacts of an earlier run.
    state: Path | None = None
    # The adapter that the project is written for; "none" turns translation off.
    dialect: str | None = None
    # What the clock reads, in the project's SQL.
    at: datetime | None = None
    warn_error: bool = False
    use_cache: bool = True
    log_statements: bool = False


@dataclass(frozen=True, kw_only=True)
class Invocation:
    """One command and its flags."""

    command: str
    select: Sequence[str] = ()
    exclude: Sequence[str] = ()
    selector: str | None = None
    # Exactly these nodes, in place of any selection.
    node_ids: Sequence[str] | None = None
    resource_types: Sequence[str] = ()
    exclude_resource_types: Sequence[str] = ()
    indirect_selection: str = "eager"
    full_refresh: bool = False
    fail_fast: bool = False
    # Build every model from none of its inputs' rows, to check the SQL alone.
    empty: bool = False
    # Read unselected inputs from where an earlier run built them, unless they exist here.
    defer: bool = False
    favor_state: bool = False
    defer_state: str | None = None
    store_failures: bool = False
    # Check the sources upstream first, and skip what depends on one that fails.
    require_fresh: bool = False
    # The window that microbatch models process, in place of the one that they would choose.
    event_time_start: datetime | None = None
    event_time_end: datetime | None = None
    # Where to write the command's result file, if not in the usual place.
    output: Path | None = None
    # The values of the flags that only this project's format has.
    format_flags: Mapping[str, Any] = field(default_factory=dict)
    id: str = field(default_factory=lambda: str(uuid.uuid4()))


@dataclass(frozen=True, kw_only=True)
class Unfinished:
    """What the last command left undone, and how it was called."""

    command: str
    options: Mapping[str, Any]
    target: str | None
    vars: Mapping[str, Any]
    state: Path | None
    dialect: str | None = None
    at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Host:
    """What the kernel lends to a format."""

    settings: Settings
    secrets: Secrets
    adapter: Callable[[str], Adapter]
    emit: Callable[[Event], None]
    own: OwnSettings = field(default_factory=OwnSettings)

    def author(self, target: Target, node: Node | None = None) -> Adapter:
        """The adapter that a node, or the project, is written for: its macros run, and its SQL is translated."""
        chosen = self.settings.dialect
        name = chosen if chosen == NO_DIALECT else (node and node_settings(node).dialect) or chosen or self.own.dialect
        return self.adapter(name) if name and name not in (NO_DIALECT, target.adapter.name) else target.adapter

    def warn(self, text: str) -> None:
        """Under `warn_error` this raises."""
        self.emit(Message(text, "warn"))


class Project(ABC):
    name: str
    nodes: Mapping[str, Node]
    # By the connection name that nodes carry.
    targets: Mapping[str, Target]
    # Where artifacts go.
    output_dir: Path

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.nodes)

    @abstractmethod
    def compile(self, node: Node, run: "Run") -> Job: ...

    @abstractmethod
    def render(self, template: str, node: Node, run: "Run") -> str:
        """Render a piece of SQL that belongs to `node`, such as a freshness query."""

    @abstractmethod
    def inline_node(self, template: str) -> Node:
        """A node for SQL that was typed on the command line."""

    def reference(self, node: Node, run: "Run") -> str:
        """How the user's SQL names this node's rows."""
        assert node.relation is not None
        return run.author(node).dialect.render(node.relation)

    def unique_keys(self, node: Node) -> list[list[str]]:
        """Sets of columns that the project says identify a row, best first."""
        key = node.config.get("unique_key") or []
        return [[str(name) for name in key] if isinstance(key, list) else str(key).split(",")]

    def clock_marks(self) -> list[str]:
        """Text by which the time of this run shows in compiled SQL, if templates can put it there."""
        return []

    def with_default_selection(self, invocation: Invocation) -> Invocation:
        """Add what the project's own settings always select or exclude."""
        return invocation

    def selection_methods(self) -> Mapping[str, Method]:
        return {}

    def named_selector(self, name: str | None) -> Selector | None:
        """One that the project defines; with no name, its default."""
        if name:
            raise UnsupportedError("this kind of project has no named selectors")
        return None

    def operation_node(self, name: str, arguments: Mapping[str, Any]) -> Node:
        """A node that calls one of the project's macros when it is compiled."""
        raise UnsupportedError("this kind of project has no operations")

    def annotate(self, sql: str, node: Node, run: "Run") -> str:
        """Add the project's query comment, if it has one, to a statement."""
        return sql

    def write_catalog(self, relations: Sequence[Described]) -> None:  # noqa: B027 - optional
        """Record what the warehouse holds."""

    def explain_unmatched(self, criterion: Criterion) -> str:
        """A warning for a selector that chose nothing."""
        by_name = criterion.method in ("fqn", "source")
        hint = suggest(criterion.value, (node.label for node in self.nodes.values())) if by_name else None
        text = criterion.value if criterion.method == "fqn" else f"{criterion.method}:{criterion.value}"
        return f"'{text}' does not match any enabled node. {hint or ''}".strip()

    def check(self, node: Node) -> None:  # noqa: B027 - optional
        """Raise if a selected node cannot be run faithfully. Called before anything runs."""

    def materialization(self, node: Node, run: "Run") -> Materialization | None:
        """One that the project itself defines for this node, which goes before the plugins'."""
        return None

    def start_hooks(self) -> Sequence[Node]:
        return ()

    def end_hooks(self) -> Sequence[Node]:
        return ()

    def listing_name(self, node: Node) -> str:
        """A selector that chooses this node."""
        return node.label

    def describe(self, node: Node) -> dict[str, Any]:
        """The node as plain data, for `ls --output json`."""
        return {"unique_id": node.id, "name": node.name, "resource_type": node.kind.value, "tags": node.tags}

    def write_artifacts(self, report: Report | None, invocation: Invocation) -> None:  # noqa: B027 - optional
        """Called after each command; `report` is None if the project was only read."""


@dataclass(frozen=True)
class Flag:
    """More spellings for the common flag `name`; or, with `commands`, a flag of the format's own.

    A spelling that another flag has is taken from it.
    """

    name: str
    spellings: tuple[str, ...]
    help: str
    value: Literal["switch", "date"] = "switch"
    commands: tuple[str, ...] = ()


class ProjectFormat(ABC):
    name: str
    # The file that marks a folder as a project of this format.
    marker: str
    flags: Sequence[Flag] = ()
    # The common flags that mean nothing in such a project.
    unused_flags: frozenset[str] = frozenset()
    # Whether the common flags' environment variables are meant for such a project.
    reads_flag_variables = True

    @abstractmethod
    def load(self, host: Host, invocation: Invocation) -> Project: ...

    @abstractmethod
    def load_targets(self, host: Host) -> Mapping[str, Target]:
        """Only the connections, so that they can be tried while the rest of the project is broken."""

    @abstractmethod
    def disposable_paths(self, host: Host) -> list[Path]:
        """What `clean` removes. Never anything outside the project, or anything that a user wrote."""

    def install_packages(self, host: Host, *, upgrade: bool) -> Mapping[str, str]:
        """Gives where each package came from, by its name."""
        return {}

    def unfinished(self, host: Host) -> Unfinished:
        raise UnsupportedError(f"a {self.name} project keeps no results to retry from")

    def scaffold(self, name: str, adapter: Adapter) -> dict[str, str]:
        """The files of a new project, by relative path."""
        raise UnsupportedError(f"a new {self.name} project cannot be made here")
