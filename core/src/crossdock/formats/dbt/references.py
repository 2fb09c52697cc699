"""Which node a `ref` or a `source` means."""

from collections.abc import Iterable

from msgspec import Struct

from crossdock.errors import ProjectError, suggest
from crossdock.project.nodes import DATA_KINDS, Node, NodeKind


class Ref(Struct, frozen=True):
    name: str
    package: str | None = None
    version: int | float | str | None = None

    @property
    def call(self) -> str:
        names = ", ".join(repr(part) for part in (self.package, self.name) if part)
        return f"ref({names}{'' if self.version is None else f', version={self.version!r}'})"


class UnknownReferenceError(ProjectError):
    disabled = False


class References:
    def __init__(self, root: str, nodes: Iterable[Node], disabled: Iterable[Node]) -> None:
        self._root = root
        self._enabled = _by_name(nodes)
        self._disabled = _by_name(disabled)

    def ref(self, ref: Ref, asker: Node) -> Node:
        def fits(node: Node) -> bool:
            wanted = node.details.get("latest_version") if ref.version is None else ref.version
            return ref.package in (None, node.package) and str(node.details.get("version")) == str(wanted)

        candidates = [node for node in self._enabled.get((ref.name,), ()) if fits(node)]
        if candidates:
            return self._nearest(candidates, asker, ref.call)
        disabled = [node for node in self._disabled.get((ref.name,), ()) if fits(node)]
        raise self._unknown((ref.name,), disabled, ref.call, "model, seed or snapshot")

    def source(self, source: str, table: str, asker: Node) -> Node:
        call = f"source({source!r}, {table!r})"
        if candidates := self._enabled.get((source, table)):
            return self._nearest(candidates, asker, call)
        raise self._unknown((source, table), self._disabled.get((source, table), []), call, "declared source")

    def _nearest(self, candidates: list[Node], asker: Node, call: str) -> Node:
        if len(candidates) == 1:
            return candidates[0]
        for package in (self._root, asker.package):
            for node in candidates:
                if node.package == package:
                    return node
        packages = " and ".join(node.package for node in candidates)
        raise ProjectError(f"{call} is ambiguous: it is in {packages}", fix="Name the package as the first argument.")

    def _unknown(self, key: tuple[str, ...], disabled: list[Node], call: str, what: str) -> UnknownReferenceError:
        if disabled:
            error = UnknownReferenceError(
                f"{call} is disabled", fix=f"Enable it ({disabled[0].file}), or remove the reference."
            )
            error.disabled = True
            return error
        if key in self._enabled:
            return UnknownReferenceError(f"{call} exists, but not in that package or version")
        known = (".".join(other) for other in self._enabled if len(other) == len(key))
        return UnknownReferenceError(f"{call} is not a {what}", fix=suggest(".".join(key), known))


def _by_name(nodes: Iterable[Node]) -> dict[tuple[str, ...], list[Node]]:
    found: dict[tuple[str, ...], list[Node]] = {}
    for node in nodes:
        if node.kind is NodeKind.SOURCE:
            found.setdefault(tuple(node.path[-2:]), []).append(node)
        elif node.kind in DATA_KINDS:
            found.setdefault((node.name,), []).append(node)
    return found


def version_order(version: float | str) -> tuple[float, str]:
    try:
        return float(version), ""
    except ValueError:
        return float("inf"), str(version)
