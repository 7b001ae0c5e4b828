"""The work of `crawl-log`: a page of matching lines, and their count. It blocks."""

import threading
from pathlib import Path
from typing import NamedTuple

from heritrixpy.job.paths import JobPaths
from heritrixpy.logs.backwards import MOST_BYTES, last_lines
from heritrixpy.logs.counting import Tally, count_on
from heritrixpy.logs.crawl_log import CRAWL
from heritrixpy.logs.line_filter import LineFilter
from heritrixpy.service.problem_lines import problem_lines
from heritrixpy.service.results import LogPage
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


def _page(lines: list[bytes], cursor: int, tally: Tally) -> LogPage:
    shown = [one_line(it.decode(errors="replace")) for it in lines]
    return LogPage(shown, str(cursor or ""), max(tally.lines, len(lines)), tally.is_whole)


def _search_file(query: LogQuery, before: int | None, limit: int) -> LogPage:
    wanted = LineFilter(*query[1:])
    path = JobPaths(query.job).logs / CRAWL
    if not path.exists():
        return _page([], 0, Tally(is_whole=True))
    lines, cursor = last_lines(path, wanted, limit, before)
    if before is None and not cursor:
        return _page(lines, 0, Tally(len(lines), is_whole=True))
    most = MOST_BYTES if before == 0 else _BYTES_BESIDE_A_PAGE
    _tallies.keep(query, tally := count_on(path, wanted, _tallies.get(query), most))
    return _page(lines, cursor, tally)


def _search_problems(query: LogQuery, before: int | None, limit: int) -> LogPage:
    """A patch can mend any of these lines, so a count that has reached the end starts again."""
    wanted = LineFilter(query.text, "", query.host, query.mime)

    def step(start: int | None) -> tuple[list[tuple[int, bytes]], int]:
        rows, after = problem_lines(query.job, query.status == "failed", start)
        return [rows[n] for n in wanted.matching(b"".join(it + b"\n" for _, it in rows))], after

    if before == 0:
        tally = _tallies.get(query)
        rows, after = step(tally.offset or None)
        tally = Tally(tally.lines + len(rows), after, is_whole=not after)
        _tallies.keep(query, tally if after else Tally())
        return _page([], 0, tally)
    rows, after = step(before)
    counted, rest = (rows, after) if before is None else step(None)
    cursor = rows[limit - 1][0] if len(rows) > limit else after
    return _page([it for _, it in rows[:limit]], cursor, Tally(len(counted), is_whole=not rest))


def search_log(query: LogQuery, before: int | None, limit: int) -> LogPage:
    """With `before` at 0 there are no lines left, so the whole call goes to the count."""
    search = _search_problems if query.status in ("failed", "problem") else _search_file
    return search(query, before, limit)
