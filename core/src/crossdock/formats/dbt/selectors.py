"""The selection methods that only a dbt project has."""

from collections.abc import Callable, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from functools import partial
from operator import eq, gt, lt
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from crossdock.errors import ProjectError
from crossdock.formats.dbt.artifacts.files import read_artifact
from crossdock.formats.dbt.references import version_order
from crossdock.project.nodes import Node, NodeKind
from crossdock.project.selection import Method
from crossdock.project.status import Status

if TYPE_CHECKING:
    from crossdock.formats.dbt.project import DbtProject

Predicate = Callable[[Node], bool]
T = TypeVar("T")


def selection_methods(project: "DbtProject") -> dict[str, Method]:
    def by_package(value: str, _: Sequence[str]) -> Predicate:
        return lambda node: fnmatchcase(node.package, project.name if value == "this" else value)

    return {
        "access": lambda value, _: (
            lambda node: node.kind is NodeKind.MODEL and node.config.get("access", "protected") == value
        ),
        "exposure": _named(NodeKind.EXPOSURE),
        "group": lambda value, _: lambda node: "group" in node.config and fnmatchcase(str(node.config["group"]), value),
        "package": by_package,
        "result": lambda value, _: _by_result(project, value),
        "state": lambda value, _: _by_state(project, value),
        "version": _by_version,
        "source_status": lambda value, _: _fresher(project, value),
        "test_name": _by_test_name,
        "test_type": _by_test_type,
        "unit_test": _named(NodeKind.UNIT_TEST),
    }


def state_folder(project: "DbtProject", needed_by: str) -> Path:
    folder = project.setup.host.settings.state
    if folder is None:
        raise ProjectError(
            f"{needed_by} needs an earlier run to compare with", fix="Pass the folder of its artifacts with --state."
        )
    return project.setup.root.folder / folder


def one_of(method: str, value: str, choices: dict[str, T]) -> T:
    if value not in choices:
        raise ProjectError(f"'{method}:{value}' is not a selector", fix=f"Use one of: {', '.join(choices)}.")
    return choices[value]


def _named(kind: NodeKind) -> Method:
    def method(value: str, _: Sequence[str]) -> Predicate:
        package, _dot, name = value.rpartition(".")
        return lambda node: (
            node.kind is kind and fnmatchcase(node.name, name) and fnmatchcase(node.package, package or "*")
        )

    return method


def _by_test_name(value: str, _: Sequence[str]) -> Predicate:
    return lambda node: (
        node.kind in (NodeKind.TEST, NodeKind.UNIT_TEST)
        and fnmatchcase(node.details.get("test_metadata", {}).get("name", node.name), value)
    )


def _by_test_type(value: str, _: Sequence[str]) -> Predicate:
    choices: dict[str, Predicate] = {
        "data": lambda node: node.kind is NodeKind.TEST,
        "generic": lambda node: "test_metadata" in node.details,
        "singular": lambda node: node.kind is NodeKind.TEST and "test_metadata" not in node.details,
        "unit": lambda node: node.kind is NodeKind.UNIT_TEST,
    }
    return one_of("test_type", value, choices)


def _fresher(project: "DbtProject", value: str) -> Predicate:
    one_of("source_status", value, {"fresher": None})

    def loaded_at(folder: Path, fix: str) -> dict[str, datetime]:
        results = read_artifact(folder / "sources.json", "results", fix)["results"]
        return {
            item["unique_id"]: datetime.fromisoformat(item["max_loaded_at"])
            for item in results
            if item.get("max_loaded_at")
        }

    earlier_folder = state_folder(project, "source_status:fresher")
    if earlier_folder.resolve() == project.output_dir.resolve():
        raise ProjectError(
            "--state is the target folder itself, so no source could be fresher",
            fix="Copy the earlier artifacts elsewhere.",
        )
    earlier = loaded_at(earlier_folder, "Keep the sources.json of an earlier `source freshness` there.")
    current = loaded_at(project.output_dir, "Run `crossdock source freshness` first.")
    return lambda node: node.id in current and (node.id not in earlier or current[node.id] > earlier[node.id])


def _by_result(project: "DbtProject", value: str) -> Predicate:
    one_of("result", value, dict.fromkeys(Status))
    path = state_folder(project, "result:") / "run_results.json"
    results = read_artifact(path, "results", "Keep an earlier run's results there.")["results"]
    chosen = {result["unique_id"] for result in results if result["status"] == value}
    return lambda node: node.id in chosen


def _by_state(project: "DbtProject", value: str) -> Predicate:
    earlier = project.earlier_state
    choices: dict[str, Predicate] = {
        "new": lambda node: node.id not in earlier.entries,
        "old": lambda node: node.id in earlier.entries,
        "modified": earlier.modified,
        "unmodified": lambda node: not earlier.modified(node),
        **{f"modified.{aspect}": partial(earlier.modified, aspect=aspect) for aspect in earlier.aspects},
    }
    return one_of("state", value, choices)


def _by_version(value: str, _: Sequence[str]) -> Predicate:
    compare = one_of("version", value, {"latest": eq, "prerelease": gt, "old": lt, "none": None})

    def matches(node: Node) -> bool:
        version = node.details.get("version")
        if version is None or compare is None:
            return node.kind is NodeKind.MODEL and version is None and compare is None
        return bool(compare(version_order(version), version_order(node.details["latest_version"])))

    return matches
