"""Matches records across all parts: revisits with originals, pages with renders, and copies."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from heritrixpy.archive.places import Place, open_archive
from heritrixpy.archive.reader import Damage, read_records
from heritrixpy.archive.render_records import PAGE_INFO, TEXT
from heritrixpy.captures.capture import JobCapture, StoredCapture, variant_of
from heritrixpy.captures.jobs import open_state, renders_of
from heritrixpy.captures.records import open_records, present_path
from heritrixpy.captures.store import Captures
from heritrixpy.export.batches import read_batches
from heritrixpy.export.entries import RENDER, Entry, Join, Located
from heritrixpy.export.places import can_seek
from heritrixpy.export.sources import Input
from heritrixpy.http.recorded_request import RecordedRequest
from heritrixpy.replay.superseded import NO_CRAWL, crawl_of, superseded
from heritrixpy.util import disk
from heritrixpy.util.errors import UnreadableRecord
from heritrixpy.util.tempdb import TempDatabase

_FIELDS = ", ".join(f'"{name}"' for name in Entry.__struct_fields__)
_STEP = 8192
_AT = "input, offset, length"
_IS_WHOLE = "kind IN ('response', 'resource')"
_HAS_PAYLOAD = f"{_IS_WHOLE} AND status != 304"
_COPIES = f"""
    SELECT it.rowid FROM entries AS it WHERE kind != '{RENDER}' AND EXISTS (
        SELECT 1 FROM entries INDEXED BY by_url
        WHERE url = it.url AND time = it.time AND input != it.input AND kind != '{RENDER}'
        AND (may_be_copy < it.may_be_copy
            OR (may_be_copy = it.may_be_copy AND input < it.input
                AND id = it.id AND digest = it.digest)))"""
# Ours has the very time of its page. Browsertrix's may be a little later, or earlier.
_NEAREST = f"""(
    SELECT rowid FROM (
        SELECT rowid, time, crawl = it.crawl AS is_near FROM entries
        WHERE url = it.url AND time {{0}} it.time AND kind != '{RENDER}' AND rowid NOT IN copies
            AND status NOT IN (301, 302, 303, 307, 308) AND (crawl = it.crawl OR time = it.time)
        ORDER BY time {{1}}, is_near DESC LIMIT 1))"""
_SHOWN = f"""
    SELECT coalesce({_NEAREST.format("<=", "DESC")}, {_NEAREST.format(">", "ASC")}), rowid
    FROM entries AS it WHERE kind = '{RENDER}'"""


class Catalog:
    """The entries of all parts, in a temporary file.

    `jobs` lead to originals that are not among the inputs. `scratch` is a directory for copies.
    """

    def __init__(self, inputs: Sequence[Input], jobs: list[Path], scratch: Path) -> None:
        self._inputs, self._scratch = inputs, scratch
        self._earlier = Captures(jobs) if jobs else None
        self._database = TempDatabase(
            f"entries (part, input, crawl, may_be_copy, {_FIELDS})",
            "copies (entry INTEGER PRIMARY KEY)",
            "shown (entry INTEGER, render INTEGER)",
        )
        self._spans: dict[int, tuple[int, int]] = {}
        self._seekable: dict[int, Place] = {}
        self._count = 0
        self._has_renders = False

    def close(self) -> None:
        self._database.close()
        if self._earlier:
            self._earlier.close()

    def add(self, part: int, number: int, listing: Path) -> None:
        """`number` is that of the part's input."""
        it, start = self._inputs[number], self._count
        places = ", ".join("?" * (4 + len(Entry.__struct_fields__)))
        for batch in read_batches(listing):
            rows = ((part, number, it.crawl, it.may_be_copy, *fields) for fields in batch)
            self._database.load(f"INSERT INTO entries VALUES ({places})", rows)
            self._count += len(batch)
        self._spans[part] = start + 1, self._count

    def match(self) -> None:
        """Call it once, when every part has been added."""
        run = self._database.run
        kinds = {kind for (kind,) in self._database.rows("SELECT DISTINCT kind FROM entries")}
        self._has_renders = RENDER in kinds
        if self._inputs[1:] or kinds & {RENDER, "revisit"}:
            run("CREATE INDEX by_url ON entries (url, time)")
            run(f"INSERT INTO copies {_COPIES}")
        if "revisit" in kinds:
            run("CREATE INDEX by_id ON entries (id)")
            run(f"CREATE INDEX by_digest ON entries (digest, url, time) WHERE {_IS_WHOLE}")
        if self._has_renders:
            run(f"INSERT INTO shown {_SHOWN}")
        run("CREATE INDEX by_entry ON shown (entry)")

    def leave_out_superseded(self) -> None:
        """Treats as copies the captures that replay passes over. Call it after `match`."""
        for number, _ in superseded(self._repeated()):
            self._database.run("INSERT INTO copies VALUES (?)", number)

    def _repeated(self) -> Iterator[tuple[str, dict[int, StoredCapture]]]:
        """Yields the captures of each request that one job has made more than once."""
        database, places = self._database, (it.source.place for it in self._inputs)
        files = {number: str(it) for number, it in enumerate(places) if isinstance(it, Path)}
        database.run("CREATE TABLE jobs (input INTEGER PRIMARY KEY, job)")
        rows = ((number, crawl_of(file)) for number, file in files.items())
        database.load("INSERT INTO jobs VALUES (?, ?)", rows)
        query = f"""SELECT job, group_concat(entries.rowid) FROM entries JOIN jobs USING (input)
            WHERE job != ? AND kind != '{RENDER}' AND entries.rowid NOT IN copies
            GROUP BY job, url HAVING count(*) > 1"""
        for job, numbers in database.rows(query, NO_CRAWL):
            requests = defaultdict[str, dict[int, StoredCapture]](dict)
            query = f"""SELECT rowid, input, {_FIELDS} FROM entries
                WHERE rowid IN ({numbers}) ORDER BY time, rowid"""
            for number, input, *fields in database.rows(query):
                capture = replace(Entry(*fields).as_stored(), file=files[input])
                with suppress(UnreadableRecord, OSError):  # The second pass reports it.
                    requests[_variant(capture)][number] = capture
            yield from ((job, it) for it in requests.values())

    def joins(self, part: int, with_renders: bool) -> dict[int, Join]:
        """What a part's captures need from elsewhere, by their offsets."""
        query = f"""SELECT rowid, rowid IN copies, {_FIELDS} FROM entries
            WHERE rowid BETWEEN ? AND ? AND (kind = 'revisit' OR rowid IN copies
                OR EXISTS (SELECT 1 FROM shown WHERE entry = entries.rowid))"""
        joins = {}
        for number, is_copy, *fields in self._database.rows(query, *self._spans[part]):
            entry = Entry(*fields)
            if is_copy:
                joins[entry.offset] = Join(is_copy=True)
                continue
            join = self._original(entry, with_renders) if entry.kind == "revisit" else Join()
            joins[entry.offset] = join._replace(renders=self._renders(number) or join.renders)
        return joins

    def _located(self, number: int, offset: int, length: int) -> Located:
        place = self._inputs[number].source.place
        if number not in self._seekable:
            self._seekable[number] = place if can_seek(place) else self._unpacked(number)
        return Located(place, offset, length, self._seekable[number])

    def _unpacked(self, number: int) -> Path:
        """Without this copy, each look-up would inflate the file from its start."""
        it = self._inputs[number]
        path = self._scratch / f"{sha256(ascii(it).encode()).hexdigest()[:32]}.unpacked"
        if not path.exists():
            with disk.replacing(path) as copy, open_archive(it.source.place) as file:
                copy.writelines(_up_to_damage(file))
        return path

    def _renders(self, entry: int) -> tuple[Located, ...]:
        if not self._has_renders:
            return ()
        query = f"""SELECT {_AT} FROM shown JOIN entries ON entries.rowid = render
            WHERE entry = ? ORDER BY render"""
        return tuple(self._located(*it) for it in self._database.rows(query, entry))

    def _first(self, condition: str, *values: object) -> Join | None:
        query = f"SELECT rowid, {_AT} FROM entries WHERE {_HAS_PAYLOAD} AND {condition} LIMIT 1"
        found = self._database.run(query, *values)
        return found and Join(False, self._located(*found[1:]), self._renders(found[0]))

    def _original(self, revisit: Entry, with_renders: bool) -> Join:
        """Tools name an original by its id, by its URL and date, or by its digest alone."""
        id, url, time = revisit.original_id, revisit.original_url, revisit.original_time
        digest = revisit.digest
        found = self._first("id = ?", id) if id else None
        if digest:
            found = found or self._first("(digest, url, time) = (?, ?, ?)", digest, url, time)
            found = found or self._first("digest = ? AND url = ?", digest, url)
        # A digest of another algorithm cannot be compared.
        is_by_digest = digest and revisit.is_by_digest
        if time and not found:
            algorithm = digest[: digest.find(":") + 1] if is_by_digest else None
            differs = "? IS NOT substr(digest, 1, instr(digest, ':'))"
            found = self._first(f"url = ? AND time = ? AND {differs}", url, time, algorithm)
        if is_by_digest and not found:
            # Another page with the same bytes may have shown something else.
            found = (it := self._first("digest = ?", digest)) and it._replace(renders=())
        found = found or self._in_earlier_crawl(revisit, with_renders)
        if not (found or is_by_digest or time or id):
            latest = "url = ? AND time <= ? AND status = 200 ORDER BY time DESC"
            found = self._first(latest, url, revisit.time)
        return found._replace(renders=found.renders * (url == revisit.url)) if found else Join()

    def _in_earlier_crawl(self, revisit: Entry, with_renders: bool) -> Join | None:
        if not self._earlier:
            return None
        original = self._earlier.original(revisit.as_stored())
        if not (original and (path := present_path(original.file))):
            return None
        renders = tuple(_renders_in_job(original)) if with_renders else ()
        return Join(False, Located(path, original.offset, 0, path), renders)


def _variant(capture: StoredCapture) -> str:
    """Tells a URL's GET from its POSTs."""
    with open_records(capture) as records:
        request = next((it for it in records if it.kind == "request"), None)
        return variant_of(RecordedRequest(request.blocks()).spec(capture.url)) if request else ""


def _up_to_damage(file: BinaryIO) -> Iterator[bytes]:
    with suppress(OSError):  # The first pass has reported it.
        while block := file.read(_STEP):
            yield block


def _renders_in_job(capture: StoredCapture) -> Iterator[Located]:
    if not isinstance(capture, JobCapture):
        return
    job = Path(capture.file).parent.parent
    with open_state(job) as store:
        places = [place for _, place in renders_of(job, store, capture.finished)]
    for place in places:
        names = [prefix + capture.url + place.route for prefix in (PAGE_INFO, TEXT)]
        if path := present_path(place.file):
            with suppress(Damage):  # What follows may be the unfinished end of a growing file.
                for record in islice(read_records(path, place.offset), len(names)):
                    if record.url in names:
                        yield Located(path, record.offset, record.finish(), path)
