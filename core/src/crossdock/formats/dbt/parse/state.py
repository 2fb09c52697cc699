"""What the parts of a parse share: macros, project-level configs, first passes and finishing a node."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

from crossdock.adapter import Relation
from crossdock.errors import CrossdockError, ProjectError
from crossdock.formats.dbt.artifacts.entries import node_entry
from crossdock.formats.dbt.cache import Parsed, as_stored, encode
from crossdock.formats.dbt.configs import HOOKS, ConfigTree, is_mapping_config, merge
from crossdock.formats.dbt.context.parsing import Capture, ParseScope
from crossdock.formats.dbt.jinja import has_jinja
from crossdock.formats.dbt.macros import Macros
from crossdock.formats.dbt.setup import Setup
from crossdock.project.nodes import Node, NodeKind

_SECTIONS = {
    NodeKind.MODEL: ("models",),
    NodeKind.SEED: ("seeds",),
    NodeKind.SNAPSHOT: ("snapshots",),
    # Analyses and hooks take the models' configs too, as they do in dbt.
    NodeKind.ANALYSIS: ("models", "analyses"),
    NodeKind.TEST: ("data_tests", "tests"),
    NodeKind.UNIT_TEST: ("unit_tests",),
    NodeKind.SOURCE: ("sources",),
    NodeKind.EXPOSURE: ("exposures",),
    NodeKind.OPERATION: ("models",),
}


class Parse:
    def __init__(self, setup: Setup, parsed: Parsed, earlier: Mapping[bytes, Capture]) -> None:
        self.setup = setup
        self.parsed = parsed
        self.macros = Macros(setup, parsed.macros, setup.author)
        self.captures: dict[bytes, Capture] = {}
        self._earlier = earlier
        self._trees = {
            (name, section): ConfigTree(package.setting(section, dict, {}))
            for name, package in setup.packages.items()
            for sections in _SECTIONS.values()
            for section in sections
        }
        self._namers: dict[str, tuple[bool, list[Callable[..., Any]]]] = {}

    def warn(self, file: str, text: str) -> None:
        self.parsed.warnings.append(f"{file}: {text}")

    def project_layers(self, node: Node) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        """Configs that the node's own settings override, and those that override them.

        The root project has the last word over a package's nodes.
        """

        def layers(package: str) -> list[dict[str, Any]]:
            return [
                layer
                for section in _SECTIONS[node.kind]
                for layer in self._trees[package, section].layers(node.path)
                if layer
            ]

        return layers(node.package), [] if node.package == self.setup.name else layers(self.setup.name)

    def configure(self, node: Node, own: Iterable[Mapping[str, Any]]) -> None:
        """Set the node's config. What it holds already are its kind's defaults."""
        below, above = self.project_layers(node)
        try:
            node.config = merge([node.config, *below, *own, *above], self._config_aliases)
        except CrossdockError as error:
            raise error.at(node.file) from None
        node.tags = node.config.get("tags", [])

    @cached_property
    def _config_aliases(self) -> dict[str, str]:
        return {
            alias: name for alias, name in self.setup.author.profile.aliases.items() if name in ("database", "schema")
        }

    def first_pass(self, node: Node, template: str | None = None) -> Capture:
        """Render the node's SQL, or another template of its own, for what it configures and refers to."""
        key = hashlib.sha256(encode((node, template))).digest()[:16]
        capture, reads = self._earlier.get(key), self.setup.reads
        volatile_before = reads.volatile
        if capture is None:
            scope = ParseScope(self.setup, self.macros, node)
            try:
                scope.render_node() if template is None else scope.render(template, node.file)
                scope.capture.macros = list(scope.macros.called)
                capture = as_stored(scope.capture, Capture)
            except CrossdockError as error:
                raise error.at(node.file) from None
        if reads.volatile == volatile_before:
            self.captures[key] = capture
        for warning in capture.warnings:
            self.warn(node.file, warning)
        return capture

    def note_references(self, node: Node, capture: Capture) -> None:
        for key, found in (("refs", capture.refs), ("sources", capture.sources), ("macros", capture.macros)):
            if found:
                node.details[key] = list(dict.fromkeys([*node.details.get(key, ()), *found]))

    def provisional_relation(self, name: str) -> Relation:
        """What `this` is during the first pass, before the config that names the node is known."""
        profile = self.setup.target.profile
        return Relation(profile.database, profile.schema, name, self.setup.quoting)

    def place(self, node: Node) -> None:
        """Give a configured node its relation, and note what its hooks refer to."""
        config = node.config
        if node.package not in self._namers:
            self._namers[node.package] = self._naming_macros(node.package)
        customised, namers = self._namers[node.package]
        view = (
            node_entry(self.setup, node) if customised else {"name": node.name, "version": node.details.get("version")}
        )
        try:
            database, schema, alias = (
                str(namer(config.get(part), view) or "").strip()
                for namer, part in zip(namers, ("database", "schema", "alias"), strict=True)
            )
        except CrossdockError as error:
            raise error.at(node.file) from None
        if node.kind is NodeKind.SNAPSHOT:
            database, schema = config.get("target_database") or database, config.get("target_schema") or schema
        if not schema or not alias:
            raise ProjectError(
                f"generate_{'alias' if schema else 'schema'}_name gave no name for '{node.name}'", file=node.file
            )
        quoting = self.setup.quoting
        if config.get("quoting"):
            quoting = self.setup.quote_policy(self.setup.root.setting("quoting", dict, {}) | config["quoting"])
        node.relation = Relation(database if database not in ("", "None") else None, schema, alias, quoting)
        for hook in (hook for key in HOOKS for hook in config.get(key, ())):
            if has_jinja(hook["sql"]):
                self.note_references(node, self.first_pass(node, hook["sql"]))

    def _naming_macros(self, package: str) -> tuple[bool, list[Callable[..., Any]]]:
        stand_in = Node(id="", kind=NodeKind.OPERATION, name="", package=package, file="", path=[package])
        scope = ParseScope(self.setup, self.macros, stand_in)
        scope.extra["var"] = scope.strict_var
        names = [f"generate_{part}_name" for part in ("database", "schema", "alias")]
        return any(self.macros.overrides(name, package) for name in names), [scope.lookup(name) for name in names]

    def add(self, node: Node) -> None:
        if node.config.get("enabled") is False:
            self.parsed.disabled.append(node)
        elif (other := self.parsed.nodes.setdefault(node.id, node)) is not node:
            where = "twice in this file" if other.file == node.file else f"in {other.file} too"
            raise ProjectError(
                f"{node.kind} '{node.label}' is defined {where}", file=node.file, fix="Rename or remove one of them."
            )

    def warn_of_unused_config_paths(self) -> None:
        for (package, section), tree in self._trees.items():
            for path in tree.unused_paths() if package == self.setup.name else ():
                hint = f" If it is a config, write '+{path[-1]}'." if is_mapping_config(path[-1]) else ""
                self.warn(
                    self.setup.root.file, f"the config path '{'.'.join([section, *path])}' matches nothing.{hint}"
                )
