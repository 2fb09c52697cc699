"""Replacing a relation: changing its kind, failing, and being killed at every statement."""

from dataclasses import replace
from itertools import count
from typing import Any

import pytest

from crossdock.adapter import Connection, DatabaseError, Feature, Rows, UnsupportedError
from crossdock.run.target import Target
from crossdock.testing.scratch import Scratch

KIND_CHANGES = [("view", "view"), ("view", "table"), ("table", "view"), ("table", "table")]


def dying_target(kit: Scratch, statements: int) -> Target:
    """A target that runs this many statements and then nothing more, not even cleaning up, as if killed."""
    adapter, sent = kit.target.adapter, count()

    def connect(profile: Any) -> Connection:
        connection = adapter.connect(profile)
        send = connection.send

        def send_until_killed(sql: str) -> Rows:
            if next(sent) >= statements:
                raise DatabaseError("killed")
            return send(sql)

        connection.send = send_until_killed  # type: ignore[method-assign]
        return connection

    return replace(kit.target, adapter=replace(adapter, connect=connect), threads=1)


def survives(kit: Scratch, statements: int, name: str) -> bool:
    """Try to build `name` before being killed, then run a command that only reads it. True if it was built."""
    try:
        built = kit.workspace(dying_target(kit, statements)).build(name).ok
    except DatabaseError:
        built = False
    kit.write({"tests/reads.sql": f"select * from {{{{ ref('{name}') }}}} where 1 = 0"})
    assert kit.workspace().test("reads").ok, f"unreadable after {statements} statements"
    kit.write({"tests/reads.sql": "{{ config(enabled=false) }}"})
    return built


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


@pytest.mark.parametrize(("old", "new"), KIND_CHANGES[1:])
def test_killed_rebuild_leaves_old_or_new_rows(kit: Scratch, old: str, new: str) -> None:
    for statements in range(40):
        kit.model("m", "select 1 as v", materialized=old)
        kit.build()
        assert kit.kinds() == {"m": old}
        kit.model("m", "select 2 as v", materialized=new)
        if survives(kit, statements, "m"):
            assert kit.rows("m") == [(2,)]
            return
        assert kit.rows("m") in ([(1,)], [(2,)])
    pytest.fail("the rebuild never finished")


def test_killed_seed_leaves_old_or_new_rows(kit: Scratch) -> None:
    kit.write({"seeds/s.csv": "v\n1\n"})
    kit.build()
    kit.write({"seeds/s.csv": "v\n2\n3\n"})
    for statements in range(40):
        built = survives(kit, statements, "s")
        assert kit.rows("s") in ([(2,), (3,)], None if built else [(1,)])
        if built:
            break
    kit.build()
    assert list(kit.kinds()) == ["s"]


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
