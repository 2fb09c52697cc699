"""Finding the tables that a task's SQL reads, whether or not it uses `src`."""

import logging
from collections.abc import Callable

import sqlglot
from sqlglot import exp

from crossdock.adapter import Dialect
from crossdock.formats.sayn.names import Table
from crossdock.formats.sayn.tasks import Task

_CATALOGS = ("information_schema", "pg_catalog")
_CATALOG_TABLES = ("sqlite_", "pg_")

# A statement that sqlglot only passes through names no table that we could use.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


def tables_read(task: Task, dialect: Dialect, warn: Callable[[str], None]) -> list[Table]:
    try:
        statements = [tree for tree in sqlglot.parse(task.sql, read=dialect.sqlglot_name) if tree]
    except (sqlglot.ParseError, sqlglot.TokenError, RecursionError):
        warn(f"{task.file}: its SQL cannot be parsed, so only the tables that it names with src() are known")
        return []
    named: dict[str, Table] = {}
    made: set[str] = set()
    for statement in statements:
        ctes = {cte.alias.lower() for cte in statement.find_all(exp.CTE)}
        for node in statement.find_all(exp.Table):
            table = Table(task.credential, node.catalog or None, node.db or None, node.name)
            key = table.dotted.lower()
            if not isinstance(node.this, exp.Identifier) or key in ctes:
                continue
            if node.db.lower() in _CATALOGS or key.startswith(_CATALOG_TABLES):
                continue
            if node.find_ancestor(exp.From, exp.Join, exp.Insert, exp.Update, exp.Delete, exp.Merge):
                named.setdefault(key, table)
            else:
                # The script creates, alters or drops it.
                made.add(key)
    return [table for key, table in named.items() if key not in made]
