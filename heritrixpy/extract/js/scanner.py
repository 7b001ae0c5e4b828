"""Searches a text for many patterns in one pass, in time linear in its length.

Hyperscan does that several times as fast as `re` searches for one of them. Its patterns have no
groups, lookarounds or possessive repeats, and it reports each place where a match ends.
"""

from collections.abc import Sequence
from functools import cached_property
from threading import Lock

import hyperscan


class Scanner:
    """Characters beyond Latin-1 are scanned as question marks, so that places stay the same."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self._lock = Lock()  # A database has one scratch space, and a scan releases the GIL.

    @cached_property
    def _database(self) -> hyperscan.Database:
        database = hyperscan.Database()
        database.compile(
            expressions=[pattern.encode() for pattern in self._patterns],
            ids=list(range(len(self._patterns))),
        )
        return database

    def scan(self, text: str) -> dict[int, list[int]]:
        """The ends of the matches, in order, by the index of each pattern that has any."""
        return self.scan_bytes(text.encode("latin-1", "replace"))

    def scan_bytes(self, content: bytes) -> dict[int, list[int]]:
        ends: dict[int, list[int]] = {}

        def note(pattern: int, start: int, end: int, flags: int, context: object) -> None:
            if pattern in ends:
                ends[pattern].append(end)
            else:
                ends[pattern] = [end]

        with self._lock:
            self._database.scan(content, note)
        return ends
