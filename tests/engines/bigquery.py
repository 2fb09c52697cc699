"""bqemulator, from the environment whose bin folder is in CROSSDOCK_TEST_EMULATOR_BIN."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.engines.base import EngineUnavailableError, free_port, server_process

_RENAME = "bqemulator lists a renamed table under its old name"
_NEW_COLUMN = "bqemulator leaves an added column out of the table's metadata"
_TABLE_NAME = "bqemulator takes only ASCII table names without spaces"
KNOWN_GAPS = {
    "test_meanings_give_*-text]": "bqemulator's LIKE has no backslash escape",
    "test_meanings_give_*-times]": "bqemulator cannot truncate to an isoweek",
    "test_cancel_stops_a_running_query*": "bqemulator ends a job before it answers, so none can be cancelled",
    "test_contract_is_checked_before_anything_is_replaced*": "bqemulator has no `create table ... copy`",
    "test_hostile_name_works_or_is_refused*-spaces]": _TABLE_NAME,
    "test_hostile_name_works_or_is_refused*-unicode]": _TABLE_NAME,
    "test_incremental_takes_new_columns_only_when_told_to*": _NEW_COLUMN,
    "test_a_build_survives_*-table_to_view-*": _RENAME,
    "test_a_build_survives_*-view_to_table-*": _RENAME,
    "test_macros_give_the_same_values_everywhere*-text]": "bqemulator keeps the backslash of \\' in triple quotes",
    "test_*materialized_view*": "bqemulator cannot replace a materialized view",
    "test_rebuild_changes_kind_and_keeps_other_views*-view-table]": _RENAME,
    "test_timestamp_snapshot_works_or_is_refused*": _NEW_COLUMN,
    "test_type_survives_a_round_trip*-decimal]": "bqemulator makes a NUMERIC column with 18 digits, not 38",
}

# The emulator downloads this extension unless it is installed already.
_INSTALL_SPATIAL = """
import duckdb, duckdb_extension_spatial, pathlib
(file,) = pathlib.Path(duckdb_extension_spatial.__file__).parent.rglob("spatial.duckdb_extension")
duckdb.install_extension(str(file))
"""


@contextmanager
def start():
    """Gives a profile without a schema."""
    folder = os.environ.get("CROSSDOCK_TEST_EMULATOR_BIN")
    if not folder or not Path(folder, "bqemulator").exists():
        raise EngineUnavailableError(
            "no bqemulator: install .ci/bigquery-emulator.txt in an environment of its own, "
            "and set CROSSDOCK_TEST_EMULATOR_BIN to its bin folder"
        )
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="crossdock-bigquery-") as home:
        env = {"HOME": home, "TZ": "UTC", "BQEMU_ENABLE_FORMAT_EXTENSIONS": "false", "BQEMU_TRACING_ENABLED": "false"}
        subprocess.run([Path(folder, "python"), "-c", _INSTALL_SPATIAL], env=os.environ | env, check=True)
        command = [Path(folder, "bqemulator"), "start", "--ephemeral", "--log-level", "warning"]
        command += ["--rest-host", "127.0.0.1", "--rest-port", port, "--grpc-host", "127.0.0.1", "--grpc-port", 0]
        with server_process(command, port, env=env, cwd=home):
            yield {
                "type": "bigquery",
                "method": "anonymous",
                "project": "test-project",
                "api_endpoint": f"http://127.0.0.1:{port}",
            }
