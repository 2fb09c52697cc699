"""Compare crossdock with dbt Core on a project folder: nox -s parity -- DIR."""

import argparse
import shlex
import sys
import tempfile
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

from tests.engines import postgres
from tests.parity.compare import Parity


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--dbt", required=True, help="dbt's executable")
    parser.add_argument("--engine", choices=["duckdb", "postgres"], default="duckdb")
    parser.add_argument("--schema", default="main")
    parser.add_argument("--command", action="append", help="what to run, in order; default: build")
    parser.add_argument(
        "--ignore-column", action="append", default=[], help="a column that holds the clock or a random value"
    )
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        postgres.start() if options.engine == "postgres" else nullcontext() as server,
    ):
        parity, found = Parity(options.dbt, options.folder, Path(scratch), server, options.schema), []
        for command in options.command or ["build"]:
            found += parity.run(*shlex.split(command))
            theirs, ours = parity.statuses
            print(f"{command}: dbt {dict(Counter(theirs.values()))}, crossdock {dict(Counter(ours.values()))}")
            for key, status in ours.items():
                if status in ("error", "fail"):
                    print(f"  {key}: {parity.ours.messages[key]}")
        found += parity.compare(options.ignore_column)
        print(*found, sep="\n")
        print(f"{len(parity.ours.graph())} nodes, {len(parity.tables[1])} relations, {len(found)} differences")
    sys.exit(bool(found))


main()
