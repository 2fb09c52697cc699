"""Postgres for crossdock."""

from pathlib import Path

from crossdock.adapter import Adapter, hookimpl
from crossdock_postgres.connection import PostgresConnection
from crossdock_postgres.dialect import DIALECT
from crossdock_postgres.profile import PostgresProfile
from crossdock_postgres.steps import PostgresSteps

ADAPTER = Adapter(
    name="postgres",
    api_version=1,
    profile=PostgresProfile,
    dialect=DIALECT,
    connect=PostgresConnection,
    steps=PostgresSteps(),
    macros=Path(__file__).parent / "macros",
    phrasebook=Path(__file__).parent / "phrasebook.yml",
    sample_profile={
        "host": "localhost",
        "port": 5432,
        "user": "postgres",
        "password": "",
        "dbname": "postgres",
        "schema": "dev",
    },
)


@hookimpl
def crossdock_adapters() -> list[Adapter]:
    return [ADAPTER]
