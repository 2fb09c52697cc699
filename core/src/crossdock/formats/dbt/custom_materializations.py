"""A project's own `{% materialization %}` blocks, and overrides of internals that ours would not call."""

from contextlib import ExitStack
from typing import TYPE_CHECKING

from crossdock.errors import UnsupportedError
from crossdock.formats.dbt.context.running import RunScope
from crossdock.formats.dbt.macros import Macro
from crossdock.materialize import Build, Materialization, Outcome
from crossdock.project.nodes import Node, NodeKind
from crossdock.project.sql_text import without_terminator
from crossdock.run.state import Run

if TYPE_CHECKING:
    from crossdock.formats.dbt.project import DbtProject

_EVERY_BUILD = "get_grant_sql persist_docs alter_column_comment alter_relation_comment run_hooks create_schema"
_TABLES = f"{_EVERY_BUILD} create_table_as get_create_table_as_sql create_indexes get_create_index_sql"
# The macros that dbt's own materialisations call. Ours are Python, so an override would be ignored.
INTERNAL_MACROS = {
    "view": f"{_EVERY_BUILD} create_view_as get_create_view_as_sql",
    "table": _TABLES,
    "materialized_view": f"{_EVERY_BUILD} get_create_materialized_view_as_sql refresh_materialized_view",
    "incremental": f"{_TABLES} get_insert_overwrite_merge_sql "
    "get_merge_update_columns process_schema_changes sync_column_schemas should_full_refresh",
    "snapshot": f"{_TABLES} snapshot_merge_sql snapshot_staging_table build_snapshot_table snapshot_hash_arguments "
    "snapshot_timestamp_strategy snapshot_check_strategy post_snapshot",
    "seed": f"{_EVERY_BUILD} create_csv_table reset_csv_table load_csv_rows",
    "test": "get_test_sql",
    "unit": "get_unit_test_sql get_fixture_sql",
    None: "collect_freshness collect_freshness_custom_sql",
}


def find_macro(project: "DbtProject", node: Node) -> Macro | None:
    """An installed package may add a materialisation, but only the root project may replace one of ours."""
    name, macros = node.materialization or "", project.macros_for(project.setup.host.author(project.setup.target, node))
    packages = [project.name] if name in INTERNAL_MACROS else list(macros.by_package)
    candidates = (
        macros.by_package[package].get(f"materialization_{name}_{prefix}")
        for prefix in macros.prefixes
        for package in packages
    )
    return next(filter(None, candidates), None)


def refuse_ignored_overrides(project: "DbtProject", node: Node) -> None:
    if macro := find_macro(project, node):
        if node.kind is not NodeKind.MODEL:
            raise UnsupportedError(
                f"a project's own '{node.materialization}' materialization is not supported",
                file=macro.file,
                line=macro.line,
            )
        return
    ignored = INTERNAL_MACROS.get(node.materialization, "").split()
    if node.config.get("incremental_strategy") == "microbatch":
        ignored += ["get_merge_sql", "get_delete_insert_merge_sql"]
    if ignored and node.materialization:
        ignored += sorted(project.setup.dialect.refused_overrides)
    for name in ignored:
        if macro := project.macros.overrides(name, project.name):
            raise UnsupportedError(
                f"'{macro.name}' overrides a macro that crossdock does not call when it runs '{node.label}'",
                file=macro.file,
                line=macro.line,
                fix="Remove it, or move what it does into a hook or into a materialization of your own.",
            )


def as_materialization(project: "DbtProject", run: Run, macro: Macro) -> Materialization:
    def build(build: Build) -> Outcome:
        scope = RunScope(project, run, build.node)
        scope.build = build
        sql = without_terminator(build.job.sql or "", scope.dialect.backslash_escapes)
        scope.model["compiled_code"] = scope.model["compiled_sql"] = sql
        scope.extra |= {
            "sql": sql,
            "compiled_code": sql,
            "pre_hooks": scope.config.get("pre-hook"),
            "post_hooks": scope.config.get("post-hook"),
        }
        with ExitStack() as scope.transaction:
            scope.macros.in_package(macro.package, macro.name)()
        main = scope.statements.get("main")
        if main is None:
            raise UnsupportedError(
                "the materialization ran no statement named 'main'", file=macro.file, line=macro.line
            )
        return Outcome(
            str(build.node.materialization),
            rows_affected=main.response.get("rows_affected") if isinstance(main.response, dict) else None,
        )

    return Materialization(macro.name, build, exclusive=True)
