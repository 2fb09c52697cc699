import os
import random

import msgspec

CACHE = "target/crossdock_parse_*.msgpack"


def snapshot(project, **settings):
    project.messages.clear()
    return msgspec.to_builtins(dict(project.workspace(**settings).parse().nodes)), project.warnings


def test_a_warm_parse_always_equals_a_cold_one(project):
    chance, settings = random.Random(5), {"env": {"E": "0"}, "vars": {"v": 0}}
    others = {"other": project.profile | {"schema": "other"}}

    def edit_model(n):
        body = chance.choice(
            [
                "{{ config(tags=m()) }}",
                "{{ config(alias=this.name ~ env_var('E')) }}",
                "{{ config(tags='v' ~ var('v')) }}",
                "{{ config(tags=[target.name, target.type, 'w' ~ var('w', 0)]) }}",
            ]
        )
        path = project.folder / f"models/m{n}.sql"
        before = path.stat() if path.exists() else None
        project.models(
            **{f"m{n}": f"{body}{{{{ config(meta={{'n': {chance.randrange(9)}}}) }}}} {{{{ ref('base') }}}}"}
        )
        if before:
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    edits = [
        edit_model,
        edit_model,
        lambda n: (project.folder / f"models/m{n}.sql").unlink(missing_ok=True),
        lambda n: project.write({"macros/m.sql": f"{{% macro m() %}}t{n}{{% endmacro %}}"}),
        lambda n: project.write(
            {
                "models/p.yml": {
                    "models": [
                        {
                            "name": f"m{n}",
                            "description": "{{ env_var('F', 'no') }} {{ doc('d') }}",
                            "columns": [{"name": "c", "tests": ["unique"]}],
                        }
                    ]
                }
            }
        ),
        lambda n: settings["env"].update({chance.choice("EF"): str(n)}),
        lambda n: settings.update(target="other" if n % 2 else "dev"),
        lambda n: project.write({"models/d.md": f"{{% docs d %}}{n}{{% enddocs %}}"}),
        lambda n: project.write({"seeds/s.csv": f"a\n{n}"}),
        lambda n: project.write({".dbtignore": f"models/m{n}.sql"}),
        lambda n: project.write({"vars.yml": {"vars": {"w": n}}}),
        lambda n: project.write({"crossdock.yml": {"dialect": "postgres" if n % 2 else None}}),
        lambda n: project.write(
            {
                "dbt_packages/p/dbt_project.yml": "name: p",
                "dbt_packages/p/models/q.sql": f"{{{{ config(tags=m() ~ {n}) }}}}",
            }
        ),
        lambda n: project.configure(models={"+tags": "{{ env_var('F', target.name) }}"}),
        lambda n: project.write({"models/p.yml": ""}),
        lambda n: settings["env"].pop("F", None),
        lambda n: settings["vars"].update(v=n),
        lambda n: project.configure(models={"+schema": f"s{n}"}),
        lambda n: project.use(project.profile | {"schema": f"p{n}"}, others=others),
    ]
    project.use(project.profile, others=others).write({"models/d.md": "{% docs d %}{% enddocs %}"})
    project.models(base="select 1").write({"macros/m.sql": "{% macro m() %}t{% endmacro %}"})
    for _ in range(150):
        chance.choice(edits)(chance.randrange(4))
        assert snapshot(project, **settings) == snapshot(project, use_cache=False, target_path="cold", **settings)


def test_an_unchanged_project_is_not_parsed_again(project):
    project.models(a="select {{ 1 }}").ls()
    written = next(project.folder.glob(CACHE)).stat()
    project.ls()
    assert next(project.folder.glob(CACHE)).stat().st_ino == written.st_ino


def test_a_config_that_reads_the_command_or_the_clock_is_never_cached(project):
    project.models(a="{{ config(tags=[flags.WHICH, invocation_id]) }}")
    first, second = project.workspace().parse().nodes["model.demo.a"].tags, project.workspace().ls()[0].tags
    assert (first[0], second[0]) == ("parse", "list")
    assert project.workspace().ls()[0].tags != second


def test_a_damaged_cache_is_rebuilt(project):
    project.models(orders="select 1").ls()
    good = next(project.folder.glob(CACHE)).read_bytes()
    for damaged in (b"", good[:100], good.replace(b"orders", b"ordure")):
        next(project.folder.glob(CACHE)).write_bytes(damaged)
        assert project.ls() == ["orders"]


def test_a_warm_manifest_follows_every_change(project):
    def written(**settings):
        project.workspace(**settings).parse()
        manifest = project.artifact("manifest.json")
        (source,) = manifest["sources"].values()
        return manifest.pop("metadata")["invocation_id"], source["schema"], manifest

    project.write({"models/s.yml": {"sources": [{"name": "{{ env_var('NAME', 'raw') }}", "tables": [{"name": "t"}]}]}})
    runs = [written() for _ in range(3)]
    assert len({run[0] for run in runs}) == 3
    assert runs[0][1:] == runs[1][1:] == runs[2][1:]
    assert [written(env={"NAME": "other"})[1] for _ in range(2)] == ["other", "other"]
    written(), written()
    (project.folder / "target/manifest.json").write_text('{"metadata":{},"nodes":{}}')
    assert written()[1:] == runs[0][1:]
    project.write({"crossdock.yml": {"targets": {"dev": {"sources": {"*": {"schema": "moved"}}}}}})
    assert written()[1] == "moved"
