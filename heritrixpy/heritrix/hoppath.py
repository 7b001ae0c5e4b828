"""How a crawl came to a URL, from its crawl.log."""

import os
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from heritrixpy.logs.crawl_log import find_crawl_log, read_crawl_log
from heritrixpy.logs.lines import Warn, ignore
from heritrixpy.urls.parse import DEFAULT_PORTS, BadURL, normalize
from heritrixpy.util.errors import UsageError
from heritrixpy.util.tempdb import TempDatabase

_SCHEMES = (*(f"{scheme}://" for scheme in DEFAULT_PORTS), "dns:")
_COLUMNS = "SELECT rowid, time, hop, url, via FROM lines"


class Step(NamedTuple):
    time: str
    """When the URL was logged, as 2004-02-25T02:36:06.123Z."""
    hop: str
    """The last letter of its hop path. Empty for a seed."""
    url: str
    via: str


def _prefix_forms(prefix: str) -> list[str]:
    """The forms of `prefix` to look for: as typed, then as a crawler would have logged it."""
    if not prefix.lower().startswith(_SCHEMES):
        raise UsageError(
            f"the URL prefix must start with {', '.join(_SCHEMES[:-1])} or dns:, unlike {prefix}"
        )
    with suppress(BadURL):
        return list(
            dict.fromkeys([os.fsencode(prefix).decode(errors="replace"), normalize(prefix)])
        )
    return [os.fsencode(prefix).decode(errors="replace")]


def trace(log: Path, prefix: str, warn: Warn = ignore) -> list[Step]:
    spellings = _prefix_forms(prefix)
    with closing(TempDatabase("lines (time, hop, url, via)")) as database:
        for file in find_crawl_log(log):
            rows = (
                (it.time, it.hops[-1:], it.url, it.via) for it in read_crawl_log(file, warn=warn)
            )
            database.load("INSERT INTO lines VALUES (?, ?, ?, ?)", rows)
        first = (
            f"{_COLUMNS} WHERE url >= ?1 AND url < ?1 || char(1114111) ORDER BY url, rowid LIMIT 1"
        )
        row = next(filter(None, (database.run(first, it) for it in spellings)), None)
        steps: dict[int, Step] = {}
        while row and row[0] not in steps:
            number, step = row[0], Step(*row[1:])
            steps[number] = step
            # A page is logged before its links, so the whole path takes one scan and no index.
            # Only its prerequisites come earlier.
            earlier = f"{_COLUMNS} WHERE url = ? AND rowid < ? ORDER BY rowid DESC LIMIT 1"
            later = f"{_COLUMNS} WHERE url = ? AND rowid > ? ORDER BY rowid LIMIT 1"
            row = step.via and (
                database.run(earlier, step.via, number) or database.run(later, step.via, number)
            )
    return list(reversed(steps.values()))


def hop_path(log: str | os.PathLike[str], prefix: str) -> list[Step]:
    """The path to the first URL, in sorted order, that starts with `prefix`. The seed comes first.

    It is empty if there is no such URL, and starts with a step that has a `via` if the log lacks
    that page.
    """
    return trace(Path(log), prefix)
