"""Times `run` beside SAYN's on a chain of autosql tasks, on a Postgres server that syncs to disk."""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from tests.benchmarks.processes import CROSSDOCK, timed
from tests.engines.postgres import local_server
from tests.sayn.projects import EVERY_FILE, SaynWorkbench

LAYERS = 10


def write_project(folder, credential, schema, tasks):
    """Each task joins two of the layer before it."""
    project = SaynWorkbench(folder, credential)
    project.configure(groups={"models": EVERY_FILE | {"destination": {"schema": schema, "table": "{{ task.name }}"}}})
    width = max(1, tasks // LAYERS)
    for index in range(tasks):
        left, right = (
            f"{{{{ src('{schema}.t{(index // width - 1) * width + (index + step) % width}') }}}}" for step in (0, 1)
        )
        first = f"select id, id * {index} as amount from generate_series(1, 100) id"
        later = f"select a.id, a.amount + b.amount as amount from {left} a join {right} b on a.id = b.id"
        project.models(**{f"t{index}": first if index < width else later})
    project.sql(f"create schema {schema}")
    return project


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sayn", required=True)
    parser.add_argument("--tasks", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    tools = {
        "SAYN": [arguments.sayn, "run"],
        "crossdock": [CROSSDOCK, "run"],
        "crossdock --threads 4": [CROSSDOCK, "run", "--threads", 4],
    }
    print("| Tool | First run | Rebuild (median) | Times faster |\n|---|---|---|---|")
    times, totals = [], set()
    with local_server(durable=True) as server, tempfile.TemporaryDirectory() as folder:
        for number, (name, command) in enumerate(tools.items()):
            schema = f"tool{number}"
            project = write_project(Path(folder, schema), server | {"type": "postgresql"}, schema, arguments.tasks)
            first, *later = (timed(command, project.folder).seconds for _ in range(1 + arguments.repeats))
            times.append((first, median(later)))
            totals.update(project.sql(f"select sum(amount) from {schema}.t{arguments.tasks - 1}"))
            ratios = " and ".join(f"{theirs / ours:.1f}" for theirs, ours in zip(times[0], times[-1], strict=True))
            print(f"| {name} | {first:.2f} s | {median(later):.2f} s | {ratios} |", flush=True)
    if len(totals) != 1:
        raise SystemExit(f"the tools built different rows: {totals}")


if __name__ == "__main__":
    main()
