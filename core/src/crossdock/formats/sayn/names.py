"""Tables as a project writes them, and where a profile puts them."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from crossdock.adapter import Dialect, Relation
from crossdock.errors import ProjectError
from crossdock.formats.sayn.credentials import Credentials

_NAME = re.compile(r"\s*(?:([^:]+):)?([^.:]+(?:\.[^.:]+){0,2}?)(\.{0,2})\s*")
_LEVELS = {None: 0, "schema": 1, "db": 2}
_UNQUOTED = (False, False, False)


class Table(NamedTuple):
    """With no `name` it stands for a schema or a database."""

    credential: str
    database: str | None
    schema: str | None
    name: str | None

    @property
    def dotted(self) -> str:
        return ".".join(part for part in self[1:] if part)


def parse_table(text: object, credential: str, level: str | None = None) -> Table:
    match = _NAME.fullmatch(text) if isinstance(text, str) else None
    if level not in _LEVELS:
        raise ProjectError(f"'{level}' is not a level", fix="Use 'schema' or 'db'.")
    parts: list[str | None] = (
        [*match[2].strip().split("."), *[None] * (_LEVELS[level] or len(match[3]))] if match else []
    )
    if not match or len(parts) > 3:
        raise ProjectError(f"{text!r} is not a table's name", fix="Write [connection:][database.][schema.]table.")
    database, schema, name = [None, None, *parts][-3:]
    return Table((match[1] or credential).lower(), database, schema, name)


class Naming:
    def __init__(
        self, credentials: Credentials, production: Mapping[str, str], own: Mapping[str, str], from_prod: Sequence[str]
    ) -> None:
        self._credentials, self._production, self._from_prod = credentials, production, from_prod
        self._own = {**production, **{key: text for key, text in own.items() if text}}

    def written(self, table: Table) -> Table:
        """Where `out` puts it."""
        return self._affixed(table, self._own)

    def read(self, table: Table, *, from_prod: bool = False) -> Table:
        """Where `src` finds it."""
        # As in SAYN, a pattern need only match the start of a name.
        listed = any(fnmatchcase(table.dotted, f"{pattern}*") for pattern in self._from_prod if pattern)
        return self._affixed(table, self._production if from_prod or listed else self._own)

    def _affixed(self, table: Table, affixes: Mapping[str, str]) -> Table:
        if table.credential != self._credentials.default or not affixes:
            return table

        def changed(level: str, part: str | None) -> str | None:
            if part is None:
                return None
            if override := affixes.get(f"{level}_override"):
                return override.replace(f"{{{level}}}", part)
            return "_".join(filter(None, (affixes.get(f"{level}_prefix"), part, affixes.get(f"{level}_suffix"))))

        return Table(table.credential, *map(changed, ("database", "schema", "table"), table[1:]))

    def relation(self, table: Table) -> Relation:
        """SAYN quotes nothing, so each part is what the warehouse makes of the bare word."""
        target = self._credentials.target(table.credential)
        dialect, profile = target.adapter.dialect, target.profile
        quoted = dialect.quotes_by_default
        return dialect.stored(
            Relation(
                table.database or profile.database,
                table.schema or profile.schema,
                table.name or "",
                (quoted and not table.database, quoted and not table.schema, False),
            )
        )

    def identity(self, table: Table) -> tuple[str, ...]:
        """Equal for two names of one table."""
        dialect = self._credentials.target(table.credential).adapter.dialect
        return (table.credential, *dialect.key(self.relation(table)))

    def sql(self, table: Table, dialect: Dialect) -> str:
        schema = table.schema
        if not schema and table.credential in self._credentials.qualifying:
            schema = self._credentials.target(table.credential).profile.schema
        if not (schema and table.name):
            return table.dotted
        return dialect.render(Relation(table.database, schema, table.name, _UNQUOTED))
