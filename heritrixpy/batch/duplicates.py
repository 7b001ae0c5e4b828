"""`dedup` on a crawldb: of the URLs that gave the same content, all but the best are marked."""

from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import groupby
from typing import Any
from urllib.parse import unquote

from heritrixpy.batch.crawldb import AT, CrawlDb, key_of
from heritrixpy.batch.datum import SUCCESSES, Datum, DatumState
from heritrixpy.batch.properties import listed
from heritrixpy.urls.parse import host_of, site_of
from heritrixpy.util.errors import UsageError
from heritrixpy.util.progress import ProgressListener
from heritrixpy.util.tempdb import TempDatabase

DEFAULT_ORDER = "score,fetchTime,urlLength"
GROUPS: dict[str, Callable[[str], str]] = {
    "none": lambda url: "",
    "host": host_of,
    "domain": lambda url: site_of(host_of(url)),
}

_HTTPS = "httpsOverHttp"
_MERITS: dict[str, Callable[[Datum], Any]] = {
    "score": lambda it: it.score,
    "fetchTime": lambda it: it.fetch_time,
    "urlLength": lambda it: -len(unquote(it.url)),
}


def _best(rivals: list[Datum], order: list[str]) -> list[Datum]:
    for name in order:
        if name == _HTTPS:
            urls = {it.url for it in rivals}
            rivals = [it for it in rivals if it.url[4] == "s" or f"https{it.url[4:]}" not in urls]
        else:
            top = max(map(_MERITS[name], rivals))
            rivals = [it for it in rivals if _MERITS[name](it) == top]
    return rivals


def _losers(records: Iterator[Datum], group: str, order: list[str]) -> Iterator[str]:
    for _, alike in groupby(records, key=lambda it: it.signature):
        groups: dict[str, list[Datum]] = {}
        for datum in alike:
            groups.setdefault(GROUPS[group](datum.url), []).append(datum)
        for rivals in groups.values():
            if len(rivals) > 1:
                yield from {it.url for it in rivals} - {it.url for it in _best(rivals, order)}


def mark_duplicates(
    crawldb: CrawlDb, group: str, compare_order: str, listener: ProgressListener
) -> int:
    order, known = listed(compare_order), [*_MERITS, _HTTPS]
    if not order or not set(order) <= set(known):
        raise UsageError(f"-compareOrder is a list with commas of these: {', '.join(known)}")
    query = "WHERE status IN (?, ?) AND signature NOT NULL ORDER BY signature"
    records = listener.counting(crawldb.select(query, *SUCCESSES), "URLs compared")
    with closing(TempDatabase("losers (host, rest, secure)")) as losers:
        losers.load(
            "INSERT INTO losers VALUES (?, ?, ?)", map(key_of, _losers(records, group, order))
        )
        statement = f"UPDATE urls SET status = {DatumState.DB_DUPLICATE:d} WHERE {AT}"
        return crawldb.run_many(statement, losers.rows("SELECT * FROM losers")).rowcount
