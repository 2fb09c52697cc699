"""Timing a whole process, and reading its peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.parity.oracle import DBT_ENVIRONMENT

CROSSDOCK = str(Path(sys.executable).with_name("crossdock"))


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    output: str


def timed(command, folder, *, code=0, env=None):
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=os.environ | DBT_ENVIRONMENT | (env or {}), stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode != code:
        sys.exit(f"{' '.join(map(str, command))} ended with {process.returncode}:\n{output[-3000:]}")
    return Timing(seconds, usage.ru_maxrss / 1024, output)
