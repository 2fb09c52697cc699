import traceback

import msgspec
import pytest

from crossdock.api import CrossdockError

SECRET = "hunter2'-s3cret"


@pytest.mark.engines("postgres")
@pytest.mark.parametrize("written", [SECRET, "{{ env_var('DBT_ENV_SECRET_PASSWORD') }}"])
def test_no_output_or_file_holds_the_password(project, written):
    env = {"DBT_ENV_SECRET_PASSWORD": SECRET} if "env_var" in written else {}
    project.use(project.profile | {"password": written, "user": written})
    project.models(a="select '{{ target.password }}' as p")
    outputs = [
        project.cli(*command, code=code, env=env)
        for command, code in ((["debug"], 1), (["run", "--debug"], 2), (["compile", "-s", "a"], 0))
    ]
    files = [path.read_bytes() for path in (project.folder / "target").rglob("*") if path.is_file()]
    assert "*****" in outputs[1].stderr
    assert not any("hunter2" in done.stdout + done.stderr for done in outputs)
    assert not any(b"hunter2" in data for data in files)


def test_a_model_cannot_read_a_secret_variable(project):
    project.models(a="select '{{ env_var('DBT_ENV_SECRET_X') }}'")
    assert "only profiles.yml" in project.cli("parse", code=2, env={"DBT_ENV_SECRET_X": SECRET}).stderr


def test_a_yaml_error_does_not_quote_the_line(project):
    project.write({"profiles.yml": "demo:\n  password: 'hunter2' x: [\n"})
    assert "hunter2" not in project.cli("parse", code=2).stderr


@pytest.mark.parametrize(
    "escape",
    [
        "''.__class__.__mro__[0]",
        "ref.__self__.setup",
        "modules.re.enum.sys",
        "adapter._scope.run",
        "run_query('select 1').to_csv('x')",
    ],
)
def test_templates_stay_in_the_sandbox(project, escape):
    assert not project.workspace().compile(inline=f"{{{{ {escape} }}}}").ok


def everything_written(project):
    files = (path for path in (project.folder / "target").rglob("*") if path.is_file())
    return "".join(path.read_text("latin-1") for path in files) + repr(project.messages)


@pytest.mark.parametrize(
    "written",
    [
        "!hunter2",
        "!hunter2 x",
        "*hunter2",
        "@hunter2",
        "{hunter2",
        '"\\hunter2"',
        "[hunter2]",
        "{{hunter2}}",
        "%hunter2",
        "!!int hunter2",
    ],
)
def test_a_password_that_yaml_misreads_is_not_shown(project, written):
    output = f"      type: postgres\n      dbname: d\n      port: x\n      schema: s\n      password: {written}\n"
    project.write({"profiles.yml": f"demo:\n  outputs:\n    default:\n{output}"})
    with pytest.raises(CrossdockError, match=r"profiles\.yml") as caught:
        project.ls()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("setting", ["schema", "external_root"])
def test_a_secret_variable_in_an_ordinary_setting_reaches_no_file(project, setting):
    env = {"DBT_ENV_SECRET_S": "hunter2"}
    project.use(project.profile | {setting: "{{ env_var('DBT_ENV_SECRET_S') }}"})
    value = f"{{{{ target.{setting} }}}}"
    project.models(
        good=f"{{{{ config(meta={{'m': target.{setting}}}) }}}} select '{value}' as v", bad=f"select {value}"
    )
    project.write({"tests/t.sql": f"{{{{ log(target, true) }}}} select 1 where cast('{value}' as int) > 0"})
    workspace = project.workspace(env=env, log_statements=True)
    report = workspace.build()
    workspace.catalog()
    assert [result.status.value for result in report.results].count("error") == 2
    assert "*****" in everything_written(project)
    assert "hunter2" not in everything_written(project) + repr([result.message for result in report.results])


def test_a_password_that_is_a_common_word_does_not_damage_the_artifacts(project):
    project.models(a="select 'letter' as v").workspace(env={"DBT_ENV_SECRET_P": "letter"}).compile()
    assert project.artifact("manifest.json")["nodes"]["model.demo.a"]["raw_code"] == "select 'letter' as v"


@pytest.mark.parametrize(
    "settings",
    [
        {"settings": {"no_such_token": SECRET}},
        {"settings": {"threads": "{{ env_var('DBT_ENV_SECRET_X') }}"}},
        {"config_options": {"no_such_password": SECRET}},
        {"secrets": [{"type": "http", "no_such_key": SECRET, "bad name": 1}]},
        {"attach": [{"path": "missing/a.duckdb", "options": {"no_such_key": SECRET}}]},
        {"attach": [{"path": f"missing/password={SECRET}", "read_only": True}]},
        {"path": "missing/{{ env_var('DBT_ENV_SECRET_X') }}/a.duckdb"},
        {"threads": "{{ env_var('DBT_ENV_SECRET_X') }}"},
        {"type": "{{ env_var('DBT_ENV_SECRET_X') }}"},
    ],
)
def test_a_failure_to_connect_shows_no_secret(project, settings):
    project.use(project.profile | settings).models(a="select 1")
    env = {"DBT_ENV_SECRET_X": SECRET} if "env_var" in str(settings) else {}
    with pytest.raises(CrossdockError) as caught:
        project.workspace(env=env, log_statements=True).run()
    assert "hunter2" not in "".join(traceback.format_exception(caught.value)) + everything_written(project)


@pytest.mark.parametrize("kind", ["git", "tarball"])
def test_a_failed_download_shows_no_secret(project, tmp_path, kind):
    project.write({"packages.yml": {"packages": [{kind: f"{tmp_path}/{{{{ env_var('DBT_ENV_SECRET_X') }}}}"}]}})
    with pytest.raises(CrossdockError) as caught:
        project.workspace(env={"DBT_ENV_SECRET_X": SECRET}).deps()
    assert "hunter2" not in str(caught.value)


@pytest.mark.engines
def test_no_credential_field_reaches_a_template_or_a_message(project):
    (target,) = project.workspace().targets().values()
    kind = target.adapter.profile
    # Where a field holds more than a credential, it is planted in the part that is one.
    nested = {
        "remote": f"sc://127.0.0.1/;token={SECRET}",
        "token_endpoint": {"request_data": SECRET},
        "stored_secrets": [{"secret": SECRET}],
        "attach": [{"path": "a", "options": {"token": SECRET}}],
    } | {key: {"token": SECRET} for key in ("settings", "config_options", "server_side_parameters")}
    project.models(
        a="{{ log(target, true) }} {{ target }}", b="{{ exceptions.raise_compiler_error(var('v')) if execute }}"
    )
    for field in (field for field in msgspec.structs.fields(kind) if field.name in kind.secrets - {"path_options"}):
        project.use(project.profile | {field.encode_name: nested.get(field.name, SECRET)})
        report = project.workspace(vars={"v": SECRET}).compile()
        assert "*****" in report["b"].message, field.name
        assert "hunter2" not in everything_written(project) + report["a"].sql, field.name


def test_a_secret_variable_in_a_name_is_not_printed(project):
    project.use(project.profile | {"schema": "{{ env_var('DBT_ENV_SECRET_S') }}"}).models(a="select '{{ this }}' as v")
    for command in ("run", "run --log-format json", "compile -s a", "ls --output json --output-keys schema"):
        done = project.cli(*command.split(), env={"DBT_ENV_SECRET_S": "hunter2"})
        assert "*****" in done.stdout
        assert "hunter2" not in done.stdout + done.stderr, command
