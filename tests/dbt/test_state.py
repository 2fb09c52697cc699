import json
import shutil

import pytest

from crossdock.api import CrossdockError
from tests.workbench import statuses


def keep_state(project):
    shutil.copytree(project.folder / "target", project.folder / "state", dirs_exist_ok=True)


def selected(project, selector):
    return sorted(node.name for node in project.workspace(state="state").ls(selector))


def test_state_finds_each_kind_of_change(project):
    macros = (
        "{% macro outer() %}{{ adapter.dispatch('inner')() }}{% endmacro %}{% macro default__inner() %}1{% endmacro %}"
    )
    project.models(**dict.fromkeys(["body", "config", "alias", "same"], "select 1"), macro="select {{ outer() }}")
    project.write({"macros/m.sql": macros, "seeds/seed.csv": "a\n1"}).workspace().parse()
    keep_state(project)
    project.use(project.profile | {"schema": "elsewhere"})
    assert selected(project, "state:modified") == []
    project.configure(
        models={"demo": {"config": {"+materialized": "table"}, "alias": {"+alias": "other"}, "+tags": "ignored"}}
    )
    project.models(body="select 2", new="select 1").write(
        {"macros/m.sql": macros.replace("%}1", "%}2"), "seeds/seed.csv": "a\n2"}
    )
    assert selected(project, "state:modified") == ["alias", "body", "config", "macro", "new", "seed"]
    assert selected(project, "state:new state:unmodified state:modified.macros") == ["macro", "new", "same"]


@pytest.mark.engines("duckdb", "postgres")
def test_defer_reads_unbuilt_inputs_from_the_earlier_run(project):
    project.models(
        a="select '{{ target.schema }}' as v", b="{{ config(materialized='table') }} select * from {{ ref('a') }}"
    ).build()
    keep_state(project)
    project.use(project.profile | {"schema": f"{project.schema}_ci"})

    def origin(*flags):
        project.cli("run", "-s", "b", "--defer", "--state", "state", *flags)
        return project.rows("b")[0][0]

    assert origin() == project.schema
    project.build("a")
    assert (origin(), origin("--favor-state")) == (f"{project.schema}_ci", project.schema)


def test_retry_and_result_pick_up_what_failed(project):
    project.models(good="select 1 as v", bad="select nope", after="select {{ var('v') }} as v from {{ ref('bad') }}")
    project.cli("run", "--vars", "{v: 5}", code=1)
    keep_state(project)
    assert selected(project, "result:error result:skipped") == ["after", "bad"]
    assert statuses(project.models(bad="select 1 as v").workspace().retry()) == {"bad": "success", "after": "success"}
    assert project.rows("after") == [(5,)]
    assert "TOTAL=0" in project.cli("retry").stdout


def test_named_selectors(project):
    project.models(a="{{ config(tags='x') }}", b="{{ ref('a') }}", c="{{ ref('b') }}", d="{{ config(tags='x') }}")
    near = {"method": "tag", "value": "x", "children": True, "children_depth": 1}
    selectors = [
        {"name": "near", "definition": {"union": [near, {"exclude": ["d"]}]}},
        {
            "name": "tagged",
            "default": True,
            "definition": {"intersection": [{"method": "selector", "value": "near"}, {"tag": "x"}]},
        },
        {"name": "loop", "definition": {"method": "selector", "value": "loop"}},
    ]
    project.write({"selectors.yml": {"selectors": selectors}})
    assert (project.ls(selector="near"), project.ls(), project.ls("c")) == (["a", "b"], ["a"], ["c"])
    with pytest.raises(CrossdockError, match="uses itself"):
        project.ls(selector="loop")


def test_json_logs_have_what_orchestrators_read(project):
    project.models(a="select 1 as v").write({"tests/t.sql": "select * from {{ ref('a') }}"})
    events = {
        event["info"]["name"]: event
        for event in map(json.loads, project.cli("--log-format", "json", "build", code=1).stdout.splitlines())
    }
    model, test = (events[name]["data"]["node_info"] for name in ("LogModelResult", "LogTestResult"))
    assert (model["unique_id"], model["node_status"], test["node_status"]) == ("model.demo.a", "success", "fail")
    assert (
        events["LogModelResult"]["info"]["invocation_id"]
        == project.artifact("manifest.json")["metadata"]["invocation_id"]
    )
