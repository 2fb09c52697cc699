"""Cutting a script into statements, since Snowflake takes one in a request.

The driver's own splitter is SnowSQL's: it also cuts at a line that starts with `!`, such as `!= 0`.
"""

import re
from collections.abc import Iterator

_COMMENT = r"(?:--|//)[^\n]*|/\*.*?(?:\*/|\Z)"
_QUOTED = r"""'(?:[^'\\]|\\.)*+'?|"[^"]*+"?|\$\$.*?(?:\$\$|\Z)"""
# A bare address, as `put` takes it, may hold `//` and `/*`.
_STATEMENT = re.compile(rf"(?:\w++://[^\s;]*+|{_COMMENT}|{_QUOTED}|\w[\w$]*+|[^;])++", re.DOTALL)
_OPENING = re.compile(rf"(?:\s|{_COMMENT})*+", re.DOTALL)


def statements(script: str) -> Iterator[tuple[str, str]]:
    """Each statement as it was written, and from its first word on. Those with only comments are left out."""
    for statement in _STATEMENT.findall(script):
        if bare := _OPENING.sub("", statement, count=1):
            yield statement, bare
