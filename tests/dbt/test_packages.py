import io
import json
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from crossdock.api import CrossdockError


def archive(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as packed:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            packed.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


def package(name, version, needs=None):
    files = {"dbt_project.yml": f"name: {name}", "macros/m.sql": f"{{% macro version() %}}{version}{{% endmacro %}}"}
    return files | ({"packages.yml": json.dumps({"packages": needs})} if needs else {})


class Hub:
    def __init__(self, url, pages):
        self.url, self.pages, self.versions = url, pages, {}

    def publish(self, name, version, needs=None):
        self.pages[f"/{name}-{version}"] = archive(
            {f"top/{path}": text for path, text in package(name, version, needs).items()}
        )
        self.versions.setdefault(name, {})[version] = {"downloads": {"tarball": f"{self.url}/{name}-{version}"}}
        self.pages[f"/api/v1/org/{name}.json"] = json.dumps({"versions": self.versions[name]}).encode()


@pytest.fixture
def hub():
    pages = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in pages else 404)
            self.end_headers()
            self.wfile.write(pages.get(self.path, b""))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield Hub(f"http://127.0.0.1:{server.server_port}", pages)
        server.shutdown()


def install(project, hub, *packages, **options):
    project.write({"packages.yml": {"packages": list(packages)}})
    return project.workspace(env={"DBT_PACKAGE_HUB_URL": hub.url, "DBT_ENV_SECRET_T": "t0ken"}).deps(**options)


def test_hub_versions_fit_every_range_and_stay_locked(project, hub):
    for version in ("1.0.0", "1.9.0", "1.10.0", "1.11.0-b1", "2.0.0"):
        hub.publish("base", version)
    hub.publish("top", "1.0.0", [{"package": "org/base", "version": [">=1.0.0", "<2.0.0"]}])
    wanted = [{"package": "org/top", "version": "1.0.0"}, {"package": "org/base", "version": ">=1.5.0"}]
    install(project, hub, *wanted)
    hub.publish("base", "1.12.0")
    install(project, hub, *wanted)
    assert project.compiled("{{ top.version() }} {{ base.version() }}") == "1.0.0 1.10.0"
    install(project, hub, *wanted, upgrade=True)
    with pytest.raises(CrossdockError, match="no version fits"):
        install(project, hub, wanted[0], {"package": "org/base", "version": "2.0.0"})
    assert project.compiled("{{ base.version() }}") == "1.12.0"


def test_git_tarball_and_local_packages(project, hub, tmp_path):
    def commit(version):
        project.write({f"../repository/inner/{path}": text for path, text in package("from_git", version).items()})
        for command in ("init -q", "add .", "-c user.name=test -c user.email=test@example.invalid commit -qm x"):
            subprocess.run(["git", *command.split()], cwd=tmp_path / "repository", check=True)

    commit("first")
    hub.pages["/t0ken"] = archive(package("from_archive", "packed"))
    project.write({f"../near/{path}": text for path, text in package("near", "local").items()})
    wanted = [
        {"git": str(tmp_path / "repository"), "subdirectory": "inner"},
        {"tarball": hub.url + "/{{ env_var('DBT_ENV_SECRET_T') }}", "name": "from_archive"},
        {"local": "../near"},
    ]
    project.write({"packages.yml": {"packages": wanted}})
    assert "crossdock deps" in project.cli("parse", code=2).stderr
    install(project, hub, *wanted)
    commit("second")
    install(project, hub, *wanted)
    assert (
        project.compiled("{{ from_git.version() }} {{ from_archive.version() }} {{ near.version() }}")
        == "first packed local"
    )
    lock = (project.folder / "package-lock.yml").read_text()
    assert "t0ken" not in lock
    assert len(yaml.safe_load(lock)["packages"][0]["revision"]) == 40


