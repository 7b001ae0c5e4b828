"""Progress reports from long-running work, and their display on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Self, TypeVar

from heritrixpy.util.text import counted, duration, one_line

if TYPE_CHECKING:
    from rich.live import Live

T = TypeVar("T")

_LIVE_SECONDS = 0.5
_PLAIN_SECONDS = 5


class ProgressListener:
    """Receives messages and progress. This base class discards them."""

    def say(self, message: str) -> None:
        pass

    def tick(self, doing: str, count: int) -> None:
        """Called often, with 0 if there is nothing to count. It may raise to cancel the work."""

    def counting(self, items: Iterable[T], doing: str, every: int = 1000) -> Iterator[T]:
        for count, item in enumerate(items, 1):
            if not count % every:
                self.tick(doing, count)
            yield item


SILENT = ProgressListener()


class TerminalProgress(ProgressListener):
    """On a terminal, shows a status that is redrawn in place. Elsewhere, logs a line at times."""

    def __init__(self) -> None:
        self.is_live = sys.stderr.isatty()
        self.interval = _LIVE_SECONDS if self.is_live else _PLAIN_SECONDS
        self._began = self._shown = time.monotonic()
        self._live: Live | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.clear()

    def say(self, message: str) -> None:
        self.clear()
        print(one_line(message), file=sys.stderr, flush=True)

    def tick(self, doing: str, count: int) -> None:
        if seconds := self.due():
            self.show(f"{duration(seconds)}: {f'{count:,} ' if count else ''}{doing}")

    def due(self) -> float:
        """Returns the seconds since the start, once in each `interval`. Otherwise returns 0."""
        now = time.monotonic()
        if now - self._shown < self.interval:
            return 0
        self._shown = now
        return now - self._began

    def show(self, line: str, detail: str = "") -> None:
        """Replaces the status. On a terminal, `detail` goes on a second line."""
        with suppress(OSError):  # The work goes on if its terminal is closed.
            if self.is_live:
                self._draw(one_line(line), one_line(detail))
            else:
                self.say(f"{line}. {detail}" if detail else line)

    def clear(self) -> None:
        """Erases the status, so that other output can take its place."""
        if live := self._live:
            self._live = None
            with suppress(OSError):
                live.stop()

    def _draw(self, line: str, detail: str) -> None:
        # rich is slow to import, and most commands end before they show any progress.
        from rich.console import Console, Group
        from rich.live import Live
        from rich.text import Text

        if not self._live:
            console = Console(stderr=True, force_terminal=True, force_interactive=True)
            self._live = Live(
                console=console, auto_refresh=False, transient=True, redirect_stdout=False
            )
            self._live.start()
            console.show_cursor()  # A killed process would leave it hidden.
        styled = [(line, "bold"), (detail, "dim")]
        rows = [Text(text, style, no_wrap=True) for text, style in styled if text]
        self._live.update(Group(*rows), refresh=True)


def show_reading(items: Iterator[T], noun: str = "item", every: int = 64) -> Iterator[T]:
    """Yields `items`, and shows their count and rate. Reads the clock once for `every` items."""
    with TerminalProgress() as progress:
        for count, item in enumerate(items, 1):
            if not count % every and (seconds := progress.due()):
                progress.show(f"Read {counted(count, noun)}, {count / seconds:,.0f} a second")
            yield item
