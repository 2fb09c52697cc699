"""What `packages.yml` asks for, and what `package-lock.yml` pinned."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crossdock.errors import ProjectError, UnsupportedError
from crossdock.formats.dbt.context.base import BaseScope

if TYPE_CHECKING:
    from crossdock.formats.dbt.setup import Setup

LOCK_FILE = "package-lock.yml"
# Each kind's other keys. The lock's hash covers them even when they are unset.
_KINDS = {
    "package": ("version", "install_prerelease"),
    "git": ("revision", "subdirectory", "warn-unpinned"),
    "tarball": (),
    "local": (),
}


@dataclass(frozen=True)
class Requirement:
    kind: str
    values: dict[str, Any]
    # As it was typed. Only this is ever stored or shown, since a rendered address may hold a token.
    written: dict[str, Any]
    # Where a local path starts from.
    folder: Path

    @property
    def label(self) -> str:
        return str(self.written[self.kind])

    @property
    def address(self) -> str:
        return str(self.values[self.kind])


def listed_packages(setup: "Setup", folder: Path) -> list[Any]:
    for name in ("packages.yml", "dependencies.yml"):
        if (folder / name).is_file():
            document = setup.read_yaml(folder / name, name)
            if document.get("projects"):
                raise UnsupportedError("references to other projects are not supported", file=name)
            if listed := document.get("packages"):
                if not isinstance(listed, list):
                    raise ProjectError("'packages' must hold a list", file=name)
                return listed
    return []


def read_requirements(setup: "Setup", folder: Path, listed: list[Any]) -> list[Requirement]:
    scope = BaseScope(setup, setup.host.settings.vars, for_credentials=True)
    requirements = []
    for written in listed:
        kind = next((kind for kind in _KINDS if isinstance(written, dict) and kind in written), None)
        if kind is None:
            raise ProjectError(f"each package needs one of the keys {', '.join(_KINDS)}", file="packages.yml")
        if not isinstance(written.get("subdirectory") or "", str):
            raise ProjectError("'subdirectory' must be text", file="packages.yml", fix="Put it in quotes.")
        requirements.append(
            Requirement(kind, setup.jinja.values(written, scope.lookup, "packages.yml"), written, folder)
        )
    return requirements


def lock_hash(requirements: list[Requirement]) -> str:
    """The same as dbt's, so that either tool trusts the other's lock."""
    texts = []
    for item in requirements:
        values = {**dict.fromkeys(_KINDS[item.kind]), **item.values, "unrendered": item.written}
        if item.kind == "package":
            values["install_prerelease"] = bool(values["install_prerelease"])
        texts.append(json.dumps(values, sort_keys=True, default=str))
    return hashlib.sha1("\n".join(sorted(texts)).encode(), usedforsecurity=False).hexdigest()
