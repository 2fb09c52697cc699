"""A seed: a CSV file, loaded as a table."""

from functools import partial

from crossdock.adapter import RelationKind
from crossdock.materialize.build import Build, Outcome
from crossdock.materialize.finishing import finish
from crossdock.transfer.loading import replace_with_data


def build_seed(build: Build) -> Outcome:
    from crossdock.materialize.csv_rows import read_text_columns
    from crossdock.materialize.csv_types import most_places, with_inferred_type

    assert build.job.file is not None
    config = build.config
    table = read_text_columns(build.job.file, build.node.file, config.get("delimiter"))
    declared = {name.lower(): type_name for name, type_name in (config.get("column_types") or {}).items()}
    stored_name = build.rewriter.column_name if config.get("quote_columns") else build.dialect.column_name
    names = list(map(stored_name, table.column_names))
    for index, name in enumerate(names):
        if name.lower() not in declared:
            table = table.set_column(index, name, with_inferred_type(table.column(index)))
    declared_types = {
        name: build.rewriter.type_name(declared[name.lower()], partial(most_places, table.column(index)))
        for index, name in enumerate(names)
        if name.lower() in declared
    }
    with build.hooks():
        change = build.replacement(RelationKind.TABLE)
        data = table.rename_columns(names).to_reader()
        count = replace_with_data(build.connection, build.steps, change, data, declared_types)
        build.record(change.target)
        finish(build, RelationKind.TABLE, created=True)
    return Outcome("seed", rows_affected=count)
