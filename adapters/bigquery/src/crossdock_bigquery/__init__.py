"""BigQuery for crossdock."""

from pathlib import Path

from crossdock.adapter import Adapter, hookimpl
from crossdock_bigquery.connection import BigQueryConnection
from crossdock_bigquery.dialect import DIALECT
from crossdock_bigquery.profile import BigQueryProfile
from crossdock_bigquery.steps import BigQuerySteps

ADAPTER = Adapter(
    name="bigquery",
    api_version=1,
    profile=BigQueryProfile,
    dialect=DIALECT,
    connect=BigQueryConnection,
    steps=BigQuerySteps(),
    macros=Path(__file__).parent / "macros",
    phrasebook=Path(__file__).parent / "phrasebook.yml",
    sample_profile={"method": "oauth", "project": "my-project", "dataset": "dev", "location": "US"},
)


@hookimpl
def crossdock_adapters() -> list[Adapter]:
    return [ADAPTER]
