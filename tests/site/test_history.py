import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from crossdock.errors import CrossdockError
from crossdock.site.reliability import source_history
from tests.site.shop import add_target, record
from tests.workbench import REPOSITORY

ORDERS = "source.demo.shop.orders"


def stored(project):
    return sorted((project.folder / ".crossdock/freshness").glob("*.checks"))


def summary(project, **settings):
    return [
        (own.source, own.target, own.checks, own.last_status) for own in source_history(project.workspace(**settings))
    ]


def test_each_run_is_kept_by_target_and_outlives_clean(shop):
    shop.use(shop.profile, others=add_target(shop, "empty"))
    shop.workspace().freshness()
    shop.workspace(warn_error=True).freshness("source:shop.visits")
    shop.workspace(target="empty").freshness("source:shop.orders")
    shop.workspace().clean()
    assert summary(shop) == [
        ("shop.customers", "dev", 1, "pass"),
        ("shop.orders", "dev", 1, "error"),
        ("shop.orders", "empty", 1, "runtime error"),
        ("shop.visits", "dev", 2, "warn"),
    ]
    assert summary(shop, target="empty") == [("shop.orders", "empty", 1, "runtime error")]


def test_history_gives_the_share_the_incidents_and_the_longest_gap(shop):
    end = datetime(2020, 1, 1, 7, tzinfo=UTC)
    record(shop.folder, ORDERS, [1, 13, 30, 1, 2, 3, None, 14], end=end)
    record(shop.folder, "source.demo.shop.visits", [1])
    (found,) = json.loads(shop.cli("source", "history", "-s", "+revenue", "--output", "json").stdout)
    assert (found["checks"], found["pass_rate"], found["longest_gap_seconds"]) == (8, 0.5, 30 * 3600)
    assert found["incidents"] == [
        {"started_at": "2020-01-01T01:00:00Z", "ended_at": "2020-01-01T03:00:00Z", "checks": 2, "worst": "error"},
        {"started_at": "2020-01-01T06:00:00Z", "ended_at": None, "checks": 2, "worst": "runtime error"},
    ]
    lines = shop.cli("source", "history", "--since", "2020-01-01T03:00").stdout.splitlines()
    assert lines[2].split()[:7] == ["shop.orders", "dev", "5", "60.0%", "1", "14h", "0m"]
    recent = shop.cli("source", "history", "--since", "30d").stdout
    assert "shop.visits" in recent
    assert "shop.orders" not in recent
    assert "30d" in shop.cli("source", "history", "--since", "lately", code=2).stderr


def test_a_check_that_is_saved_late_takes_its_place_in_time(shop):
    record(shop.folder, ORDERS, [1])
    record(shop.folder, ORDERS, [30], end=datetime.now(UTC) - timedelta(days=1))
    assert summary(shop) == [("shop.orders", "dev", 2, "pass")]


def test_half_a_record_is_ignored_and_then_overwritten(shop):
    record(shop.folder, ORDERS, [1, 2, 3])
    (path,) = stored(shop)
    path.write_bytes(path.read_bytes()[:-5])
    assert summary(shop) == [("shop.orders", "dev", 2, "pass")]
    shop.workspace().freshness("source:shop.orders")
    assert summary(shop) == [("shop.orders", "dev", 3, "error")]


def test_writers_at_once_lose_nothing_though_one_is_killed(shop):
    def writer(source, times):
        code = f"""
import pathlib
from tests.site.shop import record
for _ in range({times}):
    record(pathlib.Path({str(shop.folder)!r}), {source!r}, [1])
    print(flush=True)
"""
        return subprocess.Popen([sys.executable, "-c", code], cwd=REPOSITORY, stdout=subprocess.PIPE)

    with writer("source.demo.shop.visits", 10**9) as killed:
        others = [writer(ORDERS, 100) for _ in range(3)]
        for _ in range(50):
            killed.stdout.readline()
        killed.kill()
    for other in others:
        other.communicate(timeout=120)
    orders, visits = source_history(shop.workspace())
    assert orders.passed == orders.checks == 300
    assert visits.passed == visits.checks >= 50


@pytest.mark.parametrize(("text", "cause"), [(b'{"version": 2}\nnew', "version 2"), (b"\xff\0junk", "is damaged")])
def test_a_file_that_is_not_understood_is_left_alone(shop, text, cause):
    record(shop.folder, ORDERS, [1])
    (path,) = stored(shop)
    path.write_bytes(text)
    assert len(shop.workspace().freshness().results) == 3
    assert cause in shop.warnings[0]
    assert (path.read_bytes(), len(stored(shop))) == (text, 3)
    with pytest.raises(CrossdockError, match=f"{path.name}.*{cause}"):
        summary(shop)


def test_a_stale_source_names_its_final_models_and_exposures(shop):
    printed = shop.cli("source", "freshness", code=1).stdout
    assert "error after 24 hours\n  Final models affected: revenue\n  Exposures affected: board_report\n" in printed
    assert "warn after 12 hours\n  Final models affected: traffic\n" in printed
    assert printed.count("Final models") == 2
