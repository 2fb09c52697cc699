import shutil
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from dbt_artifacts_parser.parser import parse_sources_v3

from tests.workbench import statuses

both = pytest.mark.engines("duckdb", "postgres")
WARN, ERROR = {"count": 12, "period": "hour"}, {"count": 24, "period": "hour"}
FRESHNESS = {"warn_after": WARN, "error_after": ERROR}


def ago(hours, zone=UTC):
    return (datetime.now(UTC) - timedelta(hours=hours)).astimezone(zone).replace(microsecond=0)


def naive(hours, zone=UTC):
    return f"timestamp '{ago(hours, zone).replace(tzinfo=None)}'"


def declare(project, *tables, **source):
    settings = {"loaded_at_field": "at_", "freshness": FRESHNESS} | source
    listed = [{"name": table} if isinstance(table, str) else table for table in tables]
    project.write(
        {"models/s.yml": {"sources": [{"name": "s", "schema": project.schema, "tables": listed, **settings}]}}
    )


def fill(project, **tables):
    statements = [
        f"create table $s.{name} as " + " union all ".join(f"select {value} as at_" for value in values)
        for name, values in tables.items()
    ]
    project.sql("create schema if not exists $s", *statements)


def check(project, **settings):
    return project.workspace(**settings).freshness()


@both
@pytest.mark.parametrize("zone", ["UTC", "Pacific/Kiritimati", "America/Los_Angeles"])
def test_age_decides_the_status_and_the_exit_code_in_any_zone(project, engine, zone):
    hours = {"fresh": 1, "late": 13, "stale": 25}
    fill(project, **{f"{name}_naive": [naive(age)] for name, age in hours.items()})
    fill(project, **{f"{name}_zoned": [f"timestamptz '{ago(age)}'"] for name, age in hours.items()})
    declare(project, *(f"{name}_{kind}" for name in hours for kind in ("naive", "zoned")))
    if engine == "duckdb":
        project.use(project.profile | {"settings": {"TimeZone": zone}})
    for name, word, code in (("fresh", "PASS", 0), ("late", "WARN", 0), ("stale", "ERROR STALE", 1)):
        done = project.cli("source", "freshness", "-s", f"source:s.{name}*", code=code, env={"TZ": zone, "PGTZ": zone})
        assert done.stdout.count(f"{word} freshness of s.{name}") == 2
        for result in project.artifact("sources.json")["results"]:
            assert result["max_loaded_at_time_ago_in_s"] == pytest.approx(hours[name] * 3600, abs=120)


HOUR = {"count": 1, "period": "hour"}
UNSET = {"count": None, "period": None}


@pytest.mark.parametrize("under_config", [False, True])
@pytest.mark.parametrize(
    ("source", "table", "expected"),
    [
        ({}, {}, (WARN, ERROR, "true")),
        ({}, {"freshness": {}}, (WARN, ERROR, "true")),
        ({}, {"freshness": {"warn_after": HOUR}}, (HOUR, ERROR, "true")),
        ({}, {"freshness": None}, None),
        ({}, {"freshness": {"warn_after": None}}, (UNSET, ERROR, "true")),
        ({}, {"freshness": {"filter": "1 = 1"}}, (WARN, ERROR, "1 = 1")),
        ({}, {"freshness": {"filter": None}}, (WARN, ERROR, None)),
        ({"freshness": None}, {"freshness": {"warn_after": HOUR}}, (HOUR, UNSET, None)),
        ({"freshness": None}, {}, None),
        ({}, {"freshness": {"warn_after": {"count": "1", "period": "Hours"}}}, (HOUR, ERROR, "true")),
    ],
)
def test_a_table_inherits_from_its_source(project, source, table, expected, under_config):
    fill(project, t=[naive(0)])
    declare(
        project,
        {"name": "t", **({"config": table} if under_config else table)},
        **{"freshness": FRESHNESS | {"filter": "true"}, **source},
    )
    check(project)
    criteria = [tuple(result["criteria"].values()) for result in project.artifact("sources.json")["results"]]
    assert criteria == ([expected] if expected else [])


@both
def test_a_null_field_means_metadata(project):
    declare(project, {"name": "t", "loaded_at_field": None})
    (result,) = check(project).results
    assert (result.status, "no last-modified metadata" in result.message) == ("runtime error", True)


def test_the_project_file_supplies_what_the_properties_leave_out(project):
    fill(project, bare=[naive(2)], own=[naive(2)])
    project.configure(
        sources={"demo": {"+freshness": {"error_after": HOUR}, "+loaded_at_field": "at_", "+tags": ["feed"]}}
    )
    tables = [{"name": "bare"}, {"name": "own", "freshness": {"warn_after": WARN}}]
    project.write({"models/s.yml": {"sources": [{"name": "s", "schema": project.schema, "tables": tables}]}})
    assert statuses(project.workspace().freshness("tag:feed")) == {"s.bare": "error", "s.own": "pass"}


@both
def test_a_query_wins_over_the_field_and_ignores_the_filter(project):
    fill(project, t=[naive(1), naive(13), naive(30)])
    query = f"select max(at_) from {{{{ this }}}} where at_ < {naive(2)};"
    declare(
        project,
        {"name": "t", "loaded_at_query": query},
        {"name": "u", "identifier": "t"},
        freshness=FRESHNESS | {"filter": f"at_ < {naive(20)}"},
    )
    assert statuses(check(project)) == {"s.t": "warn", "s.u": "error"}


