"""Apache Spark for crossdock."""

from pathlib import Path

from crossdock.adapter import Adapter, hookimpl
from crossdock_spark.connection import SparkConnection
from crossdock_spark.dialect import DIALECT
from crossdock_spark.profile import SparkProfile
from crossdock_spark.steps import SparkSteps

ADAPTER = Adapter(
    name="spark",
    api_version=1,
    profile=SparkProfile,
    dialect=DIALECT,
    connect=SparkConnection,
    steps=SparkSteps(),
    macros=Path(__file__).parent / "macros",
    phrasebook=Path(__file__).parent / "phrasebook.yml",
    sample_profile={"method": "connect", "remote": "sc://localhost:15002", "schema": "dev"},
)


@hookimpl
def crossdock_adapters() -> list[Adapter]:
    return [ADAPTER]
