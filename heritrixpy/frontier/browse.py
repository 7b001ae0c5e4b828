"""Pages of a frontier's hosts, seeds, counts and gaps.

SQLite sorts and filters, without the interpreter lock, so Python sees only the rows of a page.
"""

from typing import Literal

from msgspec import msgpack

from heritrixpy.frontier.counts import HOST, SEED_METADATA
from heritrixpy.frontier.gaps import gap_in
from heritrixpy.frontier.interface import Queue, UrlCount
from heritrixpy.frontier.store import IS_PROBLEM, IS_REJECTED_GAP, Store
from heritrixpy.model import Finished, Outcome, Rejection

HostOrder = Literal["queued", "urls", "bytes", "host"]

MOST_ROWS_SCANNED = 250_000
MOST_ROWS_DECODED = 10_000


def _over_ports(column: str) -> str:
    """Returns SQL that sums a count over a host's ports. In ASCII, a semicolon follows a colon."""
    return (
        f"(SELECT coalesce(sum({column}), 0) FROM tallies AS t WHERE kind = '{HOST}' "
        "AND t.name >= hosts.name AND t.name < hosts.name || ';' "
        "AND substr(t.name, length(hosts.name) + 1, 1) IN ('', ':'))"
    )


_HOST_ORDERS = {
    "queued": "queued",
    "urls": _over_ports("urls"),
    "bytes": _over_ports("bytes"),
    "host": "name",
}


def hosts(
    store: Store, text: str, order: HostOrder, reverse: bool, start: int, most: int
) -> tuple[int, list[tuple[Queue, UrlCount]]]:
    """Returns how many hosts have `text` in their name, and a page of them."""
    matching = "FROM hosts WHERE instr(name, lower(?))"
    direction = "ASC" if (order == "host") != reverse else "DESC"
    names = store.database.run(
        f"SELECT name {matching} ORDER BY {_HOST_ORDERS[order]} {direction}, name LIMIT ? OFFSET ?",
        text,
        most,
        start,
    )
    fetched = f"SELECT {_over_ports('urls')}, {_over_ports('bytes')} FROM hosts WHERE name = ?"
    page = [(store.queue_of(it), UrlCount(*store.database.run(fetched, it)[0])) for (it,) in names]
    return store.database.value(f"SELECT count(*) {matching}", text), page


def seeds(
    store: Store, text: str, only_problems: bool, start: int, most: int
) -> tuple[int, list[tuple[str, Outcome | None]]]:
    """Returns how many seeds contain `text`, and a page of them by URL."""
    matching = f"FROM notes WHERE kind = '{SEED_METADATA}' AND instr(lower(name), lower(?))"
    if only_problems:
        matching += " AND (SELECT cause FROM finished WHERE key = value ORDER BY id DESC) != ''"
    rows = store.database.run(
        f"SELECT name, value {matching} ORDER BY name LIMIT ? OFFSET ?", text, most, start
    )
    last = store.last_outcomes([key for _, key in rows])
    page = [(url, last[key].outcome if key in last else None) for url, key in rows]
    return store.database.value(f"SELECT count(*) {matching}", text), page


def largest_counts(store: Store, kind: str, most: int) -> list[tuple[str, UrlCount]]:
    rows = store.database.run(
        "SELECT name, urls, bytes, example FROM tallies WHERE kind = ? AND urls "
        "ORDER BY urls DESC, name LIMIT ?",
        kind,
        most,
    )
    return [(name, UrlCount(*rest)) for name, *rest in rows]


def gaps(store: Store, before: int | None, most: int) -> tuple[list[Outcome], int]:
    """Returns a page of outcomes that are gaps, newest first, and a cursor that is 0 at the end."""
    if before is None:
        before = store.database.value("SELECT coalesce(max(id), 0) + 1 FROM finished")
    first = max(0, before - MOST_ROWS_SCANNED)
    rows = store.database.run(
        f"SELECT id, entry FROM finished WHERE id >= ? AND id < ? AND {IS_PROBLEM} "
        "ORDER BY id DESC LIMIT ?",
        first,
        before,
        MOST_ROWS_DECODED,
    )
    found = []
    for number, entry in rows:  # Most problems, such as a link's 404, are no gaps.
        if gap_in(outcome := msgpack.decode(entry, type=Finished).outcome):
            found.append(outcome)
            if len(found) == most:
                return found, number
    return found, rows[-1][0] if len(rows) == MOST_ROWS_DECODED else first


def rejected_gaps(store: Store, after: bytes, most: int) -> tuple[list[Rejection], bytes]:
    """Returns a page of rejected links that are gaps, and a cursor that is empty at the end."""
    edge = store.database.run(
        "SELECT key FROM rejected WHERE key > ? ORDER BY key LIMIT 1 OFFSET ?",
        after,
        MOST_ROWS_SCANNED,
    )
    last = edge[0][0] if edge else b""
    rows = store.database.run(
        f"SELECT key, entry FROM rejected WHERE key > ? AND key <= ? AND {IS_REJECTED_GAP} "
        "ORDER BY key LIMIT ?",
        after,
        last or b"\xff" * 64,
        most,
    )
    links = [msgpack.decode(entry, type=Rejection) for _, entry in rows]
    return links, rows[-1][0] if len(rows) == most else last
