"""Pages of a frontier's hosts, seeds, counts and gaps.

SQLite sorts and filters, without the interpreter lock, so Python sees only the rows of a page.
"""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from msgspec import msgpack

from heritrixpy.frontier import host_counts
from heritrixpy.frontier.counts import (
    CERTIFICATE,
    FAILURES,
    HOST,
    REFUSED,
    ROBOTS,
    SEED_METADATA,
    TIME,
)
from heritrixpy.frontier.gaps import gap_in, gap_in_link, is_excluded_embed
from heritrixpy.frontier.interface import Queue, UrlCount
from heritrixpy.frontier.problems import ASKED_FOR, EXCLUSIONS
from heritrixpy.frontier.store import HAS_CAUSE, IS_REJECTED_GAP, Store, may_be_rejected_by
from heritrixpy.model import Failure, Finished, Outcome, Rejection
from heritrixpy.urls.folding import folded, spellings

HostOrder = Literal["queued", "fetched", "urls", "bytes", "failures", "seconds", "mean", "host"]

MOST_ROWS_SCANNED = 250_000
MOST_ROWS_DECODED = 10_000


class HostFigures(NamedTuple):
    queue: Queue
    trouble: Failure | None
    """The commonest cause of its failures and refusals."""
    tls: list[str]
    urls: int
    bytes: int
    fetched: int
    failures: int
    seconds: float
    mean: float


def _over_ports(column: str) -> str:
    """Returns SQL that sums a count over a host's ports. In ASCII, a semicolon follows a colon."""
    return (
        f"(SELECT coalesce(sum({column}), 0) FROM tallies AS t WHERE kind = '{HOST}' "
        "AND t.name >= hosts.name AND t.name < hosts.name || ';' "
        "AND substr(t.name, length(hosts.name) + 1, 1) IN ('', ':'))"
    )


def _host_columns(table: str) -> dict[str, str]:
    """Returns the SQL of each of a host's figures. `table` has the counts by host name."""

    def count(kind: str, value: str, last: str = "") -> str:
        names = f"t.name BETWEEN hosts.name AND hosts.name || '{last}'"
        return (
            f"(SELECT coalesce(sum({value}), 0) FROM {table} t WHERE kind = '{kind}' AND {names})"
        )

    return {
        "urls": _over_ports("urls"),
        "bytes": _over_ports("bytes"),
        "fetched": f"{_over_ports('urls')} - {count(ROBOTS, 'urls')}",
        "failures": count(FAILURES, "max(urls, 0)", last="!"),  # It follows a space in ASCII.
        "seconds": count(TIME, "bytes / 1000.0"),
        "mean": count(TIME, "round(bytes / 1000.0 / urls, 3)"),
    }


def _commonest_trouble(store: Store, table: str, host: str) -> Failure | None:
    for name, example in store.database.run(
        f"SELECT name, example FROM {table} WHERE kind IN (?, ?) AND name BETWEEN ? AND ? "
        "AND urls > 0 ORDER BY urls DESC LIMIT 1",
        *(FAILURES, REFUSED, host, f"{host}!"),
    ):
        return Failure(0, name.partition(" ")[2], example.partition(" ")[2])
    return None


def _tls_notes(store: Store, table: str, host: str) -> list[str]:
    statement = f"SELECT name FROM {table} WHERE kind = ? AND name BETWEEN ? AND ? AND urls > 0"
    rows = store.database.run(statement, CERTIFICATE, host, f"{host}!")
    return [name.partition(" ")[2] for (name,) in rows]


def finder(text: str) -> Callable[[str], bool]:
    """Returns a test for URLs or host names that have `text`, however either is spelt."""
    sought = spellings(text)

    def has_text(name: str) -> bool:
        plain = folded(name.encode().lower())
        return text.lower() in name.lower() or any(it in plain for it in sought)

    return has_text


def _name_has(store: Store, text: str) -> str:
    """Returns SQL that tests `name` for `text`, which is its one parameter."""
    if not text:
        return "? = ''"
    store.database.connection.create_function("is_spelt_so", 1, finder(text))
    is_encoded = "instr(name, '%') OR instr(name, 'xn--')"
    return f"(instr(lower(name), lower(?)) OR ({is_encoded}) AND is_spelt_so(name))"


