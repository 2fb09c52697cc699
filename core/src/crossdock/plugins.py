"""The five hooks, and finding the plugins that implement them without importing the others.

| Entry-point group     | Imported                        |
|-----------------------|---------------------------------|
| `crossdock.adapters`  | when a target names it          |
| `crossdock.formats`   | when a project is opened        |
| `crossdock.commands`  | when the command is run         |
| `crossdock.plugins`   | always                          |
"""

from collections.abc import Iterable
from functools import cached_property
from importlib import metadata
from typing import TYPE_CHECKING, Any

import pluggy

from crossdock.adapter import API_VERSION, Adapter
from crossdock.errors import PluginError, suggest
from crossdock.materialize import Materialization
from crossdock.run.events import Event
from crossdock.run.format import ProjectFormat

if TYPE_CHECKING:
    import click

hookspec = pluggy.HookspecMarker("crossdock")


class Hooks:
    @hookspec
    def crossdock_adapters(self) -> Iterable[Adapter]:
        """Warehouses that a target's `type` can name."""
        raise NotImplementedError

    @hookspec
    def crossdock_formats(self) -> Iterable[ProjectFormat]:
        """Kinds of project that can be opened."""
        raise NotImplementedError

    @hookspec
    def crossdock_materializations(self) -> Iterable[Materialization]:
        """Ways to build a node, on any adapter."""
        raise NotImplementedError

    @hookspec
    def crossdock_commands(self) -> Iterable["click.Command"]:
        """Subcommands of `crossdock`."""
        raise NotImplementedError

    @hookspec
    def crossdock_event(self, event: Event) -> None:
        """Told of everything that happens in a run."""


class Plugins:
    """`extra` are plugin objects that no installed package announces, as in a test or a notebook."""

    def __init__(self, extra: Iterable[object] = ()) -> None:
        self._manager = pluggy.PluginManager("crossdock")
        self._manager.add_hookspecs(Hooks)
        self._adapters: dict[str, Adapter] = {}
        for plugin in extra:
            self.add(plugin)
        self._load_group("plugins")

    def add(self, plugin: object) -> None:
        if not self._manager.is_registered(plugin):
            self._manager.register(plugin)

    def emit(self, event: Event) -> None:
        self._manager.hook.crossdock_event(event=event)

    def adapter_names(self) -> list[str]:
        return sorted({*self._announced("adapters"), *self._registered("adapters")})

    def adapter(self, name: str) -> Adapter:
        if name not in self._adapters:
            self._adapters[name] = self._find_adapter(name)
        return self._adapters[name]

    def _find_adapter(self, name: str) -> Adapter:
        self._load("adapters", name)
        adapter: Adapter | None = self._registered("adapters").get(name)
        if adapter is None:
            installed = self.adapter_names()
            raise PluginError(
                f"no adapter for '{name}' is installed (installed: {', '.join(installed) or 'none'})",
                fix=suggest(name, installed) or f"Install the package that provides it: crossdock-{name}.",
            )
        if adapter.api_version != API_VERSION:
            older = "the adapter" if adapter.api_version < API_VERSION else "crossdock-core"
            raise PluginError(
                f"the '{name}' adapter is written for adapter API {adapter.api_version}, "
                f"and this crossdock has API {API_VERSION}",
                fix=f"Upgrade {older}.",
            )
        return adapter

    def adapter_entry_point(self, name: str) -> metadata.EntryPoint:
        self.adapter(name)
        return next(iter(self._entry_points.select(group="crossdock.adapters", name=name)))

    def formats(self) -> dict[str, ProjectFormat]:
        self._load_group("formats")
        return self._registered("formats")

    def materializations(self) -> dict[str, Materialization]:
        return self._registered("materializations")

    def command_names(self) -> list[str]:
        return sorted({*self._announced("commands"), *self._registered("commands")})

    def command(self, name: str) -> "click.Command | None":
        self._load("commands", name)
        return self._registered("commands").get(name)

    @cached_property
    def _entry_points(self) -> metadata.EntryPoints:
        return metadata.entry_points()  # type: ignore[return-value,unused-ignore]

    def _announced(self, group: str) -> list[str]:
        return sorted(self._entry_points.select(group=f"crossdock.{group}").names)

    def _load_group(self, group: str) -> None:
        for name in self._announced(group):
            self._load(group, name)

    def _load(self, group: str, name: str) -> None:
        entries = list(self._entry_points.select(group=f"crossdock.{group}", name=name))
        packages = sorted(entry.dist.name for entry in entries if entry.dist) if len(entries) > 1 else []
        if packages:
            raise PluginError(f"{' and '.join(packages)} both provide '{name}'", fix="Uninstall all but one.")
        for entry in entries:
            try:
                self.add(entry.load())
            except Exception as error:
                package = entry.dist.name if entry.dist else entry.module
                raise PluginError(
                    f"the plugin '{name}' cannot be loaded: {type(error).__name__}: {error}",
                    fix=f"Reinstall or upgrade {package}.",
                ) from error

    def _registered(self, hook: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for provided in getattr(self._manager.hook, f"crossdock_{hook}")():
            for item in provided:
                if found.setdefault(item.name, item) is not item:
                    raise PluginError(f"two plugins provide '{item.name}' ({hook})", fix="Uninstall one of them.")
        return found
