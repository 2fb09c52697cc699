"""Times crossdock beside dbt Core, as whole processes, on generated projects. Run it with `nox -s bench`."""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from crossdock.api import Workspace
from tests.benchmarks.generate import generate, raw_tables_sql
from tests.engines.postgres import local_server
from tests.parity.oracle import DBT_ENVIRONMENT

# Each has its arguments, and whether the parse cache is removed first.
WORK = {
    "cold-parse": (["parse"], True),
    "warm-parse": (["parse"], False),
    "compile-one": (["compile", "-s", "sta_0"], False),
    "cold-compile": (["compile"], True),
    "build": (["build"], False),
    "freshness": (["source", "freshness"], False),
}


def timed(program, arguments, folder, cold):
    if cold:
        shutil.rmtree(folder / "target", ignore_errors=True)
    start = time.perf_counter()
    done = subprocess.run(
        [program, *arguments], cwd=folder, env=os.environ | DBT_ENVIRONMENT, capture_output=True, text=True
    )
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{program} {' '.join(arguments)} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return seconds, re.findall(r"Done\. (PASS=\d+)", done.stdout) if arguments == ["build"] else None


def prepare(stack, engine, options):
    """A project and a database of its own for one tool."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="crossdock-bench-")))
    profile = {"type": "duckdb", "path": str(folder / "bench.duckdb")}
    if engine == "postgres":
        profile = stack.enter_context(local_server(durable=True)) | {"schema": "bench"}
    generate(folder, options.models, options.seed, profile)
    with Workspace(folder, profiles_dir=folder) as workspace:
        for statement in raw_tables_sql(options.models):
            workspace.query(statement)
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dbt", help="dbt's executable; without it, only crossdock is timed")
    parser.add_argument("--models", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--engines", nargs="+", choices=["duckdb", "postgres"], default=["duckdb", "postgres"])
    parser.add_argument("--work", nargs="+", choices=list(WORK), default=list(WORK))
    options = parser.parse_args()
    programs = {"crossdock": str(Path(sys.executable).with_name("crossdock"))} | (
        {"dbt": options.dbt} if options.dbt else {}
    )
    print(
        f"{options.models} models, seed {options.seed}, 4 threads, {os.cpu_count()} cores, median of {options.repeats}\n"
    )
    print("| Work | Engine | crossdock | dbt Core | Ratio |\n|---|---|---|---|---|")
    for engine in options.engines:
        with ExitStack() as stack:
            folders = {tool: prepare(stack, engine, options) for tool in programs}
            for work in options.work:
                arguments, cold = WORK[work]
                times = {tool: [] for tool in programs}
                # The first round is not counted: it fills the caches, and for a build, the database.
                for _ in range(options.repeats + 1):
                    runs = {tool: timed(programs[tool], arguments, folders[tool], cold) for tool in programs}
                    if len({str(passed) for _, passed in runs.values()}) > 1:
                        sys.exit(f"the tools did different work: {runs}")
                    for tool, (seconds, _) in runs.items():
                        times[tool].append(seconds)
                ours, *peer = (statistics.median(seconds[1:]) for seconds in times.values())
                compared = f"{peer[0]:.2f} s | {peer[0] / ours:.1f}x" if peer else "|"
                print(f"| {work} | {engine} | {ours:.2f} s | {compared} |", flush=True)


main()
