"""Brings a replay index up to what its jobs have committed. It reads only what is new.

A file's captures and the offset up to which it has been read are stored in one transaction, so an
update that is cut off loses at most that file's work. The jobs are only read.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import astuple

from heritrixpy.archive.files import FORMATS, OPEN
from heritrixpy.archive.places import is_stored
from heritrixpy.captures.archives import scan_of
from heritrixpy.captures.jobs import capture_of, has_mark, has_state, open_state, outcomes
from heritrixpy.captures.records import open_response
from heritrixpy.job.directory import Job, in_use, is_job
from heritrixpy.job.files import Archive, closed_archives
from heritrixpy.job.paths import JobPaths
from heritrixpy.logs.lines import Warn
from heritrixpy.replay.captures import ArchiveReader, IndexedCapture
from heritrixpy.replay.index import FORMAT, NO_HOLDER
from heritrixpy.replay.originals import OriginalFinder
from heritrixpy.replay.ranges import range_sent
from heritrixpy.replay.sources import Sources
from heritrixpy.replay.successors import note_successors
from heritrixpy.replay.superseded import crawl_of
from heritrixpy.urls.replay_key import replay_key
from heritrixpy.util import sqlite
from heritrixpy.util.errors import CrawlError, UnreadableRecord, explain
from heritrixpy.util.progress import ProgressListener

_INSERT = f"INSERT INTO captures VALUES (NULL, {'?, ' * 19}NULL, ?, NULL)"
_GROWING = "growing"
"""The stamp of a file that was not yet closed."""
_SETTLED_SECONDS = 2
"""A file that changed more recently may change again, and keep its time."""


class _File(NamedTuple):
    id: int
    done: int
    stamp: str


def _stamp(*paths: Path) -> str:
    """Differs once any of the files has changed. Empty if they may be changing now."""
    parts = []
    for path in paths:
        with suppress(FileNotFoundError):
            about = path.stat()
            if not about.st_size:  # Even a reader of the state leaves an empty log.
                continue
            if abs(time.time() - about.st_mtime) < _SETTLED_SECONDS:
                return ""
            parts.append(f"{path.name} {about.st_size} {about.st_mtime_ns}")
    return " ".join(parts)


def _job_stamp(job: Path) -> str:
    paths = JobPaths(job)
    if not has_state(job) or in_use(job):
        return ""
    directories = (job / it.directory for it in FORMATS.values())
    return _stamp(paths.frontier, Path(f"{paths.frontier}-wal"), paths.seeds, *directories)


def _is_private(job: Path) -> bool:
    state = JobPaths(job).state
    return state.is_dir() and not os.access(state, os.R_OK | os.X_OK)


def _archives(place: Path, warn: Warn) -> list[Archive]:
    if _is_private(place):  # A closed archive is whole without the state.
        if any(place.glob(f"*arcs/*{OPEN}")):
            warn(f"{place} is another user's job, so its unclosed files are left out")
        return list(map(Archive, closed_archives(place)))
    has_begun = has_state(place) or not is_job(place) or bool(closed_archives(place))
    return Sources([place], warn).archives if has_begun else []


def _archive_stamp(archive: Archive, known: _File | None) -> str:
    if not archive.is_closed:
        return _GROWING
    try:
        return str(archive.path.stat().st_mtime_ns)
    except FileNotFoundError:  # It has been moved to S3, unchanged.
        return known.stamp if known and known.stamp != _GROWING else "uploaded"


def _row(file: int, crawl: int, it: IndexedCapture) -> tuple[object, ...]:
    first = last = None
    if it.status == 206 and it.file:
        # Replay names the damage when the record is asked for.
        with suppress(UnreadableRecord), open_response(it, it) as response:
            first, last, _ = range_sent(response.headers) or (None, None, None)
    return (
        *(file, it.key, it.seconds, it.url, it.time, it.kind, it.status, it.mime, it.digest),
        *(it.offset, it.length, it.original_url, it.original_time, it.method, it.request_body),
        *(it.is_arc, first, last, NO_HOLDER if it.needs_original else None, crawl),
    )


def _open(path: Path) -> sqlite3.Connection:
    """An index that cannot be opened is made anew."""
    try:
        connection = sqlite.open_writable(path, FORMAT)
    except (sqlite3.Error, CrawlError):
        with sqlite.creating(path, FORMAT, private=True):
            pass
        connection = sqlite.open_writable(path, FORMAT)
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA foreign_keys = ON")
    return connection


class Indexer:
    """Writes the index at `path`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.originals = OriginalFinder()

    def update(self, places: Sequence[Path], listener: ProgressListener) -> None:
        """Makes the index that of `places`, which are jobs, archives or directories of those."""
        with sqlite.explained(self._path), closing(_open(self._path)) as connection:
            _Update(connection, listener, self.originals.check_all).run(places)
            note_successors(connection, listener)
            self.originals.find(connection, places, listener)


