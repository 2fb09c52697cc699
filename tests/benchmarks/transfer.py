"""Times copy and diff beside ADBC and reladiff, between DuckDB and Postgres. Run it with `nox -s bench-transfer`."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.processes import CROSSDOCK, timed
from tests.engines.postgres import local_server
from tests.workbench import Workbench

ROWS = """
select i as id, cast(hash(i) % 1000000 as integer) as customer, cast((hash(i + 1) % 10000000) / 100 as decimal(12, 2)) as amount,
  'order ' || (hash(i + 2) % 100000000) as label, timestamp '2020-01-01' + to_seconds(cast(hash(i + 3) % 100000000 as bigint)) as placed
from range({}) t (i)
"""
INGEST = """
import sys, duckdb, adbc_driver_postgresql.dbapi as postgres
rows = duckdb.connect(sys.argv[1], read_only=True).sql("select * from raw.orders").to_arrow_reader()
with postgres.connect(sys.argv[2]) as connection, connection.cursor() as cursor:
    cursor.adbc_ingest("by_adbc", rows, mode="replace")
    connection.commit()
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, help="the bin folder with reladiff and ADBC; without it, only crossdock")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="crossdock-bench-") as folder, local_server(durable=True) as server:
        file, address = f"{folder}/bench.duckdb", f"postgresql://postgres@127.0.0.1:{server['port']}/postgres"
        project = Workbench(Path(folder), server | {"schema": "raw"})
        project.use(project.profile, others={"duck": {"type": "duckdb", "path": file, "schema": "raw"}})
        table = {"name": "orders", "columns": [{"name": "id", "tests": ["unique"]}]}
        project.write({"models/sources.yml": {"sources": [{"name": "raw", "tables": [table]}]}})
        # In another process, because a child's peak memory starts from its parent's.
        fill = "import sys, duckdb; duckdb.connect(sys.argv[1]).execute(sys.argv[2])"
        timed(
            [
                sys.executable,
                "-c",
                fill,
                file,
                f"create schema raw; create table raw.orders as {ROWS.format(options.rows)}",
            ],
            folder,
        )

        def compare(work, ours, peer=None, theirs=(), code=0):
            commands = [([CROSSDOCK, *ours.split()], code), *([(theirs, 0)] if peer and options.peers else [])]
            rounds = [[timed(command, folder, code=own) for command, own in commands] for _ in range(options.repeats)]
            mine, *other = (statistics.median(run.seconds for run in runs) for runs in zip(*rounds, strict=True))
            against = f"{peer} {other[0]:.1f} s | {other[0] / mine:.1f}x" if other else "|"
            print(
                f"| {work} | {mine:.1f} s | {max(runs[0].megabytes for runs in rounds):.0f} MB | {against} |",
                flush=True,
            )
            return rounds[0]

        peers = options.peers or Path()
        columns = [word for name in ("customer", "amount", "label", "placed") for word in ("-c", name)]
        reladiff = [
            peers / "reladiff",
            address,
            "raw.orders",
            f"duckdb://bench:@{file}",
            "raw.orders",
            "-k",
            "id",
            *columns,
            "-j",
            "2",
        ]
        print(
            f"{options.rows:,} rows, median of {options.repeats}\n\n| Work | crossdock | Peak | Peer | Ratio |\n|---|---|---|---|---|"
        )
        compare(
            "copy into Postgres",
            "copy --from duck --to dev --replace",
            "ADBC",
            [peers / "python", "-c", INGEST, file, address],
        )
        # reladiff reads ranges of the key, and needs the index.
        project.sql(
            "drop table if exists by_adbc", "create index on raw.orders (id)", "vacuum analyze raw.orders", "checkpoint"
        )
        compare("diff, equal", "diff --from dev --to duck", "reladiff", reladiff)
        project.sql(
            f"update raw.orders set amount = amount + 0.01 where id % {options.rows // 100} = 17", "vacuum raw.orders"
        )
        ours, *theirs = compare("diff, 100 rows changed", "diff --from dev --to duck", "reladiff", reladiff, code=1)
        assert "100 rows changed" in ours.output
        assert all(run.output.count("\n+ ") >= 99 for run in theirs), theirs[0].output[-2000:]
        compare("copy into DuckDB", "copy --from dev --to duck --replace")


main()
