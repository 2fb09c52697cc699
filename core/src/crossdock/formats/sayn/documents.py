"""The shapes of project.yaml, settings.yaml and the files under tasks/."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, field

from crossdock.project.files import load_yaml, read_bytes
from crossdock.project.own_settings import checked

SETTINGS_FILE = "settings.yaml"
T = TypeVar("T")
Definitions = dict[str, dict[str, Any]]


class Strict(Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class Affixes(Strict, kw_only=True):
    database_prefix: str = ""
    database_suffix: str = ""
    database_override: str = ""
    schema_prefix: str = ""
    schema_suffix: str = ""
    schema_override: str = ""
    table_prefix: str = ""
    table_suffix: str = ""
    table_override: str = ""

    def affixes(self) -> dict[str, str]:
        return {key: text for key in Affixes.__struct_fields__ if (text := getattr(self, key).strip().lower())}


class ProjectFile(Affixes, kw_only=True):
    required_credentials: list[str]
    default_db: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    presets: Definitions = field(default_factory=dict)
    groups: Definitions = field(default_factory=dict)


class ProfileEntry(Affixes, kw_only=True):
    credentials: dict[str, str] = field(default_factory=dict)
    parameters: dict[str, Any] = field(default_factory=dict)
    from_prod: list[str] = field(default_factory=list)
    default_run: str = ""


class SettingsFile(Strict, kw_only=True):
    credentials: Definitions
    profiles: dict[str, ProfileEntry]
    default_profile: str | None = None


class GroupFile(Strict, kw_only=True):
    presets: Definitions = field(default_factory=dict)
    tasks: Definitions = field(default_factory=dict)
    tests: Definitions = field(default_factory=dict)


def read_document(root: Path, file: str, kind: type[T]) -> T:
    written = load_yaml(read_bytes(root / file, file), file, yaml_1_2=True)
    document = checked(written, kind, file)
    _restore_empty_parameters(document, written)
    return document


def _restore_empty_parameters(document: Any, written: Any) -> None:
    """A key with nothing after it counts as left out, but a parameter like that is declared, and is none."""
    for key, value in written.items():
        if isinstance(value, dict):
            kept = document[key] if isinstance(document, dict) else getattr(document, key)
            if key == "parameters" and isinstance(kept, dict):
                kept.update(value)
            else:
                _restore_empty_parameters(kept, value)


def lowered(values: Mapping[str, T]) -> dict[str, T]:
    """SAYN lower-cases the names that these files declare."""
    return {name.lower(): value for name, value in values.items()}
