"""The queries that find each source's newest row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from threading import Event
from zoneinfo import ZoneInfo

from crossdock.adapter import Connection, CrossdockError, DatabaseError, Feature, ProjectError, Relation
from crossdock.freshness.verdict import FUTURE_ALLOWANCE, Freshness, as_instant, judge
from crossdock.project.nodes import FreshnessPolicy
from crossdock.project.status import Status

# Past this, planning one query costs more than the round trips that it saves.
_SOURCES_PER_QUERY = 16

# ISO-8601 text sorts by time only among values with the same separator and the same offset.
_SPELLING = (
    "substr(loaded_at, 11, 1) || case when length(loaded_at) < 17 then '' "
    + " ".join(
        f"when substr(loaded_at, length(loaded_at) - {back}, 1) in ('+', '-') "
        f"then substr(loaded_at, length(loaded_at) - {back})"
        for back in (5, 4, 2)
    )
    + " when substr(loaded_at, length(loaded_at)) = 'Z' then 'Z' else '' end"
)


@dataclass(frozen=True)
class Probe:
    """`sql` is the policy's own query, or one that gives its field as `loaded_at`. None means metadata."""

    relation: Relation
    policy: FreshnessPolicy
    sql: str | None


def round_trips(probes: dict[str, Probe]) -> Iterator[list[str]]:
    """The keys of `probes`, in groups that `check_sources` can read together."""
    by_field = [key for key, probe in probes.items() if probe.sql and not probe.policy.query]
    for start in range(0, len(by_field), _SOURCES_PER_QUERY):
        yield by_field[start : start + _SOURCES_PER_QUERY]
    by_database: dict[str | None, list[str]] = {}
    for key, probe in probes.items():
        if probe.sql is None:
            by_database.setdefault(probe.relation.database, []).append(key)
        elif probe.policy.query:
            yield [key]
    yield from by_database.values()


def check_sources(connection: Connection, probes: Sequence[Probe], stopping: Event) -> list[Freshness]:
    """One result for each probe. When a shared query fails it is halved, until the cause stands alone."""
    try:
        now, values = _read(connection, probes)
    except CrossdockError as error:
        if len(probes) == 1 or stopping.is_set() or not isinstance(error, DatabaseError):
            return [Freshness(Status.RUNTIME_ERROR, str(error))] * len(probes)
        half = len(probes) // 2
        return check_sources(connection, probes[:half], stopping) + check_sources(connection, probes[half:], stopping)
    results = []
    for probe, value in zip(probes, values, strict=True):
        try:
            results.append(_interpret(connection, probe, value, now))
        except CrossdockError as error:
            results.append(Freshness(Status.RUNTIME_ERROR, str(error)))
    return results


def _read(connection: Connection, probes: Sequence[Probe]) -> tuple[datetime, Sequence[object]]:
    dialect, first = connection.dialect, probes[0]
    clock = f"select {dialect.current_timestamp} as checked_at"
    if first.sql is None:
        dialect.require(Feature.LAST_MODIFIED, {}, "Give the source a loaded_at_field or a loaded_at_query.")
        modified = connection.last_modified([probe.relation for probe in probes])
        row = [connection.execute(clock).rows[0][0], *(modified.get(probe.relation) for probe in probes)]
    elif first.policy.query:
        rows = connection.execute(
            f"{clock}, q.* from (select 1 as one) o left join (\n{first.sql}\n) q on 1 = 1 limit 2"
        ).rows
        if len(rows) != 1 or len(rows[0]) != 2:
            raise ProjectError("loaded_at_query must give one row with one column")
        row = list(rows[0])
    else:
        newest = (f"({_newest(probe)}) as source_{index}" for index, probe in enumerate(probes))
        row = list(connection.execute(f"{clock},\n" + ",\n".join(newest)).rows[0])
    now = as_instant(row[0])
    if now is None:
        raise DatabaseError(f"{dialect.current_timestamp} gave {row[0]!r}, which is not a timestamp")
    return now, row[1:]


def _newest(probe: Probe, condition: str = "") -> str:
    return f"select max(loaded_at) from (\n{probe.sql}\n) s {condition}".rstrip()


def _interpret(connection: Connection, probe: Probe, newest: object, now: datetime) -> Freshness:
    policy, dialect = probe.policy, connection.dialect
    if newest is None:
        if probe.sql is None:
            raise DatabaseError(f"{probe.relation} does not exist, or is not visible to this user")
        return judge(policy, None, now)
    zone = ZoneInfo(policy.timezone)

    def instant(value: object) -> datetime:
        if parsed := as_instant(value, zone):
            return parsed
        name = "loaded_at_query" if policy.query else f"loaded_at_field '{policy.field}'"
        raise ProjectError(
            f"{name} gives {value!r}, which is not a timestamp, a date or ISO-8601 text",
            fix=f"Convert it, for example with {dialect.cast(policy.field or '...', dialect.types['timestamp'])}.",
        )

    limit = now + FUTURE_ALLOWANCE
    latest = instant(newest)
    if probe.sql is None or policy.query:
        if latest > limit:
            return Freshness(Status.WARN, f"its only value is in the future: {latest:%Y-%m-%d %H:%M}", None, now)
        return judge(policy, latest, now)
    candidates: list[tuple[object, str]] = [(newest, "")]
    if isinstance(newest, str):
        spelled = f"select loaded_at, {_SPELLING} as spelling from (\n{probe.sql}\n) s where loaded_at <> ''"
        rows = connection.execute(f"select max(loaded_at), spelling from ({spelled}) t group by spelling").rows
        candidates = [(value, f"and {_SPELLING} = {dialect.literal(spelling)}") for value, spelling in rows]
    past, future = [], []
    for value, same_spelling in candidates:
        if instant(value) > limit:
            future.append(instant(value))
            bound = dialect.literal(_written_like(value, limit.astimezone(instant(value).tzinfo)))
            value = connection.execute(_newest(probe, f"where loaded_at <= {bound} {same_spelling}")).rows[0][0]
        if value:
            past.append(instant(value))
    return judge(policy, max(past, default=None), now, max(future, default=None))


def _written_like(example: object, moment: datetime) -> str | date:
    """`moment` in the form that the column holds, so that the warehouse compares like with like."""
    if isinstance(example, str):
        return moment.isoformat(example[10:11] or "T")
    if isinstance(example, datetime):
        return moment if example.tzinfo else moment.replace(tzinfo=None)
    return moment.date()
