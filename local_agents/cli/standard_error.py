"""Standard error: the log's lines, and progress as live bars on a terminal or else as more lines."""

import logging
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from local_agents.progress.reporting import Lines, monitored
from local_agents.progress.work import Status
from local_agents.report.terminal import inert, one_line

if TYPE_CHECKING:
    from rich.console import Console
    from rich.live import Live
    from rich.segment import Segments

_BAR_WIDTH, _NAME_WIDTH = 20, 36
_ROOM_FOR_A_BAR = 80  # columns


class StandardError(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._live: Live | None = None
        self._writing = threading.Lock()

    def emit(self, record: logging.LogRecord) -> None:
        self._say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())

    @contextmanager
    def progress(self) -> Iterator[None]:
        """However it ends, no bar is left on the screen."""
        try:
            with monitored(self.draw if _can_redraw() else Lines(self._say_if_heard)):
                yield
        finally:
            self.draw(0, ())

    def draw(self, _: float, statuses: Sequence[Status]) -> None:
        with self._writing, suppress(OSError):  # the work outlives a closed terminal
            if statuses:
                self._live = self._live or _started()
                self._live.update(_bars(statuses, self._live.console), refresh=True)
            elif live := self._live:
                self._live = None
                live.stop()

    def _say(self, line: str) -> None:
        with self._writing:
            if self._live:
                self._live.console.out(inert(line), highlight=False)
            else:
                print(inert(line), file=sys.stderr, flush=True)

    def _say_if_heard(self, line: str) -> None:
        with suppress(OSError):
            self._say(line)


def _can_redraw() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM", "dumb") not in ("dumb", "unknown")


def _started() -> "Live":
    """rich is imported only here, so that a brief command never waits for it."""
    from rich.console import Console
    from rich.live import Live

    console = Console(file=sys.stderr, force_terminal=True, force_interactive=True, markup=False, emoji=False)
    live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
    live.start()
    console.show_cursor()  # a process that is killed or suspended could not bring it back
    return live


def _bars(statuses: Sequence[Status], console: "Console") -> "Segments":
    """Where room is short, the figures outlast the bar and the name."""
    from rich.progress_bar import ProgressBar
    from rich.segment import Segments
    from rich.table import Table
    from rich.text import Text

    table, width = Table.grid(padding=(0, 1)), console.width
    for each in statuses:
        name = Text(one_line(inert(each.name)), no_wrap=True, overflow="ellipsis")
        name.truncate(min(_NAME_WIDTH, width // 3))
        bar = ProgressBar(None if each.share is None else 1, each.share or 0, _BAR_WIDTH)
        table.add_row(name, *[bar] * (width >= _ROOM_FOR_A_BAR), each.figures)
    return Segments(console.render(table))  # laid out once, as it is drawn again under every line of the log
