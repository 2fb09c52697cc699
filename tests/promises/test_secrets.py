import pytest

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
