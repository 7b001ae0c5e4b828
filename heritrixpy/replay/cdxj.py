"""A sorted CDXJ index of the captures in archive files."""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, cast

from msgspec.structs import astuple

from heritrixpy.archive.parts import (
    Done,
    PartReader,
    Source,
    is_small,
    map_parts,
    parts_of,
    same_files,
)
from heritrixpy.captures.archives import ArchiveIndex, distinct_archives
from heritrixpy.captures.capture import StoredCapture
from heritrixpy.captures.originals import find_original
from heritrixpy.captures.records import open_records
from heritrixpy.job.files import Archive
from heritrixpy.logs.lines import Warn, ignore
from heritrixpy.model import RequestSpec
from heritrixpy.replay.captures import ArchiveReader, IndexedCapture, capture_in
from heritrixpy.replay.superseded import crawl_of, superseded
from heritrixpy.util.errors import UsageError
from heritrixpy.util.tempdb import TempDatabase
from heritrixpy.util.workers import Workers

_COLUMNS = ", ".join(f'"{name}"' for name in IndexedCapture.__struct_fields__)
_PLACES = ", ".join("?" * len(IndexedCapture.__struct_fields__))
_INSERT = f"INSERT INTO captures VALUES ({_PLACES})"
_DROP_DUPLICATES = (
    """DELETE FROM captures WHERE is_arc
        AND (url, time) IN (SELECT url, time FROM captures WHERE NOT is_arc)""",
    """DELETE FROM captures WHERE is_headless
        AND (url, time) IN (SELECT url, time FROM captures WHERE kind = 'resource')""",
)


def line_of(capture: IndexedCapture) -> str:
    entry = {
        "url": capture.url,
        "mime": "warc/revisit" if capture.is_revisit else capture.mime or "unk",
        "status": str(capture.status or "-"),
        "digest": capture.digest or "-",
        "length": str(capture.length),
        "offset": str(capture.listed_offset),
        "filename": capture.listed_file,
    }
    if capture.copy_status:
        entry |= {"mime": capture.copy_mime or "unk", "status": str(capture.copy_status)}
    if capture.method:
        entry |= {"method": capture.method, "requestBody": capture.request_body}
    return f"{capture.key} {capture.time} {json.dumps(entry)}\n"


class _Indexed(NamedTuple):
    rows: list[tuple[object, ...]]
    seeds: set[str]
    has_records: bool
    warnings: list[str]


def _index_part(reader: PartReader) -> _Indexed:
    listed = cast(Path, reader.part.source.place)
    captures = ArchiveReader(Archive(listed), reader.part.number, reader.scan)
    rows = [astuple(it) for it in captures]
    return _Indexed(rows, captures.seeds, captures.has_records, reader.warnings)


