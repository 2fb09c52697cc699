"""Keeping credentials out of everything that is shown or stored."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self
from urllib.parse import quote, quote_plus

MASK = "*****"


class Secrets:
    def __init__(self) -> None:
        self._values: list[str] = []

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


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Iterable):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
