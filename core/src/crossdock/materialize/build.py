"""What a materialisation is given, and what it gives back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path

from crossdock.adapter import Column, Config, Connection, Dialect, Relation, RelationKind, Replacement, Steps
from crossdock.errors import ProjectError
from crossdock.materialize.rewriting import Rewriter
from crossdock.project.nodes import Node
from crossdock.project.sql_text import is_blank, without_terminator
from crossdock.project.status import Status


@dataclass(frozen=True)
class Hook:
    """A user's statement around a build. It is rendered when its turn comes, since it may query."""

    render: Callable[[], str]
    in_transaction: bool = True


@dataclass(frozen=True)
class Outcome:
    message: str
    status: Status = Status.SUCCESS
    failures: int | None = None
    rows_affected: int | None = None


@dataclass(frozen=True, kw_only=True)
class Job:
    """A compiled node: a query or a data file, and the hooks around it."""

    sql: str | None = None
    file: Path | None = None
    before: Sequence[Hook] = ()
    after: Sequence[Hook] = ()
    # Laid over the node's config: what the format decides, such as the names of a snapshot's columns.
    settings: Config = field(default_factory=dict)
    # The query again, with its inputs limited to a window of event time.
    sql_for_window: Callable[[datetime, datetime], str] | None = None
    # The project's own incremental strategy: a statement, given the table, the new rows and their columns.
    strategy: Callable[[Relation, Relation, Sequence[Column]], str] | None = None


@dataclass(kw_only=True)
class Build:
    node: Node
    job: Job
    connection: Connection
    steps: Steps
    full_refresh: bool
    # What a name holds now, from the run's relation cache; `record` keeps that cache true.
    find: Callable[[Relation], Relation | None]
    record: Callable[[Relation], None]
    rebuilt_later: Callable[[Relation], bool]
    rewriter: Rewriter
    execute_user_sql: Callable[[str], object]
    warn: Callable[[str], None]
    # The node's query, once it has been rewritten.
    rewritten: str | None = None

    @cached_property
    def config(self) -> Config:
        return {**self.node.config, **self.job.settings}

    @property
    def dialect(self) -> Dialect:
        return self.connection.dialect

    @property
    def relation(self) -> Relation:
        assert self.node.relation is not None
        return self.node.relation

    def query(self, sql: str | None = None) -> str:
        """The node's query, or another of the user's, ready to go inside one of our statements."""
        if sql is None and is_blank(self.job.sql or ""):
            raise ProjectError("holds no query", fix="Write one, or disable or delete the file.")
        text = self.rewriter.query((self.job.sql or "") if sql is None else sql)
        if sql is None:
            self.rewritten = text
        return without_terminator(text, self.dialect.backslash_escapes)

    def replacement(self, kind: RelationKind) -> Replacement:
        return Replacement(self.relation.as_kind(kind), self.find(self.relation), self.config, self.rebuilt_later)

    def replace(self, kind: RelationKind, query: str) -> int | None:
        """Make the node's relation hold `query`. Gives the number of rows, where the driver says."""
        change = self.replacement(kind)
        rows = self.steps.replace(self.connection, change, query)
        self.record(change.target)
        return rows.affected

    @contextmanager
    def hooks(self, *, before: bool = True, after: bool = True) -> Iterator[None]:
        """Run the node's hooks around a block. Where DDL rolls back, a failed hook undoes the build."""
        opening, closing = self.job.before if before else (), self.job.after if after else ()
        shared = any(hook.in_transaction for hook in (*opening, *closing))
        self.run_hooks(opening, in_transaction=False)
        with self.connection.ddl_transaction() if shared else nullcontext():
            self.run_hooks(opening, in_transaction=True)
            yield
            self.run_hooks(closing, in_transaction=True)
        self.run_hooks(closing, in_transaction=False)

    def run_hooks(self, hooks: Sequence[Hook], *, in_transaction: bool) -> None:
        for hook in hooks:
            if hook.in_transaction == in_transaction and not is_blank(sql := hook.render()):
                self.execute_user_sql(sql)


@dataclass(frozen=True)
class Materialization:
    name: str
    build: Callable[[Build], Outcome]
    # Whether it builds on what the table already holds, so that two runs must take turns.
    exclusive: bool = False
    # Raises if a node's settings are wrong, or beyond the warehouse. Called before anything runs.
    check: Callable[[Config, Dialect], None] = lambda config, dialect: None