@both
def test_one_bad_source_hides_no_other(project):
    good = {f"t{number}": [naive(1)] for number in range(20)}
    fill(project, **good)
    declare(project, *good, "missing", {"name": "t3_typo", "identifier": "t3", "loaded_at_field": "(("})
    project.cli("source", "freshness", "-o", "elsewhere/out.json", code=1)
    assert not (project.folder / "target/sources.json").exists()
    written = parse_sources_v3(project.artifact("../elsewhere/out.json"))
    found = {result.unique_id.rpartition(".")[2]: result.status.value for result in written.results}
    assert found == dict.fromkeys(good, "pass") | {"missing": "runtime error", "t3_typo": "runtime error"}


def test_sources_share_round_trips(project):
    tables = {f"t{number}": [naive(1)] for number in range(20)}
    fill(project, **tables)
    declare(project, *tables)
    assert check(project, log_statements=True).ok
    assert len(project.messages) == 2


def test_warn_error_keeps_every_record(project):
    fill(project, late=[naive(13)], fresh=[naive(1)])
    declare(project, "late", "fresh")
    project.cli("source", "freshness", "--warn-error", code=1)
    assert [result["status"] for result in project.artifact("sources.json")["results"]] == ["pass", "error"]


@pytest.mark.parametrize(
    ("freshness", "named"),
    [
        ({"warn_afer": WARN}, "warn_afer"),
        ({"warn_after": {"count": 1}}, "period"),
        ({"error_after": {"count": 1.5, "period": "day"}}, "error_after.count"),
    ],
)
def test_a_mistyped_policy_fails_its_own_check_and_warns_elsewhere(project, freshness, named):
    fill(project, t=[naive(1)])
    declare(project, "t", {"name": "bad", "identifier": "t", "freshness": freshness})
    report = check(project)
    assert statuses(report) == {"s.t": "pass", "s.bad": "runtime error"}
    assert named in report["s.bad"].message
    assert project.ls() == ["s.bad", "s.t"]
    assert named in project.warnings[0]


@both
def test_dates_and_iso_text_work(project):
    tokyo, day = ZoneInfo("Asia/Tokyo"), ago(48).date()
    # As text, the Tokyo value sorts last; as a time, it is the older one.
    fill(project, d=[f"date '{day}'"], text=[f"'{ago(13, tokyo).isoformat()}'", f"'{ago(11).isoformat()}'", "''"])
    declare(project, "d", "text")
    report = check(project)
    assert report["s.d"].freshness.loaded_at == datetime(day.year, day.month, day.day, tzinfo=UTC)
    assert report["s.text"].status == "pass"


@both
@pytest.mark.parametrize("value", ["20260101", "'yesterday'", "'20260101'"])
def test_other_values_name_the_column_and_a_cast(project, value):
    fill(project, t=[value])
    declare(project, "t")
    (result,) = check(project).results
    assert result.status == "runtime error"
    assert "cast(at_ as timestamp)" in result.message


@both
def test_no_rows_is_said_in_words(project):
    fill(project, nulls=["cast(null as timestamp)"], empty=[naive(1)])
    project.sql("delete from $s.empty")
    declare(project, "nulls", {"name": "empty", "freshness": {"error_after": None}})
    report = check(project)
    assert statuses(report) == {"s.nulls": "error", "s.empty": "warn"}
    assert all(result.message.startswith("no rows") for result in report.results)


@both
@pytest.mark.parametrize(
    "spell", [naive, lambda hours: f"timestamptz '{ago(hours)}'", lambda hours: f"'{ago(hours).isoformat()}'"]
)
def test_a_row_from_the_future_cannot_hide_a_dead_feed(project, spell):
    fill(project, skewed=[spell(-23), spell(30)], dead=[spell(-25), spell(30)], alive=[spell(-9000), spell(1)])
    declare(project, "skewed", "dead", "alive")
    report = check(project)
    assert statuses(report) == {"s.skewed": "pass", "s.dead": "error", "s.alive": "warn"}
    assert "future" in report["s.alive"].message
    assert abs(report["s.alive"].freshness.loaded_at - ago(1)) < timedelta(minutes=2)


@both
def test_meta_names_the_zone_of_a_naive_column(project):
    fill(project, t=[naive(13, ZoneInfo("Asia/Tokyo"))])
    zoned = [
        {"name": name, "identifier": "t", "meta": {"crossdock": {"timezone": zone}}}
        for name, zone in (("tokyo", "Asia/Tokyo"), ("bad", "Mars"))
    ]
    declare(project, "t", *zoned)
    assert statuses(check(project)) == {"s.t": "pass", "s.tokyo": "warn", "s.bad": "runtime error"}


@pytest.mark.engines("postgres")
def test_the_check_and_source_ignore_project_quoting_alike(project):
    fill(project, **{'"Mixed"': [naive(1)], "mixed": [naive(30)]})
    project.configure(quoting={"identifier": False})
    declare(project, "Mixed")
    assert project.compiled("{{ source('s', 'Mixed') }}").endswith('."Mixed"')
    assert statuses(check(project)) == {"s.Mixed": "pass"}


@both
def test_fresher_builds_only_what_follows_new_rows(project):
    fill(project, a=[naive(30)], b=[naive(30)])
    declare(project, "a", "b")
    project.models(
        from_a="select * from {{ source('s', 'a') }}",
        from_b="select * from {{ source('s', 'b') }}",
        after_b="select * from {{ ref('from_b') }}",
    )
    check(project)
    shutil.copytree(project.folder / "target", project.folder / "before")
    project.sql(f"insert into $s.b select {naive(29)}")
    check(project)
    # Both are stale, and that does not stop a build.
    project.cli("build", "-s", "source_status:fresher+", "--state", "before")
    assert set(project.relations()) == {"a", "b", "from_b", "after_b"}
