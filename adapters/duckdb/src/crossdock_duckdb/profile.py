from pathlib import Path
from typing import Any, Self

from msgspec import Struct, field, structs

from crossdock.adapter import Profile, UnsupportedError

MEMORY = ":memory:"


class Attachment(Struct):
    path: str
    type: str | None = None
    alias: str | None = None
    secret: str | None = None
    read_only: bool = False
    options: dict[str, Any] = field(default_factory=dict)


class Extension(Struct):
    name: str
    repo: str | None = None


class DuckDBProfile(Profile, kw_only=True, rename={"stored_secrets": "secrets"}):
    aliases = {"catalog": "database"}
    secrets = frozenset({"stored_secrets", "attach", "settings", "config_options", "path_options"})

    path: str = MEMORY
    schema: str = "main"
    external_root: str = "."
    config_options: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    extensions: list[str | Extension] = field(default_factory=list)
    attach: list[Attachment] = field(default_factory=list)
    stored_secrets: list[dict[str, Any]] = field(default_factory=list)
    # What follows `?` in a MotherDuck path, where its token goes.
    path_options: str = ""
    plugins: list[Any] = field(default_factory=list)
    filesystems: list[Any] = field(default_factory=list)

    def resolve(self, folder: Path) -> Self:
        if self.plugins or self.filesystems:
            raise UnsupportedError("the DuckDB adapter does not run Python 'plugins' or 'filesystems'")
        path, options = self.path, ""
        if path.startswith(("md:", "motherduck:")):
            path, _, options = path.partition("?")
            name = path.partition(":")[2] or "my_db"
        elif path.startswith(MEMORY):
            name = "memory"
        else:
            path = path if "://" in path else str(folder / Path(path).expanduser())
            # DuckDB names a database after its file, up to the first dot, and avoids its own names.
            name = Path(path).name.lstrip(".").partition(".")[0]
            name += "_db" if name in ("main", "system", "temp") else ""
        return structs.replace(self, path=path, path_options=options, database=self.database or name)

    def is_remote(self) -> bool:
        return self.path.startswith(("md:", "motherduck:"))

    def secret_values(self) -> list[Any]:
        """Settings mix keys with harmless words, such as a region, that must stay readable in errors."""
        options = [self.settings, self.config_options, *self.stored_secrets, *(item.options for item in self.attach)]
        hints = ("key", "secret", "token", "password", "connection_string")
        values = [
            value for group in options for key, value in group.items() if any(hint in key.lower() for hint in hints)
        ]
        connection_strings = [item.path for item in self.attach if "password" in item.path or "@" in item.path]
        return [*values, *connection_strings, self.path_options]
