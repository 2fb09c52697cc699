"""Compiling a node into the job that the kernel's materialisations take."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any

from crossdock.adapter import Column, Relation
from crossdock.errors import ProjectError, suggest
from crossdock.formats.dbt.artifacts.entries import node_entry
from crossdock.formats.dbt.artifacts.results import result_entry
from crossdock.formats.dbt.context.building_macros import SOURCE_ALIAS, TARGET_ALIAS
from crossdock.formats.dbt.context.relation import for_template
from crossdock.formats.dbt.context.running import RunScope
from crossdock.materialize import Hook, Job
from crossdock.materialize.incremental import STRATEGIES, strategy_of
from crossdock.project.nodes import DATA_KINDS, NodeKind
from crossdock.project.status import Status
from crossdock.templating import MISSING

_SNAPSHOT_COLUMNS = ("scd_id", "updated_at", "valid_from", "valid_to", "is_deleted")
# Where a project overrides any of these, the strategy runs as its first macro, and not as our Python.
_STRATEGY_MACROS = {
    "append": ("get_incremental_append_sql", "get_insert_into_sql"),
    "delete+insert": ("get_incremental_delete_insert_sql", "get_delete_insert_merge_sql"),
    "merge": ("get_incremental_merge_sql", "get_merge_sql"),
}


def compile_job(scope: RunScope) -> Job:
    node = scope.node
    if node.kind is NodeKind.OPERATION and "on-run-end" in node.tags:
        scope.extra |= _end_of_run(scope)
    before, after = (
        [Hook(partial(scope.render, hook["sql"], node.file), hook["transaction"]) for hook in node.config.get(key, ())]
        for key in ("pre-hook", "post-hook")
    )
    settings = _settings(scope)
    if header := node.config.get("sql_header"):
        if scope.setup.dialect.header_joins_statement:
            settings["sql_header"] = ";\n".join(scope.run.rewriter(node).statements(str(header)))
        else:
            before.append(Hook(lambda: str(header)))
    if node.kind in DATA_KINDS and scope.macros.index.overrides("apply_grants", scope.setup.name):
        settings["grants"] = None
        after.append(Hook(partial(_apply_own_grants, scope)))
    job = partial(Job, before=before, after=after, settings=settings)
    if node.kind is NodeKind.SEED:
        return job(file=scope.setup.root.folder / node.file)
    if node.materialization != "incremental":
        return job(sql=scope.compile())
    # Found first, so that a misspelled strategy fails on the first run and not on the second.
    strategy = _custom_strategy(scope)
    return job(sql=scope.compile(), sql_for_window=partial(_compile_window, scope), strategy=strategy)


def _apply_own_grants(scope: RunScope) -> str:
    """The project's macro runs its own statements, so there is none left for the hook to run."""
    scope.lookup("apply_grants")(scope.lookup("load_relation")(scope.this), dict(scope.config.get("grants", {})), True)
    return ""


def _settings(scope: RunScope) -> dict[str, Any]:
    node, invocation, rewriter = scope.node, scope.run.invocation, scope.run.rewriter(scope.node)
    settings: dict[str, Any] = {}
    if node.kind not in DATA_KINDS:
        return settings
    settings |= {"target_alias": TARGET_ALIAS, "source_alias": SOURCE_ALIAS}
    if "DBT_INCREMENTAL_TARGET" in str(node.config.get("incremental_predicates")):
        settings["target_alias"] = "DBT_INCREMENTAL_TARGET"  # dbt-duckdb's name for it
    if node.config.get("incremental_strategy") == "microbatch":
        settings |= {"window_start": invocation.event_time_start, "window_end": invocation.event_time_end}
        settings["clock"] = scope.setup.host.settings.at
    if node.config.get("contract", {}).get("enforced"):
        settings |= _contract(scope)
    if node.kind is NodeKind.SNAPSHOT:
        renamed = node.config.get("snapshot_meta_column_names", {})
        settings["history_columns"] = {role: renamed.get(f"dbt_{role}") or f"dbt_{role}" for role in _SNAPSHOT_COLUMNS}
        settings["open_valid_to"] = node.config.get("dbt_valid_to_current")
        settings["now"] = rewriter.expression(str(scope.lookup("snapshot_get_time")()).strip(), {})
        # With no input rows, every row would look deleted.
        if invocation.empty:
            settings |= {"hard_deletes": "ignore", "invalidate_hard_deletes": False}
    return settings


