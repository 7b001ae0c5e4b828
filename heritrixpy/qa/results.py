"""Reads the results of `qa`, even while it runs. All of this blocks.

if has_results(job):
    with open_results(job) as results:
        for page in results.pages(most=20):
            jpeg = results.thumbnail(page.id)
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import msgpack
from msgspec.structs import asdict

from heritrixpy.frontier.problems import ASKED_FOR, EXCLUSIONS
from heritrixpy.frontier.qa_store import Need, Standing, reading
from heritrixpy.job.paths import JobPaths
from heritrixpy.model import Finished
from heritrixpy.qa.records import (
    VERDICTS,
    JobResult,
    Look,
    MissingRequest,
    PageResult,
    SeedResult,
)
from heritrixpy.urls.folding import folded, spellings
from heritrixpy.util.text import iso_second

CHECKED, LISTED = "checked", "listed"
"""Notes: when `qa` last ran to its end, and the last outcome that it has read."""
IS_MISSING = f"standing IN ({Standing.CRAWL_GAP:d}, {Standing.FINDING:d})"
_IS_EXCLUDED = f"{IS_MISSING} AND cause IN {(*ASKED_FOR, *EXCLUSIONS)}"
IS_GAP = f"{IS_MISSING} AND NOT ({_IS_EXCLUDED})"
"""What the operator has excluded is missing, but makes no page incomplete."""
_OF_PAGE = "(SELECT count(*) FROM needs JOIN requests USING (key) WHERE page = pages.id AND {})"
_HOLDS = """(instr(lower(url), lower(?1))
    OR ((instr(url, '%') OR instr(url, 'xn--')) AND holds(url, ?1)))"""
"""For a statement whose first value is a text, as people write URLs."""
_CHOSEN = f"{_HOLDS} AND ? IN ('', seed)"
_PAGE = f"""SELECT id, url, entry, look, needed, {_OF_PAGE.format(IS_MISSING)},
    {_OF_PAGE.format(_IS_EXCLUDED)} FROM pages WHERE look NOT NULL"""


_spellings = lru_cache(16)(spellings)


def _holds(url: str, text: str) -> bool:
    spelled = folded(url.encode().lower())
    return any(it in spelled for it in _spellings(text))


def _page(id: int, url: str, entry: bytes, look: bytes, *counts: int) -> PageResult:
    captured = iso_second(msgpack.decode(entry, type=Finished).outcome.began)
    seen = asdict(msgpack.decode(look, type=Look))
    seen |= zip(("needed", "missing", "excluded"), counts, strict=True)
    return PageResult(id=id, url=url, captured=captured, **seen)


class Results:
    """Each list is worst first."""

    def __init__(self, job: Path, connection: sqlite3.Connection) -> None:
        self._job, self._connection = job, connection
        connection.create_function("holds", 2, _holds)

    def _run(self, statement: str, *values: object) -> list[Any]:
        return self._connection.execute(statement, values).fetchall()

    def note(self, name: str) -> Any:
        return next((it for (it,) in self._run("SELECT value FROM notes WHERE name = ?", name)), 0)

    def page_counts(self, *seed: str) -> tuple[int, int, int, int, int]:
        """Of the job or under a seed: all pages, and the opened, broken, incomplete and empty."""
        (row,) = self._run(
            "SELECT count(*), count(look), count(*) FILTER (WHERE problem != ''), "
            "count(*) FILTER (WHERE problem = '' AND missing), count(*) FILTER (WHERE is_empty) "
            f"FROM pages {'WHERE seed = ?' if seed else ''}",
            *seed,
        )
        return tuple(row)

    def summary(self) -> JobResult:
        pages, opened, broken, incomplete, empty = self.page_counts()
        ((needed, held, ruled_out),) = self._run(
            "SELECT count(*), count(*) FILTER (WHERE standing = ?), "
            "count(*) FILTER (WHERE is_ruled_out) FROM requests WHERE standing != ?",
            *(Standing.HELD, Standing.UNWANTED),
        )
        return JobResult(
            name=self._job.resolve().name,
            checked=self.note(CHECKED) or "",
            pages=pages,
            opened=opened,
            broken_pages=broken,
            incomplete_pages=incomplete,
            empty_pages=empty,
            needed=needed,
            held=held,
            ruled_out=ruled_out,
            share=held * 10_000 // needed / 10_000 if needed else None,
            verdicts=self.seed_counts(""),
        )

    def to_open_again(self) -> int:
        """How many opened pages wait for another turn, since their answers have changed."""
        return int(self._run("SELECT count(look) FROM pages WHERE is_due")[0][0])

    def fetched_since(self) -> int:
        """How many fetches the crawl has finished since its pages were last listed."""
        statement = "SELECT coalesce(max(id), 0) FROM crawl.finished"
        return max(0, int(self._run(statement)[0][0] - self.note(LISTED)))

    def distinct_responses(self) -> int:
        """How many different responses the opened pages get from the archive."""
        return int(self._run("SELECT count(DISTINCT stamp) FROM requests WHERE stamp != ''")[0][0])

    def seed_counts(self, text: str) -> dict[str, int]:
        """The number of seeds that hold `text`, by verdict."""
        found = dict(self._run(f"SELECT rank, count(*) FROM seeds WHERE {_HOLDS} GROUP BY 1", text))
        return {it: found.get(rank, 0) for rank, it in enumerate(VERDICTS)}

    def seeds(
        self, most: int, start: int = 0, verdict: str = "", text: str = ""
    ) -> list[SeedResult]:
        which = f"AND rank = {VERDICTS.index(verdict)}" if verdict else ""
        rows = self._run(
            f"SELECT entry FROM seeds WHERE {_HOLDS} {which} ORDER BY rank, url LIMIT ? OFFSET ?",
            *(text, most, start),
        )
        return [msgpack.decode(entry, type=SeedResult) for (entry,) in rows]

    def pages(self, most: int, start: int = 0, text: str = "", seed: str = "") -> list[PageResult]:
        """Those that were opened and hold `text`. With `seed`, only those found from it."""
        statement = f"{_PAGE} AND {_CHOSEN} ORDER BY severity DESC, url LIMIT ? OFFSET ?"
        return [_page(*row) for row in self._run(statement, text, seed, most, start)]

    def page_count(self, text: str, seed: str) -> int:
        statement = f"SELECT count(*) FROM pages WHERE look NOT NULL AND {_CHOSEN}"
        return int(self._run(statement, text, seed)[0][0])

    def page(self, id: int) -> PageResult | None:
        return next((_page(*row) for row in self._run(f"{_PAGE} AND id = ?", id)), None)

    def missing(
        self, most: int, start: int = 0, page: int | None = None, only_gaps: bool = False
    ) -> list[MissingRequest]:
        """What the opened pages lack, or one of them, whether or not the crawl knows of it."""
        which = "" if page is None else f"AND n.page = {page:d}"
        rows = self._run(
            "SELECT r.entry, cause, is_ruled_out, p.url, count(*), max(severity) AS worst "
            "FROM requests r JOIN needs n USING (key) JOIN pages p ON p.id = n.page "
            f"WHERE {IS_GAP if only_gaps else IS_MISSING} {which} GROUP BY r.key "
            "ORDER BY worst DESC, p.url, weight DESC, r.url LIMIT ? OFFSET ?",
            *(most, start),
        )
        return [
            MissingRequest(
                url=need.uri.url,
                method=need.uri.request.method,
                kind=need.kind,
                cause=cause,
                is_ruled_out=bool(is_ruled_out),
                page=url,
                pages=pages,
            )
            for entry, cause, is_ruled_out, url, pages, _ in rows
            for need in [msgpack.decode(entry, type=Need)]
        ]

    def missing_count(self) -> int:
        return int(self._run(f"SELECT count(*) FROM requests WHERE {IS_MISSING}")[0][0])

    def excluded_count(self, seed: str) -> int:
        """How many URLs the pages under a seed ask for, which the operator has excluded."""
        statement = f"""SELECT count(DISTINCT r.key) FROM pages p JOIN needs n ON n.page = p.id
            JOIN requests r ON r.key = n.key WHERE seed = ? AND {_IS_EXCLUDED}"""
        return int(self._run(statement, seed)[0][0])

    def thumbnail(self, page: int, of_crawl: bool = False) -> bytes:
        """A JPEG of the page's first screen, from the archive or in the crawl. It may be empty."""
        rows = self._run("SELECT replay, crawl FROM thumbnails WHERE page = ?", page)
        return bytes(rows[0][of_crawl]) if rows else b""


def has_results(job: Path) -> bool:
    return JobPaths(job).qa.exists()


@contextmanager
def open_results(job: Path) -> Iterator[Results]:
    with reading(JobPaths(job).qa) as connection:
        yield Results(job, connection)


def fallen_seeds(old: Path, new: Path) -> list[SeedResult]:
    """The seeds whose verdict is worse in `new`. There are none unless both jobs were checked."""
    if not (has_results(old) and has_results(new)):
        return []
    with open_results(old) as before, open_results(new) as now:
        was = {it.url: VERDICTS.index(it.verdict) for it in before.seeds(-1)}
        return [it for it in now.seeds(-1) if VERDICTS.index(it.verdict) < was.get(it.url, 0)]
