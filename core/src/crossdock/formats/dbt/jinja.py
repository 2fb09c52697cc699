"""dbt's flavour of Jinja: its filters, its forgiving first pass, and templates inside YAML values."""

import ast
from collections.abc import Callable
from functools import cached_property
from typing import Any

import jinja2

from crossdock.templating import Scope, Template, TemplateError, Templates, make_environment
from crossdock.templating.shape import TAG

# Result tables would otherwise let a template read and write any file.
_FILE_ACCESS = frozenset({"from_csv", "from_json", "to_csv", "to_json", "open_resource", "os", "sys"})


class Forgiving(jinja2.ChainableUndefined):
    """While a project is parsed, queries give nothing; code that uses their results must still get through."""

    def __call__(self, *args: Any, **kwargs: Any) -> "Forgiving":  # type: ignore[override]
        return self


def _as_native(value: Any) -> Any:
    try:
        return ast.literal_eval(value) if isinstance(value, str) else value
    except (ValueError, SyntaxError):
        return value


class _Unconverted(str):
    """An error only as a final value: people write `target.type == 'x' | as_bool`, where the filter takes 'x'."""


def _as_bool(value: Any) -> bool | str:
    return {"true": True, "false": False}.get(str(value).strip().lower(), _Unconverted(value))


def _as_number(value: Any) -> float | str:
    number = _as_native(value)
    return number if isinstance(number, int | float) and not isinstance(number, bool) else _Unconverted(value)


_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "as_bool": _as_bool,
    "as_native": _as_native,
    "as_number": _as_number,
    "as_text": str,
}


def has_jinja(text: str) -> bool:
    return "{{" in text or "{%" in text or "{#" in text


def _environment(undefined: type[jinja2.Undefined], *, converts: bool) -> jinja2.Environment:
    # In SQL everything ends as text, so there the conversions do nothing.
    filters = _CONVERSIONS if converts else dict.fromkeys(_CONVERSIONS, lambda value: value)
    return make_environment({**filters, "is_list": lambda value: isinstance(value, list)}, undefined, _FILE_ACCESS)


class Jinja:
    @cached_property
    def running(self) -> jinja2.Environment:
        return _environment(jinja2.Undefined, converts=False)

    @cached_property
    def parsing(self) -> jinja2.Environment:
        return _environment(Forgiving, converts=False)

    @cached_property
    def _values(self) -> jinja2.Environment:
        return _environment(jinja2.Undefined, converts=True)

    @cached_property
    def _templates(self) -> Templates:
        return Templates(self.running)

    def compile(self, source: str, file: str | None, first_line: int | None = 1) -> Template:
        return self._templates.compile(source, file, first_line)

    def value(self, source: str, scope: Scope, file: str | None, *, parsing: bool = False) -> Any:
        """A YAML value that is one `{{ expression }}` keeps the expression's type; any other is text."""
        environment = self.parsing if parsing else self._values
        source = source.removesuffix("\n")
        whole = TAG.match(source)
        if not whole or whole["output"] != source:
            return self.compile(source, file, None).render(scope, environment)
        expression = source[2:-2].removeprefix("-").removesuffix("-")
        value = self.compile(f"{{% set _value = {expression} %}}", file, None).exports(scope, environment)["_value"]
        if isinstance(value, _Unconverted):
            raise TemplateError("as_bool needs true or false, and as_number needs a number", file=file)
        return str(value) if isinstance(value, jinja2.Undefined) else value

    def values(self, data: Any, scope: Scope, file: str, skip: frozenset[str] = frozenset()) -> Any:
        """Render every text in a YAML structure, except under the keys in `skip`."""
        if isinstance(data, str):
            return self.value(data, scope, file) if has_jinja(data) else data
        if isinstance(data, list):
            return [self.values(item, scope, file, skip) for item in data]
        if isinstance(data, dict):
            return {key: item if key in skip else self.values(item, scope, file, skip) for key, item in data.items()}
        return data
