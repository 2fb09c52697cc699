"""A project and a schema that exist for one test."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import yaml
from msgspec import structs

from crossdock.adapter import Connection, Feature, MissingRelationError, Relation, RelationKind, Replacement
from crossdock.api import Report, Workspace
from crossdock.run.target import Target
from crossdock.transfer.loading import replace_with_data


class Scratch:
    def __init__(self, target: Target, folder: Path) -> None:
        self.schema = f"crossdock_kit_{os.urandom(5).hex()}"
        self.target = replace(target, profile=structs.replace(target.profile, schema=self.schema), threads=4)
        self.dialect = target.adapter.dialect
        self.folder = folder
        self.write({"dbt_project.yml": {"name": "kit", "profile": "kit"}})

    def has(self, feature: Feature, config: Mapping[str, Any] | None = None) -> bool:
        return feature in self.dialect.features(config or {})

    def write(self, files: Mapping[str, Any]) -> None:
        """Anything but text is saved as YAML."""
        for name, content in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(content if isinstance(content, str) else yaml.safe_dump(content), "utf-8")

    def model(self, name: str, sql: str, /, **config: Any) -> None:
        self.write({f"models/{name}.sql": f"{{{{ config({config!r}) }}}}\n{sql}"})

    def workspace(self, target: Target | None = None) -> Workspace:
        return Workspace(self.folder, target=target or self.target)

    def build(self, *select: str, **options: Any) -> Report:
        report = self.workspace().build(select, **options)
        failures = [result.message for result in report.results if result.status.failed]
        assert not failures, failures[0]
        return report

    def failure(self) -> str:
        """Build, expecting a node to fail. Gives its message."""
        failures = [result.message for result in self.workspace().build().results if result.status.failed]
        assert failures, "the build should have failed"
        return failures[0]

    def select(self, sql: str) -> list[tuple[Any, ...]]:
        """The rows of a templated query, sorted."""
        (preview,) = self.workspace().show(inline=sql, limit=None)
        return sorted((tuple(row) for row in preview.rows), key=repr)

    def rows(self, name: str, columns: str = "*") -> list[tuple[Any, ...]]:
        return self.select(f"select {columns} from {{{{ ref('{name}') }}}}")

    def values(self, names: str, *rows: Sequence[Any]) -> str:
        """A query that gives these rows."""
        return "\nunion all ".join(
            "select "
            + ", ".join(
                f"{self.dialect.literal(value)} as {name}" for name, value in zip(names.split(), row, strict=True)
            )
            for row in rows
        )

    def relation(self, name: str, *, quoted: bool | None = None) -> Relation:
        default = self.dialect.quotes_by_default
        policy = (default, default, default if quoted is None else quoted)
        return Relation(self.target.profile.database, self.schema, name, policy, RelationKind.TABLE)

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        with closing(self.target.adapter.connect(self.target.profile)) as connection:
            yield connection

    def load(self, table: Relation, data: pa.Table, batch_rows: int | None = None) -> None:
        with self.connection() as connection:
            if statement := self.dialect.create_schema(table):
                connection.execute(statement)
            change = Replacement(table, connection.find(table))
            replace_with_data(connection, self.target.adapter.steps, change, data.to_reader(batch_rows), {})

    def read(self, table: Relation) -> pa.Table:
        with self.connection() as connection:
            return connection.stream(f"select * from {self.dialect.render(table)}").read_all()

    def listing(self) -> list[Relation]:
        place = self.dialect.stored(self.relation(""))
        with self.connection() as connection, suppress(MissingRelationError):
            return connection.list_relations(place.database, place.schema)
        return []

    def kinds(self) -> dict[str, RelationKind | None]:
        return {found.name.lower(): found.kind for found in self.listing()}

    def remove(self) -> None:
        whole = self.dialect.drop_schema(self.relation(""))
        statements = [whole] if whole else [self.dialect.drop(found) for found in self.listing()]
        with self.connection() as connection:
            for statement in statements:
                connection.execute(statement)
