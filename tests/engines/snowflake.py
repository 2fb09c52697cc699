"""fakesnow, from the environment whose bin folder is in CROSSDOCK_TEST_EMULATOR_BIN."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.engines.base import EngineUnavailableError, free_port, server_process

KNOWN_GAPS = {
    "test_meanings_give_*-text]": "fakesnow ignores the characters given to trim",
    "test_meanings_give_*-times]": "fakesnow ignores the characters given to rtrim",
    "test_meanings_give_*-checksums]": "fakesnow's to_number takes no format",
    "test_cancel_stops_a_running_query*": "fakesnow cannot cancel, and takes one statement at a time in a session",
    "test_freshness_from_metadata_*": "fakesnow's last_altered is always 1970",
    "test_*materialized_view*": "fakesnow makes a plain view, which it then cannot alter as a materialized one",
    "test_array_macros_*": "fakesnow mistranslates array_to_string over an ordered array_agg",
    "test_hostile_name_*single_quote]": "fakesnow does not escape the name in its own status message",
    "test_hostile_name_*unicode]": "fakesnow's COPY turns a column's ß into SS",
}


def local_profile(port):
    return {
        "type": "snowflake",
        "account": "local",
        "user": "tester",
        "password": "not-needed",
        "database": "analytics",
        "host": "127.0.0.1",
        "port": port,
        "protocol": "http",
        # A fault in the emulator is an HTTP 500, and sending the statement again would only hide it.
        "retry_max_attempts": 1,
    }


@contextmanager
def start():
    """Gives a profile without a schema."""
    binaries = os.environ.get("CROSSDOCK_TEST_EMULATOR_BIN")
    if not binaries or not Path(binaries, "fakesnow").exists():
        raise EngineUnavailableError(
            "no fakesnow: install .ci/snowflake-emulator.txt in an environment of its own, "
            "and set CROSSDOCK_TEST_EMULATOR_BIN to its bin folder"
        )
    port = free_port()
    # With -P this folder stays off the path, where this file would hide the `snowflake` package.
    command = [Path(binaries, "python"), "-P", Path(__file__).with_name("snowflake_server.py"), port]
    with (
        tempfile.TemporaryDirectory(prefix="crossdock-fakesnow-") as folder,
        server_process(command, port, env={"TZ": "UTC", "TMPDIR": folder}, cwd=folder),
    ):
        yield local_profile(port)
