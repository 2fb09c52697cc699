import pytest

from crossdock.api import CrossdockError


@pytest.fixture
def shop(project):
    relationship = {"relationships": {"to": "ref('stg_b')", "field": "id", "name": "a_to_b"}}
    return project.write(
        {
            "models/s.yml": {"sources": [{"name": "raw", "tags": ["feed"], "tables": [{"name": "a"}, {"name": "b"}]}]},
            "models/staging/stg_a.sql": "{{ config(tags=['daily']) }} {{ source('raw', 'a') }}",
            "models/staging/stg_b.sql": "{{ source('raw', 'b') }}",
            "models/marts/joined.sql": "{{ config(materialized='table', tags='daily') }} {{ ref('stg_a') }} {{ ref('stg_b') }}",
            "models/marts/report.sql": "{{ config(meta={'team': 'x'}) }} {{ ref('joined') }}",
            "models/t.yml": {"models": [{"name": "stg_a", "columns": [{"name": "id", "tests": [relationship]}]}]},
            "seeds/codes.csv": "id\n1\n",
        }
    )


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("joined", "joined"),
        ("joined report", "joined report"),
        ("stg_*", "stg_a stg_b"),
        ("staging", "stg_a stg_b"),
        ("demo.marts.*", "joined report"),
        ("+joined", "joined raw.a raw.b stg_a stg_b"),
        ("1+joined", "joined stg_a stg_b"),
        ("stg_b+1", "joined stg_b"),
        ("@stg_a", "joined raw.a raw.b report stg_a stg_b"),
        ("tag:daily,config.materialized:view", "stg_a"),
        ("tag:feed", "raw.a raw.b"),
        ("source:raw", "raw.a raw.b"),
        ("source:raw.b+", "joined raw.b report stg_b"),
        ("source:demo.raw.a", "raw.a"),
        ("path:models/marts", "joined report"),
        ("./models/staging/", "stg_a stg_b"),
        ("models/*/stg_b.sql", "stg_b"),
        ("report.sql", "report"),
        ("config.meta.team:x", "report"),
        ("resource_type:seed", "codes"),
    ],
)
def test_selectors(shop, selector, expected):
    assert shop.ls(selector, exclude_resource_types=["test"]) == expected.split()


def test_exclude_takes_tests_along(shop):
    assert shop.ls("staging", exclude="stg_b") == ["stg_a"]


@pytest.mark.parametrize(
    ("selector", "mode", "included"),
    [
        ("stg_a", "eager", True),
        ("stg_a", "cautious", False),
        ("stg_a stg_b", "cautious", True),
        ("stg_a", "buildable", False),
        ("stg_a joined", "buildable", True),
        ("stg_a stg_b", "empty", False),
    ],
)
def test_indirect_selection(shop, selector, mode, included):
    assert ("a_to_b" in shop.ls(selector, indirect_selection=mode)) is included


def test_a_selector_that_matches_nothing_suggests_a_name(shop):
    assert shop.ls("joinde") == []
    assert "Did you mean 'joined'?" in shop.warnings[0]


@pytest.mark.parametrize("selector", ["tga:x", "@a+", "+", "resource_type:modle", "source_status:fresher"])
def test_a_wrong_selector_is_refused(shop, selector):
    with pytest.raises(CrossdockError):
        shop.ls(selector)


def test_a_chain_may_be_very_long(project):
    project.models(m0="select 1", **{f"m{n}": f"{{{{ ref('m{n - 1}') }}}}" for n in range(1, 5000)})
    assert len(project.ls("+m4999")) == 5000
