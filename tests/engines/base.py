"""What the tests need from an engine."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress

import yaml


class EngineUnavailableError(Exception):
    """The engine cannot start here. That is a skip on a laptop and a failure in CI."""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def real_account(engine):
    """The profile in CROSSDOCK_TEST_<ENGINE>_PROFILE, as YAML, which takes the place of a local server."""
    text = os.environ.get(f"CROSSDOCK_TEST_{engine.upper()}_PROFILE")
    return text and {"type": engine, **yaml.safe_load(text)}


@contextmanager
def server_process(command, port, *, env=None, cwd=None, timeout=180):
    """Run a server until the block ends, once it listens on `port`. Its output goes to a file named on failure."""
    with tempfile.NamedTemporaryFile(prefix="crossdock-server-", suffix=".log", delete=False) as log:
        process = subprocess.Popen(
            list(map(str, command)),
            env=os.environ | (env or {}),
            cwd=cwd,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + timeout
        while not _listens(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise EngineUnavailableError(f"{command[0]} did not start; see {log.name}")
            time.sleep(0.1)
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
