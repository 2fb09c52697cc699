"""Compiling and running templates. Every error names the user's file and line."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from types import TracebackType
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.runtime import Context, Macro
from jinja2.sandbox import SandboxedEnvironment
from jinja2.utils import missing

from crossdock.errors import CrossdockError
from crossdock.templating.shape import TEXTS, Shape, shape_of

MISSING = missing

# Gives the value of a name, or MISSING. Asked only for the names that a template mentions.
Scope = Callable[[str], Any]


class TemplateError(CrossdockError):
    pass


class _Generator(CodeGenerator):
    def visit_Getitem(self, node: nodes.Getitem, frame: Frame) -> None:
        if isinstance(node.node, nodes.Name) and node.node.name == TEXTS and isinstance(node.arg, nodes.Const):
            self.write(f"{frame.symbols.ref(TEXTS)}[{node.arg.value!r}]")
        else:
            super().visit_Getitem(node, frame)


class _Sandbox(SandboxedEnvironment):
    code_generator_class = _Generator
    blocked_attributes: frozenset[str] = frozenset()

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        return attr not in self.blocked_attributes and super().is_safe_attribute(obj, attr, value)


def make_environment(
    filters: Mapping[str, Callable[..., Any]] | None = None,
    undefined: type[jinja2.Undefined] = jinja2.Undefined,
    blocked_attributes: frozenset[str] = frozenset(),
) -> jinja2.Environment:
    environment = _Sandbox(
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
        undefined=undefined,
        optimized=False,
        keep_trailing_newline=True,
    )
    environment.filters.update(filters or {})
    environment.blocked_attributes = blocked_attributes
    return environment


class _ScopeContext(Context):
    scope: Scope

    def resolve_or_missing(self, key: str) -> Any:
        if key in self.vars:
            return self.vars[key]
        value = self.scope(key)
        return self.environment.globals.get(key, missing) if value is missing else value


@dataclass(frozen=True)
class Template:
    """One compilation runs in any environment that has the same filter names."""

    source: str
    file: str | None
    first_line: int | None
    _compiled: jinja2.Template
    _shape: Shape | None

    def render(self, scope: Scope, environment: jinja2.Environment) -> str:
        return self._run(scope, environment)[0]

    def exports(self, scope: Scope, environment: jinja2.Environment) -> dict[str, Any]:
        """The macros and variables that the template defines at its top level."""
        return self._run(scope, environment)[1]

    def _run(self, scope: Scope, environment: jinja2.Environment) -> tuple[str, dict[str, Any]]:
        context = _ScopeContext(environment, {}, None, {})
        context.scope = scope
        if self._shape:
            context.vars[TEXTS] = self._shape.texts
        root: Callable[..., Iterator[str]] = self._compiled.root_render_func
        try:
            return "".join(root(context, environment=environment)), context.vars
        except Exception as error:
            raise self.explain(error) from error.__cause__ if isinstance(error, CrossdockError) else error

    def call(self, macro: Macro, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Call one of this template's exported macros."""
        try:
            return macro(*args, **kwargs)
        except Exception as error:
            raise self.explain(error) from error.__cause__ if isinstance(error, CrossdockError) else error

    def explain(self, error: Exception) -> CrossdockError:
        line = self._failing_line(error.__traceback__)
        if isinstance(error, CrossdockError):
            explained = error
        elif isinstance(error, RecursionError):
            explained = TemplateError(
                "macros or expressions nest too deeply", fix="Look for a macro that calls itself."
            )
        else:
            plain = isinstance(error, jinja2.TemplateError | TypeError)
            explained = TemplateError(str(error) if plain else f"{type(error).__name__}: {error}")
        # With no line of ours in the trace, the call itself was wrong: the caller is the place.
        if line is None or self.file is None:
            return explained
        return explained.at(self.file, self.first_line and self.first_line + line - 1)

    def _failing_line(self, trace: TracebackType | None) -> int | None:
        line = None
        while trace:
            if trace.tb_frame.f_globals.get("__jinja_template__") is self._compiled:
                line = self._compiled.get_corresponding_lineno(trace.tb_lineno)
            trace = trace.tb_next
        return self._shape.original_line(self.source, line) if line and self._shape else line


class Templates:
    """Compiles each distinct shape once."""

    def __init__(self, environment: jinja2.Environment) -> None:
        self._environment = environment
        self._compiled: dict[str, jinja2.Template] = {}
        # A template is met twice: when the project is parsed, and when it runs.
        self._shape_of = cache(shape_of)

    def compile(self, source: str, file: str | None = None, first_line: int | None = 1) -> Template:
        """`file` may be None for code whose errors should be blamed on its caller."""
        source = source.replace("\r\n", "\n").replace("\r", "\n")
        if shape := self._shape_of(source):
            try:
                return Template(source, file, first_line, self._compile(shape.source), shape)
            except (jinja2.TemplateSyntaxError, SyntaxError, RecursionError):
                pass  # The original decides whether this is an error, and on which line.
        try:
            return Template(source, file, first_line, self._compile(source), None)
        except jinja2.TemplateSyntaxError as error:
            line = first_line and first_line + error.lineno - 1
            raise TemplateError(f"invalid Jinja: {error.message}", file=file, line=line) from None
        except (SyntaxError, RecursionError) as error:
            cause = error.msg if isinstance(error, SyntaxError) else "it nests too deeply"
            raise TemplateError(f"invalid Jinja: {cause}", file=file) from None

    def _compile(self, source: str) -> jinja2.Template:
        if source not in self._compiled:
            self._compiled[source] = self._environment.from_string(source)
        return self._compiled[source]
