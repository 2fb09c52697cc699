"""The little that must be known about a query's text without parsing it."""

import re
from collections.abc import Iterator
from functools import cache

_COMMENT = r"--[^\n]*|/\*.*?(?:\*/|\Z)"
_LEADING_WITH = re.compile(rf"(?:\s|{_COMMENT})*+with\b(?:(?:\s|{_COMMENT})*+recursive\b)?", re.DOTALL | re.I)
_READING = frozenset({"select", "with", "values", "from", "show", "describe"})
_WRITING = frozenset({";", "into", "insert", "update", "delete", "merge", "set_config"})


@cache
def _tokens(backslash_escapes: bool) -> re.Pattern[str]:
    escaped = r"'(?:[^'\\]|\\.)*+'?"
    plain = escaped if backslash_escapes else rf"\b[eE]{escaped}|'[^']*+'?"
    return re.compile(
        rf"(?P<comment>{_COMMENT})|(?P<end>;)"
        rf"""|{plain}|"[^"]*+"?|`[^`]*+`?|\$(?P<tag>[a-zA-Z_]*)\$.*?(?:\$(?P=tag)\$|\Z)|[\w$]++|\S""",
        re.DOTALL,
    )


def _significant(sql: str, backslash_escapes: bool) -> Iterator[re.Match[str]]:
    return (token for token in _tokens(backslash_escapes).finditer(sql) if token["comment"] is None)


def is_blank(sql: str) -> bool:
    """True if there is nothing but comments, semicolons and white space."""
    return all(token["end"] for token in _significant(sql, False))


def only_reads(sql: str, backslash_escapes: bool) -> bool:
    """Whether this is one query with no clause that writes."""
    tokens = _significant(without_terminator(sql, backslash_escapes), backslash_escapes)
    words = [token[0].lower() for token in tokens if token[0] != "("]
    return bool(words) and words[0] in _READING and _WRITING.isdisjoint(words)


def without_terminator(sql: str, backslash_escapes: bool) -> str:
    """A query that can go inside parentheses: its closing semicolon, and what follows that, are cut."""
    if ";" not in sql:
        return sql
    cut = None
    for token in _significant(sql, backslash_escapes):
        if not token["end"]:
            cut = None
        elif cut is None:
            cut = token.start()
    return sql[:cut]


def split_statements(sql: str, backslash_escapes: bool) -> list[str]:
    """Cut at each semicolon that is outside quotes and comments. It knows nothing of `begin ... end`."""
    ends = [token.start() for token in _significant(sql, backslash_escapes) if token["end"]]
    parts = (sql[start + 1 : end] for start, end in zip([-1, *ends], [*ends, len(sql)], strict=True))
    return [part for part in parts if not is_blank(part)]


def with_ctes(sql: str, ctes: dict[str, str]) -> str:
    """Put named queries ahead of the query's own `with` clause, or give it one."""
    if not ctes:
        return sql
    definitions = ", ".join(f"{name} as (\n{body}\n)" for name, body in ctes.items())
    if own := _LEADING_WITH.match(sql):
        return f"{own[0]} {definitions},{sql[own.end() :]}"
    return f"with {definitions}\n{sql}"


def limited(query: str, rows: int) -> str:
    """At most `rows` of a query. It is wrapped only if it must be, since wrapping may lose its order."""
    if re.search(r"\b(limit|fetch|offset|top)\b", query, re.IGNORECASE):
        return f"select * from (\n{query}\n) crossdock_limited limit {rows}"
    return f"{query}\nlimit {rows}"
