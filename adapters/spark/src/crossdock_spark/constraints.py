"""A contract's constraints, which Spark does not enforce in `create table`."""

from crossdock.adapter import Config, Connection, DatabaseError, Relation


def conditions(connection: Connection, config: Config) -> list[tuple[str | None, str]]:
    """What each row must satisfy, with the constraint's name if it has one."""
    declared = [
        *(
            item | {"columns": [connection.dialect.quote(column["name"])]}
            for column in config["contract_columns"]
            for item in column["constraints"]
        ),
        *config["table_constraints"],
    ]
    found: list[tuple[str | None, str]] = []
    for item in declared:
        if item["type"] == "check":
            found.append((item.get("name"), item["expression"]))
        elif item["type"] == "not_null":
            found += [(None, f"{column} is not null") for column in item.get("columns") or ()]
    return found


def verify(connection: Connection, table: Relation, config: Config) -> None:
    if required := [condition for _, condition in conditions(connection, config)]:
        counts = ", ".join(f"count(case when not ({text}) then 1 end) as c{at}" for at, text in enumerate(required))
        (row,) = connection.execute(f"select {counts} from {connection.dialect.render(table)}").rows
        if broken := [f"{count} rows fail ({text})" for text, count in zip(required, row, strict=True) if count]:
            raise DatabaseError(f"the query breaks its constraints: {'; '.join(broken)}")


def attach(connection: Connection, table: Relation, config: Config) -> None:
    """Have Delta hold later writes to them. It cannot make an existing column `not null`, so that is a check too."""
    for position, (name, condition) in enumerate(conditions(connection, config)):
        label = name or f"crossdock_check_{position}"
        # Unlike standard SQL, Delta rejects a row for which the condition is unknown.
        connection.execute(
            f"alter table {connection.dialect.render(table)} add constraint {label} check (coalesce({condition}, true))"
        )
