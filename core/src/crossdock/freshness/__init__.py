"""Reading how old each source is, by the warehouse's clock, and judging it."""

from crossdock.freshness.reading import Probe, check_sources, round_trips
from crossdock.freshness.verdict import Freshness

__all__ = ["Freshness", "Probe", "check_sources", "round_trips"]
