"""The names that every template has, whether in SQL or in a YAML value."""

import hashlib
import itertools
import json
import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

import yaml

from crossdock.adapter import Adapter
from crossdock.errors import DatabaseError, ProjectError, suggest
from crossdock.formats.dbt.jinja import has_jinja
from crossdock.project.files import parse_yaml
from crossdock.run.events import Message
from crossdock.templating import MISSING, TemplateError

if TYPE_CHECKING:
    from crossdock.formats.dbt.setup import Setup

# The release whose behaviour and artifacts this format follows.
DBT_VERSION = "1.12.0"
SECRET_PREFIX = "DBT_ENV_SECRET"
REQUIRED: Any = object()


class UnsetVariableError(ProjectError):
    pass


class Return(BaseException):
    """Ends a macro with a value. Not an `Exception`, so that no error handling on the way catches it."""

    def __init__(self, value: Any) -> None:
        self.value = value


@dataclass
class Reads:
    """What a parse read beyond its files, so that the cache knows when it no longer holds."""

    # Digests, because a variable that is not marked as secret may still be one.
    env: dict[str, str | None] = field(default_factory=dict)
    # How often the clock, the command or anything else that differs in each run was read.
    volatile: int = 0


def digest(value: str | None) -> str | None:
    return None if value is None else hashlib.sha256(value.encode(errors="replace")).hexdigest()


def _return(value: Any) -> NoReturn:
    raise Return(value)


def _or_default(convert: Callable[..., Any], *errors: type[Exception]) -> Callable[..., Any]:
    def attempt(value: Any, default: Any = None, **options: Any) -> Any:
        try:
            return convert(value, **options)
        except errors:
            return default

    return attempt


def _zip(*values: Any, default: Any = None) -> Any:
    try:
        return zip(*values, strict=False)
    except TypeError:
        return default


