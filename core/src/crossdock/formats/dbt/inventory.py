"""Every file that a parse reads, with its bytes. Contents are compared, never timestamps."""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from crossdock.adapter import Adapter
from crossdock.errors import ProjectError
from crossdock.formats.dbt.macros import BUILTIN, BUILTIN_FOLDER
from crossdock.formats.dbt.package import FOLDER_ROLES, Package
from crossdock.formats.dbt.setup import Setup
from crossdock.project.files import decode, read_bytes

# Above this, dbt identifies a seed by its path, and state comparisons must agree with it.
MAX_HASHED_SEED = 1024 * 1024
_SUFFIXES = {"model": (".sql", ".py"), "seed": (".csv",), "docs": ()}


class File(NamedTuple):
    package: str
    # A folder role, such as "model", or "properties" or "docs" wherever such a file was found.
    role: str
    # From the root project's folder.
    path: str
    # From the folder that was searched.
    inner_path: str
    data: bytes

    @property
    def text(self) -> str:
        return decode(self.data, self.path).replace("\r\n", "\n").replace("\r", "\n")

    @property
    def stem(self) -> str:
        return self.inner_path.rpartition("/")[2].rpartition(".")[0]

    @property
    def folders(self) -> list[str]:
        return self.inner_path.split("/")[:-1]


def builtin_files(setup: Setup, adapter: Adapter) -> Iterator[File]:
    owners = [*(setup.host.adapter(name) for name in reversed(adapter.dispatch_parents)), adapter]
    for folder in filter(None, [BUILTIN_FOLDER, *(owner.macros for owner in owners)]):
        for path in sorted(folder.rglob("*.sql")):
            yield File(BUILTIN, "macro", f"macros/{path.name}", path.name, read_bytes(path, str(path)))


def read_files(setup: Setup) -> list[File]:
    files = list(builtin_files(setup, setup.author))
    for name, package in setup.packages.items():
        files += _package_files(name, package, {str(setup.output_dir), str(setup.packages_dir)})
    return files


def _package_files(name: str, package: Package, generated: set[str]) -> Iterator[File]:
    is_ignored = _ignore_rule(package)
    seen = set()
    for role in FOLDER_ROLES:
        for folder in package.folders(role):
            for absolute, inner in _walk(str(package.folder / folder), generated):
                suffix = inner[inner.rfind(".") :].lower()
                if suffix in (".yml", ".yaml") and role != "docs":
                    found = "properties"
                elif suffix == ".md":
                    found = "docs"
                elif role == "test" and inner.startswith("fixtures/") and suffix in (".csv", ".sql"):
                    found = "fixture"
                elif suffix in _SUFFIXES.get(role, (".sql",)):
                    found = "macro" if role == "test" and inner.startswith("generic/") else role
                else:
                    continue
                path = inner if folder == "." else f"{folder}/{inner}"
                if (found, path) in seen or is_ignored(path):
                    continue
                seen.add((found, path))
                path = package.prefix + path
                if not path.isascii() and (shown := path.encode(errors="replace").decode()) != path:
                    raise ProjectError("its name is not UTF-8", file=shown, fix="Rename it.")
                too_big = found == "seed" and os.path.getsize(absolute) > MAX_HASHED_SEED
                yield File(name, found, path, inner, b"" if too_big else read_bytes(absolute, path))


def _walk(top: str, generated: set[str]) -> Iterator[tuple[str, str]]:
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = sorted(
            name for name in subfolders if name[0] != "." and os.path.join(folder, name) not in generated
        )
        inner = folder[len(top) + 1 :].replace(os.sep, "/")
        for name in sorted(names):
            # Editors leave these beside the real file.
            if name[0] not in ".#~":
                yield f"{folder}{os.sep}{name}", f"{inner}/{name}" if inner else name


def _ignore_rule(package: Package) -> Callable[[str], bool]:
    path, file = package.folder / ".dbtignore", package.prefix + ".dbtignore"
    if not path.is_file():
        return lambda path: False
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(decode(read_bytes(path, file), file).splitlines()).match_file
