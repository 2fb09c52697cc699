"""`crossdock matrix`: build and test on several targets, and compare each with the first."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Unpack

import msgspec
from msgspec import Struct, field

from crossdock.adapter import CrossdockError, ProjectError
from crossdock.api import Choice, Selectors, Workspace
from crossdock.migrate.diffing import DEFAULT_OPTIONS, DiffOptions, diff
from crossdock.migrate.verdicts import Diff, Verdict
from crossdock.project.files import write_atomically
from crossdock.project.nodes import TEST_KINDS, Node
from crossdock.project.status import Status
from crossdock.run.results import Report, now

MATRIX_FILE = "matrix.json"
_BUILT = "built"


class Cell(Struct):
    # A verdict, or: built (on the first target), failed, skipped.
    outcome: str
    message: str = ""
    failed_tests: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return self.outcome in (_BUILT, Verdict.EQUAL, Verdict.UNPROVEN) and not self.failed_tests

    def __str__(self) -> str:
        count = len(self.failed_tests)
        return self.outcome + (f", {count} test{'s' * (count != 1)} failed" if count else "")


class Matrix(Struct, kw_only=True):
    version: int = 1
    generated_at: datetime
    targets: list[str]
    # By node's name, then by target.
    grid: dict[str, dict[str, Cell]]
    # Targets that could not be built or compared at all, and why.
    errors: dict[str, str]
    diffs: list[Diff]

    def exit_code(self, *, strict: bool = False) -> int:
        codes = {found.exit_code(strict=strict) for found in self.diffs}
        cells = [cell for row in self.grid.values() for cell in row.values()]
        if 1 in codes or any(not cell.ok and cell.outcome != Verdict.ERROR for cell in cells):
            return 1
        return 2 if self.errors or 2 in codes else 0

    def problems(self) -> list[str]:
        found = [f"{target}: {error}" for target, error in self.errors.items()]
        for name, row in self.grid.items():
            found += [
                f"{name} on {target}: {cell}. {cell.message}".strip() for target, cell in row.items() if not cell.ok
            ]
        return found


def matrix(
    workspace: Workspace,
    targets: Sequence[str],
    select: Selectors = (),
    options: DiffOptions = DEFAULT_OPTIONS,
    **choice: Unpack[Choice],
) -> Matrix:
    if len(set(targets)) != len(targets) or len(targets) < 2:
        raise ProjectError("a matrix needs two or more different targets")
    # A misspelled target stops everything before anything is built.
    projects = [workspace.with_settings(target=target).listing(select, **choice)[0] for target in targets]
    found = Matrix(generated_at=now(), targets=list(targets), grid={}, errors={}, diffs=[])
    for target in targets:
        try:
            own = workspace.with_settings(target=target)
            report = own.build(select, **choice)
            if report.interrupted:
                raise KeyboardInterrupt
            _add_build(found, target, report, projects[targets.index(target)].nodes)
            if target != targets[0] and targets[0] not in found.errors:
                _add_diff(found, diff(workspace, targets[0], target, select, options, **choice))
        except CrossdockError as error:
            found.errors[target] = str(error)
    scrubbed = workspace.secrets.scrub_all(msgspec.to_builtins(found))
    write_atomically(projects[0].output_dir / MATRIX_FILE, msgspec.json.encode(scrubbed))
    return found


def _add_build(found: Matrix, target: str, report: Report, nodes: Mapping[str, Node]) -> None:
    def cell(name: str) -> Cell:
        return found.grid.setdefault(name, {}).setdefault(target, Cell(_BUILT))

    for result in report.results:
        node = result.node
        if node.kind in TEST_KINDS:
            for tested in (
                [nodes[parent].label for parent in node.depends_on] or [node.name] if result.status.failed else ()
            ):
                cell(tested).failed_tests.append(node.name)
        elif result.status.failed or (node.output and result.status is Status.SKIPPED):
            cell(node.label).outcome, cell(node.label).message = (
                "failed" if result.status.failed else "skipped",
                result.message,
            )
        elif node.output:
            cell(node.label)


def _add_diff(found: Matrix, compared: Diff) -> None:
    found.diffs.append(compared)
    for result in compared.results:
        cell = found.grid.setdefault(result.name, {}).setdefault(compared.to_target, Cell(_BUILT))
        if cell.outcome == _BUILT:
            cell.outcome, cell.message = result.verdict.value, result.message