def _difference(first: Mapping[str, list[str]], second: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """The values of `first` that `second` lacks, ignoring case."""
    known = {key.casefold(): {value.casefold() for value in values} for key, values in second.items()}
    left = {
        key: [value for value in values if value.casefold() not in known.get(key.casefold(), ())]
        for key, values in first.items()
    }
    return {key: values for key, values in left.items() if values}


_CONSTANTS: dict[str, Any] = {
    "dbt_version": DBT_VERSION,
    "diff_of_two_dicts": _difference,
    "fromjson": _or_default(json.loads, ValueError),
    "fromyaml": _or_default(parse_yaml, ProjectError),
    "local_md5": lambda text: hashlib.md5(text.encode(), usedforsecurity=False).hexdigest(),
    "return": _return,
    "set": _or_default(set, TypeError),
    "set_strict": lambda values: set(values),
    "tojson": _or_default(lambda value, sort_keys=False: json.dumps(value, sort_keys=sort_keys), ValueError),
    "toyaml": _or_default(lambda value, sort_keys=False: yaml.safe_dump(value, sort_keys=sort_keys), yaml.YAMLError),
    "zip": _zip,
    "zip_strict": lambda *values: zip(*values, strict=False),
}


@cache
def _exports(module: ModuleType) -> SimpleNamespace:
    """A module's own functions and classes, without the modules that it imports."""
    names = getattr(module, "__all__", None) or [name for name in dir(module) if not name.startswith("_")]
    return SimpleNamespace(**{name: getattr(module, name) for name in names})


class _Modules:
    re = _exports(re)
    itertools = _exports(itertools)

    def __init__(self, reads: Reads) -> None:
        self._reads = reads

    @property
    def datetime(self) -> SimpleNamespace:
        import datetime

        self._reads.volatile += 1
        return _exports(datetime)

    @property
    def pytz(self) -> SimpleNamespace:
        import pytz

        return _exports(pytz)


class _Exceptions:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn

    def warn(self, msg: Any, node: Any = None) -> str:
        self._warn(str(msg))
        return ""

    def raise_compiler_error(self, msg: Any, node: Any = None) -> NoReturn:
        raise TemplateError(str(msg).strip())

    def raise_database_error(self, msg: Any, node: Any = None) -> NoReturn:
        raise DatabaseError(str(msg).strip())

    def relation_wrong_type(self, relation: Any, expected_type: str, model: Any = None) -> NoReturn:
        raise TemplateError(
            f"{relation} should be a {expected_type}, but is a {relation.type}", fix="Run with --full-refresh."
        )

    raise_not_implemented = raise_fail_fast_error = raise_dependency_error = raise_compiler_error


class Var:
    def __init__(self, values: Mapping[str, Any], render: Callable[[str], Any], *, strict: bool) -> None:
        self._values = values
        self._render = render
        self._strict = strict

    def __call__(self, var_name: str, default: Any = REQUIRED) -> Any:
        if var_name in self._values:
            value = self._values[var_name]
            return self._render(value) if isinstance(value, str) and has_jinja(value) else value
        if default is not REQUIRED:
            return default
        if not self._strict:
            return None
        raise ProjectError(
            f"var '{var_name}' is not set",
            fix=suggest(str(var_name), self._values) or "Set it under 'vars:' or with --vars, or give var() a default.",
        )

    def has_var(self, var_name: str) -> bool:
        return var_name in self._values


class BaseScope:
    """The attributes named in `exposed` are what a template sees."""

    exposed: ClassVar[frozenset[str]] = frozenset(
        "builtins context env_var exceptions flags invocation_args_dict invocation_id log modules print "
        "project_name run_started_at target thread_id var".split()
    )

    def __init__(self, setup: "Setup", variables: Mapping[str, Any], *, for_credentials: bool = False) -> None:
        self.setup = setup
        self.variables = variables
        self.for_credentials = for_credentials
        self.extra: dict[str, Any] = {}

    def lookup(self, name: str) -> Any:
        return self.builtin(name)

    def builtin(self, name: str) -> Any:
        if name in self.extra:
            return self.extra[name]
        if name in self.exposed:
            return getattr(self, name)
        return _CONSTANTS.get(name, MISSING)

    def render(self, text: str) -> Any:
        return self.setup.jinja.compile(text, None).render(self.lookup, self.setup.jinja.running)

    @property
    def var(self) -> Var:
        return Var(self.variables, self.render, strict=True)

    def env_var(self, var: str, default: Any = REQUIRED) -> Any:
        if var.startswith(SECRET_PREFIX) and not self.for_credentials:
            raise ProjectError(f"{var} is a secret, so only profiles.yml and packages.yml may read it")
        value = self.setup.host.settings.env.get(var)
        if not self.for_credentials:
            self.setup.reads.env[var] = digest(value)
        if value is None and default is REQUIRED:
            raise UnsetVariableError(
                f"the environment variable {var} is not set", fix="Set it, or give env_var() a default."
            )
        return default if value is None else value

    def log(self, msg: Any, info: bool = False) -> str:
        self.setup.host.emit(Message(str(msg), "info" if info else "debug"))
        return ""

    def print(self, msg: Any) -> str:
        self.setup.host.emit(Message(str(msg), "print"))
        return ""

    def warn(self, text: str) -> None:
        self.setup.host.warn(text)

    @property
    def target(self) -> Any:
        return MISSING if self.for_credentials else self.setup.target_context(self.author)

    @property
    def author(self) -> Adapter:
        return self.setup.author

    @property
    def project_name(self) -> str:
        return self.setup.name

    @property
    def builtins(self) -> "Names":
        return Names(self.builtin)

    @property
    def context(self) -> "Names":
        return Names(self.lookup)

    @property
    def exceptions(self) -> _Exceptions:
        return _Exceptions(self.warn)

    @property
    def modules(self) -> _Modules:
        return _Modules(self.setup.reads)

    def _volatile(self, value: Any) -> Any:
        self.setup.reads.volatile += 1
        return value

    @property
    def run_started_at(self) -> Any:
        return self._volatile(self.setup.host.settings.at or self.setup.started_at)

    @property
    def invocation_id(self) -> Any:
        return self._volatile(self.setup.invocation_id)

    @property
    def thread_id(self) -> Any:
        return self._volatile(threading.current_thread().name)

    @property
    def invocation_args_dict(self) -> Any:
        return self._volatile(command_arguments(self.setup))

    @property
    def flags(self) -> "Names":
        return Names(lambda name: self.invocation_args_dict.get(name.lower(), MISSING))


def command_arguments(setup: "Setup") -> dict[str, Any]:
    """The command and its flags, under dbt's names."""
    invocation, settings = setup.invocation, setup.host.settings
    own = {
        name: getattr(invocation, name)
        for name in invocation.__dataclass_fields__
        if name not in ("command", "output", "id")
    }
    return {
        **{name: list(value) if isinstance(value, tuple) else value for name, value in own.items()},
        "which": invocation.command,
        "invocation_command": f"crossdock {invocation.command}",
        "project_dir": str(settings.project_dir),
        "target": getattr(settings.target, "name", settings.target),
        "vars": dict(settings.vars),
        "state": settings.state and str(settings.state),
        "dialect": settings.dialect,
        "at": settings.at and settings.at.isoformat(),
        "warn_error": settings.warn_error,
        "debug": settings.log_statements,
        "partial_parse": settings.use_cache,
        "send_anonymous_usage_stats": False,
    }


class Names:
    """A namespace whose members are looked up on demand, by attribute or by key."""

    def __init__(self, lookup: Callable[[str], Any], undefined: Callable[[str], Any] | None = None) -> None:
        self._lookup = lookup
        self._undefined = undefined

    def __getitem__(self, name: str) -> Any:
        value = self._lookup(name)
        if value is not MISSING:
            return value
        if self._undefined is None:
            raise KeyError(name)
        return self._undefined(name)

    def __contains__(self, name: str) -> bool:
        return self._lookup(name) is not MISSING

    def get(self, name: str, default: Any = None) -> Any:
        value = self._lookup(name)
        return default if value is MISSING else value
