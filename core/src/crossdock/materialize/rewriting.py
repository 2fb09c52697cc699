"""The one step that all of the user's SQL passes on its way to the warehouse. Our own statements never do."""

from collections.abc import Callable, Iterator, Mapping

from crossdock.adapter import Relation


class Rewriter:
    """For one node. This one changes nothing."""

    def query(self, sql: str) -> str:
        return sql

    def statements(self, sql: str) -> Iterator[str]:
        """Each is run before the next is asked for, since it may create what the next one reads."""
        yield sql

    def expression(self, sql: str, tables: Mapping[str, Relation | str]) -> str:
        """`tables` are what it may read, by alias: relations, or queries that are already rewritten."""
        return sql

    def type_name(self, name: str, scale: Callable[[], int] | None = None) -> str:
        """`scale` finds how many digits the values have after the point, in case the type does not say."""
        return name

    def column_name(self, name: str) -> str:
        """For a name that the user asked to have quoted."""
        return name


UNCHANGED = Rewriter()
