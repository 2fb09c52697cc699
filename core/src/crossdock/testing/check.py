"""Running the kit against a real target, outside any test folder."""

import contextlib
import io
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest

from crossdock.errors import CrossdockError
from crossdock.run.secrets import Secrets
from crossdock.run.target import Target


@dataclass(frozen=True)
class Check:
    name: str
    # passed, failed or skipped
    outcome: str
    detail: str


class _Driver:
    def __init__(self, target: Target, on_check: Callable[[Check], None]) -> None:
        self.checks: dict[str, Check] = {}
        self._target = target
        self._on_check = on_check
        self._secrets = Secrets()
        self._secrets.add(target.profile.secret_values())

    @pytest.fixture
    def crossdock_profile(self) -> Target:
        return self._target

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        name = report.nodeid.partition("::test_")[2]
        if not report.passed or report.when == "call":
            crash = getattr(report.longrepr, "reprcrash", None)
            detail = crash.message if crash else report.longrepr[2] if isinstance(report.longrepr, tuple) else ""
            self.checks[name] = Check(name, report.outcome, self._secrets.scrub(detail.removeprefix("Skipped: ")))
        if report.when == "teardown":
            self._on_check(self.checks[name])


def check_adapter(
    target: Target, keyword: str = "", on_check: Callable[[Check], None] = lambda check: None
) -> list[Check]:
    """Each check works in a schema of its own and drops it. `keyword` narrows them, as pytest's -k does."""
    driver = _Driver(target, on_check)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        Path(folder, "pytest.ini").touch()
        # The name is unique because Python keeps the module, and one process may check several adapters.
        tests = Path(folder, f"test_{Path(folder).name}.py")
        tests.write_text("from crossdock.testing.suite import *\n")
        code = pytest.main(
            [str(tests), "-s", "-k", keyword, "-p", "no:cacheprovider", f"--basetemp={folder}/work"], [driver]
        )
    if code == pytest.ExitCode.INTERRUPTED:
        raise KeyboardInterrupt
    if not driver.checks:
        raise CrossdockError(f"no check matches '{keyword}'")
    return list(driver.checks.values())
