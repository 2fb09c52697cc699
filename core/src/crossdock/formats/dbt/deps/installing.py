"""Resolving every package and putting it in place. Nothing installed changes until all have been fetched."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from crossdock.errors import CrossdockError, ProjectError
from crossdock.formats.dbt.configs import as_list
from crossdock.formats.dbt.deps import fetching
from crossdock.formats.dbt.deps.requirements import (
    LOCK_FILE,
    Requirement,
    listed_packages,
    lock_hash,
    read_requirements,
)
from crossdock.formats.dbt.package import PROJECT_FILE
from crossdock.formats.dbt.setup import Setup
from crossdock.project.files import write_atomically

_MAX_ROUNDS = 50


@dataclass(frozen=True)
class _Fetched:
    name: str
    folder: Path
    lock_entry: dict[str, Any]
    needs: list[Requirement]


def install(setup: Setup, *, upgrade: bool) -> dict[str, str]:
    """Gives where each package came from, by its name."""
    root, destination = setup.root.folder, setup.packages_dir
    wanted = read_requirements(setup, root, listed_packages(setup, root))
    if not wanted:
        return {}
    setup.require_disposable(destination.resolve())
    lock_path = root / LOCK_FILE
    lock = setup.read_yaml(lock_path, LOCK_FILE) if lock_path.is_file() and not upgrade else {}
    pins = [entry for entry in as_list(lock.get("packages")) if isinstance(entry, dict)]
    if lock.get("sha1_hash") != lock_hash(wanted):
        # A hub version can be checked against the new range. A commit cannot be checked against a new tag.
        pins = [entry for entry in pins if "package" in entry]
    destination.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination, prefix=".fetching-") as scratch:
        packages = _Resolver(setup, Path(scratch), pins).resolve(wanted)
        for old in [path.parent for path in destination.glob(f"*/{PROJECT_FILE}")]:
            old.rename(Path(scratch, f"old-{old.name}"))
        for package in packages:
            place = destination / package.name
            if place.is_symlink():
                place.unlink()
            if "local" in package.lock_entry:
                place.symlink_to(os.path.relpath(package.folder, destination.resolve()), target_is_directory=True)
            else:
                shutil.move(package.folder, place)
    document = {"packages": [package.lock_entry for package in packages], "sha1_hash": lock_hash(wanted)}
    if document != lock:
        write_atomically(lock_path, yaml.safe_dump(document, sort_keys=False).encode())
    return {
        package.name: " ".join(str(value) for key, value in package.lock_entry.items() if key != "name")
        for package in packages
    }


class _Resolver:
    def __init__(self, setup: Setup, scratch: Path, pins: list[dict[str, Any]]) -> None:
        self._setup = setup
        self._scratch = scratch
        self._pins = pins
        self._hub: dict[str, dict[str, Any]] = {}
        self._fetched: dict[tuple[str, ...], _Fetched] = {}

    def resolve(self, wanted: list[Requirement]) -> list[_Fetched]:
        """Choose, add what the choices need, and choose again until nothing changes."""
        packages: list[_Fetched] = []
        for _ in range(_MAX_ROUNDS):
            groups: dict[tuple[str, ...], list[Requirement]] = {}
            for item in [*wanted, *(need for package in packages for need in package.needs)]:
                address = (
                    str((item.folder / item.address).resolve())
                    if item.kind == "local"
                    else item.address.removesuffix(".git")
                )
                groups.setdefault((item.kind, address, item.values.get("subdirectory") or ""), []).append(item)
            previous, packages = packages, [self._get(key, group) for key, group in groups.items()]
            if packages == previous:
                break
        else:
            raise ProjectError("the packages' version ranges never settle", file="packages.yml", fix="Pin them.")
        names = [self._setup.name, *(package.name for package in packages)]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ProjectError(
                f"two packages are named '{repeated[0]}'", file="packages.yml", fix="List only one of them."
            )
        return packages

    def _get(self, key: tuple[str, ...], group: list[Requirement]) -> _Fetched:
        first = group[0]
        pin = next(
            (
                pin
                for pin in self._pins
                if pin.get(first.kind) == first.label and pin.get("subdirectory") == first.written.get("subdirectory")
            ),
            {},
        )
        try:
            version = self._version(group, pin)
            if (*key, version) not in self._fetched:
                self._fetched[*key, version] = self._fetch(first, version)
            return self._fetched[*key, version]
        except CrossdockError as error:
            error.cause = f"{first.label}: {error.cause.replace(first.address, first.label)}"
            raise error.at("packages.yml") from None

    def _version(self, group: list[Requirement], pin: dict[str, Any]) -> str:
        first = group[0]
        if first.kind == "package":
            if first.address not in self._hub:
                self._hub[first.address] = fetching.hub_versions(first.address, self._setup.host.settings.env)
            prerelease = any(
                item.values.get("install_prerelease") or item.values.get("install-prerelease") for item in group
            )
            ranges = [item.values.get("version") for item in group]
            return fetching.choose_version(list(self._hub[first.address]), ranges, prerelease, pin.get("version"))
        revisions = sorted({str(item.values["revision"]) for item in group if item.values.get("revision")})
        if len(revisions) > 1:
            raise ProjectError(f"it is needed at both {' and '.join(revisions)}")
        return str(pin.get("revision") or "".join(revisions))

    def _fetch(self, item: Requirement, version: str) -> _Fetched:
        folder = place = self._scratch / str(len(self._fetched))
        entry = {item.kind: item.written[item.kind]}
        if item.kind == "local":
            folder = (item.folder / item.address).resolve()
            if not (folder / PROJECT_FILE).is_file():
                raise ProjectError(f"there is no {PROJECT_FILE} in that folder")
            if folder.is_relative_to(self._setup.packages_dir.resolve()):
                raise ProjectError("it is in the folder that `deps` empties", fix="Move it out of there.")
            entry["local"] = (
                item.label
                if item.folder == self._setup.root.folder
                else os.path.relpath(folder, self._setup.root.folder)
            )
        elif item.kind == "git":
            entry["revision"] = fetching.clone(item.address, version, place)
            shutil.rmtree(place / ".git")
            if subdirectory := item.values.get("subdirectory"):
                folder, entry["subdirectory"] = place / subdirectory, item.written["subdirectory"]
        elif item.kind == "tarball":
            folder = fetching.unpack(item.address, place)
        else:
            folder, entry["version"] = (
                fetching.unpack(self._hub[item.address][version]["downloads"]["tarball"], place),
                version,
            )
        if item.kind != "local" and not folder.resolve().is_relative_to(place.resolve()):
            raise ProjectError("its folder is outside what was downloaded")
        name = self._setup.read_package(folder, f"{item.label}/").name
        needs = read_requirements(self._setup, folder, listed_packages(self._setup, folder))
        if item.kind != "local" and any(need.kind == "local" for need in needs):
            raise ProjectError("a downloaded package cannot depend on a local one")
        return _Fetched(name, folder, {"name": name, **entry}, needs)
