"""The package that `adapter new` writes: a renamed copy of an installed adapter, so it works at once."""

import importlib
import json
import re
from pathlib import Path

from crossdock.errors import ProjectError
from crossdock.plugins import Plugins

_PYPROJECT = """\
[project]
name = "crossdock-{name}"
version = "0.1.0"
requires-python = ">=3.11"
dependencies = {dependencies}

[project.entry-points."crossdock.adapters"]
{name} = "crossdock_{name}"

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
"""
_TESTS = """\
import pytest

from crossdock.testing.suite import *  # noqa: F403


@pytest.fixture
def crossdock_profile():
    return {profile}
"""
_README = """\
# crossdock-{name}

A crossdock adapter, which began as a copy of the one for {original} and still connects to that.
Change `profile.py`, `connection.py` and `dialect.py` until the tests pass on your warehouse.

    pip install -e .
    pytest
"""


def adapter_files(name: str, like: str | None, plugins: Plugins) -> dict[str, str]:
    installed = plugins.adapter_names()
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name in installed:
        raise ProjectError(f"'{name}' cannot name a new adapter", fix="Use an unused name in lower case, such as mydb.")
    if not installed:
        raise ProjectError("there is no installed adapter to start from", fix="Install one first.")
    like = like or min(installed, key=lambda other: sum(map(len, _sources(plugins, other).values())))
    original, entry = plugins.adapter(like), plugins.adapter_entry_point(like)
    old_title, title = re.escape(original.dialect.display_name), name.title().replace("_", "")
    renames = {
        re.escape(entry.module): f"crossdock_{name}",
        rf'\bname="{like}"': f'name="{name}"',
        rf"\b{like}__": f"{name}__",
        rf"(?<=adapter='){like}(?=')": name,
        rf'(?<="){old_title}(?="| for crossdock)|\b{old_title}(?=Connection|Dialect|Profile|Steps)': title,
    }
    files = {}
    for path, text in _sources(plugins, like).items():
        for pattern, replacement in renames.items():
            text = re.sub(pattern, replacement, text)
        files[f"src/crossdock_{name}/{path}"] = text
    requirements = [item for item in (entry.dist and entry.dist.requires) or () if "extra ==" not in item]
    return files | {
        "pyproject.toml": _PYPROJECT.format(name=name, dependencies=json.dumps(requirements)),
        "README.md": _README.format(name=name, original=original.dialect.display_name),
        "tests/test_conformance.py": _TESTS.format(profile={"type": name, **original.sample_profile}),
    }


def _sources(plugins: Plugins, adapter: str) -> dict[str, str]:
    folder = Path(importlib.import_module(plugins.adapter_entry_point(adapter).module).__path__[0])
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".py", ".sql", ".typed", ".yml"))
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in paths}
