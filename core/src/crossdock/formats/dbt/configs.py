"""Node configs: their defaults, and how project, YAML and in-file settings combine."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from crossdock.errors import ProjectError
from crossdock.project.nodes import Node, NodeKind

HOOKS = ("pre-hook", "post-hook")
_MERGED_MAPPINGS = frozenset({"meta", "quoting", "column_types", "docs", "contract", "snapshot_meta_column_names"})
_MAPPINGS = _MERGED_MAPPINGS | {"grants", "persist_docs"}
_SWITCHES = frozenset({"enabled", "full_refresh", "store_failures", "quote_columns"})
_RENAMED = {"pre_hook": "pre-hook", "post_hook": "post-hook"}

_NAMING: dict[str, Any] = {
    "enabled": True,
    "alias": None,
    "schema": None,
    "database": None,
    "tags": [],
    "meta": {},
    "group": None,
}
_BUILT: dict[str, Any] = {
    **_NAMING,
    **dict.fromkeys(("incremental_strategy", "batch_size", "begin", "full_refresh", "unique_key", "event_time")),
    "materialized": "view",
    "lookback": 1,
    "persist_docs": {},
    "post-hook": [],
    "pre-hook": [],
    "quoting": {},
    "column_types": {},
    "on_schema_change": "ignore",
    "on_configuration_change": "apply",
    "grants": {},
    "packages": [],
    "docs": {"show": True, "node_color": None},
    "contract": {"enforced": False, "alias_types": True},
}
_DEFAULTS: dict[NodeKind, dict[str, Any]] = {
    NodeKind.MODEL: {**_BUILT, "access": "protected"},
    NodeKind.SEED: {**_BUILT, "delimiter": ",", "quote_columns": None},
    NodeKind.SNAPSHOT: {
        **_BUILT,
        **dict.fromkeys(("strategy", "target_schema", "target_database", "updated_at", "check_cols")),
    },
    NodeKind.ANALYSIS: _BUILT,
    NodeKind.OPERATION: _BUILT,
    NodeKind.TEST: {
        **_NAMING,
        **dict.fromkeys(("store_failures", "store_failures_as", "where", "limit")),
        "fail_calc": "count(*)",
        "warn_if": "!= 0",
        "error_if": "!= 0",
    },
    NodeKind.UNIT_TEST: {"enabled": True, "tags": [], "meta": {}},
    NodeKind.SOURCE: {"enabled": True, "tags": [], "meta": {}},
    NodeKind.EXPOSURE: {"enabled": True, "tags": [], "meta": {}},
}


def with_defaults(node: Node) -> dict[str, Any]:
    """Nodes hold only what was set, which keeps the cache small."""
    defaults = _DEFAULTS[node.kind]
    config = defaults | node.config
    for key in ("docs", "contract"):
        if key in node.config and key in defaults:
            config[key] = defaults[key] | node.config[key]
    return config


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def merge(layers: Iterable[Mapping[str, Any]], aliases: Mapping[str, str] | None = None) -> dict[str, Any]:
    """Later layers win, except that tags and hooks add up and some mappings are merged."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for written, value in layer.items():
            key = _RENAMED.get(written) or (aliases or {}).get(written, written)
            if key in _MAPPINGS and not isinstance(value, dict):
                if value is None:
                    continue
                raise ProjectError(f"the config '{key}' must hold 'key: value' entries")
            if key == "tags":
                merged[key] = list(dict.fromkeys([*merged.get(key, ()), *map(str, as_list(value))]))
            elif key in HOOKS:
                merged[key] = [*merged.get(key, ()), *map(_hook, as_list(value))]
            elif key == "grants":
                merged[key] = _merge_grants(merged.get(key, {}), value)
            elif key in _MERGED_MAPPINGS:
                merged[key] = merged.get(key, {}) | value
            elif key in _SWITCHES:
                merged[key] = _switch(key, value)
            else:
                merged[key] = value
    return merged


def _switch(key: str, value: Any) -> bool | None:
    """Text is what `env_var` gives, and as it is, 'false' would count as true."""
    if value is None or isinstance(value, bool):
        return value
    if str(value).strip().lower() not in ("true", "false"):
        raise ProjectError(f"the config '{key}' must be true or false, not {value!r}")
    return str(value).strip().lower() == "true"


def _hook(hook: Any) -> dict[str, Any]:
    if isinstance(hook, str) and hook.lstrip().startswith('{"'):
        try:
            hook = json.loads(hook)
        except ValueError as error:
            raise ProjectError(f"a hook that starts like JSON is not valid JSON: {error}") from None
    if not isinstance(hook, dict):
        hook = {"sql": hook}
    if not isinstance(hook.get("sql"), str):
        raise ProjectError("a hook must be SQL text, or have it under 'sql'")
    return {"sql": hook["sql"], "transaction": _switch("transaction", hook.get("transaction", True)), "index": None}


def _merge_grants(base: dict[str, list[str]], grants: dict[str, Any]) -> dict[str, list[str]]:
    merged = dict(base)
    for written, grantees in grants.items():
        privilege = written.lstrip("+")
        merged[privilege] = [*(merged.get(privilege, []) if written.startswith("+") else []), *as_list(grantees)]
    return merged


class ConfigTree:
    """One section of `dbt_project.yml`, such as `models:`, where folders and configs are mixed."""

    def __init__(self, section: dict[str, Any]) -> None:
        self.own = {
            key.removeprefix("+").strip(): value
            for key, value in section.items()
            if key.startswith("+") or not (isinstance(value, dict) or (value is None and key not in _BUILT))
        }
        self._folders = {
            key: ConfigTree(value)
            for key, value in section.items()
            if isinstance(value, dict) and not key.startswith("+")
        }
        self._used = False

    def layers(self, path: Iterable[str]) -> list[dict[str, Any]]:
        """The configs that apply to a node, outermost first."""
        tree, self._used = self, True
        found = [self.own]
        for name in path:
            if name not in tree._folders:
                break
            tree = tree._folders[name]
            tree._used = True
            found.append(tree.own)
        return found

    def unused_paths(self) -> Iterator[list[str]]:
        for name, folder in self._folders.items():
            if not folder._used and folder.own:
                yield [name]
            else:
                yield from ([name, *rest] for rest in folder.unused_paths())


def is_mapping_config(name: str) -> bool:
    return name in _MAPPINGS or name in ("freshness", *HOOKS)
