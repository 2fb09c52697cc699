"""The kit's fixtures. An adapter's author supplies `crossdock_profile`, and may override the others."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pytest

from crossdock.plugins import Plugins
from crossdock.run.secrets import Secrets
from crossdock.run.target import Target, make_profile
from crossdock.testing.scratch import Scratch


@pytest.fixture
def crossdock_known_gaps() -> Mapping[str, str]:
    """Tests that a stand-in for the warehouse cannot pass: a pattern for the test's name, and the reason."""
    return {}


@pytest.fixture
def crossdock_row_config() -> Mapping[str, Any]:
    """Settings that a table needs before its rows can be changed, such as a file format."""
    return {}


@pytest.fixture
def kit(
    request: pytest.FixtureRequest,
    crossdock_profile: Mapping[str, Any] | Target,
    crossdock_known_gaps: Mapping[str, str],
    tmp_path: Path,
) -> Iterator[Scratch]:
    for pattern, reason in crossdock_known_gaps.items():
        # Brackets are part of a test's name, not a character class.
        if fnmatchcase(request.node.name, pattern.replace("[", "[[]")):
            request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    target = crossdock_profile
    if not isinstance(target, Target):
        adapter = Plugins().adapter(target["type"])
        profile = make_profile(adapter, {"schema": "unused", **target}, tmp_path, Secrets())
        target = Target(name="kit", adapter=adapter, profile=profile)
    scratch = Scratch(target, tmp_path / "kit")
    yield scratch
    scratch.remove()
