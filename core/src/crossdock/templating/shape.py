"""Splitting a template into its logic and its text.

Compiling Jinja costs fifty times more than rendering it, and most models are the same few tags
around different SQL. With the text, the strings and the lists lifted out, they share one compilation.
"""

import re
from dataclasses import dataclass

TEXTS = "_texts"
Lifted = str | list[str | int]

STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""


def _braces(depth: int) -> str:
    inner = f"|{_braces(depth - 1)}" if depth else ""
    return rf"""\{{(?:[^{{}}'"]++|{STRING}{inner})*+\}}"""


# Matches one comment, raw block, `{{ }}` or `{% %}`. The last branch takes the rest of a source whose
# tag never closes, so that the search does not start again from every later opening.
TAG = re.compile(
    r"(?P<comment>\{#.*?#\})"
    r"|(?P<raw>\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\})"
    rf"""|(?P<output>\{{\{{(?:[^{{}}'"]++|{STRING}|{_braces(6)})*+\}}\}})"""
    rf"""|(?P<block>\{{%(?!\s*raw\b)(?:[^%'"]++|{STRING}|%(?!\}}))*+%\}})"""
    r"|(?P<unclosed>\{[{%#].*)",
    re.DOTALL,
)
_ITEM = r"""'[^'\\\n]*'|"[^"\\\n]*"|[1-9][0-9]{0,17}|0"""
_ITEMS = re.compile(_ITEM)
# A string; or a flat list on one line, where a bracket cannot be a subscript.
_LITERAL = re.compile(rf"{STRING}|(?:(?<=[(,=])|(?<= in)) *(?P<list>\[(?:{_ITEM})(?:, *(?:{_ITEM}))*\])", re.DOTALL)


@dataclass(frozen=True)
class Shape:
    source: str
    texts: list[Lifted]
    # For each piece of `source`, which starts on a line of its own: where it began in the original.
    pieces: list[tuple[str, int]]

    def original_line(self, original: str, line: int) -> int:
        for piece, offset in self.pieces:
            height = piece.count("\n")
            if line <= height:
                return original.count("\n", 0, offset) + line
            line -= height
        return original.count("\n") + 1


def shape_of(source: str) -> Shape | None:
    """None if a tag is malformed; Jinja itself then has the better message."""
    texts: list[Lifted] = []
    pieces: list[tuple[str, int]] = []

    def slot(text: Lifted) -> str:
        texts.append(text)
        return f" {TEXTS}[{len(texts) - 1}] "

    def lift(literal: re.Match[str]) -> str:
        if literal["list"]:
            # Copied at each use, since a template may append to it.
            return (
                slot([int(item) if item.isdigit() else item[1:-1] for item in _ITEMS.findall(literal["list"])]) + "[:]"
            )
        # Escapes are Jinja's to read, and a line break must stay so that lines can be counted.
        return literal[0] if "\\" in literal[0] or "\n" in literal[0] else slot(literal[0][1:-1])

    position, pending, strip_next = 0, "", False
    for match in TAG.finditer(source):
        tag, kind = match[0], match.lastgroup
        if kind == "unclosed":
            return None
        text = source[position : match.start()]
        text = text.lstrip() if strip_next else text
        pending += text.rstrip() if tag[2] == "-" else text
        position, strip_next = match.end(), tag[-3] == "-" and len(tag) > 4 + (tag[2] in "-+")
        if kind == "comment":
            continue
        if pending:
            pieces.append(("{{" + slot(pending) + "\n}}", match.start()))
            pending = ""
        if kind == "raw":
            pieces.append((tag + "{#\n#}", match.start()))
        else:
            inside = tag[2 + (tag[2] in "-+") : -2 - (strip_next or (kind == "block" and tag[-3] == "+"))]
            pieces.append((f"{tag[:2]} {_LITERAL.sub(lift, inside).strip(' ')}\n{tag[-2:]}", match.start()))
    pending += source[position:].lstrip() if strip_next else source[position:]
    if pending:
        pieces.append(("{{" + slot(pending) + "\n}}", position))
    return Shape("".join([piece for piece, _ in pieces]), texts, pieces)