def hosts(
    store: Store, text: str, order: HostOrder, reverse: bool, start: int, most: int
) -> tuple[int, list[HostFigures]]:
    """Returns how many hosts have `text` in their name, and a page of them."""
    table, matching = host_counts.table_of(store), f"FROM hosts WHERE {_name_has(store, text)}"
    columns = _host_columns(table)
    key = (columns | {"queued": "queued", "host": "name"})[order]
    direction = "ASC" if (order == "host") != reverse else "DESC"
    names = store.database.run(
        f"SELECT name {matching} ORDER BY {key} {direction}, name LIMIT ? OFFSET ?",
        *(text, most, start),
    )
    figures = f"SELECT {', '.join(columns.values())} FROM hosts WHERE name = ?"
    page = [
        HostFigures(
            store.queue_of(it),
            _commonest_trouble(store, table, it),
            _tls_notes(store, table, it),
            *store.database.run(figures, it)[0],
        )
        for (it,) in names
    ]
    return store.database.value(f"SELECT count(*) {matching}", text), page


def seeds(
    store: Store, text: str, only_problems: bool, start: int, most: int
) -> tuple[int, list[tuple[str, Finished | None]]]:
    """Returns how many seeds contain `text`, and a page of them by URL."""
    matching = f"FROM notes WHERE kind = '{SEED_METADATA}' AND {_name_has(store, text)}"
    if only_problems:
        cause = "SELECT cause FROM finished WHERE key = value ORDER BY id DESC"
        matching += f" AND ({cause}) NOT IN {('', *ASKED_FOR)}"
    rows = store.database.run(
        f"SELECT name, value {matching} ORDER BY name LIMIT ? OFFSET ?", text, most, start
    )
    last = store.last_outcomes([key for _, key in rows])
    page = [(url, last.get(key)) for url, key in rows]
    return store.database.value(f"SELECT count(*) {matching}", text), page


def largest_counts(store: Store, kind: str, most: int) -> list[tuple[str, UrlCount]]:
    rows = store.database.run(
        "SELECT name, urls, bytes, example FROM tallies WHERE kind = ? AND urls > 0 "
        "ORDER BY urls DESC, name LIMIT ?",
        kind,
        most,
    )
    return [(name, UrlCount(*rest)) for name, *rest in rows]


def with_causes(store: Store, before: int | None) -> tuple[Iterator[tuple[int, Finished]], int]:
    """Returns some last outcomes that have a cause, newest first, and a cursor: 0 at the end."""
    if before is None:
        before = store.database.value("SELECT coalesce(max(id), 0) + 1 FROM finished")
    first = max(0, before - MOST_ROWS_SCANNED)
    rows = store.database.run(
        f"SELECT id, entry FROM finished WHERE id >= ? AND id < ? AND {HAS_CAUSE} "
        "ORDER BY id DESC LIMIT ?",
        *(first, before, MOST_ROWS_DECODED),
    )
    page = ((number, msgpack.decode(entry, type=Finished)) for number, entry in rows)
    return page, rows[-1][0] if len(rows) == MOST_ROWS_DECODED else first


class Sought(NamedTuple):
    """Which outcomes and rejected links a list has."""

    outcome: Callable[[Outcome], object]
    link: Callable[[Rejection], object]
    link_sql: str
    """It holds for every such link, and spares decoding most others."""


GAPS = Sought(gap_in, gap_in_link, IS_REJECTED_GAP)
EXCLUDED_EMBEDS = Sought(is_excluded_embed, is_excluded_embed, may_be_rejected_by(EXCLUSIONS))


def outcomes(
    store: Store, sought: Sought, before: int | None, most: int
) -> tuple[list[Outcome], int]:
    """Returns a page of outcomes, newest first, and a cursor that is 0 at the end."""
    found = []
    page, cursor = with_causes(store, before)
    for number, finished in page:  # Most problems, such as a link's 404, are no gaps.
        if sought.outcome(finished.outcome):
            found.append(finished.outcome)
            if len(found) == most:
                return found, number
    return found, cursor


def links(store: Store, sought: Sought, after: bytes, most: int) -> tuple[list[Rejection], bytes]:
    """Returns a page of rejected links, and a cursor that is empty at the end."""
    edge = store.database.run(
        "SELECT key FROM rejected WHERE key > ? ORDER BY key LIMIT 1 OFFSET ?",
        after,
        MOST_ROWS_SCANNED,
    )
    last = edge[0][0] if edge else b""
    rows = store.database.rows(
        f"SELECT key, entry FROM rejected WHERE key > ? AND key <= ? AND {sought.link_sql} "
        "ORDER BY key",
        after,
        last or b"\xff" * 64,
    )
    found = []
    for decoded, (key, entry) in enumerate(rows, 1):
        if sought.link(link := msgpack.decode(entry, type=Rejection)):
            found.append(link)
        if len(found) == most or decoded == MOST_ROWS_DECODED:
            return found, key
    return found, last
