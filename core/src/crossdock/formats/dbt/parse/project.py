"""The order of a parse."""

from collections.abc import Mapping

from crossdock.errors import ProjectError
from crossdock.formats.dbt.blocks import find_blocks
from crossdock.formats.dbt.cache import Parsed
from crossdock.formats.dbt.context.parsing import Capture
from crossdock.formats.dbt.inventory import File
from crossdock.formats.dbt.jinja import has_jinja
from crossdock.formats.dbt.macros import read_macros
from crossdock.formats.dbt.parse.code_nodes import add_code_nodes
from crossdock.formats.dbt.parse.linking import link
from crossdock.formats.dbt.parse.properties import Entry, Properties
from crossdock.formats.dbt.parse.semantic_layer import describe_semantic_layer
from crossdock.formats.dbt.parse.sources import add_sources
from crossdock.formats.dbt.parse.state import Parse
from crossdock.formats.dbt.parse.unit_tests import add_unit_tests
from crossdock.formats.dbt.setup import Setup
from crossdock.project.nodes import Node, NodeKind
from crossdock.templating import MISSING


def parse_project(
    setup: Setup, files: list[File], earlier: Mapping[bytes, Capture]
) -> tuple[Parsed, dict[bytes, Capture]]:
    macros = [
        macro for file in files if file.role == "macro" for macro in read_macros(file.package, file.path, file.text)
    ]
    parse = Parse(setup, Parsed(macros=macros), earlier)
    properties = Properties()
    for file in files:
        if file.role == "docs":
            _add_docs(parse, file)
    for file in files:
        if file.role == "properties":
            properties.read(parse, file)
    add_code_nodes(parse, files, properties)
    add_sources(parse, properties.by_section["sources"])
    for entry in properties.by_section["exposures"]:
        _add_exposure(parse, entry)
    for entry in properties.by_section["groups"]:
        parse.parsed.groups[entry.name] = {**entry.values, "package": entry.file.package, "file": entry.file.path}
    for entry in properties.by_section["macros"]:
        parse.parsed.macro_properties[f"macro.{entry.file.package}.{entry.name}"] = {
            **entry.values,
            "file": entry.file.path,
        }
    add_unit_tests(parse, properties.by_section["unit_tests"], files)
    _add_run_hooks(parse)
    link(parse)
    describe_semantic_layer(parse, properties.semantic)
    parse.warn_of_unused_config_paths()
    return parse.parsed, parse.captures


def _add_docs(parse: Parse, file: File) -> None:
    jinja = parse.setup.jinja
    for block in find_blocks(file.text, ("docs",), file.path):
        text = block.body
        if has_jinja(text):
            text = jinja.compile(text, file.path, block.body_line).render(lambda name: MISSING, jinja.running)
        entry = {"name": block.name, "package": file.package, "file": file.path, "block_contents": text.strip()}
        if (other := parse.parsed.docs.setdefault(f"doc.{file.package}.{block.name}", entry)) is not entry:
            raise ProjectError(
                f"docs block '{block.name}' is also defined in {other['file']}", file=file.path, line=block.line
            )


def _add_exposure(parse: Parse, entry: Entry) -> None:
    file = entry.file
    node = Node(
        id=f"exposure.{file.package}.{entry.name}",
        kind=NodeKind.EXPOSURE,
        name=entry.name,
        package=file.package,
        file=file.path,
        path=[file.package, *file.folders, entry.name],
        materialization="no-op",
        description=entry.text("description") or "",
        details={"path": file.inner_path, "owner": entry.mapping("owner")}
        | {key: entry.text(key) for key in ("type", "label", "maturity", "url")},
    )
    parse.configure(node, entry.config_layers("meta", "tags"))
    parse.note_references(
        node, parse.first_pass(node, "".join(f"{{{{ {call} }}}}" for call in entry.sequence("depends_on")))
    )
    parse.add(node)


def _add_run_hooks(parse: Parse) -> None:
    root, *packages = parse.setup.packages.items()
    # Packages' hooks run first, in the order of their names.
    for package_name, package in (*sorted(packages), root):
        for when in ("on-run-start", "on-run-end"):
            for index, sql in enumerate(package.texts(when)):
                name = f"{package_name}-{when}-{index}"
                node = Node(
                    id=f"operation.{package_name}.{name}",
                    kind=NodeKind.OPERATION,
                    name=name,
                    package=package_name,
                    file=package.file,
                    path=[package_name, "hooks", name],
                    relation=parse.provisional_relation(name),
                    config={"tags": [when]},
                    details={"raw_code": sql, "path": f"hooks/{name}.sql", "index": index, "line": None},
                )
                parse.note_references(node, parse.first_pass(node))
                parse.configure(node, [])
                parse.place(node)
                parse.add(node)
