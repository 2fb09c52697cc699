"""dbt Core is the oracle: both tools run the same project three times, and must agree after each."""

import os

import pytest

from tests.parity.compare import Parity
from tests.workbench import EXAMPLE, REPOSITORY

pytestmark = [pytest.mark.parity, pytest.mark.engines("duckdb", "postgres")]
FIXTURE = REPOSITORY / "tests/parity/fixture"


@pytest.fixture
def parity_on(engine, servers, tmp_path):
    server = servers(engine) if engine == "postgres" else None
    return lambda folder: Parity(os.environ["CROSSDOCK_TEST_DBT"], folder, tmp_path, server)


def build(run):
    return (
        "build",
        "--vars",
        f"{{run: {run}}}",
        "--event-time-start",
        f"2024-01-0{run}",
        "--event-time-end",
        "2024-01-05",
    )


def test_three_runs_agree_even_when_the_tools_swap_tables(parity_on):
    parity = parity_on(FIXTURE)
    for run in (1, 2, 3):
        assert parity.run(*build(run)) == []
        assert {"error", "fail", "skipped"}.isdisjoint(parity.statuses[1].values()), parity.ours.output
        assert parity.compare() == []
        assert len(parity.tables[1]) == 16
        # Each tool's next run carries on from what the other built.
        parity.ours.program, parity.theirs.program = parity.theirs.program, parity.ours.program


def test_the_example_agrees(parity_on):
    parity = parity_on(EXAMPLE)
    assert [
        *parity.run("seed"),
        *parity.run("build", "--exclude", "resource_type:seed"),
        *parity.compare(["loaded_at"]),
    ] == []


def test_a_difference_is_found(parity_on):
    parity = parity_on(EXAMPLE)
    parity.run("seed")
    assert [found.split(":")[0] for found in parity.compare()] == [
        f"rows of seed.shop.raw_{name}" for name in ("customers", "orders", "payments")
    ]
