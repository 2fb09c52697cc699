"""SAYN projects in temporary folders."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.workbench import Workbench

FIXTURE = Path(__file__).parent / "fixture"
CRM = (
    """
    create table customers (id integer, name text, phone text);
    create table orders (id integer, customer_id integer, day text, amount integer, version integer);
    create table visits (id integer, page text);
    insert into customers values (1, 'Ann', '1'), (2, 'O''Neil', null);
    insert into orders values (1, 1, '2024-01-01', 10, 1), (2, 2, '2024-01-02', 5, 2), (3, 2, '2024-01-02', 7, 3);
    insert into visits values (1, 'home'), (2, 'cart');
    """,
    """
    insert into customers values (3, 'Zoë', '3');
    update orders set amount = 50, version = 4 where id = 2;
    update orders set amount = 99 where id = 1;
    insert into orders values (4, 3, '2024-01-03', 8, 5);
    insert into visits values (3, 'home');
    """,
)
WINDOWS = (("-s", "2024-01-01", "-e", "2024-01-02"), ("-s", "2024-01-02", "-e", "2024-01-03"))
EVERY_FILE = {
    "type": "autosql",
    "file_name": "*.sql",
    "materialisation": "table",
    "destination": {"table": "{{ task.name }}"},
}


class SaynWorkbench(Workbench):
    def __init__(self, folder, credential):
        self.folder, self.profile, self.schema, self.messages = folder, credential, "", []
        self.configure().use(credential)

    def configure(self, **settings):
        return self.write(
            {"project.yaml": {"required_credentials": ["warehouse"], "groups": {"models": EVERY_FILE}} | settings}
        )

    def use(self, profile, others=None, credentials=None, **settings):
        """`others` are more profiles' warehouses, and `credentials` the other credentials of every profile."""
        warehouses, credentials = {"dev": profile, **(others or {})}, credentials or {}
        profiles = {
            name: {"credentials": {"warehouse": name, **{key: key for key in credentials}}, **settings}
            for name in warehouses
        }
        return self.write(
            {"settings.yaml": {"default_profile": "dev", "profiles": profiles, "credentials": warehouses | credentials}}
        )

    def models(self, **models):
        return self.write({f"sql/{name}.sql": sql for name, sql in models.items()})

    def tasks(self, **tasks):
        return self.write({"tasks/more.yaml": {"tasks": tasks}})

    def python(self, code):
        self.configure(groups={"code": {"type": "python", "module": "jobs"}})
        return self.write({"python/__init__.py": "", "python/jobs.py": code})

    def rows(self, name, columns="*"):
        (preview,) = self.workspace().show(inline=f"select {columns} from {{{{ src('{name}') }}}}", limit=None)
        return sorted((tuple(row) for row in preview.rows), key=repr)

    def install_fixture(self, others=None):
        shutil.copytree(FIXTURE, self.folder, dirs_exist_ok=True)
        credentials = {"crm": {"type": "sqlite", "database": "crm.db"}, "rates": {"type": "api", "rate": 1.5}}
        return self.use(self.profile, others, credentials, schema_prefix="dev", parameters={"region": "south"})

    def change_crm(self, script):
        with closing(sqlite3.connect(self.folder / "crm.db")) as connection:
            connection.executescript(script)
