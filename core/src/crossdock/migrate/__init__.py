"""Moving a project between two of its targets, and showing whether they give the same results.

workspace = Workspace("docs/examples/shop")
assert migrate(workspace, "duckdb", "postgres").exit_code() == 0
"""

from crossdock.migrate.copying import copy
from crossdock.migrate.diffing import DiffOptions, diff
from crossdock.migrate.matrix import Matrix, matrix
from crossdock.migrate.migrating import Migration, migrate
from crossdock.migrate.verdicts import Comparison, Diff, Verdict

__all__ = ["Comparison", "Diff", "DiffOptions", "Matrix", "Migration", "Verdict", "copy", "diff", "matrix", "migrate"]
