"""One `dbt_project.yml`: the root project's, or an installed package's."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crossdock.errors import ProjectError

PROJECT_FILE = "dbt_project.yml"

HOOK_KEYS = frozenset(f"{plus}{when}{dash}hook" for plus in ("", "+") for when in ("pre", "post") for dash in "-_")
# These are rendered later, when there is a node or a run to render them for.
_LATE_KEYS = HOOK_KEYS | {
    "vars",
    "+vars",
    "on-run-start",
    "on-run-end",
    "query-comment",
    "loaded_at_query",
    "+loaded_at_query",
}
_FOLDERS = {
    "model": (("model-paths", "source-paths"), "models"),
    "seed": (("seed-paths", "data-paths"), "seeds"),
    "snapshot": (("snapshot-paths",), "snapshots"),
    "analysis": (("analysis-paths",), "analyses"),
    "test": (("test-paths",), "tests"),
    "macro": (("macro-paths",), "macros"),
    "docs": (("docs-paths",), None),
}
FOLDER_ROLES = tuple(_FOLDERS)


@dataclass(frozen=True)
class Package:
    folder: Path
    # From the root project to this package, for messages: empty, or ending in a slash.
    prefix: str
    raw: dict[str, Any]
    # Renders the Jinja in a value, apart from the given keys. Keys are rendered only when asked for, so
    # that `clean` and `deps` need no target.
    render: Callable[[Any, str, frozenset[str]], Any]

    @property
    def file(self) -> str:
        return self.prefix + PROJECT_FILE

    @property
    def name(self) -> str:
        name = self.setting("name", str, "")
        if not name.isidentifier():
            raise ProjectError(
                f"'{name}' is not a valid project name" if name else "the project has no 'name'",
                file=self.file,
                fix="Use letters, digits and underscores, and do not start with a digit.",
            )
        return str(name)

    def setting(self, key: str, kind: type | tuple[type, ...], default: Any = None) -> Any:
        value = self.raw.get(key)
        if value is None:
            return default
        value = value if key in _LATE_KEYS else self.render(value, self.file, _LATE_KEYS)
        if not isinstance(value, kind):
            wanted = "text" if kind is str else "'key: value' entries" if kind is dict else "a list"
            raise ProjectError(f"'{key}' must hold {wanted}", file=self.file)
        return value

    def texts(self, key: str) -> list[str]:
        """A list of text, which may be written as one bare item."""
        value = self.setting(key, (list, str), [])
        return [value] if isinstance(value, str) else [str(item) for item in value]

    def folders(self, role: str) -> list[str]:
        keys, default = _FOLDERS[role]
        listed = next((self.texts(key) for key in keys if self.raw.get(key) is not None), [default] if default else [])
        return list(dict.fromkeys(Path(folder.replace("\\", "/")).as_posix() for folder in listed))
