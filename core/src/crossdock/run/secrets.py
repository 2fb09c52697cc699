"""Keeping credentials out of everything that is shown or stored."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Self
from urllib.parse import quote, quote_plus

from msgspec import structs

from crossdock.project.nodes import Node
from crossdock.run.events import Event, NodeFinished, NodeProgress, NodeStarted

MASK = "*****"


class Secrets:
    def __init__(self) -> None:
        self._values: list[str] = []
        # Those that names and configs may hold, if a format lets its templates read any.
        self.readable: Secrets | None = None

    def __bool__(self) -> bool:
        return bool(self._values)

    @classmethod
    def found_in(cls, data: object, candidates: Iterable[str]) -> Self:
        """Those of `candidates` that some text in `data` holds."""
        found = cls()
        found.add([secret for secret in candidates if any(secret in text for text in _texts(data))])
        return found

    def add(self, value: object) -> None:
        """Takes text, or any structure that holds text."""
        spellings = {
            spelling
            for text in _texts(value)
            if text.strip()
            # As drivers echo it: plain, trimmed, in a repr, in JSON, in a SQL literal and in a URL.
            for spelling in (
                text,
                text.strip(),
                repr(text)[1:-1],
                json.dumps(text)[1:-1],
                text.replace("'", "''"),
                quote(text, safe=""),
                quote_plus(text),
            )
        }
        self._values = sorted({*self._values, *spellings}, key=len, reverse=True)

    def scrub(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, MASK)
        return text

    def scrub_all(self, value: Any) -> Any:
        """A copy of plain data, with every text in it scrubbed."""
        if isinstance(value, dict):
            return {key: self.scrub_all(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.scrub_all, value))
        return self.scrub(value) if isinstance(value, str) else value

    def scrub_names(self, event: Event) -> Event:
        """An event about a node, with no secret in the node's relation or config."""
        if self.readable and isinstance(event, NodeFinished):
            return NodeFinished(replace(event.result, node=self.readable._scrub_node(event.result.node)))
        if self.readable and isinstance(event, NodeStarted | NodeProgress):
            return replace(event, node=self.readable._scrub_node(event.node))
        return event

    def _scrub_node(self, node: Node) -> Node:
        relation = node.relation and structs.replace(node.relation, **self.scrub_all(structs.asdict(node.relation)))
        return structs.replace(node, relation=relation, config=self.scrub_all(node.config))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Iterable):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
