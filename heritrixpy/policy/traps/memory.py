"""What a host's pages have shown so far, and which links that cuts off."""

from typing import TypeVar

from msgspec import Struct, field

from heritrixpy.model import Trap, TrapSignal
from heritrixpy.policy.traps.repeats import RepeatMemory
from heritrixpy.policy.traps.signals import DEEP, filters, without_token
from heritrixpy.settings.schema import TrapSettings

K = TypeVar("K")

_MOST = 256
_SOFT_404_REPEATS = 3
_REAL_IDS = -1
_TEXT_ALONE = 5
"""A chain with new text but no new items may be so many times as long as one with neither."""


def _remember(table: dict[K, int], key: K, value: int) -> int:
    table.pop(key, None)
    table[key] = value
    if len(table) > _MOST:
        del table[next(iter(table))]
    return value


class TrapMemory(Struct, array_like=True):
    contents: dict[int, int] = {}
    """By content hash: how often it was seen. For sessions: the content hash, by bare URL."""
    counts: dict[str, int] = {}
    session_slots: list[str] = []
    soft_404s: dict[int, int] = {}
    """By a page's content: whether a path that we made up beside it gave 200."""
    to_test: tuple[int, str] | None = None
    """A content hash that may be a soft 404, and the directory in which to test that."""
    right_guesses: int = 0
    wrong_guesses: int = 0
    barren_pages: int = 0
    """Deep pages in a row that have brought no new text and no new item."""
    deepest_item: int = 0
    """The hops of the deepest page that has led to a new item."""
    guess_debts: dict[int, int] = {}
    """By script: see guesses.py."""
    repeats: RepeatMemory = field(default_factory=RepeatMemory)

    def cut(self, signal: TrapSignal, settings: TrapSettings) -> list[str]:
        """Learns from a signal. Returns the links that are not to be followed."""
        family = f"{signal.trap} {signal.family}"
        if signal.trap == Trap.CALENDAR and settings.calendar_pages:
            is_empty = self._see(signal.content) > 1
            run = _remember(self.counts, family, self.counts.get(family, 0) + 1 if is_empty else 0)
            return signal.links if run > settings.calendar_pages else []
        if signal.trap == Trap.FACETS and settings.facet_pages:
            return self._cut_facets(signal, family, settings.facet_pages)
        if signal.trap == Trap.SOFT_404 and settings.soft_404s:
            if self._see(signal.content) < _SOFT_404_REPEATS:
                return []
            if signal.content not in self.soft_404s:
                self.to_test = signal.content, signal.family
            return signal.links if self.soft_404s.get(signal.content) else []
        if signal.trap == Trap.SESSION and settings.session_repeats:
            self._learn_session(signal, family, settings.session_repeats)
        return []

    def cut_chain(self, signal: TrapSignal, hops: int, has_items: bool, most: int) -> list[str]:
        """Returns the links to cut, once a chain has long brought no new items or text."""
        is_new = self._see(signal.content) == 1
        self.barren_pages = 0 if is_new or has_items else self.barren_pages + 1
        if has_items:
            self.deepest_item = max(self.deepest_item, hops)
        without_items = hops - max(self.deepest_item, DEEP)
        return (
            signal.links if self.barren_pages > most or without_items > most * _TEXT_ALONE else []
        )

    def tested(self, content: int, is_soft_404: bool) -> None:
        """Records a soft-404 test by content, since only part of a host may answer every path."""
        _remember(self.soft_404s, content, int(is_soft_404))

    def _see(self, content: int) -> int:
        return _remember(self.contents, content, self.contents.get(content, 0) + 1)

    def _cut_facets(self, signal: TrapSignal, family: str, most: int) -> list[str]:
        """Counts the views that add a filter to a filtered view, and past `most` cuts such links.

        A facet can be added to any view, so a wider view has offered it too. A level of a
        hierarchy, as in ?book=1&chapter=2&verse=3, has not been offered there.
        """
        facets = {}
        for url, name in zip(signal.links, signal.names, strict=True):
            key, size = f"{family}?{name}", len(filters(url))
            if size > _remember(self.counts, key, min(self.counts.get(key, size), size)):
                facets[url] = size
        depth = self.counts.get(f"{family} depth")
        if signal.content and (narrower := sum(size == signal.detail for size in facets.values())):
            depth = _remember(
                self.counts, f"{family} depth", min(depth or signal.detail, signal.detail)
            )
            _remember(self.counts, family, self.counts.get(family, 0) + narrower)
        if not depth or self.counts.get(family, 0) <= most:
            return []
        return [url for url, size in facets.items() if size >= depth]

    def _learn_session(self, signal: TrapSignal, family: str, repeats: int) -> None:
        earlier, count = self.contents.get(signal.detail), self.counts.get(family, 0)
        _remember(self.contents, signal.detail, signal.content)
        if earlier is None or count == _REAL_IDS or signal.family in self.session_slots:
            return
        # If the token ever makes a difference, it names something.
        count = _remember(
            self.counts, family, count + 1 if earlier == signal.content else _REAL_IDS
        )
        if count >= repeats:
            self.session_slots = [*self.session_slots[-7:], signal.family]

    def doubt_sessions(self, repeats: int) -> None:
        """Forgets the session ids that were learned under a lower limit, until they reach this."""
        self.session_slots = [
            it
            for it in self.session_slots
            if self.counts.get(f"{Trap.SESSION} {it}", repeats) >= repeats
        ]

    def without_sessions(self, url: str) -> str:
        for slot in self.session_slots:
            url = without_token(url, slot)
        return url
