"""What a comparison found. `target/diff.json` holds exactly this."""

from collections import Counter
from datetime import datetime
from enum import StrEnum

from msgspec import Struct, field

DIFF_FILE = "diff.json"


class Verdict(StrEnum):
    EQUAL = "equal"
    DIFFERENT = "different"
    INHERITED = "inherited"  # it differs, and so does something upstream
    UNPROVEN = "unproven"
    COPIED = "copied"  # equal because `migrate` copied it, which proves nothing about its SQL
    MISSING = "missing"
    ERROR = "error"

    @property
    def differs(self) -> bool:
        return self in (Verdict.DIFFERENT, Verdict.INHERITED, Verdict.MISSING)


class ColumnDifference(Struct):
    name: str
    # None on the side that lacks the column.
    from_type: str | None
    to_type: str | None
    rows: int = 0
    cause: str | None = None


class Sample(Struct):
    """A row's values as text. For a changed row, its key and the columns that changed."""

    key: dict[str, str | None] = field(default_factory=dict)
    from_row: dict[str, str | None] | None = None
    to_row: dict[str, str | None] | None = None


class Comparison(Struct, kw_only=True):
    unique_id: str
    name: str
    kind: str
    verdict: Verdict = Verdict.EQUAL
    message: str = ""
    from_rows: int | None = None
    to_rows: int | None = None
    key: list[str] = field(default_factory=list)
    only_in_from: int = 0
    only_in_to: int = 0
    changed: int = 0
    columns: list[ColumnDifference] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # For an inherited difference: the first nodes upstream that differ.
    root_causes: list[str] = field(default_factory=list)
    method: str | None = None

    @property
    def rows_differ(self) -> bool:
        return bool(self.only_in_from or self.only_in_to or self.changed)


class Diff(Struct, kw_only=True):
    version: int = 1
    generated_at: datetime
    from_target: str
    to_target: str
    # Parents before their children.
    results: list[Comparison]

    @property
    def counts(self) -> Counter[Verdict]:
        return Counter(result.verdict for result in self.results)

    @property
    def root_causes(self) -> list[Comparison]:
        return [result for result in self.results if result.verdict.differs and not result.root_causes]

    def exit_code(self, *, strict: bool = False) -> int:
        counts = self.counts
        if any(verdict.differs for verdict in counts) or (strict and counts[Verdict.UNPROVEN]):
            return 1
        return 2 if counts[Verdict.ERROR] or not counts[Verdict.EQUAL] else 0

    def __getitem__(self, name: str) -> Comparison:
        for result in self.results:
            if name in (result.unique_id, result.name):
                return result
        raise KeyError(name)
