"""A loaded dbt project, as the kernel runs it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import msgspec

from crossdock.adapter import Adapter
from crossdock.errors import UnsupportedError
from crossdock.formats.dbt.artifacts.catalog import catalog
from crossdock.formats.dbt.artifacts.entries import node_entry, original_path
from crossdock.formats.dbt.artifacts.files import write_artifact
from crossdock.formats.dbt.artifacts.manifest import graph_sections, write_manifest
from crossdock.formats.dbt.artifacts.results import run_results, source_results
from crossdock.formats.dbt.cache import load_parsed
from crossdock.formats.dbt.context.operation import qualified_name
from crossdock.formats.dbt.context.running import RunScope
from crossdock.formats.dbt.custom_materializations import as_materialization, find_macro, refuse_ignored_overrides
from crossdock.formats.dbt.earlier_state import EarlierState
from crossdock.formats.dbt.inventory import builtin_files
from crossdock.formats.dbt.jobs import compile_job
from crossdock.formats.dbt.macros import BUILTIN, Macros, read_macros
from crossdock.formats.dbt.named_selectors import named_selector
from crossdock.formats.dbt.query_comments import QueryComments
from crossdock.formats.dbt.references import References
from crossdock.formats.dbt.selectors import selection_methods, state_folder
from crossdock.formats.dbt.setup import Setup
from crossdock.formats.dbt.unit_testing import UNIT_TEST, UnitScope
from crossdock.materialize import Job, Materialization
from crossdock.project.files import write_if_changed
from crossdock.project.nodes import DEFAULT_CONNECTION, Node, NodeKind
from crossdock.project.selection import Method, Selector
from crossdock.run.format import Invocation, Project
from crossdock.run.results import Described, Report
from crossdock.run.state import Run


class DbtProject(Project):
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.name = setup.name
        self.targets = {DEFAULT_CONNECTION: setup.target}
        self.output_dir = setup.output_dir
        setup.host.secrets.readable = setup.readable_secrets or setup.host.secrets.readable
        self.parsed = load_parsed(setup)
        self.nodes = self.parsed.nodes
        if setup.invocation.store_failures:
            for node in self.nodes.values():
                if node.kind is NodeKind.TEST and node.config.get("store_failures") is None:
                    node.config["store_failures"] = True
        self._keep_default_strategies()
        self._ported_macros: dict[str, Macros] = {}
        self.comments = QueryComments(self)
        if setup.invocation.defer:
            self.deferred_state  # noqa: B018 - read now, so that a missing one stops the command
        for warning in self.parsed.warnings:
            setup.host.warn(warning)
        if setup.invocation.command != "freshness":
            for node in self.nodes.values():
                if node.freshness and node.freshness.problem:
                    setup.host.warn(f"{node.file}: {node.freshness.problem}")

    @cached_property
    def macros(self) -> Macros:
        return Macros(self.setup, self.parsed.macros, self.setup.author)

    def _keep_default_strategies(self) -> None:
        """Some warehouses append by default and others replace by key. A translated model does as its own would."""
        target = self.setup.target
        for node in self.nodes.values():
            if node.materialization == "incremental" and not node.config.get("incremental_strategy"):
                meant = self.setup.host.author(target, node).dialect.default_incremental_strategy
                if (meant == "append") != (self.setup.dialect.default_incremental_strategy == "append"):
                    node.config["incremental_strategy"] = "append" if meant == "append" else "merge"

    def macros_for(self, author: Adapter) -> Macros:
        """A model that has been ported has another adapter's built-in macros."""
        if author is self.setup.author:
            return self.macros
        if author.name not in self._ported_macros:
            files = builtin_files(self.setup, author)
            builtin = [macro for file in files for macro in read_macros(BUILTIN, file.path, file.text)]
            own = [macro for macro in self.parsed.macros if macro.package != BUILTIN]
            self._ported_macros[author.name] = Macros(self.setup, [*builtin, *own], author)
        return self._ported_macros[author.name]

    @cached_property
    def references(self) -> References:
        return References(self.name, self.nodes.values(), self.parsed.disabled)

    @cached_property
    def flat_graph(self) -> dict[str, Any]:
        """`graph` in templates. A copy, since templates can change what they are given."""
        return msgspec.to_builtins(graph_sections(self) | self.parsed.semantic_layer)  # type: ignore[no-any-return]

    @cached_property
    def earlier_state(self) -> EarlierState:
        return EarlierState(self, state_folder(self, "state: or --defer"))

    @cached_property
    def deferred_state(self) -> EarlierState:
        folder = self.setup.invocation.defer_state
        return EarlierState(self, self.setup.root.folder / folder) if folder else self.earlier_state

    def check(self, node: Node) -> None:
        if node.details.get("language") == "python":
            raise UnsupportedError(
                f"'{node.name}' is a Python model, which crossdock does not run", fix="Leave it out with --exclude."
            )
        refuse_ignored_overrides(self, node)

    def materialization(self, node: Node, run: Run) -> Materialization | None:
        if node.kind is NodeKind.UNIT_TEST:
            return UNIT_TEST
        macro = find_macro(self, node)
        return as_materialization(self, run, macro) if macro else None

    def compile(self, node: Node, run: Run) -> Job:
        if node.details.get("language") == "python":
            return Job(sql=node.details["raw_code"])
        if node.kind is NodeKind.EXPOSURE:
            return Job()
        if node.kind is NodeKind.UNIT_TEST:
            return Job(sql=UnitScope(self, run, node).compile())
        job = compile_job(RunScope(self, run, node))
        if job.sql and run.invocation.command == "compile":
            # It is printed, not run.
            return replace(job, sql=self.setup.readable_secrets.scrub(job.sql))
        return job

    def render(self, template: str, node: Node, run: Run) -> str:
        return RunScope(self, run, node).render(template, node.file)

    def reference(self, node: Node, run: Run) -> str:
        return str(RunScope(self, run, node).relation_of(node))

    def unique_keys(self, node: Node) -> list[list[str]]:
        keys = super().unique_keys(node)
        if node.kind is NodeKind.SNAPSHOT:
            renamed = node.config.get("snapshot_meta_column_names", {})
            return [[*keys[0], renamed.get("dbt_valid_from") or "dbt_valid_from"]]
        for test in (self.nodes[child] for child in self.graph.children[node.id]):
            metadata = test.details.get("test_metadata", {})
            if metadata.get("name") in ("unique", "unique_combination_of_columns") and not test.config.get("where"):
                arguments = metadata["kwargs"]
                keys.append(
                    [str(name) for name in arguments.get("combination_of_columns") or [arguments.get("column_name")]]
                )
        return keys

    def clock_marks(self) -> list[str]:
        started = self.setup.started_at
        return [] if self.setup.host.settings.at else [f"{started:%Y-%m-%d}{gap}{started:%H:%M}" for gap in " T"]

    def inline_node(self, template: str) -> Node:
        return Node(
            id=f"sql_operation.{self.name}.inline_query",
            kind=NodeKind.OPERATION,
            name="inline_query",
            package=self.name,
            file="--inline",
            path=[self.name, "inline_query"],
            details={"raw_code": template},
        )

    def operation_node(self, name: str, arguments: Mapping[str, Any]) -> Node:
        package, macro = qualified_name(self.macros, name)
        return Node(
            id=f"macro.{package}.{macro}",
            kind=NodeKind.OPERATION,
            name=macro,
            package=package,
            file=self.macros.by_package[package][macro].file,
            path=[package, macro],
            details={"macro": (package, macro), "arguments": dict(arguments)},
        )

    def annotate(self, sql: str, node: Node, run: Run) -> str:
        return self.comments.added_to(sql, node)

    def named_selector(self, name: str | None) -> Selector | None:
        return named_selector(self.setup, name)

    def write_catalog(self, relations: Sequence[Described]) -> None:
        write_artifact(self.setup, self.output_dir / "catalog.json", catalog(self.setup, relations))

    def selection_methods(self) -> Mapping[str, Method]:
        return selection_methods(self)

    def start_hooks(self) -> Sequence[Node]:
        return self._hooks("on-run-start")

    def end_hooks(self) -> Sequence[Node]:
        return self._hooks("on-run-end")

    def _hooks(self, when: str) -> list[Node]:
        return [node for node in self.nodes.values() if node.kind is NodeKind.OPERATION and when in node.tags]

    def listing_name(self, node: Node) -> str:
        if node.kind in (NodeKind.SOURCE, NodeKind.EXPOSURE, NodeKind.UNIT_TEST):
            return f"{node.kind}:{node.package}.{node.label}"
        return ".".join(node.path)

    def describe(self, node: Node) -> dict[str, Any]:
        entry, secrets = node_entry(self.setup, node), self.setup.readable_secrets
        return secrets.scrub_all(entry) if secrets else entry

    def compiled_path(self, node: Node) -> str:
        """From the project's folder. A file that holds several nodes becomes a folder."""
        file, inner = original_path(self.setup, node.package, node.file), node.details.get("path", "")
        if node.kind is NodeKind.SNAPSHOT or not file.endswith(inner) or file.endswith((".yml", ".yaml")):
            file = (
                f"{file}/{inner if 'test_metadata' in node.details or 'index' in node.details else node.name + '.sql'}"
            )
        # A model folder may be outside the project; its compiled files must not be.
        return f"{self._compiled_folder}/{node.package}/{file.replace('../', '').lstrip('/')}"

    @cached_property
    def _compiled_folder(self) -> str:
        return os.path.relpath(self.output_dir / "compiled", self.setup.root.folder)

    def write_artifacts(self, report: Report | None, invocation: Invocation) -> None:
        if report and invocation.command == "freshness":
            write_artifact(
                self.setup, invocation.output or self.output_dir / "sources.json", source_results(self.setup, report)
            )
        elif report:
            write_artifact(self.setup, self.output_dir / "run_results.json", run_results(self.setup, report))
            self._write_compiled(report)
        write_manifest(self, report)

    def _write_compiled(self, report: Report) -> None:
        for result in report.results:
            if result.sql is not None and result.node.id in self.nodes:
                path = os.path.join(self.setup.root.folder, self.compiled_path(result.node))
                write_if_changed(path, self.setup.readable_secrets.scrub(result.sql).encode())
