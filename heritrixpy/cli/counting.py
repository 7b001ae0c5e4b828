"""Progress for a command that reads many items."""

import sys
import time
from collections.abc import Iterator
from typing import TypeVar

from heritrixpy.cli.running import say
from heritrixpy.util.text import counted

T = TypeVar("T")

_LIVE_SECONDS = 0.2
_PLAIN_SECONDS = 5


def counting(items: Iterator[T], noun: str = "item", every: int = 64) -> Iterator[T]:
    """On a terminal, one line that is rewritten. Elsewhere, a line now and then.

    The clock is read once for `every` items.
    """
    is_live, began = sys.stderr.isatty(), time.monotonic()
    interval = _LIVE_SECONDS if is_live else _PLAIN_SECONDS
    due = began + interval
    try:
        for number, item in enumerate(items, 1):
            if not number % every and (now := time.monotonic()) >= due:
                due, rate = now + interval, number / (now - began)
                line = f"Read {counted(number, noun)}, {rate:,.0f} a second"
                if is_live:
                    print(f"{line}\x1b[K", end="\r", file=sys.stderr, flush=True)
                else:
                    say(line)
            yield item
    finally:
        if is_live:
            print("\x1b[K", end="", file=sys.stderr, flush=True)
