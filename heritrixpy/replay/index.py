"""The stored index of what one NAME replays, and the look-ups in it.

It is a cache: `indexer.py` can make all of it again from the jobs.
"""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, Self

from msgspec import msgpack
from msgspec.structs import replace

from heritrixpy.captures.capture import StoredCapture
from heritrixpy.replay.captures import IndexedCapture
from heritrixpy.urls.replay_key import replay_key
from heritrixpy.util import sqlite
from heritrixpy.util.text import counted

_OF_SUCCESSORS = (
    "ALTER TABLE captures ADD crawl",
    "ALTER TABLE captures ADD successor REFERENCES captures ON DELETE SET NULL",
    "CREATE INDEX by_crawl ON captures (crawl, key)",
    "CREATE INDEX by_successor ON captures (successor) WHERE successor IS NOT NULL",
    "CREATE TABLE crawls (id INTEGER PRIMARY KEY, name UNIQUE)",
    "CREATE TABLE judged (up_to)",
    "INSERT INTO judged VALUES (0)",
)


def _add_successors(connection: sqlite3.Connection) -> None:
    """The archives are read again, since the index does not know their crawls."""
    for table in ("captures", "seeds", "files", "places"):
        connection.execute(f"DELETE FROM {table}")
    for statement in _OF_SUCCESSORS:
        connection.execute(statement)


FORMAT = sqlite.SqliteFormat(
    "replay index",
    version=2,
    steps=[sqlite.Step(_add_successors)],
    application_id=b"HXRP",
    schema=f"""
    CREATE TABLE places (
        id INTEGER PRIMARY KEY, path UNIQUE, stamp DEFAULT '', seeds_stamp DEFAULT '',
        problem DEFAULT '');
    CREATE TABLE files (
        id INTEGER PRIMARY KEY, place REFERENCES places ON DELETE CASCADE, path,
        done DEFAULT 0, stamp DEFAULT '', problem DEFAULT '', UNIQUE (place, path));
    CREATE TABLE holders (id INTEGER PRIMARY KEY, path UNIQUE);
    CREATE TABLE captures (
        id INTEGER PRIMARY KEY AUTOINCREMENT, file REFERENCES files ON DELETE CASCADE,
        key, seconds, url, time, kind, status, mime, digest, offset, length, original_url,
        original_time, method, request_body, is_arc, first, last, holder, original);
    CREATE INDEX by_key ON captures (key, time);
    CREATE INDEX by_file ON captures (file);
    CREATE INDEX by_holder ON captures (holder) WHERE holder IS NOT NULL;
    CREATE TABLE seeds (
        url, place REFERENCES places ON DELETE CASCADE, PRIMARY KEY (url, place)) WITHOUT ROWID;
    CREATE INDEX by_place ON seeds (place);
    {"; ".join(_OF_SUCCESSORS)}""",
)
"""A place is a job, or a file or directory of archives. `done` is how far a file has been read.
A holder is a file that has a revisit's original. `first` and `last` are a 206's range.
A superseded capture has a `successor`, and `judged` has the last id for which that is known."""

NO_HOLDER = 0
"""The holder of a revisit whose original has not been found."""

_SELECT = """SELECT captures.id, place, first, last, original, holders.path, url, time, kind,
    status, mime, digest, files.path, offset, original_url, original_time, key, length, is_arc,
    method, request_body, successor
    FROM captures JOIN files ON files.id = file LEFT JOIN holders ON holders.id = holder"""
_NEAREST = 100


class Entry(NamedTuple):
    id: int
    place: int
    capture: IndexedCapture
    original: StoredCapture | None
    range: tuple[int, int] | None
    successor: int | None
    """The id of the capture that has superseded it."""

    @property
    def shown(self) -> StoredCapture:
        """The capture whose status and type a visitor gets."""
        return self.capture if self.capture.has_own_head else self.original or self.capture


def _entry(row: Sequence[Any]) -> Entry:
    id, place, first, last, packed, holder = row[:6]
    url, time, kind, status, mime, digest, file, offset, original_url, original_time = row[6:16]
    key, length, is_arc, method, body, successor = row[16:]
    capture = IndexedCapture(
        *(url, time, kind, status, mime, digest, os.fsdecode(file), offset),
        *("", original_url, original_time),
        key=key,
        source=place,
        listed_file=file.rpartition(b"/")[2].decode(errors="replace") or "-",
        listed_offset=offset,
        length=length,
        is_arc=is_arc,
        is_page=False,
        method=method,
        request_body=body,
    )
    original = None
    if packed:
        original = replace(StoredCapture(*msgpack.decode(packed)), file=os.fsdecode(holder))
    return Entry(id, place, capture, original, None if first is None else (first, last), successor)


