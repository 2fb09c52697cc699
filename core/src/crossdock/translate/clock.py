"""Pinning the clock in SQL text, and changing nothing else."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from sqlglot.tokenizer_core import Token, TokenType

from crossdock.adapter import Adapter
from crossdock.translate.parsing import grammar_of, tokenize
from crossdock.translate.phrasebook import Phrasebook, phrasebook


def pinned(sql: str, adapter: Adapter, at: datetime) -> str:
    dialect = adapter.dialect
    book = phrasebook(adapter.phrasebook, dialect.sqlglot_name)
    instant, naive = dialect.literal(at), dialect.literal(at.replace(tzinfo=None))
    # The local date and time depend on the session's zone, as they would without the pin.
    local = {kind: dialect.cast(instant, dialect.types[kind]) for kind in ("timestamp", "date", "time")}
    spelled = local | {"timestamptz": instant, "utc": naive, "utc date": dialect.literal(at.date())}
    for start, end, kind in reversed(list(_readings(tokenize(sql, grammar_of(dialect)), book, sql))):
        sql = sql[:start] + spelled[kind] + sql[end + 1 :]
    return sql


def _readings(tokens: Sequence[Token], book: Phrasebook, sql: str) -> Iterator[tuple[int, int, str]]:
    for index, token in enumerate(tokens):
        word = sql[token.start : token.end + 1].lower()
        if index and tokens[index - 1].token_type in (TokenType.DOT, TokenType.ALIAS) and word != "'now'":
            continue
        following = [item.token_type for item in tokens[index + 1 : index + 4]]
        # The parentheses may hold a precision.
        closing = following.index(TokenType.R_PAREN) + 1 if TokenType.R_PAREN in following else 0
        called = following[:1] == [TokenType.L_PAREN] and (closing == 2 or following[1:2] == [TokenType.NUMBER])
        if kind := book.clock.get(word) or (book.clock.get(f"{word}()") if called else None):
            yield token.start, tokens[index + closing * called].end, kind
