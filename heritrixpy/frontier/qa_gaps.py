"""The findings of `qa` as gaps. Each function takes any file of a job's state, and blocks.

A missing request is a finding until the crawl has tried it. From then on it is fetched or one of
the crawl's own gaps, so it is never listed twice, or after it has been archived.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import msgpack

from heritrixpy.frontier.gaps import BROKEN_PAGE, UNANSWERED
from heritrixpy.frontier.problems import ASKED_FOR, EXCLUSIONS
from heritrixpy.frontier.qa_store import FILE, Need, Standing, reading
from heritrixpy.util.errors import CrawlError

_UNREAD = "qa-unreadable"
_IS_UNCHANGED = f"""r.standing = {Standing.FINDING:d}
    AND r.tries = (SELECT count(*) FROM crawl.finished f WHERE f.key = r.key)
    AND NOT EXISTS (SELECT 1 FROM crawl.rejected x WHERE x.key = r.key AND x.embed > 0)"""
_IS_OPEN = f"{_IS_UNCHANGED} AND r.cause NOT IN {(*ASKED_FOR, *EXCLUSIONS)}"
_IS_UNTRIED = f"{_IS_UNCHANGED} AND NOT r.tries"
_FINDINGS = f"""(
    SELECT '{BROKEN_PAGE}' AS gap, problem AS cause, url, url AS page, severity, 1e9 AS weight
    FROM pages WHERE problem != ''
    UNION ALL
    SELECT '{UNANSWERED}', r.cause, r.url, p.url, max(p.severity), r.weight
    FROM requests r INDEXED BY requests_found JOIN needs n USING (key) JOIN pages p ON p.id = n.page
    WHERE {_IS_OPEN} GROUP BY r.url, r.key
)"""
_WORST_FIRST = "ORDER BY severity DESC, page, weight DESC, url"


def _rows(state: Path, statement: str, *values: object) -> Iterator[Any]:
    if (path := state.with_name(FILE)).exists():
        with reading(path) as connection:
            # Left unfinished, `yield from` would close the cursor after its connection.
            for row in connection.execute(statement, values):  # noqa: UP028
                yield row


def listed(state: Path, start: int = 0, most: int = -1) -> Iterator[tuple[str, str, str, str]]:
    """Yields the kind, the cause, the URL and its worst page, from the worst page on.

    A store that cannot be read is one gap, so that it neither stops a crawl nor goes unseen.
    """
    statement = f"SELECT gap, cause, url, page FROM {_FINDINGS} {_WORST_FIRST} LIMIT ? OFFSET ?"
    try:
        yield from _rows(state, statement, most, start)
    except CrawlError:
        yield from [(UNANSWERED, _UNREAD, "-", "-")][start:]


def counts(state: Path) -> list[tuple[str, int, str, str]]:
    """For each cause: its number of findings, and the URL and the detail of one."""
    # Every call for a job's figures runs this, so it does not read all pages of each request.
    statement = f"""SELECT problem, count(*), url, '', max(severity)
        FROM pages WHERE problem != '' GROUP BY problem
        UNION ALL
        SELECT cause, urls, url, (SELECT 'on ' || p.url FROM needs n JOIN pages p ON p.id = n.page
            WHERE n.key = found.key), 0
        FROM (SELECT cause, count(*) AS urls, url, key, max(weight)
            FROM requests r INDEXED BY requests_found
            WHERE {_IS_OPEN} AND is_counted GROUP BY cause) AS found"""
    try:
        return [row[:4] for row in _rows(state, statement)]
    except CrawlError as error:
        return [(_UNREAD, 1, "", str(error))]


def about(state: Path, url: str) -> tuple[str, str, str] | None:
    """The kind, the cause and the page of the URL's finding, if it has one."""
    statement = f"SELECT gap, cause, page FROM {_FINDINGS} WHERE url = ? {_WORST_FIRST} LIMIT 1"
    try:
        return next(iter(list(_rows(state, statement, url))), None)
    except CrawlError:  # `counts` reports it.
        return None


def queued_keys(state: Path) -> set[bytes]:
    """The findings that wait in the crawl's queues."""
    statement = f"SELECT key FROM requests r WHERE {_IS_OPEN} AND r.key IN crawl.seen"
    try:
        return {key for (key,) in _rows(state, statement)}
    except CrawlError:  # `counts` reports it.
        return set()


def untried(state: Path) -> Iterator[Need]:
    """The findings that the crawl has never queued."""
    statement = f"SELECT entry FROM requests r WHERE {_IS_UNTRIED} AND r.key NOT IN crawl.seen"
    return (msgpack.decode(entry, type=Need) for (entry,) in _rows(state, statement))
