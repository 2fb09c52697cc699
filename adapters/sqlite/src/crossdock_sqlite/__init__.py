"""SQLite for crossdock."""

from pathlib import Path

from crossdock.adapter import Adapter, hookimpl

from .connection import SQLiteConnection
from .dialect import DIALECT
from .profile import SQLiteProfile
from .steps import SQLiteSteps

ADAPTER = Adapter(
    name="sqlite",
    api_version=1,
    profile=SQLiteProfile,
    dialect=DIALECT,
    connect=SQLiteConnection,
    steps=SQLiteSteps(),
    macros=Path(__file__).parent / "macros",
    phrasebook=Path(__file__).parent / "phrasebook.yml",
    sample_profile={"path": "dev.sqlite"},
)


@hookimpl
def crossdock_adapters() -> list[Adapter]:
    return [ADAPTER]
