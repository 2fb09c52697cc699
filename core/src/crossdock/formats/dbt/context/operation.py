"""Calling the macro that `run-operation` names."""

from typing import TYPE_CHECKING

from crossdock.errors import ProjectError, suggest

if TYPE_CHECKING:
    from crossdock.formats.dbt.context.node import NodeScope
    from crossdock.formats.dbt.macros import Macros


def qualified_name(macros: "Macros", name: str) -> tuple[str, str]:
    """A bare name is looked for in the root project, and then in each package."""
    wanted, _, bare = name.rpartition(".")
    for package, own in macros.by_package.items():
        if bare in own and wanted in ("", package):
            return package, bare
    known = (other for own in macros.by_package.values() for other in own)
    raise ProjectError(f"there is no macro '{name}'", fix=suggest(bare, known))


def call_operation(scope: "NodeScope") -> str:
    details = scope.node.details
    scope.macros.in_package(*details["macro"])(**details["arguments"])
    return ""
