"""The packages as users get them: from wheels and from git, outside the checkout."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.workbench import EXAMPLE, REPOSITORY

pytestmark = pytest.mark.installs


def run(*command, code=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "shop", ignore=shutil.ignore_patterns("target", "*.duckdb"))


def test_wheels_install_one_by_one(example, environment):
    environment.install("core")
    assert "crossdock-postgres" in run(environment.bin / "crossdock", "build", "-t", "postgres", cwd=example, code=2)
    environment.install("core", "adapters/duckdb")
    assert "Done. PASS=17 " in run(environment.bin / "crossdock", "build", cwd=example)


def test_pip_installs_from_a_git_url(example, tmp_path):
    copy = tmp_path / "repository"
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=REPOSITORY).splitlines():
        if (REPOSITORY / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, copy / name)
    run("git", "init", "-q", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm", "all", cwd=copy)
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--no-compile", f"git+{copy.as_uri()}", cwd=tmp_path)
    assert "Done. PASS=17 " in run(tmp_path / "venv/bin/crossdock", "build", cwd=example)


def test_a_new_adapter_passes_the_kit_in_a_clean_environment(environment, tmp_path):
    environment.install("core", "adapters/sqlite")
    crossdock = environment.bin / "crossdock"
    run(crossdock, "adapter", "new", "mydb", cwd=tmp_path)
    environment.install(tmp_path / "crossdock-mydb")
    run(sys.executable, "-m", "uv", "pip", "uninstall", "-p", environment.bin / "python", "crossdock-sqlite")
    run(crossdock, "init", "trial", "--adapter", "mydb", cwd=tmp_path)
    assert re.search(r"mydb: \d{2,} passed", run(crossdock, "adapter", "check", cwd=tmp_path / "trial"))
    assert "1 passed" in run(environment.bin / "pytest", "-k", "failed_lookup", cwd=tmp_path / "crossdock-mydb")


class Environment:
    """An empty virtual environment that takes wheels built from this checkout."""

    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "venv/bin"
        run(sys.executable, "-m", "uv", "venv", "-p", sys.executable, folder / "venv")

    def install(self, *members):
        for member in members:
            run(sys.executable, "-m", "uv", "build", "--wheel", REPOSITORY / member, "-o", self.folder / "wheels")
        run(
            sys.executable,
            "-m",
            "uv",
            "pip",
            "install",
            "-p",
            self.bin / "python",
            *self.folder.glob("wheels/*.whl"),
            cwd=self.folder,
        )


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path / "environment")
