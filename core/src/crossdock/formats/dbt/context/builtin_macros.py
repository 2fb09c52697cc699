"""Built-in macros that are logic rather than SQL. Those that are SQL are in `macros/`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from crossdock.adapter import Feature
from crossdock.formats.dbt.context.relation import DbtRelation
from crossdock.formats.dbt.context.tables import Response

if TYPE_CHECKING:
    from crossdock.formats.dbt.context.node import NodeScope

# Each takes the scope first.
BUILTIN_MACROS: dict[str, Callable[..., Any]] = {}


def macro(function: Callable[..., Any]) -> Callable[..., Any]:
    BUILTIN_MACROS[function.__name__] = function
    return function


@macro
def default__generate_schema_name(scope: "NodeScope", custom_schema_name: Any = None, node: Any = None) -> str:
    schema = scope.setup.target.profile.schema
    return schema if custom_schema_name is None else f"{schema}_{str(custom_schema_name).strip()}"


@macro
def generate_schema_name_for_env(scope: "NodeScope", custom_schema_name: Any = None, node: Any = None) -> str:
    in_production = scope.setup.target.name == "prod" and custom_schema_name is not None
    return str(custom_schema_name).strip() if in_production else scope.setup.target.profile.schema


@macro
def default__generate_database_name(scope: "NodeScope", custom_database_name: Any = None, node: Any = None) -> Any:
    return scope.setup.target.profile.database if custom_database_name is None else custom_database_name


@macro
def default__generate_alias_name(scope: "NodeScope", custom_alias_name: Any = None, node: Any = None) -> str:
    if custom_alias_name:
        return str(custom_alias_name).strip()
    version = node.get("version")
    return str(node["name"]) if version is None else f"{node['name']}_v{str(version).replace('.', '_')}"


@macro
def default__current_timestamp(scope: "NodeScope") -> str:
    return scope.dialect.current_timestamp


@macro
def default__cast(scope: "NodeScope", field: Any, type: Any) -> str:
    return scope.dialect.cast(str(field), str(type))


@macro
def require_feature(scope: "NodeScope", name: str) -> None:
    if scope.execute:
        scope.setup.dialect.require(Feature[name], scope.node.config)


@macro
def md5_of(scope: "NodeScope", text_expression: str) -> str:
    return scope.dialect.md5(text_expression)


@macro
def default__escape_single_quotes(scope: "NodeScope", expression: Any) -> str:
    return str(expression).replace("'", "\\'" if scope.dialect.backslash_escapes else "''")


@macro
def default__get_where_subquery(scope: "NodeScope", relation: Any) -> Any:
    where = scope.config.get("where")
    return f"(select * from {relation} where {where}) dbt_subquery" if where else relation


@macro
def statement(
    scope: "NodeScope",
    name: str | None = None,
    fetch_result: bool = False,
    auto_begin: bool = True,
    language: str = "sql",
    caller: Any = None,
) -> str:
    if scope.execute:
        result = scope.adapter.execute(caller(), auto_begin=auto_begin, fetch=fetch_result)
        if name:
            scope.statements[name] = result
    return ""


@macro
def noop_statement(
    scope: "NodeScope",
    name: str | None = None,
    message: str = "OK",
    code: str | None = None,
    rows_affected: int | None = None,
    res: Any = None,
    caller: Any = None,
) -> str:
    return scope.store_result(name, Response(message, code, rows_affected)) if name else ""


@macro
def run_query(scope: "NodeScope", sql: str) -> Any:
    return scope.adapter.execute(sql, fetch=True).table if scope.execute else scope.environment.undefined("run_query")


@macro
def should_full_refresh(scope: "NodeScope") -> bool:
    return scope.full_refresh


@macro
def should_store_failures(scope: "NodeScope") -> bool:
    return bool(scope.config.get("store_failures"))


@macro
def is_incremental(scope: "NodeScope") -> bool:
    if scope.node.config.get("materialized") != "incremental" or not scope.execute or scope.full_refresh:
        return False
    existing = load_relation(scope, scope.this)
    return bool(existing and existing.is_table)


@macro
def load_relation(scope: "NodeScope", relation: DbtRelation) -> Any:
    return scope.adapter.get_relation(relation.database, relation.schema, relation.identifier)


BUILTIN_MACROS["load_cached_relation"] = load_relation


@macro
def default__get_columns_in_query(scope: "NodeScope", select_sql: str) -> list[str]:
    return [column.name for column in scope.adapter.get_column_schema_from_query(select_sql)]


@macro
def set_sql_header(scope: "NodeScope", config: Any, caller: Any = None) -> str:
    return str(config.set("sql_header", caller()))


@macro
def make_hook_config(scope: "NodeScope", sql: str, inside_transaction: bool) -> dict[str, Any]:
    return {"sql": sql, "transaction": inside_transaction}


@macro
def before_begin(scope: "NodeScope", sql: str) -> Any:
    return make_hook_config(scope, sql, False)


BUILTIN_MACROS["after_commit"] = before_begin


@macro
def in_transaction(scope: "NodeScope", sql: str) -> Any:
    return make_hook_config(scope, sql, True)


def _through_adapter(method: str) -> Callable[..., Any]:
    def call(scope: "NodeScope", *args: Any, **kwargs: Any) -> Any:
        return getattr(scope.adapter, method, lambda *args, **kwargs: "")(*args, **kwargs)

    return call


for _name in (
    "create_schema",
    "drop_schema",
    "drop_relation",
    "rename_relation",
    "truncate_relation",
    "get_columns_in_relation",
):
    BUILTIN_MACROS[f"default__{_name}"] = _through_adapter(_name)
