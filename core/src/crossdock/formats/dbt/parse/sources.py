"""Sources, and the freshness policy that each table ends up with."""

from collections.abc import Mapping, Sequence
from typing import Any

from crossdock.adapter import Relation
from crossdock.errors import ProjectError
from crossdock.formats.dbt.parse.generic_tests import add_tests
from crossdock.formats.dbt.parse.properties import Entry, describe_columns
from crossdock.formats.dbt.parse.state import Parse
from crossdock.project.freshness_settings import THRESHOLDS, read_threshold, read_timezone, refuse_unknown_keys
from crossdock.project.nodes import FreshnessPolicy, Node, NodeKind
from crossdock.project.own_settings import NodeSettings

_ANYWHERE = ("freshness", "loaded_at_field", "loaded_at_query", "meta", "tags")
Layers = Sequence[Mapping[str, Any]]


def add_sources(parse: Parse, sources: list[Entry]) -> None:
    for source in sources:
        if source.values.get("overrides"):
            raise source.error("'overrides' is not supported", "Disable the package's source, and declare your own.")
        for table in source.children(parse, "tables"):
            _add_table(parse, source, table)


def _add_table(parse: Parse, source: Entry, table: Entry) -> None:
    setup, file = parse.setup, source.file
    names = {setup.author.profile.aliases.get(key, key): key for key in source.values}
    quoting = source.mapping("quoting") | table.mapping("quoting")
    columns = list(table.children(parse, "columns"))
    node = Node(
        id=f"source.{file.package}.{source.name}.{table.name}",
        kind=NodeKind.SOURCE,
        name=table.name,
        package=file.package,
        file=file.path,
        path=[file.package, *file.folders, source.name, table.name],
        relation=Relation(
            source.text(names.get("database", "database")) or setup.target.profile.database,
            source.text(names.get("schema", "schema")) or source.name,
            table.text("identifier") or table.name,
            setup.quote_policy(quoting),
        ),
        description=table.text("description") or "",
        columns=describe_columns(columns),
        details={
            "source_description": source.text("description") or "",
            "loader": source.text("loader") or "",
            "source_meta": source.mapping("meta"),
            "quoting": quoting,
            "external": table.mapping("external") or None,
        },
    )
    own = [*source.config_layers(*_ANYWHERE), *table.config_layers(*_ANYWHERE)]
    parse.configure(node, own)
    below, above = parse.project_layers(node)
    node.config.pop("freshness", None)
    try:
        node.config |= _method([*below, *own, *above])
        node.freshness = _policy(node, own, [*below, *above])
    except ProjectError as error:
        node.freshness = FreshnessPolicy(problem=f"source '{node.label}': {error.cause}. {error.fix or ''}".strip())
    parse.add(node)
    add_tests(parse, node, table, columns)


def _method(layers: Layers) -> dict[str, Any]:
    """The nearest level that mentions either key decides both."""
    method: dict[str, Any] = {"loaded_at_field": None, "loaded_at_query": None}
    for layer in layers:
        given = {key: layer[key] for key in method if key in layer}
        if sum(map(bool, given.values())) > 1:
            raise ProjectError("it has both loaded_at_field and loaded_at_query", fix="Keep one.")
        if any(isinstance(value, list | dict) for value in given.values()):
            raise ProjectError("loaded_at_field and loaded_at_query must be text")
        method = (dict.fromkeys(method) if any(given.values()) else method) | given
    return {key: str(value) if value else None for key, value in method.items()}


def _policy(node: Node, own: Layers, project: Layers) -> FreshnessPolicy | None:
    settings = _combine(own)
    if settings is not None and not any(key in settings for key in THRESHOLDS):
        settings = (_combine(project) or {}) | settings
    warn_after, error_after = (read_threshold(key, (settings or {}).get(key)) for key in THRESHOLDS)
    if settings is None or not (warn_after or error_after):
        return None
    where = settings.get("filter")
    return FreshnessPolicy(
        warn_after,
        error_after,
        node.config["loaded_at_field"],
        None if where is None else str(where),
        node.config["loaded_at_query"],
        _timezone(node.config.get("meta", {}).get("crossdock") or {}),
    )


def _combine(layers: Layers) -> dict[str, Any] | None:
    """None if the last word is `freshness: null`, which also drops all that came before it."""
    combined: dict[str, Any] | None = {}
    for layer in layers:
        settings = layer.get("freshness", {})
        if settings is None:
            combined = None
        elif not isinstance(settings, dict):
            raise ProjectError(
                "'freshness' must hold warn_after or error_after", fix="Write 'freshness: null' for no check."
            )
        elif settings:
            refuse_unknown_keys("freshness", settings, (*THRESHOLDS, "filter"))
            combined = (combined or {}) | settings
    return combined


def _timezone(settings: Any) -> str:
    if not isinstance(settings, dict):
        raise ProjectError("'meta.crossdock' must hold 'key: value' entries")
    refuse_unknown_keys("meta.crossdock", settings, NodeSettings.__struct_fields__)
    return read_timezone(settings)
