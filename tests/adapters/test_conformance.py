"""The conformance kit, on every engine."""

import importlib

import pytest

from crossdock.testing.suite import *  # noqa: F403
from tests.engines.base import real_account

pytestmark = pytest.mark.engines


@pytest.fixture
def crossdock_profile(profile):
    return profile


@pytest.fixture
def crossdock_known_gaps(engine):
    """What an emulator cannot do. A real account must pass everything."""
    if engine in ("duckdb", "sqlite") or real_account(engine):
        return {}
    return getattr(importlib.import_module(f"tests.engines.{engine}"), "KNOWN_GAPS", {})
