"""Snapshots, over several runs."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import pytest

from crossdock.adapter import Feature, Transactions, UnsupportedError
from crossdock.testing.scratch import Scratch

_IS_OPEN = "case when dbt_valid_to is null then 1 else 0 end"


def _snapshot(kit: Scratch, names: str, rows: list[tuple[Any, ...]], **config: Any) -> None:
    sql = f"{{{{ config({config!r}) }}}}\n{kit.values(names, *rows)}"
    kit.write({"snapshots/s.sql": f"{{% snapshot s %}}{sql}{{% endsnapshot %}}"})


def _refused(kit: Scratch, config: Mapping[str, Any]) -> bool:
    in_one_statement = kit.dialect.capabilities.transactions is Transactions.NONE
    if kit.has(Feature.MERGE if in_one_statement else Feature.ROW_CHANGES, config):
        return False
    with pytest.raises(UnsupportedError):
        kit.workspace().build()
    assert not kit.listing()
    return True


def test_timestamp_snapshot_works_or_is_refused(kit: Scratch, crossdock_row_config: Mapping[str, Any]) -> None:
    config = {"strategy": "timestamp", "unique_key": "id", "updated_at": "changed", **crossdock_row_config}
    early, late = datetime(2024, 1, 1), datetime(2024, 1, 2)
    _snapshot(kit, "id v changed", [(1, "a", early), (2, "a", early)], **config)
    if _refused(kit, config):
        return
    kit.build()
    _snapshot(kit, "id v changed extra", [(1, "b", late, 7), (2, "unstamped", early, 7), (3, "a", late, 7)], **config)
    kit.build()
    kit.build(full_refresh=True)
    expected = [(1, "a", None, 0), (1, "b", 7, 1), (2, "a", None, 1), (3, "a", 7, 1)]
    assert kit.rows("s", f"id, v, extra, {_IS_OPEN} as is_open") == expected
    _snapshot(kit, "id v changed", [(1, "c", late), (1, "d", late)], **config)
    assert "repeats" in kit.failure()
    assert list(kit.kinds()) == ["s"]


@pytest.mark.parametrize(
    ("hard_deletes", "deleted"),
    [("ignore", [(2, "a", 1)]), ("invalidate", [(2, "a", 0)]), ("new_record", [(2, "a", 0), (2, "a", 1)])],
    ids=["ignore", "invalidate", "new_record"],
)
def test_check_snapshot_works_or_is_refused(
    kit: Scratch, crossdock_row_config: Mapping[str, Any], hard_deletes: str, deleted: list[tuple[Any, ...]]
) -> None:
    config = {
        "strategy": "check",
        "unique_key": ["id"],
        "check_cols": ["v"],
        "hard_deletes": hard_deletes,
        **crossdock_row_config,
    }
    _snapshot(kit, "id v", [(2, "a"), (1, None)], **config)
    if _refused(kit, config):
        return
    kit.build()
    _snapshot(kit, "id v", [(1, "b")], **config)
    kit.build()
    kit.build()
    assert kit.rows("s", f"id, v, {_IS_OPEN} as is_open") == [(1, "b", 1), (1, None, 0), *deleted]
