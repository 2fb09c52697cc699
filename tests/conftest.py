"""Every test that builds something runs on a real engine, in a schema or a file of its own."""

import importlib
import os
import re
import signal
import uuid
from contextlib import ExitStack

import pytest
from hypothesis import settings

from tests.engines.base import EngineUnavailableError, real_account
from tests.workbench import Workbench

# The cloud clients probe metadata addresses unless told not to.
os.environ.update(SNOWFLAKE_DISABLE_PLATFORM_DETECTION="true", AWS_EC2_METADATA_DISABLED="true", NO_GCE_CHECK="true")

# A shell ignores Ctrl-C for its background jobs, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

ENGINES = ("duckdb", "sqlite", "postgres", "spark", "snowflake", "bigquery")
DEFAULT_ENGINES = ["duckdb", "sqlite", "postgres"]


def pytest_addoption(parser):
    parser.addoption("--engine", action="append", choices=ENGINES, help=f"default: {DEFAULT_ENGINES}")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "engines(*names): run on these engines, or with none named on all; default duckdb"
    )


def pytest_generate_tests(metafunc):
    if "engine" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("engines")
        metafunc.parametrize("engine", (marker.args or ENGINES) if marker else ["duckdb"])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    chosen = config.getoption("engine") or DEFAULT_ENGINES

    def engine_of(item):
        return getattr(getattr(item, "callspec", None), "params", {}).get("engine", "duckdb")

    # On these a statement takes long enough that every fault everywhere would double the time of CI.
    for item in items:
        if engine_of(item) not in DEFAULT_ENGINES and re.search(r"fault_at.*(fails|disconnects|microbatch)", item.name):
            item.add_marker(pytest.mark.slow)
    config.hook.pytest_deselected(items=[item for item in items if engine_of(item) not in chosen])
    items[:] = [item for item in items if engine_of(item) in chosen]


@pytest.fixture(scope="session")
def servers():
    """Gives an engine's profile, starting the engine on first use."""
    started = {}

    def profile(engine):
        if engine not in started:
            try:
                started[engine] = real_account(engine) or stack.enter_context(
                    importlib.import_module(f"tests.engines.{engine}").start()
                )
            except EngineUnavailableError as error:
                started[engine] = error
        if isinstance(started[engine], EngineUnavailableError):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(str(started[engine]))
        return started[engine]

    with ExitStack() as stack:
        yield profile


@pytest.fixture
def profile(engine, servers, tmp_path):
    schema = f"t{uuid.uuid4().hex[:10]}"
    if engine in ("duckdb", "sqlite"):
        return {"type": engine, "path": str(tmp_path / f"warehouse.{engine}"), "schema": schema}
    return servers(engine) | {"schema": schema}


@pytest.fixture
def project(profile, tmp_path):
    workbench = Workbench(tmp_path / "project", profile)
    yield workbench
    if "path" not in profile:
        workbench.drop_schemas()
