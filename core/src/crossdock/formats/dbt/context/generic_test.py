"""Calling a generic test's macro with the arguments from its YAML."""

import re
from typing import TYPE_CHECKING, Any

from crossdock.errors import suggest
from crossdock.formats.dbt.jinja import has_jinja
from crossdock.templating import MISSING, TemplateError

if TYPE_CHECKING:
    from crossdock.formats.dbt.context.node import NodeScope

# In test arguments these may be written without braces.
_BARE_CALL = re.compile(r"\s*(env_var|ref|var|source|doc)\s*\(.+\)\s*", re.DOTALL)


def render_generic_test(scope: "NodeScope") -> str:
    metadata = scope.node.details["test_metadata"]
    namespace, name = metadata["namespace"], f"test_{metadata['name']}"
    macro = scope.macros.in_package(namespace, name) if namespace else scope.lookup(name)
    arguments = {key: _evaluate(scope, value, bare=key != "column_name") for key, value in metadata["kwargs"].items()}
    if macro is not MISSING:
        return str(macro(**arguments))
    if not scope.execute:
        return ""
    known = [
        (f"{package}." if package not in ("dbt", scope.setup.name) else "") + found.partition("test_")[2]
        for package, macros in scope.macros.index.by_package.items()
        for found in macros
        if found.startswith(("test_", "default__test_"))
    ]
    wanted = ".".join(filter(None, (namespace, metadata["name"])))
    raise TemplateError(f"there is no generic test '{wanted}'", fix=suggest(wanted, known))


def _evaluate(scope: "NodeScope", value: Any, *, bare: bool) -> Any:
    if isinstance(value, list):
        return [_evaluate(scope, item, bare=bare) for item in value]
    if isinstance(value, dict):
        return {key: _evaluate(scope, item, bare=bare) for key, item in value.items()}
    if isinstance(value, str):
        source = f"{{{{ {value} }}}}" if bare and _BARE_CALL.fullmatch(value) else value
        if has_jinja(source):
            return scope.setup.jinja.value(source, scope.lookup, scope.node.file, parsing=not scope.execute)
    return value
