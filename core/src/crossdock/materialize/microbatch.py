"""Cutting event time into the windows that a microbatch model is built in. All times are UTC."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from crossdock.adapter import Config, ProjectError

_SIZES = ("hour", "day", "month", "year")


def check_microbatch(config: Config) -> None:
    for key in ("event_time", "begin", "batch_size"):
        if not config.get(key):
            raise ProjectError(f"a microbatch model needs the config '{key}'")
    if config["batch_size"] not in _SIZES:
        raise ProjectError(f"'batch_size' must be one of {', '.join(_SIZES)}")
    _as_utc(config["begin"])


def windows(config: Config, *, from_the_beginning: bool) -> Iterator[tuple[datetime, datetime]]:
    size, chosen_start, chosen_end = config["batch_size"], config.get("window_start"), config.get("window_end")
    if bool(chosen_start) != bool(chosen_end) or (chosen_start and chosen_start >= chosen_end):
        raise ProjectError("give both --event-time-start and --event-time-end, with the start first")
    end = _as_utc(chosen_end) if chosen_end else config.get("clock") or datetime.now(UTC)
    if chosen_start or from_the_beginning:
        start = _shifted(_as_utc(chosen_start or config["begin"]), size, 0)
    else:
        start = _shifted(end, size, -int(config.get("lookback", 1)))
    while start < end:
        yield start, (start := _shifted(start, size, 1))


def _as_utc(value: object) -> datetime:
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
    except ValueError:
        raise ProjectError(f"'begin' must be a date such as 2024-01-31, not '{value}'") from None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _shifted(moment: datetime, size: str, steps: int) -> datetime:
    """The start of the window that is `steps` windows from the one that holds `moment`."""
    start = moment.replace(minute=0, second=0, microsecond=0)
    if size == "hour":
        return start + timedelta(hours=steps)
    if size == "day":
        return start.replace(hour=0) + timedelta(days=steps)
    year, month = divmod(start.year * 12 + (start.month - 1 + steps if size == "month" else 12 * steps), 12)
    return datetime(year, month + 1, 1, tzinfo=UTC)
