"""Reading properties files into entries, with their Jinja rendered and their shape checked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from crossdock.errors import ProjectError, suggest
from crossdock.formats.dbt.configs import merge
from crossdock.formats.dbt.context.base import BaseScope
from crossdock.formats.dbt.inventory import File
from crossdock.formats.dbt.jinja import has_jinja
from crossdock.formats.dbt.package import HOOK_KEYS
from crossdock.formats.dbt.parse.state import Parse
from crossdock.project.files import load_yaml

_COMMON = "name description config meta tags docs"
_NODE = f"{_COMMON} columns tests data_tests"
_FRESHNESS = "freshness loaded_at_field loaded_at_query"
KNOWN_KEYS = {
    section: frozenset(keys.split())
    for section, keys in {
        "models": f"{_NODE} access group constraints versions latest_version deprecation_date time_spine "
        "semantic_model metrics agg_time_dimension derived_semantics primary_entity",
        "seeds": _NODE,
        "snapshots": f"{_NODE} relation",
        "analyses": _NODE,
        "data_tests": _COMMON,
        "macros": f"{_COMMON} arguments",
        "sources": f"{_COMMON} {_FRESHNESS} database schema project dataset catalog loader quoting tables overrides",
        "tables": f"{_NODE} {_FRESHNESS} identifier quoting external",
        "columns": f"{_COMMON} tests data_tests data_type quote constraints granularity dimension entity policy_tags",
        "exposures": f"{_COMMON} type owner label maturity url depends_on",
        "groups": f"{_COMMON} owner",
        "unit_tests": f"{_COMMON} model given expect overrides versions",
    }.items()
}
_SECTIONS = KNOWN_KEYS.keys() - {"tables", "columns"}
_WITHOUT_EFFECT = ("version", "anchors", "semantic_models", "metrics", "saved_queries")
# These are rendered later, for a node, or belong to the semantic layer's own templating.
_LATE_KEYS = HOOK_KEYS | {"tests", "data_tests", "loaded_at_query", "metrics", "derived_semantics", "expression", "to"}


@dataclass(frozen=True)
class Entry:
    """One named item of a properties file, such as a model, a source, a table or a column."""

    file: File
    values: dict[str, Any]
    name: str

    def error(self, cause: str, fix: str | None = None) -> ProjectError:
        written = re.search(rf"""name:\s*['"]?{re.escape(self.name)}['"]?\s*$""", self.file.text, re.MULTILINE)
        line = self.file.text.count("\n", 0, written.start()) + 1 if written else None
        return ProjectError(f"'{self.name}': {cause}", file=self.file.path, line=line, fix=fix)

    def mapping(self, key: str) -> dict[str, Any]:
        value = self.values.get(key)
        if value is not None and not isinstance(value, dict):
            raise self.error(f"'{key}' must hold 'key: value' entries")
        return value or {}

    def sequence(self, key: str) -> list[Any]:
        value = self.values.get(key)
        if value is not None and not isinstance(value, list):
            raise self.error(f"'{key}' must hold a list", "Start each item with '- '.")
        return value or []

    def text(self, key: str) -> str | None:
        value = self.values.get(key)
        if isinstance(value, dict | list):
            raise self.error(f"'{key}' must be text", "Put it in quotes.")
        return None if value is None else str(value)

    def config_layers(self, *top_level: str) -> list[dict[str, Any]]:
        """The named keys, which may also stand outside `config:`, and then `config:` itself."""
        return [{key: self.values[key] for key in top_level if key in self.values}, self.mapping("config")]

    def children(self, parse: Parse, key: str) -> Iterator["Entry"]:
        return entries(parse, self.file, key, self.sequence(key))


def entries(parse: Parse, file: File, section: str, items: list[Any]) -> Iterator[Entry]:
    for item in items:
        if not isinstance(item, dict) or not isinstance(item.get("name"), str | int):
            raise ProjectError(
                f"every item under '{section}' needs a 'name'", file=file.path, fix="Write '- name: ...'."
            )
        for key in sorted(item.keys() - KNOWN_KEYS[section]):
            hint = suggest(key, KNOWN_KEYS[section])
            parse.warn(
                file.path, f"'{item['name']}' has the unknown key '{key}', which is ignored. {hint or ''}".strip()
            )
        yield Entry(file, item, str(item["name"]))


@dataclass
class Properties:
    by_section: dict[str, list[Entry]] = field(default_factory=lambda: {section: [] for section in _SECTIONS})
    # As written, since they have a templating of their own.
    semantic: list[tuple[File, str, dict[str, Any]]] = field(default_factory=list)

    def read(self, parse: Parse, file: File) -> None:
        document = load_yaml(file.data, file.path, KNOWN_KEYS, warn=parse.parsed.warnings.append)
        scope = _scope(parse, file.package) if has_jinja(file.text) else None
        for key, items in document.items():
            section = "data_tests" if key == "tests" else key
            if section in ("metrics", "semantic_models") and isinstance(items, list):
                self.semantic += [(file, section, item) for item in items if isinstance(item, dict) and "name" in item]
            elif section not in _SECTIONS:
                hint = suggest(key, _SECTIONS)
                # Other top-level keys are where people keep their anchors.
                if key not in _WITHOUT_EFFECT and (hint or key == "functions"):
                    parse.warn(file.path, f"the top-level key '{key}' is ignored. {hint or ''}".strip())
            elif items is not None:
                if not isinstance(items, list):
                    raise ProjectError(
                        f"'{key}' must hold a list", file=file.path, fix="Start each item with '- name: '."
                    )
                if scope:
                    items = parse.setup.jinja.values(items, scope.lookup, file.path, _LATE_KEYS)
                self.by_section[section] += entries(parse, file, section, items)


def _scope(parse: Parse, package: str) -> BaseScope:
    docs = parse.parsed.docs

    def doc(*names: str) -> str:
        packages = names[:-1] or (parse.setup.name, package, *parse.setup.packages)
        for owner in packages:
            if found := docs.get(f"doc.{owner}.{names[-1]}"):
                return str(found["block_contents"])
        raise ProjectError(
            f"there is no docs block '{names[-1]}'", fix=suggest(names[-1], (doc["name"] for doc in docs.values()))
        )

    scope = BaseScope(parse.setup, parse.setup.vars_for(package))
    scope.extra["doc"] = doc
    return scope


def describe_columns(columns: list[Entry]) -> dict[str, dict[str, Any]]:
    described = {}
    for column in columns:
        config = merge(column.config_layers("meta", "tags"))
        values = {key: column.values.get(key) for key in ("quote", "constraints", "policy_tags")}
        values |= {key: column.text(key) for key in ("description", "data_type")}
        values |= {key: config.get(key) for key in ("meta", "tags")}
        described[column.name] = {key: value for key, value in values.items() if value}
    return described
