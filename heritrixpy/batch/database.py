"""The SQLite files of the batch commands. Each command's changes to one are one transaction."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

from heritrixpy.util import disk
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.files import locked, new_directory, visible
from heritrixpy.util.progress import ProgressListener

_STEPS_BETWEEN_TICKS = 1_000_000
_COMMON = "CREATE TABLE names (kind TEXT, name TEXT, PRIMARY KEY (kind, name)) WITHOUT ROWID;"


@contextmanager
def _connected(path: Path | None, mode: str) -> Iterator[sqlite3.Connection]:
    """With no path, it is a temporary file that nothing outlives."""
    place = f"{path.absolute().as_uri()}?mode={mode}" if path else ""
    try:
        connection = sqlite3.connect(
            place, uri=True, isolation_level=None, check_same_thread=False, timeout=60
        )
        with closing(connection):
            connection.execute("PRAGMA cache_size = -32000")
            connection.execute("PRAGMA fullfsync = ON")  # For macOS, as in disk.sync.
            connection.execute("PRAGMA threads = 2")  # For large sorts.
            yield connection
    except sqlite3.Error as error:
        raise CrawlError(f"{path or 'a temporary file (see TMPDIR)'}: {error}") from error


class Database:
    """One file in a directory. A subclass says which, and adds its tables and queries."""

    KIND: ClassVar[str]
    APPLICATION_ID: ClassVar[bytes]
    VERSION: ClassVar[int]
    SCHEMA: ClassVar[str]
    SHARES_DIRECTORY: ClassVar[bool] = False

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.run = connection.execute
        self.run_many = connection.executemany

    @classmethod
    def file(cls, directory: Path) -> Path:
        return directory / f"{cls.KIND}.sqlite"

    @classmethod
    def is_in(cls, directory: Path) -> bool:
        return cls.file(directory).is_file()

    @classmethod
    def absence(cls, directory: Path) -> UsageError:
        problem = f"is not a {cls.KIND}" if directory.exists() else "does not exist"
        return UsageError(f"{directory} {problem}")

    @classmethod
    @contextmanager
    def reading(cls, directory: Path) -> Iterator[Self]:
        """It stays as it is now, whatever a writer does meanwhile."""
        if not cls.is_in(directory):
            raise cls.absence(directory)
        with _connected(cls.file(directory), "ro") as connection:
            connection.execute("BEGIN")
            yield cls._checked(connection, cls.file(directory))

    @classmethod
    @contextmanager
    def writing(cls, directory: Path, create: bool = True) -> Iterator[Self]:
        if not cls.is_in(directory):
            is_taken = directory.is_file() or (directory.is_dir() and visible(directory))
            if not create or (is_taken and not cls.SHARES_DIRECTORY):
                raise cls.absence(directory)
        with ExitStack() as stack:
            if directory.exists():
                stack.enter_context(locked(directory))
            else:
                directory = stack.enter_context(new_directory(directory))
            path = cls.file(directory)
            yield stack.enter_context(cls._changing(path) if path.exists() else cls._creating(path))

    @classmethod
    @contextmanager
    def scratch(cls) -> Iterator[Self]:
        with _connected(None, "rwc") as connection:
            yield cls._begun(connection)

    @classmethod
    @contextmanager
    def _changing(cls, path: Path) -> Iterator[Self]:
        with _connected(path, "rw") as connection:
            database = cls._checked(connection, path)
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("BEGIN IMMEDIATE")
            yield database
            connection.execute("COMMIT")

    @classmethod
    @contextmanager
    def _creating(cls, path: Path) -> Iterator[Self]:
        draft = path.with_name(f".{path.name}.new")
        for leftover in (draft, Path(f"{path}-wal"), Path(f"{path}-shm")):
            leftover.unlink(missing_ok=True)
        try:
            with _connected(draft, "rwc") as connection:
                yield cls._begun(connection)
                connection.execute("COMMIT")
                connection.execute("PRAGMA journal_mode = WAL")
            disk.rename(draft, path)
        finally:
            draft.unlink(missing_ok=True)

    @classmethod
    def _begun(cls, connection: sqlite3.Connection) -> Self:
        connection.executescript(
            f"PRAGMA journal_mode = OFF; BEGIN; {_COMMON} {cls.SCHEMA}"
            f"PRAGMA application_id = {int.from_bytes(cls.APPLICATION_ID)};"
            f"PRAGMA user_version = {cls.VERSION};"
        )
        return cls(connection)

    @classmethod
    def _checked(cls, connection: sqlite3.Connection, path: Path) -> Self:
        database = cls(connection)
        if database.value("PRAGMA application_id") != int.from_bytes(cls.APPLICATION_ID):
            raise CrawlError(f"{path} is not a {cls.KIND} of heritrixpy's")
        if (version := database.value("PRAGMA user_version")) != cls.VERSION:
            raise CrawlError(
                f"{path} has format version {version}, and this heritrixpy reads "
                f"{cls.VERSION}; use the release that wrote it, or a later one"
            )
        return database

    @contextmanager
    def watched(self, listener: ProgressListener, doing: str) -> Iterator[None]:
        """Meanwhile even one long statement shows progress, and heeds Ctrl-C."""
        raised: list[BaseException] = []

        def tick() -> int:
            try:
                listener.tick(doing, 0)
            except BaseException as error:
                raised.append(error)
            return len(raised)

        self._connection.set_progress_handler(tick, _STEPS_BETWEEN_TICKS)
        try:
            yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_INTERRUPT:
                raise
            # A signal that came during the statement is raised on entering `tick`, and is lost.
            raise raised[0] if raised else KeyboardInterrupt from None
        finally:
            self._connection.set_progress_handler(None, 0)

    def value(self, statement: str, *values: object) -> Any:
        row = self.run(statement, values).fetchone()
        return row[0] if row else None

    def names(self, kind: str) -> list[str]:
        """A small set of words about the file as a whole."""
        return [name for (name,) in self.run("SELECT name FROM names WHERE kind = ?", [kind])]

    def add_names(self, kind: str, names: Iterable[str]) -> None:
        self.run_many("INSERT OR IGNORE INTO names VALUES (?, ?)", [(kind, it) for it in names])

    def set_names(self, kind: str, names: Iterable[str]) -> None:
        self.run("DELETE FROM names WHERE kind = ?", [kind])
        self.add_names(kind, names)
