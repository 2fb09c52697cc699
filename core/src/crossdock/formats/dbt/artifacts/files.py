"""What all artifacts share: their metadata, and how they are written and read back."""

from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from crossdock.errors import ProjectError
from crossdock.formats.dbt.context.base import DBT_VERSION
from crossdock.formats.dbt.setup import Setup
from crossdock.project.files import read_bytes, write_atomically
from crossdock.run.results import now

_CUSTOM_ENV = "DBT_ENV_CUSTOM_ENV_"


def metadata(setup: Setup, schema: str) -> dict[str, Any]:
    env = setup.host.settings.env
    return {
        "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{schema}.json",
        "dbt_version": DBT_VERSION,
        "generated_at": now(),
        "invocation_id": setup.invocation_id,
        "invocation_started_at": setup.started_at,
        "env": {name.removeprefix(_CUSTOM_ENV): env[name] for name in env if name.startswith(_CUSTOM_ENV)},
    }


def write_artifact(setup: Setup, path: Path, content: dict[str, Any]) -> None:
    data = msgspec.json.encode(content, enc_hook=str)
    if setup.readable_secrets:
        data = msgspec.json.encode(setup.readable_secrets.scrub_all(msgspec.json.decode(data)))
    write_atomically(path, data)


class _Result(Struct):
    unique_id: str
    status: str
    max_loaded_at: datetime | None = None


class _Configured(Struct):
    config: dict[str, Any]


# The section that each kind of artifact must have, and what is relied on in it.
_SHAPES = {"nodes": dict[str, _Configured], "results": list[_Result]}


def read_artifact(path: Path, section: str, fix: str) -> dict[str, Any]:
    try:
        content = msgspec.json.decode(read_bytes(path, str(path)), type=dict[str, Any])
        if section in content:
            msgspec.convert(content[section], _SHAPES[section])
    except ProjectError as error:
        error.fix = fix
        raise
    except msgspec.DecodeError as error:
        raise ProjectError(f"is not a valid artifact: {error}", file=str(path), fix=fix) from None
    if section not in content:
        raise ProjectError(f"is not a valid artifact: it has no '{section}'", file=str(path), fix=fix)
    return content