class CdxjIndex:
    """The captures of some archives, read at once into a temporary file.

    A WARC record is preferred to the same capture in an ARC file, and a resource record to the
    HTTP/0.9 response that it repeats. `warn` is told of all that cannot be read.
    """

    def __init__(self, archives: list[Archive], warn: Warn, workers: Workers | None = None) -> None:
        """Without `workers`, the archives are read in this process."""
        _check_names(archives)
        self._archives = archives
        self.readable: list[Archive] = []
        self.seeds: set[str] = set()
        self.database = TempDatabase(f"captures ({_COLUMNS})")
        sources = [Source(it.listed, it.committed) for it in archives]
        if workers:
            workers.start(lambda: [same_files(sources)], inline=is_small(sources))
        results = map_parts(workers or Workers(), _index_part, parts_of(sources))
        for number, parts in groupby(results, attrgetter("part.number")):
            archive = archives[number]
            if sum(self._add_part(it, warn) for it in parts):
                self.readable.append(archive)
                if archive.size < (archive.committed or 0):
                    warn(f"{archive.path} has lost records: it had {archive.committed:,} bytes")
        for statement in _DROP_DUPLICATES:
            self.database.run(statement)

    def _add_part(self, done: Done, warn: Warn) -> bool:
        """Returns whether the part has a whole record."""
        if done.is_lost:
            warn(f"{done.part.source.place}, offset {done.begin}: {done.loss}")
        if not done.value:
            return False
        indexed: _Indexed = done.value
        for warning in indexed.warnings:
            warn(warning)
        self.database.load(_INSERT, indexed.rows)
        self.seeds |= indexed.seeds
        return indexed.has_records

    def add(self, captures: Iterable[IndexedCapture]) -> None:
        self.database.load(_INSERT, map(astuple, captures))

    def select(self, clauses: str, *values: object) -> Iterator[IndexedCapture]:
        rows = self.database.rows(f"SELECT * FROM captures {clauses}", *values)
        return (IndexedCapture(*row) for row in rows)

    def count(self, condition: str) -> int:
        return int(self.database.run(f"SELECT count(*) FROM captures WHERE {condition}")[0])

    def captures(self, request: RequestSpec) -> Iterator[IndexedCapture]:
        return self.select("WHERE url = ? ORDER BY rowid", request.url)

    def sort_by_url(self) -> None:
        """Prepares for look-ups. A crawl with no revisits is indexed without this sort."""
        self.database.run("CREATE INDEX IF NOT EXISTS by_url ON captures (url, time)")

    def revisits(self) -> Iterator[IndexedCapture]:
        """Yields the captures that replay only with another record's payload."""
        if self.count("kind = 'revisit'"):
            self.sort_by_url()
        return (it for it in self.select("WHERE kind = 'revisit'") if it.needs_original)

    def borrow_originals(self, places: Iterable[Path]) -> None:
        """Adds the originals that the revisits need. `places` are read only as far as needed."""
        with closing(ArchiveIndex(distinct_archives(places, self._archives), ignore)) as earlier:
            for revisit in self.revisits():
                original = find_original(revisit, [self, earlier])
                if original and not isinstance(original, IndexedCapture):
                    with open_records(original) as records:
                        capture = capture_in(next(records), original.file)
                    capture.is_borrowed, capture.is_page = True, False
                    self.add([capture])

    def _repeated(self) -> Iterator[tuple[str, dict[int, StoredCapture]]]:
        """Yields the captures of each request that one crawl has made more than once."""
        self.database.run("CREATE TABLE crawls (source INTEGER PRIMARY KEY, crawl)")
        rows = enumerate(crawl_of(str(it.listed)) for it in self._archives)
        self.database.load("INSERT INTO crawls VALUES (?, ?)", rows)
        query = """SELECT crawl, group_concat(captures.rowid) FROM captures
            JOIN crawls USING (source)
            WHERE NOT is_borrowed GROUP BY crawl, url, key HAVING count(*) > 1"""
        for crawl, ids in self.database.rows(query):
            query = f"SELECT rowid, * FROM captures WHERE rowid IN ({ids}) ORDER BY time, rowid"
            yield crawl, {id: IndexedCapture(*row) for id, *row in self.database.rows(query)}

    def leave_out_superseded(self) -> None:
        """For viewers, which take whichever line is nearest. Call it after `borrow_originals`."""
        mark = "UPDATE captures SET is_superseded = 1, is_page = 0 WHERE"
        for id, _ in superseded(self._repeated()):
            self.database.run(f"{mark} rowid = ?", id)
        # An earlier crawl's original may be nearer to a page than the patch of its URL is.
        self.database.run(
            f"{mark} is_borrowed AND url IN (SELECT url FROM captures WHERE is_superseded)"
        )

    def lines(self) -> Iterator[tuple[str, IndexedCapture]]:
        """Yields the lines in byte order, each with its capture."""
        listed = self.select("WHERE NOT is_superseded ORDER BY key, time")
        for _, group in groupby(listed, attrgetter("key", "time")):
            yield from sorted(((line_of(it), it) for it in group), key=lambda pair: pair[0])

    def without_original(self) -> tuple[int, str]:
        """Returns how many revisits cannot be replayed from these captures, and one's URL."""
        count, example = 0, ""
        for revisit in self.revisits():
            if not find_original(revisit, [self]):
                count, example = count + 1, min(example or revisit.url, revisit.url)
        return count, example

    def close(self) -> None:
        self.database.close()


def _check_names(archives: list[Archive]) -> None:
    first: dict[str, Archive] = {}
    for archive in archives:
        if (other := first.setdefault(archive.name, archive)) is not archive:
            raise UsageError(
                f"{other.listed} and {archive.listed} have the same name, and replay tools know "
                "a file by its name alone; rename one"
            )
