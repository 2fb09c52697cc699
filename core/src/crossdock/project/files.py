"""Reading text and YAML as people save them, and writing files that are never seen half done."""

import os
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

import yaml

from crossdock.errors import CrossdockError, ProjectError

# Far above real use; a file past these is an alias bomb or a mistake.
MAX_YAML_VALUES = 5_000_000
MAX_YAML_DEPTH = 100
_NAME_KEYS = ("name", "identifier", "schema", "database")


def read_bytes(path: str | Path, shown_as: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError as error:
        raise ProjectError(f"cannot be read: {error.strerror}", file=shown_as) from None


def decode(data: bytes, file: str) -> str:
    from charset_normalizer import from_bytes

    # With a one-byte sample there is nothing to score, so the first encoding that fits wins.
    match = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in str(match):
        raise ProjectError("is not UTF-8, UTF-16 or Windows-1252 text", file=file, fix="Save it as UTF-8.")
    return str(match)


def load_yaml(data: bytes, file: str, named_lists: Container[str] = ()) -> dict[str, Any]:
    """The mapping in a YAML file; an empty file gives an empty one.

    In the items of `named_lists` a name is text however it is spelled: a table may be called `on` or `2024`.
    """
    try:
        document = parse_yaml(decode(data, file), named_lists)
    except ProjectError as error:
        error.file = file
        raise
    if document is not None and not isinstance(document, dict):
        raise ProjectError("must hold 'key: value' entries at the top level", file=file, line=1)
    return document or {}


def parse_yaml(text: str, named_lists: Container[str] = ()) -> Any:
    loader = _Loader(text)
    loader.named_lists = named_lists
    try:
        _refuse_deep_nesting(text)
        root = loader.get_single_node()
        return None if root is None else loader.plain(root, 0)
    except yaml.MarkedYAMLError as error:
        # Only the problem is quoted, never the line itself, which may hold a password.
        line = error.problem_mark.line + 1 if error.problem_mark else None
        tabbed = line is not None and "\t" in "".join(text.splitlines()[line - 1 : line])
        raise ProjectError(
            f"invalid YAML: {error.problem}",
            line=line,
            fix="Indent with spaces, not tabs." if tabbed else None,
        ) from None
    except yaml.YAMLError:
        raise ProjectError("invalid YAML: it holds a control character") from None
    finally:
        loader.dispose()


def _refuse_deep_nesting(text: str) -> None:
    """libyaml builds its tree by recursion, and crashes the process on very deep input."""
    if sum(map(text.count, ("[", "{", "- ", "? "))) < 5_000:
        return
    depth = 0
    for event in yaml.parse(text, Loader=_Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_YAML_DEPTH:
            raise _too_deep(event.start_mark.line + 1 if event.start_mark else 1)


def _too_deep(line: int) -> ProjectError:
    return ProjectError(f"YAML is nested more than {MAX_YAML_DEPTH} levels deep", line=line)


class _Loader(yaml.CSafeLoader):
    """Gives plain data with text keys, and a copy for each alias, so that nothing is shared."""

    values = 0
    named_lists: Container[str] = ()

    def plain(self, node: yaml.Node, depth: int, key: str = "", named: bool = False) -> Any:
        self.values += 1
        if self.values > MAX_YAML_VALUES:
            raise ProjectError(f"YAML expands to more than {MAX_YAML_VALUES:,} values")
        if isinstance(node, yaml.ScalarNode):
            if node.tag == "tag:yaml.org,2002:str" or (named and key in _NAME_KEYS and not node.tag.endswith(":null")):
                return node.value
            try:
                return self.construct_object(node)
            except ValueError:
                return node.value
        if depth >= MAX_YAML_DEPTH:
            raise _too_deep(node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.plain(item, depth + 1, named=key in self.named_lists) for item in node.value]
        assert isinstance(node, yaml.MappingNode)
        self.flatten_mapping(node)
        if any(not isinstance(name, yaml.ScalarNode) for name, _ in node.value):
            raise ProjectError(
                "invalid YAML: a key must be plain text",
                line=node.start_mark.line + 1,
                fix="Put quotes around a value that starts with {{.",
            )
        return {name.value: self.plain(value, depth + 1, name.value, named and not key) for name, value in node.value}


def write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise CrossdockError(f"cannot be written: {error.strerror}", file=str(path)) from None


def write_new_files(root: Path, files: Mapping[str, str]) -> list[Path]:
    """All of them, or none if any exists."""
    for name in files:
        if (root / name).exists():
            raise ProjectError("already exists", file=str(root / name), fix="Choose another name.")
    for name, text in files.items():
        write_atomically(root / name, text.encode())
    return [root / name for name in files]
