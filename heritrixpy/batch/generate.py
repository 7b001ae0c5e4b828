"""Choosing the URLs that are due, and making segments of them."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path

from heritrixpy.batch.crawldb import CrawlDb, Fetchlist
from heritrixpy.batch.datum import DAY, GENERATE_TIME, Datum, now, state_named, variables
from heritrixpy.batch.expressions import Expression
from heritrixpy.batch.filters import UrlFilters
from heritrixpy.batch.inject import SeedReader
from heritrixpy.batch.properties import Properties
from heritrixpy.batch.segment import new_segments
from heritrixpy.urls.parse import host_of, site_of
from heritrixpy.util.files import chunks
from heritrixpy.util.progress import ProgressListener

_FIRST_PAGE_MOST = 300_000
_SAMPLED = 64
# Among equal scores, short URLs come first: they are nearer the top, and are spread over hosts.
_BEST_FIRST = "ORDER BY score DESC, length(rest), host, rest, secure"

_site_of = lru_cache(maxsize=65_536)(site_of)


@dataclass(frozen=True, kw_only=True)
class Choice:
    top: int | None = None
    """URLs in each round."""
    rounds: int = 1
    fetchers: int = 1
    add_days: float = 0
    expression: str | None = None
    limit_for: Callable[[str], int | None] | None = None
    """Returns a host's own `generate.max.count`."""


def _due(crawldb: CrawlDb, choice: Choice, properties: Properties) -> Iterator[Datum]:
    until = now() + round(choice.add_days * DAY * 1000)
    wanted = None
    if choice.expression is not None:
        wanted = Expression(choice.expression, variables(crawldb.metadata_keys))
    query = "WHERE due <= ? AND score >= ?"
    if properties.restrict_status:
        query += (
            f" AND status = {state_named(properties.restrict_status, 'generate.restrict.status')}"
        )
    # Keeping the best few is far quicker than sorting all, and usually they are enough.
    is_picky = wanted or choice.limit_for or properties.max_count >= 0 or properties.generate_locks
    first = math.ceil((choice.top or 0) * choice.rounds * (4 if is_picky else 1.2))
    first = first if first <= _FIRST_PAGE_MOST else 0
    bar = _score_threshold(crawldb, first, query, until, properties.min_score) if first else None
    query += f" {_BEST_FIRST} LIMIT ? OFFSET ?"
    count = 0
    for least, limit in (
        (properties.min_score if bar is None else bar, first),
        (properties.min_score, -1),
    ):
        for datum in crawldb.select(query, until, least, limit, count):
            count += 1
            locked_at = datum.metadata.get(GENERATE_TIME)
            if isinstance(locked_at, int) and locked_at + properties.lock_milliseconds > until:
                continue
            if not wanted or wanted.selects(datum):
                yield datum
        if count < limit and bar is None:
            return


def _score_threshold(crawldb: CrawlDb, count: int, query: str, *values: object) -> float | None:
    """Estimates from a sample a score that somewhat more than `count` records reach."""
    sample = f"SELECT score FROM urls {query} AND random() % {_SAMPLED} = 0"
    place = count * 5 // 4 // _SAMPLED + 20
    bar: float | None = crawldb.value(f"{sample} ORDER BY 1 DESC LIMIT 1 OFFSET ?", *values, place)
    return bar


def _placed(
    due: Iterable[Datum], choice: Choice, properties: Properties, url_filters: UrlFilters
) -> Iterator[tuple[tuple[int, int], Datum]]:
    """Yields each chosen record with its round and fetcher. A host keeps its fetcher."""
    sizes, loads = [0] * choice.rounds, [0] * choice.fetchers
    counts: Counter[tuple[int, str]] = Counter()
    fetcher_of: dict[str, int] = {}
    for datum in due:
        if not (url := url_filters(datum.url)):
            continue
        host = host_of(url)
        most, group = choice.limit_for(host) if choice.limit_for else None, host
        if most is None:
            most, group = (
                properties.max_count,
                _site_of(host) if properties.count_mode == "domain" else host,
            )
        for turn, size in enumerate(sizes):
            if size != choice.top and (most < 0 or counts[turn, group] < most):
                break
        else:
            continue
        sizes[turn] += 1
        if most >= 0:
            counts[turn, group] += 1
        fetcher = 0
        if choice.fetchers > 1:
            server = host_of(datum.url)
            part = _site_of(server) if properties.partition_mode == "byDomain" else server
            fetcher = fetcher_of.setdefault(part, loads.index(min(loads)))
            loads[fetcher] += 1
        yield (turn, fetcher), datum
        if min(sizes) == choice.top:
            return


def generate(
    crawldb: CrawlDb,
    segments: Path,
    choice: Choice,
    properties: Properties,
    url_filters: UrlFilters,
    listener: ProgressListener,
) -> dict[Path, int]:
    """Returns the new segments and their sizes. `generate.update.crawldb` changes `crawldb`."""
    due = listener.counting(_due(crawldb, choice, properties), "URLs considered")
    pages = chunks(_placed(due, choice, properties, url_filters), 20_000)
    if not (first := next(pages, None)):
        return {}
    moment = now()
    sizes: Counter[tuple[int, int]] = Counter()
    with new_segments(segments) as drafts, ExitStack() as stack:
        lists: dict[tuple[int, int], Fetchlist] = {}
        for page in chain([first], pages):
            groups: dict[tuple[int, int], list[Datum]] = {}
            for place, datum in page:
                datum.metadata[GENERATE_TIME] = moment
                groups.setdefault(place, []).append(datum)
            for place, records in groups.items():
                if place not in lists:
                    lists[place] = stack.enter_context(Fetchlist.writing(drafts.add(place)))
                    lists[place].trust(crawldb.seed_hosts)
                sizes[place] += lists[place].put(records)
        for fetchlist in lists.values() if properties.generate_locks else ():
            crawldb.put(fetchlist.select())
    return {path: sizes[place] for place, path in drafts.published.items()}


def freegen(seeds: SeedReader, segments: Path) -> dict[Path, int]:
    """Makes a segment of the URLs, which count as injected since the operator gave them."""
    pages = chunks(seeds, 20_000)
    if not (first := next(pages, None)):
        return {}
    with new_segments(segments) as drafts, Fetchlist.writing(drafts.add((0, 0))) as fetchlist:
        size = fetchlist.put(chain(first, chain.from_iterable(pages)), replace=False)
        fetchlist.trust(seeds.literal_hosts)
    return dict.fromkeys(drafts.published.values(), size)
