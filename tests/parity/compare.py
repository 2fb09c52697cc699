"""Runs dbt Core and crossdock on one project, each in a database of its own, and compares what they did."""

import json
import os
import shutil
import subprocess
import sys
import uuid
from collections import Counter
from pathlib import Path

import yaml

from crossdock.adapter import MissingRelationError
from crossdock.api import Workspace
from tests.parity.oracle import DBT_ENVIRONMENT

SECTIONS = ("nodes", "sources", "exposures", "unit_tests")


class Side:
    """One tool's copy of the project. `server` is a Postgres profile, or None for DuckDB."""

    def __init__(self, program, source, folder, server, schema="main"):
        self.program, self.folder = program, folder
        shutil.copytree(
            source,
            folder,
            symlinks=False,
            ignore=shutil.ignore_patterns("target", "logs", "*.duckdb", ".git", "dbt_packages"),
        )
        if (source / "dbt_packages").is_dir():
            (folder / "dbt_packages").symlink_to((source / "dbt_packages").resolve())
        profile = {"type": "duckdb", "path": str(folder / "parity.duckdb")}
        self.database = "parity"
        if server:
            self._use(server | {"schema": schema})
            self.database = database = f"parity_{uuid.uuid4().hex[:8]}"
            self.workspace().query(f"create database {database}")
            profile = server | {"dbname": database}
        self._use(profile | {"schema": schema})

    def _use(self, profile):
        document = {"parity": {"target": profile["type"], "outputs": {profile["type"]: profile | {"threads": 4}}}}
        (self.folder / "profiles.yml").write_text(yaml.safe_dump(document))

    def workspace(self):
        return Workspace(self.folder, profiles_dir=self.folder, profile="parity")

    def run(self, *arguments, program=None):
        """Gives each node's status."""
        (self.folder / "target/run_results.json").unlink(missing_ok=True)
        command = [program or self.program, *arguments, "--profile", "parity", "--profiles-dir", "."]
        done = subprocess.run(
            command, cwd=self.folder, env=os.environ | DBT_ENVIRONMENT, capture_output=True, text=True
        )
        self.output = done.stdout + done.stderr
        if done.returncode > 1 or "Traceback" in done.stderr:
            raise RuntimeError(f"{command[0]} could not run:\n{self.output[-3000:]}")
        results = self.artifact("run_results.json")["results"] if arguments[0] != "parse" else []
        self.messages = {result["unique_id"]: result["message"] for result in results}
        return {result["unique_id"]: result["status"] for result in results}

    def artifact(self, name):
        return json.loads((self.folder / "target" / name).read_text())

    def graph(self):
        manifest = self.artifact("manifest.json")
        return {
            key: (
                entry.get("schema") if section != "unit_tests" else None,
                entry.get("alias", entry.get("identifier")),
                sorted({parent for parent in manifest["parent_map"][key] if not parent.startswith("metric")}),
            )
            for section in SECTIONS
            for key, entry in manifest[section].items()
            if entry["config"].get("enabled", True)
        }

    def tables(self, ignored_columns=()):
        """The rows of every built relation, with columns in the order of their names."""
        found = {}
        with self.workspace() as workspace:
            for key, entry in self.artifact("manifest.json")["nodes"].items():
                if entry["resource_type"] in ("model", "seed", "snapshot") and entry["relation_name"]:
                    try:
                        rows = workspace.query(f"select * from {entry['relation_name']}")
                    except MissingRelationError:
                        continue
                    order = sorted(
                        (name.lower(), index)
                        for index, name in enumerate(rows.columns)
                        if name.lower() not in ignored_columns
                    )
                    found[key] = Counter(
                        tuple((name, comparable(row[index], self.database)) for name, index in order)
                        for row in rows.rows
                    )
        return found


def comparable(value, database):
    if isinstance(value, str):
        return value.replace(database, "parity")
    # Sums of floats depend on the order of the rows.
    return (
        float(f"{value:.12g}")
        if isinstance(value, float) and value == value
        else repr(value)
        if isinstance(value, list | dict | float)
        else value
    )


def differences(what, theirs, ours):
    for key in sorted(theirs.keys() | ours.keys()):
        left, right = theirs.get(key), ours.get(key)
        if left != right:
            if isinstance(left, Counter) and isinstance(right, Counter):
                left, right = (min(extra, key=repr, default=()) for extra in (left - right, right - left))
                left, right = [pair for pair in left if pair not in right], [pair for pair in right if pair not in left]
            yield f"{what} of {key}: dbt {str(left)[:200]}, crossdock {str(right)[:200]}"


class Parity:
    def __init__(self, dbt, source, scratch, server=None, schema="main"):
        self.theirs = Side(dbt, source, scratch / "dbt", server, schema)
        self.ours = Side(
            str(Path(sys.executable).with_name("crossdock")), source, scratch / "crossdock", server, schema
        )

    def run(self, *arguments):
        """Run one command with both tools. Gives the differences in statuses."""
        self.statuses = [side.run(*arguments) for side in (self.theirs, self.ours)]
        return list(differences("status", *self.statuses))

    def compare(self, ignored_columns=()):
        sides = (self.theirs, self.ours)
        self.tables = [side.tables(ignored_columns) for side in sides]
        return [*differences("name and parents", *(side.graph() for side in sides)), *differences("rows", *self.tables)]
