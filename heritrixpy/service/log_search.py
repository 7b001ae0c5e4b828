"""The work of `crawl-log`: a page of matching lines, and their count. It blocks."""

import threading
from pathlib import Path
from typing import NamedTuple

from heritrixpy.job.paths import JobPaths
from heritrixpy.logs.backwards import MOST_BYTES, last_lines
from heritrixpy.logs.counting import Tally, count_on
from heritrixpy.logs.crawl_log import CRAWL
from heritrixpy.logs.line_filter import LineFilter
from heritrixpy.service.viewing_results import CountedLogPage
from heritrixpy.util.text import one_line

_BYTES_BESIDE_A_PAGE = 16 << 20
"""How far a call counts on if it has lines to give too."""
_MOST_TALLIES = 200


class LogQuery(NamedTuple):
    job: Path
    text: str = ""
    status: str = ""
    host: str = ""
    mime: str = ""


class _Tallies:
    """How far each of the latest queries has counted. A lost one is only counted again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[LogQuery, Tally] = {}

    def get(self, query: LogQuery) -> Tally:
        return self._kept.get(query, Tally())

    def keep(self, query: LogQuery, tally: Tally) -> None:
        with self._lock:
            self._kept.pop(query, None)
            self._kept[query] = tally
            if len(self._kept) > _MOST_TALLIES:
                del self._kept[next(iter(self._kept))]


_tallies = _Tallies()


def search_log(query: LogQuery, before: int | None, limit: int) -> CountedLogPage:
    """With `before` at 0 there are no lines left, so the whole call goes to the count."""
    wanted = LineFilter(*query[1:])
    path = JobPaths(query.job).logs / CRAWL
    if not path.exists():
        return CountedLogPage([], "", 0, True)
    lines, cursor = last_lines(path, wanted, limit, before)
    if before is None and not cursor:
        tally = Tally(len(lines), is_whole=True)
    else:
        most = MOST_BYTES if before == 0 else _BYTES_BESIDE_A_PAGE
        tally = count_on(path, wanted, _tallies.get(query), most)
        _tallies.keep(query, tally)
    shown = [one_line(it.decode(errors="replace")) for it in lines]
    return CountedLogPage(shown, str(cursor or ""), max(tally.lines, len(lines)), tally.is_whole)