class _Update:
    """`on_change` is called when a place is added, or a place or a file is removed."""

    def __init__(
        self,
        connection: sqlite3.Connection,
        listener: ProgressListener,
        on_change: Callable[[], None],
    ) -> None:
        self._connection, self._run = connection, connection.execute
        self._listener, self._on_change = listener, on_change
        self._read = 0

    def run(self, places: Sequence[Path]) -> None:
        wanted = {os.fsencode(it): it for it in places}
        stored = {it[0]: it[1:] for it in self._run("SELECT path, id, stamp FROM places")}
        for name in stored.keys() - wanted.keys():
            self._run("DELETE FROM places WHERE path = ?", [name])
            self._on_change()
        for name, path in wanted.items():
            id, stamp = stored.get(name) or (self._add_place(name), "")
            self._update_place(id, path, stamp)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._connection:
            self._run("BEGIN IMMEDIATE")
            yield

    def _add_place(self, name: bytes) -> int:
        self._on_change()
        return self._run("INSERT INTO places (path) VALUES (?)", [name]).lastrowid or 0

    def _update_place(self, id: int, path: Path, known: str) -> None:
        problems: list[str] = []
        try:
            is_private = _is_private(path)
            stamp = "" if is_private else _job_stamp(path)
            if stamp and stamp == known:
                return
            self._update_files(id, _archives(path, problems.append))
            if JobPaths(path).seeds.exists():
                self._update_seeds(id, path)
            if (
                not is_private
                and has_state(path)
                and Job(path).settings.base.archive.format == "arc"
            ):
                self._read_unrecorded(id, path)
        except (CrawlError, OSError) as error:
            stamp = ""
            problems.append(explain(error))
        statement = "UPDATE places SET stamp = ?, problem = ? WHERE id = ?"
        self._run(statement, [stamp, _storable("; ".join(problems)), id])

    def _update_files(self, place: int, archives: list[Archive]) -> None:
        listed = {os.fsencode(it.listed.with_name(it.name)): it for it in archives}
        query = "SELECT path, id, done, stamp FROM files WHERE place = ? AND length(path)"
        stored = {name: _File(*rest) for name, *rest in self._run(query, [place])}
        for name in stored.keys() - listed.keys():
            self._forget(stored[name])
        for name, archive in listed.items():
            self._update_file(place, name, archive, stored.get(name))

    def _forget(self, file: _File) -> None:
        self._run("DELETE FROM files WHERE id = ?", [file.id])
        self._on_change()

    def _add_file(self, place: int, name: bytes) -> _File:
        added = self._run("INSERT INTO files (place, path) VALUES (?, ?)", [place, name])
        return _File(added.lastrowid or 0, 0, "")

    def _update_file(self, place: int, name: bytes, archive: Archive, file: _File | None) -> None:
        size, stamp = archive.size, _archive_stamp(archive, file)
        end = min(size, archive.committed or size)
        if file and (file.done, file.stamp) == (end, stamp):
            return
        with self._transaction():
            if file and (file.stamp != _GROWING or end < file.done):  # It was replaced or cut.
                self._forget(file)
                file = None
            file, problems = file or self._add_file(place, name), list[str]()
            if size < (archive.committed or 0):
                problems.append(
                    f"{archive.path} has lost records: it had {archive.committed:,} bytes"
                )
            scan = scan_of(Archive(archive.listed, end), problems.append, file.done)
            reader = ArchiveReader(archive, place, scan)
            self._add_captures(file, archive.listed, reader)
            if not archive.is_closed and archive.committed is None:
                # Another program is writing it, and may be in the middle of a record.
                end, problems = max(file.done, reader.end), []
            elif problems and not is_stored(archive.listed):
                raise CrawlError(problems[0])  # It was closed or moved just now. Try again.
            if not JobPaths(archive.listed.parent.parent).seeds.exists():
                self._add_seeds(place, reader.seeds)
            statement = """UPDATE files SET done = ?, stamp = ?, problem = coalesce(?, problem)
                WHERE id = ?"""
            self._run(
                statement, [end, stamp, _storable(problems[0]) if problems else None, file.id]
            )

    def _add_captures(self, file: _File, path: Path, captures: Iterable[IndexedCapture]) -> None:
        name = crawl_of(str(path))
        self._run("INSERT OR IGNORE INTO crawls (name) VALUES (?)", [name])
        (crawl,) = self._run("SELECT id FROM crawls WHERE name = ?", [name]).fetchone()

        def rows() -> Iterator[tuple[object, ...]]:
            for capture in captures:
                self._read += 1
                self._listener.tick("records indexed", self._read)
                yield _row(file.id, crawl, capture)

        self._connection.executemany(_INSERT, rows())

    def _read_unrecorded(self, place: int, job: Path) -> None:
        """Adds the revisits of a job that writes only ARC. That format has no record for them."""
        query = "SELECT id, done, stamp FROM files WHERE place = ? AND NOT length(path)"
        with open_state(job) as store, self._transaction():
            file = next((_File(*it) for it in self._run(query, [place])), None)
            if file and not has_mark(store, (file.done, float(file.stamp))):
                self._forget(file)
                file = None
            file = file or self._add_file(place, b"")
            done, logged = file.done, float(file.stamp or 0)

            def revisits() -> Iterator[IndexedCapture]:
                nonlocal done, logged
                for done, finished in outcomes(store, file.done):  # noqa: B007
                    logged = finished.logged
                    if finished.outcome.is_duplicate and not finished.file:
                        *known, _ = astuple(capture_of(job, finished))
                        key = replay_key(finished.outcome.uri.url)
                        yield IndexedCapture(*known, key, place, "", 0, 0, True, False)  # type: ignore[call-arg]

            self._add_captures(file, job / FORMATS["arc"].directory / "-", revisits())
            statement = "UPDATE files SET done = ?, stamp = ? WHERE id = ?"
            self._run(statement, [done, repr(logged), file.id])

    def _add_seeds(self, place: int, urls: Iterable[str]) -> None:
        rows = ((it, place) for it in urls)
        self._connection.executemany("INSERT OR IGNORE INTO seeds VALUES (?, ?)", rows)

    def _update_seeds(self, place: int, job: Path) -> None:
        stamp = _stamp(JobPaths(job).seeds)
        query = "SELECT 1 FROM places WHERE id = ? AND seeds_stamp = ?"
        if stamp and self._run(query, [place, stamp]).fetchone():
            return
        with self._transaction():
            self._run("DELETE FROM seeds WHERE place = ?", [place])
            self._add_seeds(place, (it.url for it in Job(job).seeds.seeds))
            self._run("UPDATE places SET seeds_stamp = ? WHERE id = ?", [stamp, place])


def _storable(message: str) -> str:
    return message.encode(errors="replace").decode()
