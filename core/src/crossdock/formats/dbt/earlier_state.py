"""An earlier run's manifest, written by us or by dbt: what changed since, and where its relations are."""

import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from crossdock.adapter import Relation
from crossdock.formats.dbt.artifacts.entries import node_entry
from crossdock.formats.dbt.artifacts.files import read_artifact
from crossdock.formats.dbt.artifacts.manifest import NODE_SECTIONS
from crossdock.formats.dbt.configs import HOOKS
from crossdock.formats.dbt.macros import BUILTIN
from crossdock.project.nodes import Node, NodeKind

if TYPE_CHECKING:
    from crossdock.formats.dbt.project import DbtProject

Entry = dict[str, Any]
_NAMING = ("database", "schema", "alias")
_WORD = re.compile(r"\w+")
_BODY_KEYS = {
    NodeKind.SEED: ("checksum",),
    NodeKind.UNIT_TEST: ("given", "expect"),
    NodeKind.SOURCE: ("identifier", "quoting", "loaded_at_field", "loaded_at_query", "freshness"),
    NodeKind.EXPOSURE: ("type", "owner", "maturity", "url", "label", "description"),
}


class EarlierState:
    def __init__(self, project: "DbtProject", folder: Path) -> None:
        self._project = project
        self._manifest = read_artifact(
            folder / "manifest.json", "nodes", "Point --state at an earlier run's target folder."
        )
        self.entries: dict[str, Entry] = {
            key: entry for section in NODE_SECTIONS for key, entry in self._manifest.get(section, {}).items()
        }
        self.aspects: dict[str, Callable[[Node, Entry, Entry], bool]] = {
            "body": self._body_changed,
            "configs": self._configs_changed,
            "relation": self._relation_changed,
            "persisted_descriptions": self._descriptions_changed,
            "macros": self._macros_changed,
            "contract": self._contract_changed,
        }

    def relation(self, node: Node) -> Relation | None:
        old = self.entries.get(node.id)
        if not old or not old.get("relation_name") or node.relation is None:
            return None
        return Relation(old["database"], old["schema"], old["alias"], node.relation.quoted)

    def modified(self, node: Node, aspect: str | None = None) -> bool:
        old = self.entries.get(node.id)
        if old is None:
            return aspect != "macros" or self._macros_changed(node, {}, {})
        # Through JSON, as the old one came.
        new = msgspec.json.decode(msgspec.json.encode(node_entry(self._project.setup, node), enc_hook=str))
        return any(changed(node, old, new) for name, changed in self.aspects.items() if aspect in (None, name))

    def _body_changed(self, node: Node, old: Entry, new: Entry) -> bool:
        if node.kind in _BODY_KEYS:
            return any(_filled(old.get(key)) != _filled(new.get(key)) for key in _BODY_KEYS[node.kind])
        # A generic test's arguments are part of its id.
        return (
            "test_metadata" not in new
            and old.get("raw_code", "").replace("\r\n", "\n").strip() != new["raw_code"].strip()
        )

    def _configs_changed(self, node: Node, old: Entry, new: Entry) -> bool:
        keys = ({*old.get("unrendered_config", ()), *node.config} | set(HOOKS)) - {*_NAMING, "tags"}
        return any(_filled(old["config"].get(key)) != _filled(new["config"].get(key)) for key in keys)

    def _relation_changed(self, node: Node, old: Entry, new: Entry) -> bool:
        """By what was configured, since the names themselves differ from one target to the next."""
        return any(old["config"].get(key) != new["config"].get(key) for key in _NAMING)

    def _descriptions_changed(self, node: Node, old: Entry, new: Entry) -> bool:
        persisted = node.config.get("persist_docs", {})
        if persisted.get("relation") and old["description"] != new["description"]:
            return True
        return bool(persisted.get("columns")) and _by_column(old, "description") != _by_column(new, "description")

    def _contract_changed(self, node: Node, old: Entry, new: Entry) -> bool:
        def contract(entry: Entry) -> Any:
            enforced = entry.get("contract", {}).get("enforced")
            return enforced and [
                _by_column(entry, "data_type"),
                _by_column(entry, "constraints"),
                _filled(entry.get("constraints")),
            ]

        return bool(_filled(contract(old)) != _filled(contract(new)))

    def _macros_changed(self, node: Node, old: Entry, new: Entry) -> bool:
        hooks = [hook["sql"] for key in HOOKS for hook in node.config.get(key, ())]
        return not self._changed_macro_names.isdisjoint(
            _WORD.findall(" ".join([node.details.get("raw_code", ""), *hooks]))
        )

    @cached_property
    def _changed_macro_names(self) -> set[str]:
        """Macros whose text changed, and all that mention them. Going by name may select too much, never too little."""
        old = {key: entry["macro_sql"] for key, entry in self._manifest.get("macros", {}).items()}
        macros = [macro for macro in self._project.parsed.macros if macro.package != BUILTIN]
        mentions = [
            ({macro.name, macro.name.partition("__")[2]} - {""}, set(_WORD.findall(macro.text)), macro)
            for macro in macros
        ]
        changed = {
            name
            for names, _, macro in mentions
            if old.get(macro.id, "").strip() != macro.text.strip()
            for name in names
        }
        while (
            more := {name for names, words, _ in mentions if not words.isdisjoint(changed) for name in names} - changed
        ):
            changed |= more
        return changed


def _by_column(entry: Entry, key: str) -> dict[str, Any]:
    return {name: _filled(column.get(key)) for name, column in entry.get("columns", {}).items()}


def _filled(value: Any) -> Any:
    """Without what is unset, which the two tools write differently."""
    if isinstance(value, dict):
        value = {key: filled for key, item in value.items() if (filled := _filled(item)) is not None}
    elif isinstance(value, list):
        value = list(map(_filled, value))
    return None if value in ({}, [], "") else value
