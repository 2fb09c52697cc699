"""Reading the report of `describe table`, which is the only catalog look-up that every format answers."""

from dataclasses import dataclass
from itertools import takewhile

from crossdock.adapter import Column, Connection, Relation


@dataclass(frozen=True)
class Description:
    columns: list[Column]
    partitions: list[str]
    # Such as Provider, Location, Table Properties and View Text.
    details: dict[str, str]

    @property
    def file_format(self) -> str:
        return self.details.get("Provider", "").lower()


def describe_table(connection: Connection, relation: Relation, *, extended: bool = True) -> Description:
    statement = f"describe table {'extended ' if extended else ''}{connection.dialect.render(relation)}"
    lines = [(row[0], row[1] or "") for row in connection.execute(statement).rows]
    # A column's name may start with '#' too, but a heading has no type.
    columns = [Column(*line) for line in takewhile(lambda line: line[1], lines)]
    sections: dict[str, dict[str, str]] = {}
    section: dict[str, str] = {}
    for name, value in lines[len(columns) :]:
        if name.startswith("# ") and not value:
            section = sections.setdefault(name, {})
        elif value and name != "# col_name":
            section[name] = value
    # The second form is for partitions by a function of a column.
    partitions = [*sections.get("# Partition Information", {}), *sections.get("# Partitioning", {}).values()]
    return Description(columns, partitions, sections.get("# Detailed Table Information", {}))
