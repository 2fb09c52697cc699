"""Tests that are declared in YAML. Their names and ids are dbt's, which other tools key on."""

import hashlib
import re
from typing import Any

from crossdock.errors import ProjectError
from crossdock.formats.dbt.configs import as_list
from crossdock.formats.dbt.context.base import BaseScope
from crossdock.formats.dbt.context.parsing import Capture
from crossdock.formats.dbt.macros import BUILTIN
from crossdock.formats.dbt.parse.properties import Entry
from crossdock.formats.dbt.parse.state import Parse
from crossdock.formats.dbt.references import Ref
from crossdock.project.nodes import Node, NodeKind

TEST_DEFAULTS = {"materialized": "test", "severity": "ERROR", "schema": "dbt_test__audit"}
_CONFIG_KEYS = frozenset(
    "severity tags enabled where limit warn_if error_if fail_calc store_failures store_failures_as "
    "sql_header meta database schema alias".split()
)
_TEST_NAME = re.compile(r"(?:(\w+)\.)?(\w+)")
_NOT_IN_A_NAME = re.compile("[^0-9a-zA-Z_]+")


def add_tests(parse: Parse, tested: Node, entry: Entry, columns: list[Entry]) -> None:
    for owner in (*columns, entry):
        if owner.values.get("tests") and owner.values.get("data_tests"):
            raise owner.error("it has both 'tests' and 'data_tests'", "Keep one.")
        for declared in owner.sequence("data_tests") or owner.sequence("tests"):
            _add_test(parse, tested, owner, None if owner is entry else owner.name, declared)


def finish_test(parse: Parse, node: Node) -> None:
    config = node.config
    if str(config["severity"]).lower() not in ("warn", "error"):
        raise ProjectError(
            f"test '{node.name}' has severity '{config['severity']}'", file=node.file, fix="Use warn or error."
        )
    if stored_as := config.get("store_failures_as"):
        config["store_failures"] = stored_as != "ephemeral"
    node.materialization = "test"
    parse.place(node)
    parse.add(node)


def _add_test(parse: Parse, tested: Node, owner: Entry, column: str | None, declared: Any) -> None:
    file = owner.file
    test, arguments = _split(owner, declared)
    named = _TEST_NAME.fullmatch(test)
    if not named:
        raise owner.error(f"'{test}' is not the name of a test")
    namespace, test = named.groups()
    custom_name, description = arguments.pop("name", None), arguments.pop("description", "")
    config = {key: arguments.pop(key) for key in list(arguments) if key in _CONFIG_KEYS}
    config |= Entry(file, arguments, owner.name).mapping("config")
    arguments.pop("config", None)
    if isinstance(arguments.get("arguments"), dict):
        arguments |= arguments.pop("arguments")
    tags = list(tested.tags) if tested.kind is NodeKind.SOURCE else []
    if column is not None:
        quote = owner.values.get("quote", tested.details.get("quoting", {}).get("column"))
        arguments["column_name"] = parse.setup.author.dialect.quote(column) if quote else column
        tags += tested.columns[column].get("tags", [])
    if config:
        scope = BaseScope(parse.setup, parse.setup.vars_for(file.package))
        config = parse.setup.jinja.values(config, scope.lookup, file.path)
    name, short_name = (str(custom_name),) * 2 if custom_name else _names(namespace, test, tested, arguments)
    arguments["model"] = f"{{{{ get_where_subquery({_reference(tested)}) }}}}"
    metadata = {"name": test, "kwargs": arguments, "namespace": namespace}
    macro = ".".join(filter(None, (namespace, f"test_{test}")))
    node = Node(
        id=f"test.{file.package}.{name}.{_md5(name + repr(_canonical(metadata)))[-10:]}",
        kind=NodeKind.TEST,
        name=name,
        package=file.package,
        file=file.path,
        path=[file.package, *file.folders, name],
        relation=parse.provisional_relation(short_name),
        config=dict(TEST_DEFAULTS),
        description=str(description or ""),
        details={
            "raw_code": f"{{{{ {macro}(**_dbt_generic_test_kwargs) }}}}",
            "path": f"{short_name}.sql",
            "test_metadata": metadata,
            "column_name": arguments.get("column_name") if isinstance(arguments.get("column_name"), str) else None,
            "tested": tested.id,
        },
    )
    if tested.config.get("enabled") is False:
        node.config["enabled"] = False
        parse.add(node)
        return
    if (
        not namespace
        and test in ("unique", "not_null")
        and len(arguments) == 2
        and not parse.macros.overrides(macro, file.package)
        and not parse.macros.overrides("get_where_subquery", file.package)
    ):
        # By far the most common tests, and there is nothing in them to discover.
        capture = _reference_only(tested, macro)
    else:
        capture = parse.first_pass(node)
    parse.note_references(node, capture)
    alias = {"alias": short_name} if short_name != name else {}
    parse.configure(node, [*capture.configs, alias, config])
    node.tags = list(dict.fromkeys([*tags, *node.tags]))
    if group := tested.config.get("group"):
        node.config["group"] = group
    finish_test(parse, node)


def _split(owner: Entry, declared: Any) -> tuple[str, dict[str, Any]]:
    if isinstance(declared, str):
        return declared, {}
    if isinstance(declared, dict) and "test_name" in declared:
        return str(declared["test_name"]), {key: value for key, value in declared.items() if key != "test_name"}
    if isinstance(declared, dict) and len(declared) == 1:
        ((test, arguments),) = declared.items()
        if arguments is None or isinstance(arguments, dict):
            return test, dict(arguments or {})
    raise owner.error(f"{declared!r} is not a test", "Write the test's name, and indent its arguments under it.")


def _reference(tested: Node) -> str:
    if tested.kind is NodeKind.SOURCE:
        return f"source({tested.path[-2]!r}, {tested.name!r})"
    version = tested.details.get("version")
    return Ref(tested.name, None, None if version is None else str(version)).call


def _reference_only(tested: Node, macro: str) -> Capture:
    macros = [f"macro.{BUILTIN}.{name}" for name in (macro, "get_where_subquery")]
    if tested.kind is NodeKind.SOURCE:
        return Capture(sources=[(tested.path[-2], tested.name)], macros=macros)
    return Capture(refs=[Ref(tested.name, None, tested.details.get("version"))], macros=macros)


def _names(namespace: str | None, test: str, tested: Node, arguments: dict[str, Any]) -> tuple[str, str]:
    """The full name, and one that fits in any warehouse's table name."""
    if tested.kind is NodeKind.SOURCE:
        subject = ["source", test, *tested.path[-2:]]
    else:
        version = tested.details.get("version")
        subject = [test, tested.name, "" if version is None else f"v{version}"]
    stem = "_".join(filter(None, [namespace, *subject]))
    values = [
        str(part)
        for _, value in sorted(arguments.items())
        for part in (
            list(value.values()) if isinstance(value, dict) else as_list(value) if value is not None else [None]
        )
    ]
    name = f"{stem}_" + "__".join(_NOT_IN_A_NAME.sub("_", value) for value in values)
    return name, name if len(name) < 64 else f"{stem[:30]}_{_md5(name)}"


def _canonical(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in sorted(value.items())}
    return list(map(_canonical, value)) if isinstance(value, list) else str(value)


def _md5(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
