"""Targets that go wrong at a chosen statement, and the changes that are tried on them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from typing import Any, Literal

from crossdock.adapter import Connection, DatabaseError, TransientError
from crossdock.run.target import Target
from crossdock.testing.scratch import Scratch

# The statement is refused; or it takes effect and its connection is lost; or it and all later ones never arrive.
Fault = Literal["fails", "disconnects", "killed"]
State = list[tuple[Any, ...]]


@dataclass
class Saboteur:
    fault: Fault
    # How many statements and loads go through first.
    after: int
    sent: int = 0

    @property
    def struck(self) -> bool:
        return self.sent > self.after

    def target(self, sound: Target) -> Target:
        def connect(profile: Any) -> Connection:
            connection, lost = sound.adapter.connect(profile), list[bool]()
            for name in ("send", "load"):
                setattr(connection, name, self._guarded(getattr(connection, name), lost))
            return connection

        return replace(sound, adapter=replace(sound.adapter, connect=connect), threads=1)

    def _guarded(self, action: Callable[..., Any], lost: list[bool]) -> Callable[..., Any]:
        def attempt(*arguments: Any) -> Any:
            self.sent += 1
            due = self.sent == self.after + 1
            if due and self.fault == "disconnects":
                action(*arguments)
                lost.append(True)
            if lost:
                raise TransientError("the connection was lost")
            if due or (self.struck and self.fault == "killed"):
                raise DatabaseError(self.fault)
            return action(*arguments)

        return attempt


def require_readable(kit: Scratch, name: str) -> None:
    """Run a command that only reads `name`, which must first repair it if that is needed."""
    kit.write({"tests/reads.sql": f"select * from {{{{ ref('{name}') }}}} where 1 = 0"})
    report = kit.workspace().test("reads")
    assert report.ok, report.results[0].message
    kit.write({"tests/reads.sql": "{{ config(enabled=false) }}"})


def survives(kit: Scratch, statements: int, name: str) -> bool:
    """Try to build `name` before being killed. True if it was built."""
    built = False
    with suppress(DatabaseError):
        built = kit.workspace(Saboteur("killed", statements).target(kit.target)).build(name).ok
    require_readable(kit, name)
    return built


@dataclass(frozen=True)
class Change:
    """A node `m` that is built from one set of rows, and then from another."""

    old_config: Mapping[str, Any]
    new_config: Mapping[str, Any] | None = None
    # What it may hold afterwards, ending with the finished state.
    states: Sequence[State] = ([(1, "old"), (2, "old")], [(2, "new"), (3, "new")])
    # The window of a microbatch model's second build. Its first is a day earlier.
    options: Mapping[str, Any] = field(default_factory=dict)

    def write(self, kit: Scratch, *, new: bool) -> None:
        config = dict((new and self.new_config) or self.old_config)
        rows = [(key, "new" if new else "old", date(2024, 1, key)) for key in ((2, 3) if new else (1, 2))]
        sql = kit.values("id v day", *rows)
        if config.get("partition_by"):
            config["partition_by"] = kit.dialect.partition_by_date("day")
        if config["materialized"] == "seed":
            kit.write({"seeds/m.csv": "id,v\n" + "".join(f"{key},{value}\n" for key, value, _ in rows)})
        elif config["materialized"] == "snapshot":
            kit.write({"snapshots/m.sql": f"{{% snapshot m %}}{{{{ config({config!r}) }}}}{sql}{{% endsnapshot %}}"})
        elif config["materialized"] == "materialized_view":
            # Some warehouses want one to read a table.
            kit.model("given", kit.values("id v", *(row for state in self.states for row in state)), **_TABLE)
            kit.model("m", f"select id, v from {{{{ ref('given') }}}} where v = '{rows[0][1]}'", **config)
        elif config.get("event_time"):
            window = (
                "{{ 'where day = ' ~ dbt.cast(\"'%s'\" % model.batch.event_time_start.date(), 'date') if model.batch }}"
            )
            kit.model("m", f"select * from ({sql}) t {window}", **config)
        else:
            kit.model("m", sql, **config)

    def start(self, kit: Scratch) -> None:
        """Put the old rows there, and leave the project ready to build the new."""
        if self.old_config["materialized"] == "snapshot" and kit.listing():
            with kit.connection() as connection:
                connection.execute(kit.dialect.drop(kit.relation("m")))
        self.write(kit, new=False)
        kit.build("+m", full_refresh=True, **{key: moment - timedelta(days=1) for key, moment in self.options.items()})
        self.write(kit, new=True)


_TABLE, _VIEW = {"materialized": "table"}, {"materialized": "view"}
_KEYED = {"materialized": "incremental", "unique_key": "id"}
_BY_DAY = {"materialized": "incremental", "partition_by": True}
_OLD: State = [(1, "old"), (2, "old")]
_UPDATED: State = [(1, "old"), (2, "new"), (3, "new")]
_ADDED: State = [(1, "old"), (2, "new"), (2, "old"), (3, "new")]
CHANGES = {
    "table": Change(_TABLE),
    "view": Change(_VIEW),
    "view_to_table": Change(_VIEW, _TABLE),
    "table_to_view": Change(_TABLE, _VIEW),
    "materialized_view": Change({"materialized": "materialized_view"}),
    "seed": Change({"materialized": "seed"}),
    "append": Change({"materialized": "incremental", "incremental_strategy": "append"}, states=[_OLD, _ADDED]),
    "delete_insert": Change({**_KEYED, "incremental_strategy": "delete+insert"}, states=[_OLD, _UPDATED]),
    "merge": Change({**_KEYED, "incremental_strategy": "merge"}, states=[_OLD, _UPDATED]),
    "overwrite": Change({**_BY_DAY, "incremental_strategy": "insert_overwrite"}, states=[_OLD, _UPDATED]),
    "microbatch": Change(
        {
            **_BY_DAY,
            **_KEYED,
            "incremental_strategy": "microbatch",
            "event_time": "day",
            "batch_size": "day",
            "begin": "2024-01-01",
        },
        states=[_OLD, [(1, "old"), (2, "new")], _UPDATED],
        options={"event_time_start": datetime(2024, 1, 2), "event_time_end": datetime(2024, 1, 4)},
    ),
    "snapshot": Change(
        {"materialized": "snapshot", "strategy": "check", "check_cols": ["v"], "unique_key": "id"},
        states=[_OLD, _ADDED],
    ),
}
