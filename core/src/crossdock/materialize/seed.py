"""A seed: a CSV file, loaded as a table."""

from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from crossdock.adapter import RelationKind
from crossdock.errors import ProjectError
from crossdock.materialize.build import Build, Outcome
from crossdock.materialize.csv_rows import CsvRows
from crossdock.materialize.finishing import finish
from crossdock.project.files import read_lines
from crossdock.project.own_settings import node_settings
from crossdock.transfer.loading import replace_with_data

if TYPE_CHECKING:
    import pyarrow as pa


def build_seed(build: Build) -> Outcome:
    data, declared_types = _read(build)
    with build.hooks():
        change = build.replacement(RelationKind.TABLE)
        count = replace_with_data(build.connection, build.steps, change, data, declared_types)
        build.record(change.target)
        finish(build, RelationKind.TABLE, created=True)
    return Outcome("seed", rows_affected=count)


def _read(build: Build) -> tuple["pa.RecordBatchReader", dict[str, str]]:
    """The data, and the types of the columns that the warehouse is to cast."""
    import pyarrow as pa

    from crossdock.materialize.csv_columns import drained, text_columns
    from crossdock.materialize.csv_numbers import decimal_mark
    from crossdock.materialize.csv_types import most_places
    from crossdock.materialize.csv_values import Spelling

    assert build.job.file is not None
    config, file, own = build.config, build.node.file, node_settings(build.node)
    with closing(read_lines(build.job.file, file)) as lines:
        rows = CsvRows(lines, file, config.get("delimiter"))
        if not rows.names:
            raise ProjectError("is empty", file=file, fix="A seed needs at least a header row.")
        columns = text_columns(rows)
    spelling = Spelling(rows.delimiter, own.decimal_mark or decimal_mark(columns, rows.delimiter), own.date_format)
    written_types = {name.lower(): type_name for name, type_name in (config.get("column_types") or {}).items()}
    stored_name = build.rewriter.column_name if config.get("quote_columns") else build.dialect.column_name
    names = list(map(stored_name, rows.names))
    declared = {}

    def warn(column: str, text: str) -> None:
        build.warn(f"column '{column}': {text}")

    for index, (header, name) in enumerate(zip(rows.names, names, strict=True)):
        try:
            if written := written_types.get(name.lower()):
                kind = build.dialect.portable_type(build.rewriter.type_name(written, lambda: 0))
                columns[index] = spelling.declared(columns[index], kind)
                declared[name] = build.rewriter.type_name(written, partial(most_places, columns[index]))
            else:
                columns[index] = spelling.inferred(columns[index], partial(warn, header))
        except ProjectError as error:
            error.cause = f"column '{header}': {error.cause}"
            raise
        # Arrow keeps what it frees, which would add up over the columns and the load.
        pa.default_memory_pool().release_unused()
    return drained(pa.table(columns, names=names)), declared
