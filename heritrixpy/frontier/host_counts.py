"""The counts by host name that an earlier release did not keep, worked out from its outcomes."""

from collections import defaultdict
from functools import lru_cache
from pathlib import Path

from msgspec import msgpack

from heritrixpy.frontier.counts import (
    CERTIFICATE,
    FAILURES,
    HOSTS_COUNTED,
    REFUSED,
    ROBOTS,
    TIME,
    UrlCounts,
    certificate_places,
    example_of,
    host_place,
)
from heritrixpy.frontier.database import StateDatabase, decoding
from heritrixpy.frontier.interface import UrlCount
from heritrixpy.frontier.problems import counted_cause
from heritrixpy.frontier.store import IS_LAST, Store
from heritrixpy.model import Finished
from heritrixpy.urls.parse import host_of, is_fetchable

_KINDS = (CERTIFICATE, FAILURES, REFUSED, ROBOTS, TIME)
_decode = msgpack.Decoder(Finished).decode


def are_kept(store: Store) -> bool:
    return bool(store.counts(HOSTS_COUNTED))


@decoding()
def _from_outcomes(database: StateDatabase) -> UrlCounts:
    """An outcome has the time of its last try alone, and only if that got a response."""
    counts: defaultdict[tuple[str, str], UrlCount] = defaultdict(UrlCount)
    for entry, is_last in database.rows(f"SELECT entry, cause != '' AND {IS_LAST} FROM finished"):
        outcome = _decode(entry).outcome
        if not is_fetchable(url := outcome.uri.url):
            continue
        if outcome.status > 0:
            counts[TIME, host_of(url)].urls += 1
            counts[TIME, host_of(url)].bytes += round(outcome.took * 1000)
            if outcome.uri.is_prerequisite:
                counts[ROBOTS, host_of(url)].urls += 1
            for noted in certificate_places(outcome):
                counts[noted].urls += 1
        if is_last and (place := host_place(url, counted_cause(outcome))):
            counts[place].urls += 1
            counts[place].example = example_of(outcome)
    return dict(counts)


def lacking(store: Store) -> UrlCounts:
    """What one commit must add to a store, for its counts by host to be whole from then on."""
    if are_kept(store):
        return {}
    counts = _from_outcomes(store.database)
    for kind in _KINDS:
        for name, stored in store.each_count(kind):
            count = counts.setdefault((kind, name), UrlCount())
            count.urls, count.bytes = count.urls - stored.urls, count.bytes - stored.bytes
    return counts | {(HOSTS_COUNTED, ""): UrlCount(1)}


@lru_cache(1)
def _rows(path: Path, stamp: object) -> list[tuple[str, str, int, int, str]]:
    """Kept until `stamp` changes, since a list of hosts is asked for again every few seconds."""
    database = StateDatabase(path, writable=False)
    try:
        counts = _from_outcomes(database)
    finally:
        database.connection.close()
    return [(*place, it.urls, it.bytes, it.example) for place, it in sorted(counts.items())]


def table_of(store: Store) -> str:
    """Names the table that has these counts. For an earlier release's job it is temporary."""
    if are_kept(store):
        return "tallies"
    database = store.database
    stamp = database.path.stat().st_mtime_ns, database.value("SELECT max(id) FROM finished")
    database.run(
        "CREATE TEMP TABLE by_host (kind TEXT, name TEXT, urls INTEGER, bytes INTEGER, "
        "example TEXT, PRIMARY KEY (kind, name)) WITHOUT ROWID"
    )
    database.run_with("INSERT INTO by_host {}", _rows(database.path, stamp))
    return "by_host"
