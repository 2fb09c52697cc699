"""Replacing a relation: changing its kind, and failing."""

import pytest

from crossdock.adapter import Feature, UnsupportedError
from crossdock.testing.scratch import Scratch

KIND_CHANGES = [("view", "view"), ("view", "table"), ("table", "view"), ("table", "table")]


@pytest.mark.parametrize(("old", "new"), KIND_CHANGES)
def test_rebuild_changes_kind_and_keeps_other_views(kit: Scratch, old: str, new: str) -> None:
    kit.model("m", "select 1 as v", materialized=old)
    kit.model("bystander", "select v from {{ ref('m') }}")
    kit.build()
    kit.model("m", "select 2 as v, 3 as w", materialized=new)
    kit.build("m")
    assert (kit.rows("m"), kit.rows("bystander")) == ([(2, 3)], [(2,)])
    assert kit.kinds() == {"m": new, "bystander": "view"}


@pytest.mark.parametrize(("old", "new"), KIND_CHANGES)
def test_failed_rebuild_keeps_the_old_rows(kit: Scratch, old: str, new: str) -> None:
    kit.model("m", "select 1 as v", materialized=old)
    kit.build()
    kit.model("m", "select no_such_column as v from (select 1 as v) t", materialized=new)
    kit.failure()
    assert (kit.rows("m"), kit.kinds()) == ([(1,)], {"m": old})


def test_materialized_view_works_or_is_refused(kit: Scratch) -> None:
    kit.model("t", "select 1 as v", materialized="table")
    kit.model("m", "select sum(v) as total from {{ ref('t') }}", materialized="materialized_view")
    if not kit.has(Feature.MATERIALIZED_VIEWS):
        with pytest.raises(UnsupportedError, match="materialized views"):
            kit.workspace().build()
        assert not kit.listing()
        return
    kit.build()
    kit.model("t", "select 2 as v", materialized="table")
    kit.build()
    assert (kit.rows("m"), kit.kinds()) == ([(2,)], {"t": "table", "m": "materialized_view"})


def test_contract_is_checked_before_anything_is_replaced(kit: Scratch) -> None:
    integer, text = kit.dialect.types["bigint"], kit.dialect.types["text"]
    columns = [
        {"name": "id", "data_type": integer, "constraints": [{"type": "not_null"}]},
        {"name": "label", "data_type": text},
    ]
    kit.write(
        {"models/m.yml": {"models": [{"name": "m", "config": {"contract": {"enforced": True}}, "columns": columns}]}}
    )
    kit.model("m", f"select cast('a' as {text}) as label, cast(1 as {integer}) as id", materialized="table")
    kit.build()
    kit.build()
    kit.model("m", f"select cast(2 as {integer}) as id", materialized="table")
    assert "'label' is missing" in kit.failure()
    if "not_null" in kit.dialect.capabilities.constraints:
        kit.model("m", f"select cast('b' as {text}) as label, cast(null as {integer}) as id", materialized="table")
        kit.failure()
    assert (kit.rows("m"), list(kit.kinds())) == ([(1, "a")], ["m"])
