"""How long work tells whoever waits for it what it is doing."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


class ProgressListener:
    """This one is not listening."""

    def say(self, message: str) -> None:
        pass

    def tick(self, doing: str, count: int) -> None:
        """Called often, with 0 if there is nothing to count. It may raise to call the work off."""

    def counting(self, items: Iterable[T], doing: str, every: int = 1000) -> Iterator[T]:
        for count, item in enumerate(items, 1):
            if not count % every:
                self.tick(doing, count)
            yield item


SILENT = ProgressListener()
