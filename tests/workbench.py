"""A dbt project in a temporary folder, driven as a user would drive it."""

import json
import os
import subprocess
import sys
import textwrap
from contextlib import closing
from pathlib import Path

import yaml

from crossdock.adapter import Relation
from crossdock.api import Workspace
from crossdock.run.events import Message

REPOSITORY = Path(__file__).parent.parent
EXAMPLE = REPOSITORY / "docs/examples/shop"


class Workbench:
    def __init__(self, folder, profile):
        self.folder = folder
        self.profile = profile
        self.schema = profile["schema"]
        self.messages = []
        self.configure()
        self.use(profile)

    def use(self, profile, name="demo", others=None):
        outputs = {"dev": {"threads": 4, **profile}, **(others or {})}
        return self.write({"profiles.yml": {name: {"target": "dev", "outputs": outputs}}})

    def configure(self, **settings):
        keys = {
            key.replace("_", "-") if key not in ("data_tests", "unit_tests") else key: value
            for key, value in settings.items()
        }
        self.write({"dbt_project.yml": {"name": "demo", "profile": "demo", **keys}})

    def write(self, files):
        """A value is bytes, text, data to save as YAML, or None to delete the file."""
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, bytes):
                path.write_bytes(content)
            else:
                text = (
                    textwrap.dedent(content) if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False)
                )
                path.write_text(text, encoding="utf-8")
        return self

    def models(self, **models):
        return self.write({f"models/{name}.sql": sql for name, sql in models.items()})

    def workspace(self, **settings):
        def listen(event):
            if isinstance(event, Message):
                self.messages.append(event)

        return Workspace(self.folder, profiles_dir=self.folder, **{"on_event": listen, **settings})

    @property
    def warnings(self):
        return [message.text for message in self.messages if message.level == "warn"]

    def build(self, *select, **options):
        """Build, and insist that it works."""
        report = self.workspace().build(select, **options)
        assert report.ok, [result.message for result in report.results if result.status.failed]
        return report

    def ls(self, select=(), **options):
        return sorted(node.label for node in self.workspace().ls(select, **options))

    def compiled(self, sql, **settings):
        (result,) = self.workspace(**settings).compile(inline=sql).results
        assert result.sql is not None, result.message
        return result.sql.strip()

    def sql(self, *statements, target=None):
        """Run statements in which `$s` is the schema. Gives the last one's rows."""
        with self.workspace(target=target) as workspace:
            results = [workspace.query(statement.replace("$s", self.schema)) for statement in statements]
        return [tuple(row) for row in results[-1].rows]

    def rows(self, name, columns="*"):
        (preview,) = self.workspace().show(inline=f"select {columns} from {{{{ ref('{name}') }}}}", limit=None)
        return sorted((tuple(row) for row in preview.rows), key=repr)

    def connect(self):
        (target,) = self.workspace().targets().values()
        return closing(target.adapter.connect(target.profile)), target.profile.database

    def relations(self, schema=None):
        opened, database = self.connect()
        with opened as connection:
            stored = connection.dialect.stored(Relation(database, schema or self.schema, "", (False, False, False)))
            return {
                found.name.lower(): found.kind for found in connection.list_relations(stored.database, stored.schema)
            }

    def drop_schemas(self):
        self.configure()
        self.use(self.profile)
        opened, database = self.connect()
        with opened as connection:
            database = connection.dialect.stored(
                Relation(database, None, "", (connection.dialect.quotes_by_default,) * 3)
            ).database
            for schema in connection.list_schemas(database):
                if schema.lower().startswith(self.schema):
                    connection.execute(connection.dialect.drop_schema(Relation(database, schema, "")))

    def start(self, *arguments, env=None):
        return subprocess.Popen(
            [sys.executable, "-m", "crossdock", *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def cli(self, *arguments, code=0, env=None):
        process = self.start(*arguments, env=env)
        stdout, stderr = process.communicate(timeout=300)
        assert "Traceback" not in stdout + stderr
        assert process.returncode == code, stdout + stderr
        return subprocess.CompletedProcess(arguments, code, stdout, stderr)

    def artifact(self, name):
        return json.loads((self.folder / "target" / name).read_text())


def statuses(report):
    return {result.node.label: result.status.value for result in report.results}
