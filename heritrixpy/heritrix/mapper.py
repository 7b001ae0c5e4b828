"""Which seed each URL descends from, from a recovery journal."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

from heritrixpy.logs.journal import FAILED, QUEUED, SUCCEEDED, read_journal
from heritrixpy.logs.lines import Warn, ignore
from heritrixpy.urls.parse import BadURL, normalize
from heritrixpy.util.tempdb import TempDatabase

# A URL keeps the first via that it was seen with. So the links form a forest, with no cycle.
_STEPS = (
    """CREATE TABLE links AS
        SELECT url, via, number, fetched FROM (
            SELECT url, min(rowid) AS number, sum(fetched) AS fetched, via FROM events GROUP BY url
        )""",
    "DROP TABLE events",
    "CREATE INDEX by_url ON links (url)",
    "CREATE INDEX by_via ON links (via, number, url, fetched)",
)
_DESCENDANTS = """
    WITH RECURSIVE below (url, fetched) AS (
        SELECT url, 0 FROM links WHERE url = ? AND via = ''
        UNION ALL SELECT links.url, links.fetched FROM below JOIN links ON via = below.url
    ) SELECT url FROM below WHERE fetched AND url NOT LIKE 'dns:%'"""
_SEED = """
    WITH RECURSIVE above (url, via) AS (
        SELECT url, via FROM links WHERE url = ?
        UNION SELECT links.url, links.via FROM above JOIN links ON links.url = above.via
    ) SELECT url FROM above WHERE via = ''"""


class RecoveryLogMapper:
    """Reads the journal into a temporary file, which lasts until `close` or the end of `with`."""

    def __init__(self, journal: str | os.PathLike[str], *, warn: Warn = ignore) -> None:
        self._database = database = TempDatabase("events (url, via, fetched)")
        rows = (
            (event.url, event.via, event.tag == SUCCEEDED)
            for event in read_journal(Path(journal), warn)
            if event.tag in (QUEUED, SUCCEEDED, FAILED)
        )
        try:
            database.load("INSERT INTO events VALUES (?, ?, ?)", rows)
            for step in _STEPS:
                database.run(step)
        except BaseException:
            database.close()
            raise

    def seeds(self) -> Iterator[str]:
        """The seeds. The target of a seed's redirect counts as a descendant of that seed."""
        rows = self._database.rows("SELECT url FROM links WHERE via = '' ORDER BY number")
        return (url for (url,) in rows)

    def urls_from(self, seed: str) -> Iterator[str]:
        """The fetched descendants of `seed`, nearest first, without DNS look-ups."""
        return (url for (url,) in self._database.rows(_DESCENDANTS, self._as_logged(seed)))

    def seed_of(self, url: str) -> str | None:
        """The seed that a queued URL descends from, or None if the journal does not show it."""
        row = self._database.run(_SEED, self._as_logged(url))
        return row[0] if row else None

    def _as_logged(self, typed: str) -> str:
        url = os.fsencode(typed).decode(errors="replace")
        if not self._database.run("SELECT 1 FROM links WHERE url = ?", url):
            with suppress(BadURL):
                return normalize(url)
        return url

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
