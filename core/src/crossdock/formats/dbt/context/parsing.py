"""The first pass over a template, which only notes what it configures and refers to."""

from functools import cached_property
from typing import Any

from msgspec import Struct, field

from crossdock.formats.dbt.context.adapter import ParsingAdapter
from crossdock.formats.dbt.context.base import Var
from crossdock.formats.dbt.context.node import NodeScope
from crossdock.formats.dbt.macros import Macros
from crossdock.formats.dbt.references import Ref
from crossdock.formats.dbt.setup import Setup
from crossdock.project.nodes import Node
from crossdock.templating import TemplateError


class Capture(Struct, omit_defaults=True):
    configs: list[dict[str, Any]] = field(default_factory=list)
    refs: list[Ref] = field(default_factory=list)
    sources: list[tuple[str, str]] = field(default_factory=list)
    macros: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class _ConfigRecorder:
    def __init__(self, calls: list[dict[str, Any]]) -> None:
        self._calls = calls

    def __call__(self, *args: Any, **kwargs: Any) -> str:
        if len(args) > 1 or (args and (kwargs or not isinstance(args[0], dict))):
            raise TemplateError("config() takes either keyword arguments or one dictionary")
        self._calls.append(dict(args[0]) if args else kwargs)
        return ""

    def set(self, name: str, value: Any) -> str:
        return self({name: value})

    def get(self, *args: Any, **kwargs: Any) -> str:
        """The config is not settled until this pass ends."""
        return ""

    require = meta_get = meta_require = persist_relation_docs = persist_column_docs = get


class ParseScope(NodeScope):
    execute = False

    def __init__(self, setup: Setup, macros: Macros, node: Node) -> None:
        super().__init__(setup, macros, node)
        self.environment = setup.jinja.parsing
        self.capture = Capture()
        self.config = _ConfigRecorder(self.capture.configs)
        self.graph: dict[str, Any] = {}
        self.selected_resources: list[str] = []

    @cached_property
    def adapter(self) -> ParsingAdapter:
        return ParsingAdapter(self)

    @property
    def var(self) -> Var:
        # A disabled or unselected model may use a var that nobody sets.
        return Var(self.variables, self.render, strict=False)

    @property
    def strict_var(self) -> Var:
        return super().var

    @property
    def full_refresh(self) -> bool:  # type: ignore[override]
        return bool(self._volatile(self.setup.invocation.full_refresh))

    def resolve_ref(self, ref: Ref) -> Any:
        self.capture.refs.append(ref)
        return self.this

    def resolve_source(self, source: str, table: str) -> Any:
        self.capture.sources.append((source, table))
        return self.this

    def warn(self, text: str) -> None:
        self.capture.warnings.append(text)

    def log(self, msg: Any, info: bool = False) -> str:
        """Silent, so that a cold parse and a cached one print the same."""
        return ""

    def print(self, msg: Any) -> str:
        return ""
