"""Incremental models, over several runs."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import pytest

from crossdock.adapter import Feature, Transactions, UnsupportedError
from crossdock.testing.scratch import Scratch


def _can(kit: Scratch, strategy: str, config: Mapping[str, Any]) -> bool:
    if strategy == "delete+insert":
        return kit.has(Feature.ROW_CHANGES, config) and kit.dialect.capabilities.transactions is not Transactions.NONE
    return strategy == "append" or kit.has(
        Feature.MERGE if strategy == "merge" else Feature.PARTITION_OVERWRITE, config
    )


def _refused(kit: Scratch, strategy: str, config: Mapping[str, Any]) -> bool:
    """Where the strategy is beyond the warehouse, check that it says so before writing."""
    if _can(kit, strategy, config):
        return False
    with pytest.raises(UnsupportedError):
        kit.workspace().build()
    assert not kit.listing()
    return True


@pytest.mark.parametrize("key", ["id", ["id", "part"]], ids=["one_key", "two_keys"])
@pytest.mark.parametrize("strategy", ["append", "delete+insert", "merge"])
def test_incremental_strategy_works_or_is_refused(
    kit: Scratch, crossdock_row_config: Mapping[str, Any], strategy: str, key: Any
) -> None:
    config = {
        "materialized": "incremental",
        "incremental_strategy": strategy,
        "unique_key": key,
        **crossdock_row_config,
    }
    first, later = [(1, "x", "old"), (2, "x", "old")], [(2, "x", "new"), (3, "x", "new")]
    first_sql, later_sql = (kit.values("id part v", *rows) for rows in (first, later))
    kit.model("m", f"{{% if is_incremental() %}}{later_sql}{{% else %}}{first_sql}{{% endif %}}", **config)
    if _refused(kit, strategy, config):
        return
    kit.build()
    kit.build()
    assert kit.rows("m") == sorted([*first, *later] if strategy == "append" else [first[0], *later])
    kit.build(full_refresh=True)
    assert (kit.rows("m"), list(kit.kinds())) == (first, ["m"])


def test_incremental_takes_new_columns_only_when_told_to(kit: Scratch, crossdock_row_config: Mapping[str, Any]) -> None:
    def attempt(policy: str, names: str, row: tuple[int, ...]) -> bool:
        config = {"incremental_strategy": "append", "on_schema_change": policy, **crossdock_row_config}
        kit.model("m", kit.values(names, row), materialized="incremental", **config)
        return kit.workspace().build().ok

    assert attempt("ignore", "a b", (1, 1))
    assert not attempt("fail", "a b c", (9, 9, 9))
    # A column made from the literal 1 may hold only one digit.
    assert attempt("ignore", "c b a", (9, 5, 2))
    assert attempt("append_new_columns", "a c", (3, 300))
    assert kit.rows("m", "a, b, c") == [(1, 1, None), (2, 5, None), (3, None, 300)]
    can_drop = kit.has(Feature.DROP_COLUMN, crossdock_row_config)
    assert attempt("sync_all_columns", "a c", (4, 400)) == can_drop
    assert kit.rows("m")[-1] == ((4, 400) if can_drop else (3, None, 300))


def _by_day(kit: Scratch) -> dict[str, Any]:
    return {"partition_by": kit.dialect.partition_by_date("day"), "materialized": "incremental"}


def test_partition_overwrite_works_or_is_refused(kit: Scratch) -> None:
    days = [datetime(2024, 1, day).date() for day in (1, 2)]
    kit.model(
        "m",
        kit.values("v day", (1, days[0]), (2, days[1]), (3, days[1])),
        incremental_strategy="insert_overwrite",
        **_by_day(kit),
    )
    if _refused(kit, "insert_overwrite", {}):
        return
    kit.build()
    kit.model("m", kit.values("v day", (4, days[1])), incremental_strategy="insert_overwrite", **_by_day(kit))
    kit.build()
    assert kit.rows("m", "v") == [(1,), (4,)]


def test_microbatch_rebuilds_only_its_windows(kit: Scratch) -> None:
    def run(values: list[int], first_day: int) -> None:
        rows = [(day, value, datetime(2024, 1, day).date()) for day, value in enumerate(values, 1)]
        kit.model("events", kit.values("id v day", *rows), materialized="table", event_time="day")
        kit.build(event_time_start=datetime(2024, 1, first_day), event_time_end=datetime(2024, 1, 3))

    config = {"event_time": "day", "begin": "2024-01-01", "batch_size": "day", "unique_key": "id", **_by_day(kit)}
    kit.model("m", "select id, v, day from {{ ref('events') }}", incremental_strategy="microbatch", **config)
    if _refused(kit, kit.dialect.microbatch_strategy, {}):
        return
    run([10, 20, 30], first_day=1)
    run([11, 21, 31], first_day=2)
    assert kit.rows("m", "id, v") == [(1, 10), (2, 21)]
