"""Errors that are shown to the user as one message, never as a traceback."""

from collections.abc import Iterable
from typing import Self


class CrossdockError(Exception):
    """A cause, with the place and the fix where they are known."""

    def __init__(self, cause: str, *, file: str | None = None, line: int | None = None, fix: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.file = file
        self.line = line
        self.fix = fix

    def at(self, file: str | None, line: int | None = None) -> Self:
        """Give the error a place, unless it already has one."""
        if self.file is None:
            self.file, self.line = file, line
        return self

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part) if self.file else ""
        message = f"{place}: {self.cause}" if place else self.cause
        return f"{message}\n{self.fix}" if self.fix else message


class ProjectError(CrossdockError):
    """Something in the project's files, or in the command, is wrong."""


class PluginError(CrossdockError):
    """A plugin is missing or cannot be used."""


class UnsupportedError(CrossdockError):
    """The warehouse, or crossdock, cannot do what was asked. Nothing was written."""


class DatabaseError(CrossdockError):
    """The warehouse refused, and trying again will not help. `code` is the warehouse's own."""

    code: str | None = None


class MissingRelationError(DatabaseError):
    """The warehouse said that a table, view or schema does not exist."""


class TransientError(DatabaseError):
    """A lost connection, a deadlock or a rate limit: the same request may work later."""


def suggest(name: str, known: Iterable[str]) -> str | None:
    """A fix that names the nearest match, if anything is near."""
    import difflib

    by_lower_case = {candidate.lower(): candidate for candidate in known}
    matches = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    return f"Did you mean '{by_lower_case[matches[0]]}'?" if matches else None
