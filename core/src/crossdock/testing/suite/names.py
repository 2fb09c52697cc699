"""Quoting and case."""

import pyarrow as pa
import pytest

from crossdock.adapter import ProjectError
from crossdock.testing.scratch import Scratch

HOSTILE_NAMES = {
    "reserved": "select",
    "mixed_case": "MixedCase",
    "spaces": "two words",
    "double_quote": 'say"what',
    "single_quote": "it's",
    "backtick": "back`tick",
    "percent": "100%s",
    "unicode": "größe_表",
}


@pytest.mark.parametrize("name", HOSTILE_NAMES.values(), ids=HOSTILE_NAMES)
def test_hostile_name_works_or_is_refused(kit: Scratch, name: str) -> None:
    kit.model(
        "m",
        f"select 1 as {{{{ adapter.quote({name!r}) }}}}",
        materialized="table",
        alias=name,
        quoting={"identifier": True},
    )
    try:
        kit.dialect.check_name(name)
    except ProjectError:
        with pytest.raises(ProjectError, match="does not allow"):
            kit.workspace().build()
        return
    table = kit.relation(name, quoted=True)
    kit.build()
    kit.build()
    assert kit.read(table).to_pylist() == [{name: 1}]
    kit.load(table, pa.table({name: [2]}))
    assert kit.read(table).to_pylist() == [{name: 2}]
    assert [kit.dialect.key(found) for found in kit.listing()] == [kit.dialect.key(table)]
    with kit.connection() as connection:
        assert [column.name for column in connection.columns(table)] == [name]


def test_unquoted_names_fold_as_declared(kit: Scratch) -> None:
    kit.model("m", "select 1 as v", materialized="table", alias="MixedCase", quoting={"identifier": False})
    kit.build()
    assert [kit.dialect.key(found) for found in kit.listing()] == [
        kit.dialect.key(kit.relation("MixedCase", quoted=False))
    ]


def test_long_name_is_kept_whole_or_refused(kit: Scratch) -> None:
    limit = kit.dialect.capabilities.max_name_length
    name = "n" * min(limit or 200, 200)
    kit.model("m", "select 1 as v", materialized="table", alias=name)
    kit.build()
    kit.build()
    assert list(kit.kinds()) == [name]
    if limit:
        kit.model("m", "select 1 as v", alias="n" * (limit + 1))
        with pytest.raises(ProjectError, match="longer than"):
            kit.workspace().build()
