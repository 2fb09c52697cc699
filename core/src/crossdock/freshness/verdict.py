"""Turning a source's newest timestamp into pass, warn or error."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from crossdock.project.nodes import FreshnessPolicy
from crossdock.project.status import Status

# Zones and clock skew can put a real row this far ahead. Anything later would hide a dead feed.
FUTURE_ALLOWANCE = timedelta(hours=24)


@dataclass(frozen=True)
class Freshness:
    status: Status
    message: str
    # None if the table has no rows, or the check could not run.
    loaded_at: datetime | None = None
    checked_at: datetime | None = None


def as_instant(value: object, zone: tzinfo = UTC) -> datetime | None:
    """A timestamp, a date or ISO-8601 text as an aware time. None for anything else."""
    if isinstance(value, str) and value[4:5] == "-":
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            return None
    if isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=zone)
    return datetime.combine(value, time(), zone) if isinstance(value, date) else None


def judge(
    policy: FreshnessPolicy, loaded_at: datetime | None, now: datetime, future: datetime | None = None
) -> Freshness:
    """`future` is the latest value that was left out for being too far ahead."""
    age = now - loaded_at if loaded_at else timedelta.max
    status = Status.PASS
    message = f"{describe_age(age)} old" if loaded_at else "no other rows" if future else "no rows"
    for level, verb, threshold in (
        (Status.ERROR, "error", policy.error_after),
        (Status.WARN, "warn", policy.warn_after),
    ):
        if threshold and age > threshold.duration:
            status, message = level, f"{message}; {verb} after {threshold}"
            break
    if future:
        status = Status.WARN if status is Status.PASS else status
        message = f"ignored values in the future, up to {future:%Y-%m-%d %H:%M}; {message}"
    return Freshness(status, message, loaded_at and loaded_at.astimezone(UTC), now.astimezone(UTC))


def describe_age(age: timedelta) -> str:
    minutes = max(0, int(age.total_seconds() // 60))
    days, hours = divmod(minutes // 60, 24)
    if days > 1:
        return f"{days}d {hours}h"
    return f"{minutes // 60}h {minutes % 60}m" if minutes >= 60 else f"{minutes}m"
