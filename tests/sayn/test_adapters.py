"""A credential's type may be any adapter."""

import pytest

from tests.sayn.projects import CRM, SaynWorkbench
from tests.workbench import Workbench


@pytest.mark.engines
def test_queries_scripts_copies_and_python_on_every_adapter(profile, tmp_path):
    project = SaynWorkbench(tmp_path / "project", profile)
    project.configure(
        required_credentials=["warehouse", "crm"],
        default_db="warehouse",
        groups={"code": {"type": "python", "module": "jobs"}},
    )
    project.use(profile, credentials={"crm": {"type": "sqlite", "database": "crm.db"}}).change_crm(CRM[0])
    project.models(
        script="drop table if exists {{ out('ids') }}; create table {{ out('ids') }} as select id from {{ src('visits') }};",
        total="select id from {{ src('ids') }} union all select id from {{ src('loaded') }}",
    )
    project.tasks(
        visits={
            "type": "copy",
            "source": {"db": "crm", "table": "visits"},
            "destination": {"table": "visits"},
            "append": True,
        },
        script={"type": "sql", "file_name": "script.sql"},
        total={"type": "sql", "file_name": "total.sql", "materialisation": "table", "destination": "total"},
    )
    code = "from sayn import task\n@task(outputs='loaded')\ndef load(context, warehouse): warehouse.load_data(context.out('loaded'), [{'id': 9}])"
    project.write({"python/__init__.py": "", "python/jobs.py": code})
    try:
        project.build()
        project.build()
        assert project.rows("total") == [(1,), (1,), (2,), (2,), (9,), (9,)]
    finally:
        if "path" not in profile:
            Workbench(tmp_path / "cleaner", profile).drop_schemas()