def _once(entries: Iterator[Entry]) -> Iterator[Entry]:
    """Leaves out the copies: in ARC beside WARC, and an HTTP/0.9 response beside its resource."""
    for _, same in groupby(entries, attrgetter("capture.key", "capture.time")):
        group = list(same)
        best: dict[tuple[int, str], tuple[bool, bool]] = {}
        ranks = [(not it.capture.is_arc, it.capture.kind == "resource") for it in group]
        for it, rank in zip(group, ranks, strict=True):
            best[it.place, it.capture.url] = max(rank, best.get((it.place, it.capture.url), rank))
        for it, rank in zip(group, ranks, strict=True):
            if rank == best[it.place, it.capture.url]:
                yield it


def _is_redirect(entry: Entry) -> bool:
    return 300 <= entry.shown.status < 400


class ReplayIndex:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.run = connection.execute

    @classmethod
    @contextmanager
    def reading(cls, path: Path) -> Iterator[Self]:
        with sqlite.explained(path), closing(sqlite.open_readable(path, FORMAT)) as connection:
            yield cls(connection)

    def select(self, clauses: str, *values: object) -> Iterator[Entry]:
        return map(_entry, self.run(f"{_SELECT} {clauses}", values))

    def entry(self, id: int) -> Entry | None:
        return next(self.select("WHERE captures.id = ?", id), None)

    def between(self, start: str, end: str) -> Iterator[Entry]:
        """The entries whose keys are from `start` up to `end`, as in a CDXJ file."""
        return _once(self.select("WHERE key >= ? AND key < ? ORDER BY key, time", start, end))

    def nearest(self, key: str, url: str, seconds: float) -> list[Entry]:
        """The captures that can answer a request, the nearest in time first.

        A key stands for several URLs, such as /A and /a, and pywb would take any of them.
        A patch answers at the time of the capture that it has superseded. That capture itself is
        there only at its very second.
        """
        clauses = (
            "WHERE key = ?1 ORDER BY url != ?2, status = 206, abs(seconds - ?3), time LIMIT ?4"
        )
        found = [
            it
            for it in _once(self.select(clauses, key, url, seconds, _NEAREST))
            if it.capture.is_revisit or it.capture.status != 304  # It answers only its own request.
        ]
        own = [it for it in found if it.capture.url == url]
        # A redirect may lead to another URL of the same key.
        if not all(_is_redirect(it) for it in own if not it.successor):
            found = own
        found = [it for it in found if it.shown.status != 206] or found
        answers: dict[int, Entry] = {}
        for it in sorted(found, key=lambda it: (abs(it.capture.seconds - seconds), -it.id)):
            if not (successor := it.successor and self.entry(it.successor)):
                answers.setdefault(it.id, it)
                continue
            is_exact = it.capture.seconds == seconds != successor.capture.seconds
            if is_exact:
                answers.setdefault(it.id, it)
            if is_exact or successor.capture.time >= it.capture.time:
                answers.setdefault(successor.id, successor)
        return list(answers.values())

    def tries(self, crawl: int, key: str) -> list[Entry]:
        """The key's captures in one crawl, as they were written."""
        clauses = "WHERE crawl = ? AND key = ? ORDER BY +time, captures.id"
        return list(_once(self.select(clauses, crawl, key)))

    def part_with(self, part: Entry, position: int) -> Entry | None:
        """The 206 capture of the same URL that has the byte at `position`, and most after it."""
        clauses = """WHERE key = ?1 AND url = ?2 AND ?3 BETWEEN first AND last
            ORDER BY place != ?4, last DESC, abs(seconds - ?5)"""
        it = part.capture
        return next(self.select(clauses, it.key, it.url, position, part.place, it.seconds), None)

    def originals_for(self, revisit: StoredCapture) -> Iterator[StoredCapture]:
        """The captures that may have the revisit's payload, those of the named date first."""
        clauses, key = "WHERE key = ? AND url = ?", replay_key(revisit.original_url)
        values = key, revisit.original_url
        named = self.select(f"{clauses} AND time = ?", *values, revisit.original_time)
        others = self.select(f"{clauses} AND kind != 'revisit'", *values)
        return (it.capture for it in chain(named, others))

    def seeds(self, after: str, most: int) -> list[str]:
        query = "SELECT DISTINCT url FROM seeds WHERE url > ? ORDER BY url LIMIT ?"
        return [url for (url,) in self.run(query, [after, most])]

    def count(self, key: str) -> int:
        """How many dates the key has."""
        query = "SELECT count(DISTINCT time) FROM captures WHERE key = ?"
        return int(self.run(query, [key]).fetchone()[0])

    def problems(self, most: int) -> list[str]:
        """Says what the jobs have that cannot be replayed."""
        query = """SELECT problem FROM places WHERE problem != ''
            UNION ALL SELECT problem FROM files WHERE problem != ''"""
        found = [it for (it,) in self.run(query)]
        if more := len(found[most:]):
            found[most:] = [f"and {counted(more, 'more problem')}"]
        query = "SELECT count(*), min(url) FROM captures WHERE holder = ?"
        count, example = self.run(query, [NO_HOLDER]).fetchone()
        if count:
            found.append(
                f"{counted(count, 'revisit')} cannot be replayed, such as {example}; "
                "name the earlier crawl too, or put it back"
            )
        return found
