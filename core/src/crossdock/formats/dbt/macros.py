"""Every macro of a project, and how a name finds one. A macro is compiled when it is first called."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from crossdock.adapter import Adapter
from crossdock.errors import ProjectError, suggest
from crossdock.formats.dbt.blocks import find_blocks
from crossdock.formats.dbt.context.base import Names, Return
from crossdock.formats.dbt.context.building_macros import BUILTIN_MACROS
from crossdock.formats.dbt.setup import Setup
from crossdock.templating import MISSING, Template, TemplateError

if TYPE_CHECKING:
    from crossdock.formats.dbt.context.node import NodeScope

BUILTIN = "dbt"
BUILTIN_FOLDER = Path(__file__).parent / "macros"
_ADAPTER_ARGUMENT = re.compile(r"""adapter\s*=\s*['"](\w+)['"]""")


class Macro(Struct, frozen=True, array_like=True, cache_hash=True):
    package: str
    name: str
    file: str
    line: int
    text: str
    # The same, as a plain macro under a fixed name, so that a call to itself goes through the scope.
    source: str

    @property
    def id(self) -> str:
        return f"macro.{self.package}.{self.name}"


def read_macros(package: str, file: str, text: str) -> Iterator[Macro]:
    for block in find_blocks(text, ("macro", "test", "data_test", "materialization"), file):
        name, header = block.name, block.header
        if block.keyword == "materialization":
            adapter = _ADAPTER_ARGUMENT.search(header)
            name = f"materialization_{name}_{adapter[1] if adapter else 'default'}"
            header = "()" + "\n" * header.count("\n") + (" -%}" if header.endswith("-%}") else " %}")
        elif block.keyword != "macro":
            name = f"test_{name}"
        closing = block.closing.replace(f"end{block.keyword}", "endmacro")
        header = re.sub(r":(\s*-?%\})$", r"\1", header)
        yield Macro(package, name, file, block.line, block.text, f"{{% macro _macro{header}{block.body}{closing}")


class Macros:
    def __init__(self, setup: Setup, macros: Iterable[Macro], author: Adapter) -> None:
        self._setup = setup
        self.author = author
        self.by_package: dict[str, dict[str, Macro]] = {name: {} for name in (*setup.packages, BUILTIN)}
        for macro in macros:
            own = self.by_package[macro.package]
            # An adapter's macro replaces core's, but within a project a second definition is a mistake.
            if macro.name in own and macro.package != BUILTIN:
                first = own[macro.name]
                raise ProjectError(
                    f"macro '{macro.name}' is also defined at {first.file}:{first.line}",
                    file=macro.file,
                    line=macro.line,
                    fix="Rename or remove one of them.",
                )
            own[macro.name] = macro
        self.prefixes = (author.name, *author.dispatch_parents, "default")
        self._search_orders = {
            entry.get("macro_namespace"): entry.get("search_order")
            for entry in setup.root.setting("dispatch", list, [])
            if isinstance(entry, dict)
        }
        self.template: Callable[[Macro], Template] = cache(self._compile)
        self.overrides: Callable[[str, str], Macro | None] = cache(self._override)

    def _compile(self, macro: Macro) -> Template:
        # The user cannot fix a built-in macro: its errors belong to the line that called it.
        return self._setup.jinja.compile(macro.source, None if macro.package == BUILTIN else macro.file, macro.line)

    def search_order(self, namespace: str | None, node_package: str) -> list[str]:
        root = self._setup.name
        if namespace in self.by_package:
            return list(self._search_orders.get(namespace) or (root, namespace))
        return [node_package, root, BUILTIN]

    def _override(self, name: str, node_package: str) -> Macro | None:
        """The project's own macro that would run in place of a built-in one, by name or by dispatch."""
        candidates = [(package, name) for package in (node_package, self._setup.name)]
        candidates += [
            (package, f"{prefix}__{name}")
            for package in self.search_order(BUILTIN, node_package)
            for prefix in self.prefixes
        ]
        found = (self.by_package.get(package, {}).get(wanted) for package, wanted in candidates if package != BUILTIN)
        return next(filter(None, found), None)


class BoundMacros:
    """The macros as one scope sees them: each runs with that scope's `this`, `ref` and `config`."""

    def __init__(self, macros: Macros, scope: "NodeScope") -> None:
        self.index = macros
        self._scope = scope
        self._functions: dict[Macro, Any] = {}
        self.called: dict[str, None] = {}
        self._depth = 0
        # A unit test's replacements, by bare name or as `package.name`.
        self.stand_ins: dict[str, Callable[..., Any]] = {}

    def find(self, name: str) -> Any:
        """A project macro or a package's namespace. These come before the context's own names."""
        if name in self.stand_ins:
            return self.stand_ins[name]
        by_package = self.index.by_package
        for package in (self._scope.node.package, self._scope.setup.name):
            if name in by_package[package]:
                return _closure(self._call, by_package[package][name])
        return Names(partial(self.in_package, name), partial(self._undefined, name)) if name in by_package else MISSING

    def _undefined(self, package: str, name: str) -> Any:
        return self._scope.environment.undefined(f"package '{package}' has no macro '{name}'", name=name)

    def in_package(self, package: str, name: str) -> Any:
        if self.stand_ins and (stand_in := self.stand_ins.get(name if package == BUILTIN else f"{package}.{name}")):
            return stand_in
        own = self.index.by_package.get(package, {})
        if name in own:
            return _closure(self._call, own[name])
        if package == BUILTIN:
            if name in BUILTIN_MACROS:
                return _closure(BUILTIN_MACROS[name], self._scope)
            # Having a `default__x` is what makes `x` a dispatched macro.
            if f"default__{name}" in own or f"default__{name}" in BUILTIN_MACROS:
                if not self._depth:
                    self.called[f"macro.{BUILTIN}.{name}"] = None
                return self.dispatch(name, BUILTIN)
        return MISSING

    def dispatch(self, macro_name: str, macro_namespace: str | None = None) -> Any:
        packages = self.index.search_order(macro_namespace, self._scope.node.package)
        for package in packages:
            for prefix in self.index.prefixes:
                if (found := self.in_package(package, f"{prefix}__{macro_name}")) is not MISSING:
                    return found
        known = {name.partition("__")[2] for package in packages for name in self.index.by_package.get(package, {})}
        raise TemplateError(
            f"adapter.dispatch found no {' or '.join(f'{prefix}__{macro_name}' for prefix in self.index.prefixes)} "
            f"in {', '.join(dict.fromkeys(packages))}",
            fix=suggest(macro_name, known),
        )

    def _call(self, macro: Macro, /, *args: Any, **kwargs: Any) -> Any:
        template = self.index.template(macro)
        if macro not in self._functions:
            function = template.exports(partial(self._lookup_within, macro.package), self._scope.environment)["_macro"]
            function.name = macro.name
            self._functions[macro] = function
        if not self._depth and (macro.package != BUILTIN or "__" not in macro.name):
            self.called[macro.id] = None
        self._depth += 1
        try:
            return template.call(self._functions[macro], args, kwargs)
        except Return as returned:
            return returned.value
        finally:
            self._depth -= 1

    def _lookup_within(self, package: str, name: str) -> Any:
        value = self._scope.lookup(name)
        return self.in_package(package, name) if value is MISSING else value


def _closure(function: Callable[..., Any], first: object) -> Callable[..., Any]:
    """Like `partial`, whose `func` and `args` a template could read."""
    return lambda *args, **kwargs: function(first, *args, **kwargs)
