"""The SQLite file behind a frontier: its tables, its version, and statements of many rows."""

import errno
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec import DecodeError

from heritrixpy.util import disk
from heritrixpy.util.errors import CrawlError, DamagedState
from heritrixpy.util.tempdb import require_sqlite

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"HxPy")
_MOST_ROWS = 512
_ERRNOS = {
    sqlite3.SQLITE_FULL: errno.ENOSPC,
    sqlite3.SQLITE_IOERR: errno.EIO,
    sqlite3.SQLITE_CANTOPEN: errno.EIO,
}

# Otherwise sqlite3 searches for an adapter for each BLOB, which doubles the cost of binding it.
sqlite3.register_adapter(bytes, bytes)

_SCHEMA = f"""
BEGIN;
CREATE TABLE hosts (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    queued INTEGER NOT NULL DEFAULT 0,
    wake REAL,
    held INTEGER NOT NULL DEFAULT 0,
    abandoned INTEGER NOT NULL DEFAULT 0,
    state BLOB NOT NULL DEFAULT x''
);
CREATE INDEX hosts_waiting ON hosts (wake) WHERE NOT held AND queued > 0;
CREATE TABLE queue (
    host INTEGER, ticket INTEGER, entry BLOB NOT NULL, PRIMARY KEY (host, ticket)
) WITHOUT ROWID;
CREATE TABLE seen (key BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE guesses (key BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE finished (
    id INTEGER PRIMARY KEY,
    key BLOB NOT NULL,
    latest INTEGER NOT NULL DEFAULT 1,
    cause TEXT NOT NULL,
    entry BLOB NOT NULL
);
CREATE INDEX finished_keys ON finished (key);
CREATE TABLE rejected (
    key BLOB PRIMARY KEY, embed INTEGER NOT NULL, entry BLOB NOT NULL
) WITHOUT ROWID;
CREATE TABLE notes (kind TEXT, name TEXT, value BLOB NOT NULL, PRIMARY KEY (kind, name));
CREATE TABLE tallies (
    kind TEXT, name TEXT, urls INTEGER, bytes INTEGER, example TEXT, PRIMARY KEY (kind, name)
) WITHOUT ROWID;
CREATE TABLE counts (discovered INTEGER, queued INTEGER, tickets INTEGER);
INSERT INTO counts VALUES (0, 0, 0);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


def _damaged(what: str, how: str) -> DamagedState:
    return DamagedState(
        f"{what} is damaged ({how}); go back with --checkpoint latest, or start a new "
        "job with --recover and this one's logs/recover.gz"
    )


@contextmanager
def decoding() -> Iterator[None]:
    """SQLite keeps no checksums, so damage within a row shows only when that is decoded."""
    try:
        yield
    except (DecodeError, UnicodeDecodeError) as error:
        raise _damaged("the job's state", str(error)) from error


def _create(path: Path) -> None:
    """It appears whole, so a file without our tables is damage and never a new job."""
    draft = path.with_name(f".{path.name}.empty")  # SQLite 3.35 cannot serialize from memory.
    disk.create_private(draft)
    try:
        with closing(sqlite3.connect(draft)) as empty:
            empty.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {_SCHEMA}")
        content = bytearray(draft.read_bytes())
    finally:
        draft.unlink()
    content[18:20] = b"\2\2"  # WAL from the start: switching to it would need a rollback journal.
    replace_database(path, None)
    # It will hold cookies. SQLite gives the -wal and -shm files the same mode.
    disk.replace_file(path, bytes(content), private=True)


def replace_database(path: Path, new: Path | None) -> None:
    """SQLite would replay a log that was left behind into whatever file takes the name."""
    for leftover in ("-wal", "-shm"):
        path.with_name(path.name + leftover).unlink(missing_ok=True)
    if new:
        disk.sync_path(new)
        disk.rename(new, path)
    else:
        path.unlink(missing_ok=True)


class StateDatabase:
    def __init__(self, path: Path, writable: bool) -> None:
        require_sqlite()
        self.path = path
        mode = "rw" if writable else "ro"
        # Even a reader makes files beside it, which it cannot do on read-only storage.
        has_log = path.with_name(f"{path.name}-wal").exists()
        if not (writable or has_log or os.access(path.parent, os.W_OK)):
            mode += "&immutable=1"
        with self._explained():
            if writable and not path.exists():
                _create(path)
            elif path.exists() and not os.access(path, os.R_OK):  # SQLite would not say why.
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
            self.connection = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode={mode}",
                uri=True,
                isolation_level=None,
                check_same_thread=False,
                cached_statements=256,
                timeout=60,
            )
        try:
            self._prepare(writable)
        except BaseException:
            self.connection.close()
            raise

    def _prepare(self, writable: bool) -> None:
        self._check_version()
        self.run("PRAGMA cache_size = -16000")
        if writable:
            self.run("PRAGMA fullfsync = ON")  # For macOS, as in disk.sync.
            self.run("PRAGMA journal_mode = WAL")
            self.run("PRAGMA synchronous = FULL")

    def _check_version(self) -> None:
        if self.value("PRAGMA application_id") != _APPLICATION_ID:
            raise self._damaged("it is not the state of a job")
        if (version := self.value("PRAGMA user_version")) != FORMAT_VERSION:
            raise CrawlError(
                f"{self.path} has format version {version}, and this heritrixpy reads "
                f"{FORMAT_VERSION}; use the release that wrote it, or a later one"
            )

    def _damaged(self, how: str) -> DamagedState:
        return _damaged(str(self.path), how)

    def copy_to(self, path: Path) -> None:
        """As of the read transaction that is open. The copy is one file, with no log beside it."""
        disk.create_private(path)
        with self._explained(), closing(sqlite3.connect(path)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            self.connection.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in _ERRNOS:
                raise OSError(_ERRNOS[code], str(error), str(self.path)) from error
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise self._damaged(str(error)) from error
            raise CrawlError(f"{self.path}: {error}") from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._explained(), self.connection:
            self.connection.execute("BEGIN IMMEDIATE")
            yield

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._explained():
            return self.connection.execute(statement, values).fetchall()

    def rows(self, statement: str, *values: object) -> Iterator[Any]:
        with self._explained():
            # Left unfinished, `yield from` would close the cursor after its connection.
            for row in self.connection.execute(statement, values):  # noqa: UP028
                yield row

    def value(self, statement: str, *values: object) -> Any:
        return self.run(statement, *values)[0][0]

    def run_with(
        self, statement: str, rows: Sequence[Sequence[object]], *after: object
    ) -> list[Any]:
        """Run `statement` with `rows` as the VALUES list at its {}, and `after` at later marks.

        Unlike executemany, this gives up the interpreter lock once for hundreds of rows. The
        lists come in powers of two so that the prepared statements are reused.
        """
        results, at = [], 0
        while left := len(rows) - at:
            count = min(_MOST_ROWS, 1 << left.bit_length() - 1)
            marks = ",".join([f"({','.join('?' * len(rows[0]))})"] * count)
            values = chain.from_iterable(rows[at : at + count])
            results += self.run(statement.format(f"VALUES {marks}"), *values, *after)
            at += count
        return results
