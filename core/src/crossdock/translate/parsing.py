"""Parsing with sqlglot, but with each function left as it was written.

sqlglot reads near-synonyms as one node, such as Postgres's `date_part` and `extract`, whose results differ in type.
"""

import logging

import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from crossdock.adapter import Dialect, UnsupportedError
from crossdock.translate.values import UntranslatableError

# What sqlglot cannot handle becomes an error of ours, so its warnings would only repeat that.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())

_MARK = "crossdock_call_"
# These have a syntax of their own between the parentheses.
_SPECIAL = frozenset("ARRAY CAST EXTRACT OVERLAY POSITION SAFE_CAST STRUCT SUBSTRING TRIM TRY_CAST UNNEST".split())
_CALLABLE = (TokenType.VAR, TokenType.LEFT, TokenType.RIGHT, TokenType.REPLACE, TokenType.DATE, TokenType.FIRST)


def grammar_of(dialect: Dialect) -> sqlglot.Dialect:
    if dialect.sqlglot_name is None:
        raise UnsupportedError(
            f"the {dialect.display_name} adapter names no sqlglot dialect, so its SQL cannot be read"
        )
    return sqlglot.Dialect.get_or_raise(dialect.sqlglot_name)


def tokenize(sql: str, grammar: sqlglot.Dialect) -> list[Token]:
    try:
        return grammar.tokenize(sql)
    except sqlglot.TokenError:
        raise UntranslatableError("a quote or a comment in it is not closed") from None


def parse(sql: str, grammar: sqlglot.Dialect) -> list[exp.Expr]:
    tokens, parser = tokenize(sql, grammar), grammar.parser()
    known = (parser.FUNCTIONS, parser.FUNCTION_PARSERS, ("IF",))
    marked = False
    for before, token, following in zip([None, *tokens], tokens, tokens[1:], strict=False):
        ends_star = token.token_type is TokenType.REPLACE and before and before.text in ("*", ")")
        if following.token_type is TokenType.L_PAREN and token.token_type in _CALLABLE and not ends_star:
            name = token.text.upper()
            if name not in _SPECIAL and any(name in names for names in known):
                token.token_type, token.text, marked = TokenType.VAR, _MARK + token.text, True
    try:
        trees = [tree for tree in parser.parse(tokens, sql) if tree and not isinstance(tree, exp.Semicolon)]
    except sqlglot.ParseError as error:
        first = error.errors[0] if error.errors else {}
        raise UntranslatableError(
            f"it cannot be parsed at line {first.get('line')} of the compiled SQL, near `{first.get('highlight')}`"
        ) from None
    for tree in trees if marked else ():
        for node in tree.find_all(exp.Anonymous, exp.Identifier):
            if isinstance(node.this, str):
                node.args["this"] = node.this.removeprefix(_MARK)
    return trees


def unwrapped(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def refuse_other_parts(node: exp.Expr, *handled: str) -> None:
    """A clause that we would leave out is never left out silently."""
    for name, part in node.args.items():
        if part and name not in handled:
            raise UntranslatableError(f"its {name.rstrip('_').replace('_', ' ')} clause is not supported")
