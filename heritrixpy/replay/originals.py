"""Finding in earlier crawls the originals that an index's revisits need."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import astuple

from heritrixpy.archive.reader import Record, read_whole_records
from heritrixpy.job.files import Archive, archives_under
from heritrixpy.logs.lines import ignore
from heritrixpy.replay.captures import IndexedCapture, capture_in
from heritrixpy.replay.cdxj import COLUMNS, ORIGINALS, PLACES, CdxjIndex

_PREPARE = (
    f"""CREATE TABLE wanted AS SELECT DISTINCT original_url, original_time, digest
        FROM captures AS it WHERE original_url != '' AND NOT EXISTS (
            SELECT 1 FROM {ORIGINALS} AND it.original_time IN (original.time, ''))""",
    "CREATE INDEX wanted_by_url ON wanted (original_url)",
    f"CREATE TABLE near ({COLUMNS})",
    "CREATE INDEX near_by_url ON near (url)",
)
_FITS = "original_url = ? AND digest IN (?, '')"
# A date that was taken from another crawler's log may not be that of the record.
_TAKE_NEAREST = f"""
    INSERT INTO captures SELECT * FROM near WHERE rowid IN (
        SELECT (SELECT min(rowid) FROM near
                WHERE url = it.original_url AND it.digest IN (digest, ''))
        FROM wanted AS it WHERE NOT EXISTS (SELECT 1 FROM {ORIGINALS}))"""


def _unread(places: Iterable[Path], known: list[Archive]) -> Iterator[Archive]:
    seen = {it.listed.resolve() for it in known}
    for place in places:
        for archive in sorted(archives_under(place), key=lambda it: it.is_arc):
            if archive.listed.resolve() not in seen:
                seen.add(archive.listed.resolve())
                yield archive


def borrow_originals(index: CdxjIndex, places: Iterable[Path]) -> None:
    """Adds them to `index`. Each place is read only while some are still wanted."""
    run = index.database.run

    def read(number: int, record: Record) -> IndexedCapture | None:
        may_be = record.kind in ("response", "resource")
        if may_be and run("SELECT 1 FROM wanted WHERE original_url = ?", record.url):
            return capture_in(record, "", number)
        return None

    index.sort_by_url()
    for statement in _PREPARE:
        run(statement)
    archives = _unread(places, index.sources)
    while run("SELECT 1 FROM wanted") and (archive := next(archives, None)):
        its_read = partial(read, len(index.sources))
        index.sources.append(archive)
        for it in read_whole_records(archive.path, archive.committed, its_read, ignore):
            it.is_borrowed, it.is_page = True, False
            exact = f"FROM wanted WHERE {_FITS} AND original_time IN (?, '')"
            if run(f"SELECT 1 {exact}", it.url, it.digest, it.time):
                run(f"DELETE {exact}", it.url, it.digest, it.time)
                index.add([it])
            elif run(f"SELECT 1 FROM wanted WHERE {_FITS}", it.url, it.digest):
                run(f"INSERT INTO near VALUES ({PLACES})", *astuple(it))
    run(_TAKE_NEAREST)
