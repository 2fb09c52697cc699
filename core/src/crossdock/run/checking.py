"""Checking the freshness of the selected sources."""

import threading
from dataclasses import replace

from crossdock.adapter import CrossdockError, ProjectError
from crossdock.freshness import Freshness, Probe, check_sources, round_trips
from crossdock.project.nodes import Node
from crossdock.project.sql_text import without_terminator
from crossdock.project.status import Status
from crossdock.run.events import NodeStarted
from crossdock.run.results import Report, Result, now
from crossdock.run.state import Run


def check_freshness(run: Run) -> Report:
    nodes = {node.id: node for node in run.selected}
    for node in run.selected:
        run.project.check(node)
    for name in {node.connection for node in run.selected}:
        run.sessions[name].connection()
    run.begin(run.selected)
    probes: dict[str, dict[str, Probe]] = {}
    for node in run.selected:
        try:
            with run.working_on(node):
                probe = _probe(run, node)
            probes.setdefault(node.connection, {})[node.id] = probe
        except CrossdockError as error:
            freshness = Freshness(Status.RUNTIME_ERROR, str(error))
            run.report(Result(node, freshness.status, freshness.message, freshness=freshness))
    groups = {group[0]: [nodes[key] for key in group] for own in probes.values() for group in round_trips(own)}

    def check(key: str) -> bool:
        group, started_at = groups[key], now()
        for node in group:
            run.host.emit(NodeStarted(node))
        try:
            with run.working_on(group[0]):
                own = probes[group[0].connection]
                verdicts = check_sources(run.connection(group[0]), [own[node.id] for node in group], run.stopping)
        except CrossdockError as error:
            verdicts = [Freshness(Status.RUNTIME_ERROR, error.cause)] * len(group)
        passed = True
        for node, verdict in zip(group, verdicts, strict=True):
            strict = verdict.status is Status.WARN and run.host.settings.warn_error
            place = f"{node.file}: " if verdict.status is Status.RUNTIME_ERROR else ""
            verdict = replace(
                verdict,
                status=Status.ERROR if strict else verdict.status,
                message=run.host.secrets.scrub(place + verdict.message),
            )
            thread = threading.current_thread().name
            passed &= run.report(
                Result(node, verdict.status, verdict.message, started_at, thread=thread, freshness=verdict)
            )
        return passed

    def skip(key: str, failure: str | None) -> None:
        for node in groups[key]:
            run.skip(node, None)

    run.schedule({key: [] for key in groups}, set(groups), check, skip)
    return run.end()


def _probe(run: Run, node: Node) -> Probe:
    policy, dialect = node.freshness, run.sessions[node.connection].dialect
    assert policy is not None
    assert node.relation is not None
    if policy.problem:
        raise ProjectError(policy.problem)
    sql = None
    if policy.query:
        sql = run.project.render(policy.query, node, run)
    elif policy.field:
        sql = f"select {policy.field}\nas loaded_at from {run.project.reference(node, run)}"
        sql += f"\nwhere {policy.filter}" if policy.filter else ""
    return Probe(
        node.relation, policy, sql and without_terminator(run.rewriter(node).query(sql), dialect.backslash_escapes)
    )
