"""Snowflake for crossdock."""

from pathlib import Path

from crossdock.adapter import Adapter, hookimpl
from crossdock_snowflake.connection import SnowflakeConnection
from crossdock_snowflake.dialect import DIALECT
from crossdock_snowflake.profile import SnowflakeProfile
from crossdock_snowflake.steps import SnowflakeSteps

ADAPTER = Adapter(
    name="snowflake",
    api_version=1,
    profile=SnowflakeProfile,
    dialect=DIALECT,
    connect=SnowflakeConnection,
    steps=SnowflakeSteps(),
    macros=Path(__file__).parent / "macros",
    phrasebook=Path(__file__).parent / "phrasebook.yml",
    sample_profile={
        "account": "",
        "user": "",
        "authenticator": "externalbrowser",
        "warehouse": "compute_wh",
        "database": "analytics",
        "schema": "dev",
    },
)


@hookimpl
def crossdock_adapters() -> list[Adapter]:
    return [ADAPTER]
