"""A sorted CDXJ index of the captures in archive files."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter

from msgspec.structs import astuple

from heritrixpy.job.files import Archive
from heritrixpy.logs.lines import Warn
from heritrixpy.replay.captures import IndexedCapture, Reading
from heritrixpy.util.errors import UsageError
from heritrixpy.util.tempdb import TempDatabase

COLUMNS = ", ".join(f'"{name}"' for name in IndexedCapture.__struct_fields__)
PLACES = ", ".join("?" * len(IndexedCapture.__struct_fields__))
ORIGINALS = """captures AS original WHERE original.url = it.original_url
    AND original.kind != 'revisit' AND it.digest IN (original.digest, '')"""
"""The captures that have the payload of the revisit `it`, where replay tools look for it."""

_WORSE_COPIES = (
    """DELETE FROM captures WHERE is_arc
        AND (url, time) IN (SELECT url, time FROM captures WHERE NOT is_arc)""",
    """DELETE FROM captures WHERE is_headless
        AND (url, time) IN (SELECT url, time FROM captures WHERE kind = 'resource')""",
)
_WITHOUT_ORIGINAL = f"""
    SELECT count(*), min(url) FROM captures AS it
    WHERE original_url != '' AND NOT EXISTS (SELECT 1 FROM {ORIGINALS})"""


def line_of(capture: IndexedCapture) -> str:
    entry = {
        "url": capture.url,
        "mime": "warc/revisit" if capture.kind == "revisit" else capture.mime or "unk",
        "status": str(capture.status or "-"),
        "digest": capture.digest or "-",
        "length": str(capture.length),
        "offset": str(capture.offset),
        "filename": capture.file,
    }
    if capture.method:
        entry |= {"method": capture.method, "requestBody": capture.request_body}
    return f"{capture.key} {capture.time} {json.dumps(entry)}\n"


class CdxjIndex:
    """Reads the files when it is made, and holds their captures in a temporary file.

    Of a capture that is in both formats it holds the WARC record, and of an HTTP/0.9 answer the
    resource record if there is one. `warn` is told of all that cannot be read.
    """

    def __init__(self, archives: list[Archive], warn: Warn) -> None:
        _check_names(archives)
        self.sources = list(archives)
        self.readable: list[Archive] = []
        self.seeds: set[str] = set()
        self.database = TempDatabase(f"captures ({COLUMNS})")
        for number, archive in enumerate(archives):
            reading = Reading(archive, number, warn)
            self.add(reading)
            self.seeds |= reading.seeds
            if reading.has_records:
                self.readable.append(archive)
                if archive.path.stat().st_size < (archive.committed or 0):
                    warn(f"{archive.path} has lost records: it had {archive.committed:,} bytes")
        for statement in _WORSE_COPIES:
            self.database.run(statement)

    def add(self, captures: Iterable[IndexedCapture]) -> None:
        self.database.load(f"INSERT INTO captures VALUES ({PLACES})", map(astuple, captures))

    def select(self, clauses: str, *values: object) -> Iterator[IndexedCapture]:
        rows = self.database.rows(f"SELECT * FROM captures {clauses}", *values)
        return (IndexedCapture(*row) for row in rows)

    def count(self, condition: str) -> int:
        return int(self.database.run(f"SELECT count(*) FROM captures WHERE {condition}")[0])

    def sort_by_url(self) -> None:
        """For look-ups. A crawl with no revisits is indexed without it, which saves a sort."""
        self.database.run("CREATE INDEX IF NOT EXISTS by_url ON captures (url, time)")

    def lines(self) -> Iterator[tuple[str, IndexedCapture]]:
        """In byte order."""
        for _, group in groupby(self.select("ORDER BY key, time"), attrgetter("key", "time")):
            yield from sorted(((line_of(it), it) for it in group), key=lambda pair: pair[0])

    def without_original(self) -> tuple[int, str]:
        """How many revisits cannot be replayed from these captures, and the URL of one."""
        if not self.count("original_url != ''"):
            return 0, ""
        self.sort_by_url()
        count, url = self.database.run(_WITHOUT_ORIGINAL)
        return count, url or ""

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