def _contract(scope: RunScope) -> dict[str, Any]:
    node = scope.node
    aliased = node.config["contract"].get("alias_types", True)

    def resolved(constraints: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        return [
            item | {"to": scope.render(f"{{{{ {item['to']} }}}}", node.file)} if item.get("to") else item
            for item in constraints
        ]

    def type_of(name: str, column: dict[str, Any]) -> str:
        if not column.get("data_type"):
            raise ProjectError(f"the contract needs a data_type for column '{name}'", file=node.described_in)
        return str(scope.adapter.Column.translate_type(column["data_type"]) if aliased else column["data_type"])

    return {
        "contract_columns": [
            {
                "name": scope.run.rewriter(node).column_name(name)
                if column.get("quote")
                else scope.setup.dialect.column_name(name),
                "type": type_of(name, column),
                "constraints": resolved(column.get("constraints", ())),
            }
            for name, column in node.columns.items()
        ],
        "table_constraints": resolved(node.details.get("constraints", ())),
    }


def _compile_window(whole: RunScope, start: datetime, end: datetime) -> str:
    scope = RunScope(whole.project, whole.run, whole.node)
    scope.window = (start, end)
    batch = {"id": f"{start:%Y%m%dT%H}".removesuffix("T00"), "event_time_start": start, "event_time_end": end}
    # Hooks are rendered in the scope of the whole model, and they too may ask which batch this is.
    scope.model["batch"] = whole.model["batch"] = batch
    return scope.compile()


def _custom_strategy(scope: RunScope) -> Any:
    config, dialect = scope.node.config, scope.dialect
    name = config.get("incremental_strategy") or "default"
    macro = scope.macros.find(f"get_incremental_{name}_sql")
    if macro is MISSING and name != "microbatch":
        bundled, *called = _STRATEGY_MACROS.get(strategy_of(config, dialect), ("",))
        if any(scope.macros.index.overrides(own, scope.setup.name) for own in (bundled, *called)):
            macro = scope.lookup(bundled)
    if macro is MISSING:
        if name in (*STRATEGIES, "default"):
            return None
        raise ProjectError(
            f"there is no incremental strategy '{name}'",
            fix=suggest(name, STRATEGIES) or f"Define the macro get_incremental_{name}_sql.",
        )

    def statement(table: Relation, staged: Relation, columns: Sequence[Column]) -> str:
        arguments = {
            "target_relation": for_template(dialect, table),
            "temp_relation": for_template(dialect, staged),
            "unique_key": config.get("unique_key"),
            "dest_columns": scope.adapter.as_authored(list(columns)),
            "incremental_predicates": config.get("incremental_predicates") or config.get("predicates"),
        }
        return str(macro(arguments))

    return statement


def _end_of_run(scope: RunScope) -> dict[str, Any]:
    results = [result for result in scope.run.results if result.node.kind is not NodeKind.OPERATION]
    built = [result.node for result in results if result.status is Status.SUCCESS and result.node.kind in DATA_KINDS]
    places = list(dict.fromkeys((node.output.database, node.output.schema) for node in built if node.output))
    return {
        "results": [
            result_entry(scope.setup, result) | {"node": node_entry(scope.setup, result.node)} for result in results
        ],
        "schemas": list(dict.fromkeys(schema for _, schema in places)),
        "database_schemas": places,
    }