@pytest.mark.parametrize("files", [{"../../../../escaped": "x"}, {"dbt_project.yml": "name: ../../escaped"}])
def test_an_archive_cannot_write_outside_its_folder(project, hub, tmp_path, files):
    hub.pages["/bad"] = archive(files)
    with pytest.raises(CrossdockError):
        install(project, hub, {"tarball": f"{hub.url}/bad", "name": "bad"})
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE])
def test_an_archive_cannot_write_through_a_link(project, hub, tmp_path, kind):
    (tmp_path / "kept").write_text("mine")
    data, link = io.BytesIO(), tarfile.TarInfo("link")
    link.type, link.linkname = kind, str(tmp_path / "kept")
    with tarfile.open(fileobj=data, mode="w:gz") as packed:
        packed.addfile(link)
        packed.addfile(tarfile.TarInfo("link"), io.BytesIO())
    hub.pages["/bad"] = data.getvalue()
    with pytest.raises(CrossdockError, match="cannot be unpacked"):
        install(project, hub, {"tarball": f"{hub.url}/bad"})
    assert (tmp_path / "kept").read_text() == "mine"


def test_the_root_project_has_the_last_word_over_a_package(project):
    project.configure(
        vars={"shared": "root", "tools": {"scoped": "root"}},
        models={"tools": {"+alias": "renamed"}},
        dispatch=[{"macro_namespace": "tools", "search_order": ["shim", "tools"]}],
    )
    project.write(
        {
            "dbt_packages/tools/dbt_project.yml": {
                "name": "tools",
                "vars": {"shared": "own", "scoped": "own", "own": "own"},
            },
            "dbt_packages/tools/macros/m.sql": "{% macro f() %}{{ adapter.dispatch('f', 'tools')() }}{% endmacro %}{% macro duckdb__f() %}tools{% endmacro %}",
            "dbt_packages/tools/models/m.sql": "{{ config(alias='own') }}select '{{ var('shared') }} {{ var('scoped') }} {{ var('own') }} {{ f() }} {{ dbt.hash('x') }}' as v",
            "dbt_packages/shim/dbt_project.yml": {"name": "shim"},
            "dbt_packages/shim/macros/m.sql": "{% macro default__f() %}shim{% endmacro %}",
            "macros/m.sql": "{% macro duckdb__hash(field) %}mine{% endmacro %}{% macro ref(name) %}{{ return(builtins.ref(name).include(database=false)) }}{% endmacro %}",
        }
    )
    project.build()
    assert project.rows("m") == [("root root own shim mine",)]
    assert project.compiled("{{ ref('m') }}") == f'"{project.schema}"."renamed"'


def test_a_replaced_node_keeps_the_description_from_its_package(project):
    project.configure(models={"tools": {"+enabled": False}})
    project.write(
        {
            "dbt_packages/tools/dbt_project.yml": {"name": "tools", "on-run-start": ["select no_such_column"]},
            "dbt_packages/tools/models/m.sql": "select 1 as v",
            "dbt_packages/tools/models/m.yml": {"models": [{"name": "m", "description": "From the package."}]},
            "models/m.sql": "select 2 as v",
        }
    )
    # The package's hook is disabled along with its models, or the build would fail.
    assert project.build()["m"].node.description == "From the package."


@pytest.mark.engines("postgres")
def test_a_package_can_add_to_the_grants_of_every_model(project):
    project.configure(dispatch=[{"macro_namespace": "dbt", "search_order": ["tools", "dbt"]}])
    project.write(
        {
            "dbt_packages/tools/dbt_project.yml": {"name": "tools"},
            "dbt_packages/tools/macros/m.sql": "{% macro default__apply_grants(relation, wanted, should_revoke) %}"
            "{{ dbt.default__apply_grants(relation, dict(wanted, select=['public'])) }}{% endmacro %}",
            "models/m.sql": "{{ config(materialized='table', grants={'insert': ['public']}) }}select 1 as v",
        }
    )
    project.build()
    asked = "select has_table_privilege('public', '$s.m', p) from unnest(array['select', 'insert', 'delete']) p"
    assert project.sql(asked) == [(True,), (True,), (False,)]


def test_a_macro_that_a_package_lacks_is_named(project):
    project.write({"dbt_packages/tools/dbt_project.yml": {"name": "tools"}, "models/m.sql": "{{ tools.absent() }}"})
    assert "package 'tools' has no macro 'absent'" in project.cli("run", code=1).stdout
