"""Finding `profiles.yml` and turning one of its outputs into a target."""

from pathlib import Path
from typing import Any

from crossdock.errors import CrossdockError, ProjectError, suggest
from crossdock.formats.dbt.context.base import UnsetVariableError
from crossdock.formats.dbt.jinja import Jinja
from crossdock.project.files import load_yaml, read_bytes
from crossdock.run.format import Host
from crossdock.run.target import Target, make_profile
from crossdock.templating import Scope, TemplateError

PROFILES_FILE = "profiles.yml"


def load_target(host: Host, profile_name: str, jinja: Jinja, scope: Scope) -> Target:
    path, profile, folder = _find_profile(host, profile_name)
    file = str(path)
    try:
        outputs = profile.get("outputs")
        if not isinstance(outputs, dict) or not outputs:
            raise ProjectError(f"profile '{profile_name}' has no 'outputs'")
        name = str(host.settings.target or jinja.values(profile.get("target", "default"), scope, file))
        if not isinstance(outputs.get(name), dict):
            raise ProjectError(
                f"profile '{profile_name}' has no target '{name}'",
                fix=suggest(name, outputs) or f"Its targets are: {', '.join(outputs)}.",
            )
        return _target(host, name, outputs[name], folder, lambda value: jinja.values(value, scope, file))
    except CrossdockError as error:
        raise error.at(file) from None


def _find_profile(host: Host, name: str) -> tuple[Path, dict[str, Any], Path]:
    """The file, the profile, and the folder that its relative paths start from."""
    settings, here = host.settings, Path.cwd()
    if settings.profiles_dir:
        places = [(settings.profiles_dir, here)]
    else:
        # dbt reads only the first of its two places that has a file. The project is our last resort.
        usual = here if (here / PROFILES_FILE).is_file() else Path(settings.env.get("HOME") or Path.home()) / ".dbt"
        places = [(usual, here), (settings.project_dir, settings.project_dir)]
    seen: list[str] = []
    for place, folder in places:
        path = place / PROFILES_FILE
        if path.is_file():
            profiles = load_yaml(read_bytes(path, str(path)), str(path), warn=host.warn, exact_numbers=True)
            if isinstance(profiles.get(name), dict):
                return path, profiles[name], folder
            seen += profiles
    searched = " or ".join(dict.fromkeys(str(place / PROFILES_FILE) for place, _ in places))
    raise ProjectError(
        f"there is no profile '{name}' in {searched}",
        fix=suggest(name, seen) or "Add it, or pass --profiles-dir.",
    )


def _target(host: Host, name: str, output: dict[str, Any], folder: Path, render: Any) -> Target:
    if not output.get("type"):
        raise ProjectError(f"target '{name}' has no 'type'")
    adapter = host.adapter(str(render(output["type"])))
    settings: dict[str, Any] = {}
    unset: dict[str, CrossdockError] = {}
    for key, value in output.items():
        field = adapter.profile.aliases.get(key, key)
        try:
            settings[key] = render(value)
        except UnsetVariableError as error:
            # Only connecting needs credentials, but names are needed to compile.
            if field in ("database", "schema", "path", "threads"):
                raise
            unset[field] = error
        except TemplateError:
            if field not in adapter.profile.secrets:
                raise
            settings[key] = value  # A password that happens to contain `{{`.
    threads = str(host.settings.threads or settings.get("threads") or 1)
    if not threads.isdecimal() or not int(threads):
        raise ProjectError(f"'threads' must be a whole number above zero, not '{threads}'")
    profile = make_profile(adapter, settings, folder, host.secrets)
    return Target(name=name, adapter=adapter, profile=profile, threads=int(threads), unset=unset)
