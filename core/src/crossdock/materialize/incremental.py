"""A table that is built once, and after that takes only the rows that its query gives."""

from collections.abc import Sequence
from datetime import datetime

from crossdock.adapter import (
    Column,
    Config,
    CrossdockError,
    Dialect,
    Feature,
    Merge,
    ProjectError,
    Relation,
    RelationKind,
    Rows,
    Transactions,
    UnsupportedError,
)
from crossdock.materialize.build import Build, Outcome
from crossdock.materialize.contracts import check_contract, create
from crossdock.materialize.finishing import finish
from crossdock.materialize.microbatch import check_microbatch, windows
from crossdock.materialize.schema_change import POLICIES, align_columns

STRATEGIES = ("append", "delete+insert", "merge", "insert_overwrite", "microbatch")
Window = tuple[datetime, datetime]


def listed(config: Config, key: str) -> list[str]:
    value = config.get(key) or []
    return [str(item) for item in value] if isinstance(value, list) else [str(value)]


def strategy_of(config: Config, dialect: Dialect) -> str:
    name = str(config.get("incremental_strategy") or "default")
    if name == "microbatch":
        return dialect.microbatch_strategy
    name = dialect.default_incremental_strategy if name == "default" else name
    return "append" if name in ("delete+insert", "merge") and not config.get("unique_key") else name


def check_incremental(config: Config, dialect: Dialect) -> None:
    strategy = strategy_of(config, dialect)
    if config.get("incremental_strategy") == "microbatch":
        check_microbatch(config)
        if strategy == "merge" and not config.get("unique_key"):
            raise ProjectError(f"on {dialect.display_name}, a microbatch model needs a 'unique_key'")
    if (config.get("on_schema_change") or "ignore") not in POLICIES:
        raise ProjectError(f"'on_schema_change' must be one of {', '.join(POLICIES)}")
    if config.get("merge_update_columns") and config.get("merge_exclude_columns"):
        raise ProjectError("set merge_update_columns or merge_exclude_columns, not both")
    needs = {
        "delete+insert": Feature.ROW_CHANGES,
        "merge": Feature.MERGE,
        "insert_overwrite": Feature.PARTITION_OVERWRITE,
    }
    if strategy in needs:
        dialect.require(needs[strategy], config, f"Choose another incremental_strategy than '{strategy}'.")
    if strategy == "delete+insert" and dialect.capabilities.transactions is Transactions.NONE:
        raise UnsupportedError(f"{dialect.display_name} has no transactions, which 'delete+insert' needs")
    dialect.check_incremental(strategy, config)


def build_incremental(build: Build) -> Outcome:
    existing = build.find(build.relation)
    rebuild = build.full_refresh or not existing or existing.kind is not RelationKind.TABLE
    if build.config.get("incremental_strategy") == "microbatch":
        return _build_in_batches(build, rebuild)
    with build.hooks():
        rows = _write(build, build.query(), rebuild, None)
        finish(build, RelationKind.TABLE, created=rebuild)
    return Outcome("table" if rebuild else "incremental", rows_affected=rows)


def _build_in_batches(build: Build, rebuild: bool) -> Outcome:
    assert build.job.sql_for_window is not None
    batches = list(windows(build.config, from_the_beginning=rebuild))
    if not batches:
        raise ProjectError("'begin' is in the future, so there is no batch to build")
    for index, window in enumerate(batches):
        first, last = index == 0, index == len(batches) - 1
        try:
            query = build.query(build.job.sql_for_window(*window))
            with build.hooks(before=first, after=last):
                _write(build, query, rebuild and first, window)
                if last:
                    finish(build, RelationKind.TABLE, created=rebuild)
        except CrossdockError as error:
            start, end = (f"{moment:%Y-%m-%dT%H:%M:%S}" for moment in (window[0], batches[-1][1]))
            error.cause = f"batch {index + 1} of {len(batches)} failed: {error.cause}"
            error.fix = f"Resume with --event-time-start {start} --event-time-end {end}, and without --full-refresh."
            raise
    return Outcome(f"{len(batches)} batches")


def _write(build: Build, query: str, rebuild: bool, window: Window | None) -> int | None:
    # A pre-hook may have dropped the table.
    if rebuild or (build.job.before and not build.find(build.relation)):
        return create(build, RelationKind.TABLE, query)
    check_contract(build, query)
    table = build.relation.as_kind(RelationKind.TABLE)
    with build.steps.scratch_table(build.connection, table, query) as staged:
        policy = build.config.get("on_schema_change") or "ignore"
        columns = align_columns(build, table, build.connection.columns(staged), policy)
        if build.job.strategy:
            build.execute_user_sql(build.job.strategy(table, staged, columns))
            return None
        return _apply(build, table, staged, columns, window).affected


def _apply(build: Build, table: Relation, staged: Relation, columns: Sequence[Column], window: Window | None) -> Rows:
    connection, dialect, config = build.connection, build.dialect, build.config
    strategy, names = strategy_of(config, dialect), [column.name for column in columns]
    target, source = config.get("target_alias", "target"), config.get("source_alias", "source")
    rewrite = build.rewriter.expression
    keys = [rewrite(key, {"": table}) for key in listed(config, "unique_key")]
    predicates = listed(config, "incremental_predicates") or listed(config, "predicates")
    conditions = [f"({rewrite(text, {target: table, source: staged})})" for text in predicates]
    # A predicate may use what the model's header declares.
    preamble = dialect.preamble(" ".join(conditions), config, table) if conditions else ""
    conditions += dialect.required_conditions(config, target)
    if strategy == "insert_overwrite":
        return build.steps.overwrite_partitions(connection, table, staged, names, config)
    if strategy == "merge":
        on = " and ".join([*conditions, *(f"{source}.{key} = {target}.{key}" for key in keys)])
        update = updated_columns(dialect, config, names)
        merge = Merge(
            target=table, source=staged, target_alias=target, source_alias=source, on=on, update=update, insert=names
        )
        return connection.execute(preamble + dialect.merge(merge))
    statements = [dialect.insert(table, names, f"select {dialect.column_list(names)} from {dialect.render(staged)}")]
    if strategy == "delete+insert":
        if window:
            replaced = dialect.within(rewrite(config["event_time"], {"": table}), *window)
        else:
            replaced = dialect.key_is_in(keys, staged)
        statements.insert(0, dialect.delete(table, target, " and ".join([replaced, *conditions])))
    return connection.execute_atomically(statements)


def updated_columns(dialect: Dialect, config: Config, names: Sequence[str]) -> list[str]:
    by_lower_case = {name.lower(): name for name in names}
    only, excluded = (
        [name.strip(dialect.quote_character).lower() for name in listed(config, key)]
        for key in ("merge_update_columns", "merge_exclude_columns")
    )
    if unknown := [name for name in only if name not in by_lower_case]:
        raise ProjectError(f"merge_update_columns names '{unknown[0]}', which is not a column")
    return [by_lower_case[name] for name in only or by_lower_case if name not in excluded]
