import shutil

from dbt_artifacts_parser.parser import parse_run_results_v6

from crossdock.api import Workspace
from crossdock.site.reliability import source_history
from tests.workbench import EXAMPLE, statuses


def test_only_what_depends_on_a_source_in_error_is_skipped(shop):
    printed = shop.cli("build", "--require-fresh", code=1).stdout
    assert printed.count("because shop.orders failed its freshness check") == 4
    built = {name for name in shop.relations() if not name.startswith("raw_")}
    assert built == {"stg_visits", "stg_customers", "traffic"}
    assert len(parse_run_results_v6(shop.artifact("run_results.json")).results) == 10
    assert [own.checks for own in source_history(shop.workspace())] == [1, 1, 1]

    assert statuses(shop.workspace().retry())["revenue"] == "skipped"
    shop.sql("update $s.raw_orders set loaded_at = now()")
    assert shop.workspace().retry().ok
    assert shop.rows("revenue") == [(1, 10)]


def test_a_selection_checks_the_sources_upstream_of_it(shop):
    shop.build()
    assert statuses(shop.build("traffic", require_fresh=True)) == {
        "shop.customers": "pass",
        "shop.visits": "warn",
        "traffic": "success",
    }
    for selected in ("revenue", "unique_revenue_id"):
        assert statuses(shop.workspace().build(selected, require_fresh=True))[selected] == "skipped"
    assert statuses(shop.workspace(warn_error=True).run("traffic", require_fresh=True))["traffic"] == "skipped"


def test_a_source_that_cannot_be_read_is_not_fresh(shop):
    shop.sql("drop table $s.raw_visits")
    found = statuses(shop.workspace().build("+traffic", require_fresh=True))
    assert (found["shop.visits"], found["stg_visits"], found["stg_customers"]) == (
        "runtime error",
        "skipped",
        "success",
    )


def test_fail_fast_builds_nothing_and_reports_each_node_once(shop):
    report = shop.workspace().build(require_fresh=True, fail_fast=True)
    assert len(report.results) == len(statuses(report)) == 10
    assert all(name.startswith("raw_") for name in shop.relations())


def test_a_source_that_a_seed_fills_is_checked_after_the_seed(tmp_path):
    folder = shutil.copytree(
        EXAMPLE, tmp_path / "shop", ignore=shutil.ignore_patterns("*.duckdb", "target", ".crossdock")
    )
    report = Workspace(folder, profiles_dir=folder).build(require_fresh=True)
    assert report.ok
    assert report["shop.orders"].status == "pass"
    assert report["shop.orders"].started_at >= report["raw_orders"].finished_at
