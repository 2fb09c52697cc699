"""`crossdock copy`: the selected relations, from one target to another."""

import threading
from collections.abc import Sequence
from typing import Unpack

from crossdock.adapter import CrossdockError, ProjectError, RelationKind, Replacement
from crossdock.api import Choice, Selectors, Workspace
from crossdock.migrate.sides import Sides, holds_rows, on_targets, open_sides
from crossdock.project.nodes import Node, NodeKind
from crossdock.project.own_settings import OWN_FILE
from crossdock.project.status import Status
from crossdock.run.events import NodeProgress, NodeStarted
from crossdock.run.results import Report, Result, now
from crossdock.run.target import Target
from crossdock.transfer.copying import copy_rows


def copy(
    workspace: Workspace,
    origin: str | Target,
    destination: str | Target,
    select: Selectors = (),
    *,
    replace: bool = False,
    **choice: Unpack[Choice],
) -> Report:
    """With nothing selected, every source."""
    chosen = bool(select or choice.get("selector") or choice.get("resource_types"))

    def applies(node: Node) -> bool:
        return holds_rows(node) and (chosen or node.kind is NodeKind.SOURCE)

    with open_sides(on_targets(workspace, origin, destination), "copy", select, choice, applies) as sides:
        return Copier(sides, replace=replace, resuming=False).copy(sides.destination.run.selected)


class Copier:
    """When `resuming`, a table that is there already, or that has nothing to be copied from, is no failure."""

    def __init__(self, sides: Sides, *, replace: bool, resuming: bool) -> None:
        self._origin, self._destination = sides.origin, sides.destination
        self._protected = sides.origin_places()
        self._replace, self._resuming = replace, resuming

    def copy(self, nodes: Sequence[Node]) -> Report:
        run, dialect = self._destination.run, self._destination.dialect
        # A seed and a source, or two sources, may be one table.
        distinct = {dialect.key(node.relation): node for node in nodes if node.relation}
        by_id = {node.id: node for node in distinct.values()}
        self._prepare([node for node in by_id.values() if not self._is_protected(node)])
        run.begin(list(by_id.values()))
        run.schedule(
            {node_id: [] for node_id in by_id},
            set(by_id),
            lambda node_id: run.report(self._attempt(by_id[node_id])),
            lambda node_id, failure: run.skip(by_id[node_id], None),
        )
        return run.end(artifacts=False)

    def _is_protected(self, node: Node) -> bool:
        return bool(self._protected and node.relation and self._destination.place(node.relation) in self._protected)

    def _prepare(self, nodes: Sequence[Node]) -> None:
        session = self._destination.session
        try:
            relations = [node.relation for node in nodes if node.relation]
            session.catalog.prepare(relations, session.target.adapter.steps, create=True)
        except CrossdockError as error:
            error.fix = f"If '{session.target.name}' keeps its sources elsewhere, say where in {OWN_FILE}."
            raise

    def _attempt(self, node: Node) -> Result:
        run, started_at = self._destination.run, now()
        run.host.emit(NodeStarted(node))
        rows = None
        try:
            with run.working_on(node):
                status, message, rows = Status.SUCCESS, "copied", self._copy(node)
        except _LeftAloneError as error:
            status, message = (Status.NO_OP, error.cause) if self._resuming else (Status.ERROR, str(error))
        except CrossdockError as error:
            status, message = Status.ERROR, str(error)
        return Result(node, status, message, started_at, thread=threading.current_thread().name, rows_affected=rows)

    def _copy(self, node: Node) -> int:
        origin, destination = self._origin, self._destination
        assert node.relation is not None
        if self._is_protected(node):
            raise _LeftAloneError(
                f"{node.relation} is one of the relations of '{origin.name}', so it is not written",
                fix=f"Give '{destination.name}' another schema, or move its sources in {OWN_FILE}.",
            )
        theirs = origin.nodes.get(node.id)
        rows = theirs and origin.rows_of(theirs)
        if not rows:
            raise _LeftAloneError(f"it does not exist on '{origin.name}'")
        catalog = destination.session.catalog
        existing = catalog.find(node.relation)
        if (existing and not self._replace) or (not existing and destination.rows_of(node)):
            raise _LeftAloneError(f"{node.relation} already exists on '{destination.name}'", fix="Pass --replace.")
        destination.dialect.check_name(node.relation.name)
        # An incremental table keeps its layout, since later runs depend on it.
        config = node.config if node.output else {}
        change = Replacement(node.relation.as_kind(RelationKind.TABLE), existing, config)
        count = copy_rows(
            origin.lease,
            f"select * from {rows}",
            destination.run.connection(node),
            destination.session.target.adapter.steps,
            change,
            lambda rows: destination.run.host.emit(NodeProgress(node, rows)),
        )
        catalog.record(change.target)
        return count


class _LeftAloneError(ProjectError):
    pass
