"""Printing rows as a table."""

from collections.abc import Iterable, Sequence


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    def cell(value: object) -> Text:
        # As Text, brackets in data are not markup; and escape codes in it must not reach the terminal.
        shown = "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(value))
        return Text("null", style="dim") if value is None else Text(shown)

    headers = (Column(cell(name), overflow="fold") for name in columns)
    table = Table(*headers, box=box.SIMPLE_HEAD, title=title and cell(title), show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(cell, row))
    console = Console()
    # In a pipe there is no edge to wrap at.
    (console if console.is_terminal else Console(width=100_000)).print(table)
