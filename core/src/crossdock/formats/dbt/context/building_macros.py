"""The macros that a project's own materialisation is written with. They wrap the steps that ours use."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from crossdock.adapter import Column, Merge, Relation, RelationKind
from crossdock.formats.dbt.configs import as_list
from crossdock.formats.dbt.context.builtin_macros import BUILTIN_MACROS, load_relation, macro
from crossdock.formats.dbt.context.relation import DbtRelation, for_template, from_template
from crossdock.materialize import Build, finishing
from crossdock.materialize.incremental import updated_columns
from crossdock.materialize.schema_change import POLICIES, align_columns
from crossdock.project.sql_text import is_blank, limited, without_terminator
from crossdock.templating import TemplateError

if TYPE_CHECKING:
    from crossdock.formats.dbt.context.node import NodeScope

# Importing the table from here ensures that this module's macros are in it.
__all__ = ["BUILTIN_MACROS", "SOURCE_ALIAS", "TARGET_ALIAS"]

TARGET_ALIAS, SOURCE_ALIAS = "DBT_INTERNAL_DEST", "DBT_INTERNAL_SOURCE"


def _build(scope: "NodeScope") -> Build:
    if scope.build is None:
        raise TemplateError("this macro works only inside a materialization")
    return scope.build


def _table(relation: DbtRelation) -> Relation:
    found = from_template(relation)
    return found.as_kind(found.kind or RelationKind.TABLE)


def _query(scope: "NodeScope", sql: Any) -> str:
    return without_terminator(str(sql), scope.dialect.backslash_escapes)


def _create(scope: "NodeScope", relation: DbtRelation, kind: RelationKind, sql: Any) -> str:
    dialect, config = scope.dialect, scope.node.config
    replace = dialect.creates_by_replacing(kind, config)
    return dialect.create_as(from_template(relation).as_kind(kind), _query(scope, sql), config, replace) + ";"


@macro
def default__create_table_as(
    scope: "NodeScope", temporary: bool, relation: DbtRelation, compiled_code: Any, language: str = "sql"
) -> str:
    if temporary:
        dialect, query = scope.dialect, _query(scope, compiled_code)
        return (
            dialect.preamble(query, scope.node.config)
            + dialect.create_temporary_as(from_template(relation), query)
            + ";"
        )
    return _create(scope, relation, RelationKind.TABLE, compiled_code)


@macro
def default__get_create_table_as_sql(scope: "NodeScope", temporary: bool, relation: DbtRelation, sql: Any) -> Any:
    return scope.lookup("create_table_as")(temporary, relation, sql)


@macro
def default__create_view_as(scope: "NodeScope", relation: DbtRelation, sql: Any) -> str:
    return _create(scope, relation, RelationKind.VIEW, sql)


@macro
def default__get_create_view_as_sql(scope: "NodeScope", relation: DbtRelation, sql: Any) -> Any:
    return scope.lookup("create_view_as")(relation, sql)


@macro
def default__make_intermediate_relation(
    scope: "NodeScope", base_relation: DbtRelation, suffix: str = "__dbt_tmp"
) -> DbtRelation:
    """Unique, because the usual next step is to drop whatever has this name."""
    stem = str(base_relation.identifier).encode()[:30].decode(errors="ignore")
    return base_relation.replace_path(identifier=f"{stem}{suffix}_{os.urandom(4).hex()}")


@macro
def default__make_backup_relation(
    scope: "NodeScope", base_relation: DbtRelation, backup_relation_type: str, suffix: str = "__dbt_backup"
) -> DbtRelation:
    return default__make_intermediate_relation(scope, base_relation, suffix).incorporate(type=backup_relation_type)  # type: ignore[no-any-return]


@macro
def default__make_temp_relation(
    scope: "NodeScope", base_relation: DbtRelation, suffix: str = "__dbt_tmp"
) -> DbtRelation:
    dialect = scope.dialect
    return for_template(
        dialect, dialect.temporary(from_template(default__make_intermediate_relation(scope, base_relation, suffix)))
    )


@macro
def default__get_or_create_relation(
    scope: "NodeScope", database: str, schema: str, identifier: str, type: str
) -> tuple[bool, Any]:
    wanted = scope.adapter.Relation.create(database, schema, identifier, type)
    found = load_relation(scope, wanted)
    return bool(found), found or wanted


@macro
def drop_relation_if_exists(scope: "NodeScope", relation: DbtRelation | None) -> Any:
    return scope.lookup("drop_relation")(relation) if relation else ""


@macro
def run_hooks(scope: "NodeScope", hooks: Sequence[dict[str, Any]], inside_transaction: bool = True) -> str:
    for hook in hooks:
        if hook.get("transaction", True) == inside_transaction and not is_blank(sql := scope.render(hook["sql"])):
            if not inside_transaction:
                scope.adapter.commit()
            scope.adapter.execute(sql, auto_begin=inside_transaction)
    return ""


@macro
def should_revoke(scope: "NodeScope", existing_relation: Any, full_refresh_mode: bool = True) -> bool:
    return bool(existing_relation)


@macro
def default__apply_grants(
    scope: "NodeScope", relation: DbtRelation, grant_config: Any, should_revoke: bool = True
) -> str:
    if scope.execute:
        config = {**scope.node.config, "grants": grant_config}
        finishing.apply_grants(scope.connection(), _table(relation), config, scope.warn)
    return ""


@macro
def default__persist_docs(
    scope: "NodeScope", relation: DbtRelation, model: Any, for_relation: bool = True, for_columns: bool = True
) -> str:
    finishing.persist_descriptions(_build(scope), _table(relation))
    return ""


@macro
def default__create_indexes(scope: "NodeScope", relation: DbtRelation) -> str:
    finishing.create_indexes(_build(scope), _table(relation))
    return ""


@macro
def incremental_validate_on_schema_change(scope: "NodeScope", on_schema_change: str, default: str = "ignore") -> str:
    return on_schema_change if on_schema_change in POLICIES else default


@macro
def default__process_schema_changes(
    scope: "NodeScope", on_schema_change: str, source_relation: DbtRelation, target_relation: DbtRelation
) -> Any:
    build = _build(scope)
    incoming = build.connection.columns(from_template(source_relation))
    return scope.adapter.as_authored(align_columns(build, _table(target_relation), incoming, on_schema_change))


@macro
def default__alter_column_type(
    scope: "NodeScope", relation: DbtRelation, column_name: str, new_column_type: str
) -> str:
    scope.adapter.execute(scope.dialect.change_column_type(_table(relation), Column(column_name, new_column_type)))
    return ""


@macro
def default__alter_relation_add_remove_columns(
    scope: "NodeScope", relation: DbtRelation, add_columns: Any = None, remove_columns: Any = None
) -> str:
    dialect, table = scope.dialect, _table(relation)
    for column in add_columns or ():
        scope.adapter.execute(dialect.add_column(table, Column(column.name, column.data_type)))
    for column in remove_columns or ():
        scope.adapter.execute(dialect.drop_column(table, column.name))
    return ""


@macro
def diff_columns(scope: "NodeScope", source_columns: Any, target_columns: Any) -> list[Any]:
    return [column for column in source_columns if column.name not in [other.name for other in target_columns]]


@macro
def get_insert_into_sql(
    scope: "NodeScope", target_relation: DbtRelation, temp_relation: DbtRelation, dest_columns: Any
) -> str:
    dialect, names = scope.dialect, [column.name for column in dest_columns]
    return dialect.insert(_table(target_relation), names, f"select {dialect.column_list(names)} from {temp_relation}")


@macro
def default__get_delete_insert_merge_sql(
    scope: "NodeScope",
    target: DbtRelation,
    source: DbtRelation,
    unique_key: Any,
    dest_columns: Any,
    incremental_predicates: Any = None,
) -> str:
    dialect, insert = scope.dialect, get_insert_into_sql(scope, target, source, dest_columns)
    if not unique_key:
        return str(insert)
    conditions = [dialect.key_is_in(as_list(unique_key), _table(source)), *as_list(incremental_predicates)]
    return f"{dialect.delete(_table(target), TARGET_ALIAS, ' and '.join(conditions))};\n{insert}"


@macro
def default__get_merge_sql(
    scope: "NodeScope",
    target: DbtRelation,
    source: DbtRelation,
    unique_key: Any,
    dest_columns: Any,
    incremental_predicates: Any = None,
) -> str:
    if not unique_key:
        return str(get_insert_into_sql(scope, target, source, dest_columns))
    dialect, names = scope.dialect, [column.name for column in dest_columns]
    on = " and ".join(
        [
            *as_list(incremental_predicates),
            *(f"{SOURCE_ALIAS}.{key} = {TARGET_ALIAS}.{key}" for key in as_list(unique_key)),
        ]
    )
    update = updated_columns(dialect, scope.node.config, names)
    return dialect.merge(
        Merge(
            target=_table(target),
            source=_table(source),
            target_alias=TARGET_ALIAS,
            source_alias=SOURCE_ALIAS,
            on=on,
            update=update,
            insert=names,
        )
    )


@macro
def default__get_incremental_append_sql(scope: "NodeScope", arg_dict: dict[str, Any]) -> Any:
    insert = scope.lookup("get_insert_into_sql")
    return insert(arg_dict["target_relation"], arg_dict["temp_relation"], arg_dict["dest_columns"])


def _strategy_through(name: str) -> Any:
    keys = ("target_relation", "temp_relation", "unique_key", "dest_columns", "incremental_predicates")
    return lambda scope, arg_dict: scope.lookup(name)(*map(arg_dict.get, keys))


BUILTIN_MACROS["default__get_incremental_merge_sql"] = _strategy_through("get_merge_sql")
BUILTIN_MACROS["default__get_incremental_delete_insert_sql"] = _strategy_through("get_delete_insert_merge_sql")


@macro
def default__get_empty_subquery_sql(scope: "NodeScope", select_sql: Any, select_sql_header: Any = None) -> str:
    return f"{select_sql_header or ''}\nselect * from (\n{_query(scope, select_sql)}\n) nothing where false limit 0"


@macro
def get_column_schema_from_query(scope: "NodeScope", select_sql: Any, select_sql_header: Any = None) -> Any:
    return scope.adapter.get_column_schema_from_query(select_sql)


@macro
def default__get_limit_sql(scope: "NodeScope", sql: Any, limit: int | None) -> str:
    return str(sql) if limit is None else limited(_query(scope, sql), limit)


BUILTIN_MACROS["get_limit_subquery_sql"] = default__get_limit_sql
