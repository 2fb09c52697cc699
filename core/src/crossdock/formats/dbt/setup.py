"""What is known before any model is read: the project files, the target, the packages and the vars."""

import os
from collections.abc import Container
from functools import cached_property
from pathlib import Path
from typing import Any

import jinja2

from crossdock.adapter import Adapter, Dialect
from crossdock.errors import ProjectError
from crossdock.formats.dbt.context.base import SECRET_PREFIX, BaseScope, Reads
from crossdock.formats.dbt.deps.requirements import listed_packages
from crossdock.formats.dbt.jinja import Jinja
from crossdock.formats.dbt.package import FOLDER_ROLES, PROJECT_FILE, Package
from crossdock.formats.dbt.profiles import PROFILES_FILE, load_target
from crossdock.project.files import load_yaml, read_bytes
from crossdock.run.format import Host, Invocation
from crossdock.run.results import now
from crossdock.run.secrets import Secrets
from crossdock.run.target import Target

_VARS_FILE = "vars.yml"


class Setup:
    def __init__(self, host: Host, invocation: Invocation) -> None:
        self.host = host
        self.invocation = invocation
        self.invocation_id = invocation.id
        self.started_at = now()
        self.jinja = Jinja()
        self.reads = Reads()
        # Stands for all that the parse read, unless that differs in each run.
        self.parse_digest = b""
        self._secret_variables = [value for name, value in host.settings.env.items() if name.startswith(SECRET_PREFIX)]
        host.secrets.add(self._secret_variables)
        self.root = self.read_package(host.settings.project_dir, "")
        self.name = self.root.name
        self._vars: dict[str, dict[str, Any]] = {}

    def read_yaml(self, path: Path, file: str, named_lists: Container[str] = ()) -> dict[str, Any]:
        return load_yaml(read_bytes(path, file), file, named_lists, warn=self.host.warn)

    def read_package(self, folder: Path, prefix: str) -> Package:
        file = prefix + PROJECT_FILE

        def render(value: Any, file: str, skip: frozenset[str]) -> Any:
            return self.jinja.values(value, BaseScope(self, self.host.settings.vars).lookup, file, skip)

        raw = self.read_yaml(folder / PROJECT_FILE, file)
        if not prefix and (folder / _VARS_FILE).is_file():
            separate = self.read_yaml(folder / _VARS_FILE, _VARS_FILE).get("vars")
            if separate and raw.get("vars"):
                raise ProjectError(f"{PROJECT_FILE} sets 'vars' too", file=_VARS_FILE, fix="Keep them in one file.")
            raw["vars"] = separate or raw.get("vars")
        return Package(folder, prefix, raw, render)

    @cached_property
    def profile_name(self) -> str:
        name = self.host.settings.profile or self.root.setting("profile", str)
        if not name:
            raise ProjectError("the project names no 'profile'", file=PROJECT_FILE, fix="Add one, or pass --profile.")
        return str(name)

    @cached_property
    def target(self) -> Target:
        if isinstance(self.host.settings.target, Target):
            return self.host.settings.target
        scope = BaseScope(self, self.host.settings.vars, for_credentials=True)
        return load_target(self.host, self.profile_name, self.jinja, scope.lookup)

    @cached_property
    def readable_secrets(self) -> Secrets:
        """The secret variables that templates can reach, through a setting such as `target.user`, or a var.

        Only these are masked in artifacts: masking a password such as `postgres` would damage them for nothing.
        """
        visible = [self.target.public_settings(), self.host.settings.vars]
        return Secrets.found_in(visible, self._secret_variables)

    @cached_property
    def dialect(self) -> Dialect:
        """The target's, which names relations. Templates write their SQL in the author's."""
        return self.target.adapter.dialect

    @cached_property
    def author(self) -> Adapter:
        return self.host.author(self.target)

    def target_context(self, author: Adapter) -> dict[str, Any]:
        """`target` in templates: the real names, under the type and the keys that the project was written for."""
        settings = self._target_settings
        aliased = {
            alias: settings[key] for alias, key in author.profile.aliases.items() if key in ("database", "schema")
        }
        return settings | aliased | {"type": author.name}

    @cached_property
    def _target_settings(self) -> dict[str, Any]:
        target = self.target
        settings = target.public_settings()
        for key in settings:
            if error := target.unset.get(target.profile.aliases.get(key, key)):
                settings[key] = jinja2.StrictUndefined(error.cause)
        names = {"name": target.name, "target_name": target.name, "profile_name": self.profile_name}
        return settings | names | {"threads": target.threads}

    @cached_property
    def quoting(self) -> tuple[bool, bool, bool]:
        return self.quote_policy(self.root.setting("quoting", dict, {}))

    def quote_policy(self, settings: dict[str, Any]) -> tuple[bool, bool, bool]:
        aliases = self.author.profile.aliases
        settings = {aliases.get(key, key): value for key, value in settings.items() if value is not None}
        database, schema, name = (
            bool(settings.get(part, self.dialect.quotes_by_default)) for part in ("database", "schema", "identifier")
        )
        return database, schema, name

    @cached_property
    def output_dir(self) -> Path:
        return self.root.folder / (self.host.settings.target_path or self.root.setting("target-path", str, "target"))

    @cached_property
    def packages_dir(self) -> Path:
        return self.root.folder / str(self.root.setting("packages-install-path", str, "dbt_packages"))

    @cached_property
    def packages(self) -> dict[str, Package]:
        """The root project first."""
        found = {self.name: self.root}
        for folder in sorted(self.packages_dir.glob(f"*/{PROJECT_FILE}")):
            prefix = Path(os.path.relpath(folder.parent, self.root.folder)).as_posix() + "/"
            package = self.read_package(folder.parent, prefix)
            if found.setdefault(package.name, package) is not package:
                raise ProjectError(
                    f"there are two projects named '{package.name}'",
                    file=package.file,
                    fix=f"The other is {found[package.name].file}. Remove one of them.",
                )
        if len(found) <= len(listed_packages(self, self.root.folder)):
            raise ProjectError(
                "not every listed package is installed", file="packages.yml", fix="Run `crossdock deps`."
            )
        return found

    def vars_for(self, package: str) -> dict[str, Any]:
        """The command line wins over the root project, and that over the package's own."""
        if package not in self._vars:
            merged: dict[str, Any] = {}
            for owner in (self.packages.get(package, self.root), self.root):
                declared = owner.setting("vars", dict, {})
                merged |= declared
                if isinstance(declared.get(package), dict):
                    merged |= declared[package]
            self._vars[package] = merged | dict(self.host.settings.vars)
        return self._vars[package]

    def disposable_paths(self) -> list[Path]:
        listed = self.root.texts("clean-targets") if "clean-targets" in self.root.raw else [str(self.output_dir)]
        return [self.require_disposable(Path(path)) for path in listed]

    def require_disposable(self, listed: Path) -> Path:
        """Refuse to delete from a folder that is outside the project, or that holds what a user wrote."""
        root = self.root
        path = Path(os.path.normpath(root.folder / listed))
        # A link is itself removed, never followed, so only the folder that holds it must be inside.
        path = path.parent.resolve() / path.name
        if not path.is_relative_to(root.folder):
            raise ProjectError(f"'{listed}' is outside the project, so nothing was deleted", file=PROJECT_FILE)
        written_by_hand = [PROJECT_FILE, PROFILES_FILE, ".git", ".crossdock"]
        written_by_hand += [folder for role in FOLDER_ROLES for folder in root.folders(role)]
        for kept in (root.folder / name for name in written_by_hand):
            if kept.is_relative_to(path) or (path.is_relative_to(kept) and kept != root.folder):
                raise ProjectError(f"'{listed}' holds project files, so nothing was deleted", file=PROJECT_FILE)
        return path
