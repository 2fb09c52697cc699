"""Finding the `macro`, `test`, `materialization`, `snapshot` and `docs` blocks of a file without compiling it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from crossdock.errors import ProjectError
from crossdock.templating.shape import TAG

_KEYWORD = re.compile(r"\{%[-+]?\s*(\w+)\s*(\w*)")


@dataclass(frozen=True)
class Block:
    keyword: str
    name: str
    # What follows the name in the opening tag, with the tag's end.
    header: str
    body: str
    closing: str
    text: str
    line: int
    body_line: int


def find_blocks(source: str, keywords: tuple[str, ...], file: str) -> Iterator[Block]:
    position, line = 0, 1
    opening_tag = re.compile(r"\{#.*?#\}|\{%", re.DOTALL)
    while start := opening_tag.search(source, position):
        tag = TAG.match(source, start.start())
        words = _KEYWORD.match(source, start.start())
        line += source.count("\n", position, start.start())
        position = start.start()
        end = tag.end() if tag and not tag["unclosed"] else start.end()
        if tag and words and words[1] in keywords:
            keyword, name = words[1], words[2]
            closing = _closing_tag(source, end, keyword)
            if not name or closing is None or tag["unclosed"]:
                problem = (
                    f"'{name}' has no {{% end{keyword} %}}" if name and tag["block"] else "has a malformed opening tag"
                )
                raise ProjectError(f"{keyword} {problem}", file=file, line=line)
            header, text = source[words.end() : end], source[position : closing.end()]
            body = source[end : closing.start()]
            yield Block(keyword, name, header, body, closing[0], text, line, line + tag[0].count("\n"))
            end = closing.end()
        line += source.count("\n", position, end)
        position = end


def _closing_tag(source: str, position: int, keyword: str) -> re.Match[str] | None:
    depth = 1
    for tag in TAG.finditer(source, position):
        if tag["unclosed"]:
            # Leave the malformed tag for Jinja to explain, if the block is ever used.
            return re.compile(rf"\{{%[-+]?\s*end{keyword}\s*[-+]?%\}}").search(source, tag.start())
        if tag["block"] and (words := _KEYWORD.match(tag[0])):
            depth += (words[1] == keyword) - (words[1] == f"end{keyword}")
            if not depth:
                return tag
    return None
