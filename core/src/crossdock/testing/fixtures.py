"""What a team's own tests get from pytest once crossdock is installed."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from crossdock.migrate import Matrix


@pytest.fixture
def crossdock_matrix() -> Callable[..., "Matrix"]:
    """Build a project on each target, and fail unless they agree. Other keywords go to `Workspace`."""

    def check(
        project_dir: Any, targets: Sequence[str], select: Any = (), *, strict: bool = False, **settings: Any
    ) -> "Matrix":
        from crossdock.api import Workspace
        from crossdock.migrate import matrix

        found = matrix(Workspace(project_dir, **settings), targets, select)
        if found.exit_code(strict=strict):
            pytest.fail("\n".join(found.problems()) or "not everything was proven equal", pytrace=False)
        return found

    return check
