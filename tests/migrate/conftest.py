import pytest


@pytest.fixture
def pair(project, tmp_path):
    """A project with two targets: `duck`, and `dev` on the engine under test."""
    duck = {"type": "duckdb", "path": str(tmp_path / "duck.duckdb"), "schema": project.schema, "threads": 2}
    project.use(project.profile, others={"duck": duck})
    return project
