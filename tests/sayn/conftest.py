import uuid

import pytest

from tests.sayn.projects import SaynWorkbench


@pytest.fixture
def new_warehouse(servers, tmp_path):
    """Gives a credential as SAYN writes it. SAYN's tables need no schema, so each is a whole database."""
    made = []

    def administer(statement):
        import psycopg

        with psycopg.connect(
            **{key: value for key, value in servers("postgres").items() if key != "type"}, autocommit=True
        ) as connection:
            connection.execute(statement)

    def make(engine):
        name = f"t{uuid.uuid4().hex[:10]}"
        if engine != "postgres":
            return {"type": engine, "database": str(tmp_path / f"{name}.{engine}")}
        administer(f"create database {name}")
        made.append(name)
        return servers("postgres") | {"type": "postgresql", "dbname": name}

    yield make
    for name in made:
        administer(f"drop database {name} with (force)")


@pytest.fixture
def project(engine, new_warehouse, tmp_path):
    return SaynWorkbench(tmp_path / "project", new_warehouse(engine))
