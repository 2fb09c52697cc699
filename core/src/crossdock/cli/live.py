"""The progress bar and the running nodes, drawn under the scrolling results."""

import threading
import time
from collections import deque
from typing import TextIO

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from crossdock.project.nodes import Node

_MAX_SHOWN = 8


class LiveProgress:
    def __init__(self, stream: TextIO, total: int, *, colour: bool) -> None:
        self._total = total
        self._done = 0
        self._running: dict[str, tuple[str, float]] = {}
        # Redrawing for each line would slow a fast build, so lines wait for the next frame.
        self._lines: deque[str] = deque()
        self._console = Console(file=stream, no_color=not colour, highlight=False)
        self._live = Live(console=self._console, transient=True, auto_refresh=False, get_renderable=self._draw)
        self._live.start()
        self._stopped = threading.Event()
        self._painter = threading.Thread(target=self._paint_until_stopped, daemon=True)
        self._painter.start()

    def started(self, node: Node) -> None:
        self._running[node.id] = (node.label, time.monotonic())

    def advanced(self, node: Node, rows: int) -> None:
        self._running[node.id] = (f"{node.label}, {rows:,} rows", self._running[node.id][1])

    def finished(self, node: Node) -> None:
        self._running.pop(node.id, None)
        self._done += 1

    def print(self, text: str) -> None:
        self._lines.append(text)

    def stop(self) -> None:
        self._stopped.set()
        self._painter.join()
        self._paint()
        self._live.stop()

    def _paint_until_stopped(self) -> None:
        while not self._stopped.wait(0.1):
            self._paint()

    def _paint(self) -> None:
        if lines := [self._lines.popleft() for _ in range(len(self._lines))]:
            self._console.print(Text.from_ansi("\n".join(lines)), soft_wrap=True)
        self._live.refresh()

    def _draw(self) -> RenderableType:
        bar = Table.grid(padding=(0, 1))
        bar.add_row(ProgressBar(self._total, self._done, width=30), f"{self._done}/{self._total}")
        now = time.monotonic()
        running = list(self._running.values())[:_MAX_SHOWN]
        return Group(bar, *(Text(f"  {label} {now - since:.0f}s", style="dim") for label, since in running))
