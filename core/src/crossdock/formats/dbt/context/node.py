"""What a node's template sees, both while the project is parsed and while it runs."""

from abc import ABC, abstractmethod
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import jinja2

from crossdock.adapter import Adapter, Connection, Rows
from crossdock.formats.dbt.artifacts.entries import node_entry
from crossdock.formats.dbt.context.base import BaseScope, Return
from crossdock.formats.dbt.context.generic_test import render_generic_test
from crossdock.formats.dbt.context.operation import call_operation
from crossdock.formats.dbt.context.relation import DbtRelation, for_template
from crossdock.formats.dbt.context.tables import Response, StatementResult
from crossdock.formats.dbt.jinja import has_jinja
from crossdock.formats.dbt.macros import BUILTIN, BoundMacros, Macros
from crossdock.formats.dbt.references import Ref
from crossdock.formats.dbt.setup import Setup
from crossdock.materialize import Build
from crossdock.project.nodes import Node
from crossdock.templating import MISSING, TemplateError


class _Validation:
    """`validation.any[...]`, which macros pass to `config.get`."""

    def __getitem__(self, choices: Any) -> Any:
        allowed = choices if isinstance(choices, tuple) else (choices,)

        def validate(value: Any) -> None:
            if not any(
                isinstance(value, choice) if isinstance(choice, type) else value == choice for choice in allowed
            ):
                raise TemplateError(f"{value!r} is not one of {allowed}")

        return validate


class NodeScope(BaseScope, ABC):
    exposed = BaseScope.exposed | frozenset(
        "adapter api column config database execute graph load_result model ref render schema selected_resources "
        "source store_raw_result store_result this validation write".split()
    )
    execute: bool
    environment: jinja2.Environment
    adapter: Any
    config: Any
    full_refresh: bool
    # Set while a user's materialisation runs.
    build: Build | None = None
    validation = SimpleNamespace(any=_Validation())

    def __init__(self, setup: Setup, macros: Macros, node: Node) -> None:
        super().__init__(setup, setup.vars_for(node.package))
        self.node = node
        self.macros = BoundMacros(macros, self)
        self.dialect = macros.author.dialect
        self.statements: dict[str, StatementResult] = {}

    @property
    def author(self) -> Adapter:
        return self.macros.index.author

    def lookup(self, name: str) -> Any:
        value = self.macros.find(name)
        if value is MISSING:
            value = self.builtin(name)
        return self.macros.in_package(BUILTIN, name) if value is MISSING else value

    def render(self, text: str, file: str | None = None, line: int | None = None) -> str:
        if not has_jinja(text):
            return text
        return self.setup.jinja.compile(text, file, line).render(self.lookup, self.environment)

    def render_node(self) -> str:
        """The node's own SQL."""
        details = self.node.details
        try:
            if "macro" in details:
                return call_operation(self)
            if "test_metadata" in details:
                return render_generic_test(self)
            return self.render(details["raw_code"], self.node.file, details.get("line", 1))
        except Return:
            raise TemplateError("return() only works inside a macro", file=self.node.file) from None

    def connection(self) -> Connection:
        raise TemplateError("there is no connection while a project is parsed")

    @abstractmethod
    def resolve_ref(self, ref: Ref) -> Any: ...

    @abstractmethod
    def resolve_source(self, source: str, table: str) -> Any: ...

    def ref(self, *names: Any, version: Any = None, v: Any = None) -> Any:
        if len(names) not in (1, 2) or not all(isinstance(name, str) for name in names):
            raise TemplateError(
                f"ref() takes a model's name, or a package's and a model's, as text; it got {list(names)}"
            )
        version = v if version is None else version
        return self.resolve_ref(Ref(names[-1], names[0] if len(names) == 2 else None, version))

    def source(self, *names: Any) -> Any:
        if len(names) != 2 or not all(isinstance(name, str) for name in names):
            raise TemplateError(f"source() takes a source's name and a table's, as text; it got {list(names)}")
        return self.resolve_source(*names)

    @cached_property
    def this(self) -> Any:
        relation = self.node.relation
        return for_template(self.dialect, relation) if relation else DbtRelation(self.dialect)

    @cached_property
    def model(self) -> dict[str, Any]:
        return node_entry(self.setup, self.node)

    @property
    def database(self) -> str | None:
        return self.this.database or self.setup.target.profile.database

    @property
    def schema(self) -> str:
        return self.this.schema or self.setup.target.profile.schema

    @property
    def api(self) -> SimpleNamespace:
        return SimpleNamespace(Relation=self.adapter.Relation, Column=self.adapter.Column)

    @property
    def column(self) -> Any:
        return self.adapter.Column

    def load_result(self, name: str) -> StatementResult | None:
        return self.statements.get(name)

    def store_result(self, name: str, response: Any, agate_table: Any = None) -> str:
        rows = Rows(agate_table.column_names, agate_table.rows) if agate_table is not None else Rows()
        self.statements[name] = StatementResult(rows, response)
        return ""

    def store_raw_result(
        self,
        name: str,
        message: str = "OK",
        code: str | None = None,
        rows_affected: Any = None,
        agate_table: Any = None,
    ) -> str:
        return self.store_result(name, Response(message, code, rows_affected), agate_table)

    def write(self, payload: str) -> str:
        return ""
