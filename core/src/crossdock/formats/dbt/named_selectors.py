"""`selectors.yml`."""

from dataclasses import replace
from typing import Any

from crossdock.errors import CrossdockError, ProjectError, suggest
from crossdock.formats.dbt.context.base import BaseScope
from crossdock.formats.dbt.setup import Setup
from crossdock.project.selection import (
    Combination,
    Criterion,
    IndirectSelection,
    Selector,
    parse_criterion,
    parse_selector,
)

_FILE = "selectors.yml"
# Counted after each use of another selector is spelled out.
MAX_DEPTH, MAX_PARTS = 50, 10_000


def named_selector(setup: Setup, name: str | None) -> Selector | None:
    """With no name, the default one, if there is one."""
    path = setup.root.folder / _FILE
    document = setup.read_yaml(path, _FILE, ("selectors",)) if path.is_file() else {}
    try:
        listed = setup.jinja.values(
            document.get("selectors") or [], BaseScope(setup, setup.vars_for(setup.name)).lookup, _FILE
        )
        if not isinstance(listed, list) or not all(
            isinstance(item, dict) and isinstance(item.get("name"), str) and "definition" in item for item in listed
        ):
            raise ProjectError("each selector needs a 'name' and a 'definition'")
        defaults = [item["name"] for item in listed if str(item.get("default")).lower() == "true"]
        if name is None and len(defaults) > 1:
            raise ProjectError(f"both {' and '.join(defaults)} are marked as the default")
        name = name or next(iter(defaults), None)
        return _Reader({item["name"]: item["definition"] for item in listed}).named(name, 0) if name else None
    except CrossdockError as error:
        raise error.at(_FILE) from None


class _Reader:
    def __init__(self, definitions: dict[str, Any]) -> None:
        self._definitions = definitions
        self._parts = 0

    def named(self, name: str, depth: int) -> Selector:
        if name not in self._definitions:
            raise ProjectError(f"there is no selector '{name}'", fix=suggest(name, self._definitions))
        return self._read(self._definitions[name], depth + 1)

    def _read(self, definition: Any, depth: int) -> Selector:
        self._parts += 1
        if depth > MAX_DEPTH or self._parts > MAX_PARTS:
            raise ProjectError(
                f"a selector nests more than {MAX_DEPTH} deep, has more than {MAX_PARTS} parts, or uses itself"
            )
        if isinstance(definition, str):
            return parse_selector([definition])
        if not isinstance(definition, dict) or not definition:
            raise ProjectError(f"{definition!r} is not a selector definition")
        excluded = self._listed(definition.get("exclude", []))
        if "union" in definition or "intersection" in definition:
            items = self._listed(definition.get("union", definition.get("intersection")))
            exclusions = [item for item in items if isinstance(item, dict) and item.keys() == {"exclude"}]
            excluded += [inner for item in exclusions for inner in self._listed(item["exclude"])]
            parts = [self._read(item, depth + 1) for item in items if item not in exclusions]
            included: Selector = Combination("union" if "union" in definition else "intersection", parts)
        elif definition.get("method") == "selector":
            included = self.named(str(definition.get("value")), depth)
        else:
            included = _criterion(definition)
        return (
            Combination("difference", [included, *(self._read(item, depth + 1) for item in excluded)])
            if excluded
            else included
        )

    def _listed(self, items: Any) -> list[Any]:
        if not isinstance(items, list):
            raise ProjectError("'union', 'intersection' and 'exclude' must each hold a list")
        return list(items)


def _criterion(definition: dict[str, Any]) -> Criterion:
    if "method" not in definition and len(definition) == 1:
        ((method, value),) = definition.items()
        return parse_criterion(f"{method}:{value}")
    if not {"method", "value"} <= definition.keys():
        raise ProjectError(f"{definition!r} needs a 'method' and a 'value'")
    criterion = parse_criterion(f"{definition['method']}:{definition['value']}")
    try:
        for key, side in (("parents", "up"), ("children", "down")):
            if definition.get(key):
                depth = definition.get(f"{key}_depth")
                changes: dict[str, Any] = {side: None if depth is None else int(str(depth))}
                criterion = replace(criterion, **changes)
        indirect = definition.get("indirect_selection")
        mode = IndirectSelection(indirect) if indirect else None
    except ValueError as error:
        raise ProjectError(str(error)) from None
    return replace(
        criterion,
        parents_of_children=criterion.parents_of_children or bool(definition.get("childrens_parents")),
        indirect=mode,
    )
