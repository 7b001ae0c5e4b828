"""The SQLite files of search and batch. Each command's changes to one are one transaction."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

from heritrixpy.util import sqlite
from heritrixpy.util.errors import UsageError
from heritrixpy.util.files import locked, new_directory, visible
from heritrixpy.util.progress import ProgressListener

_STEPS_BETWEEN_TICKS = 1_000_000
_COMMON = "CREATE TABLE names (kind TEXT, name TEXT, PRIMARY KEY (kind, name)) WITHOUT ROWID;"


class Database:
    """One file in a directory. A subclass says which, and adds its tables and queries."""

    KIND: ClassVar[str]
    APPLICATION_ID: ClassVar[bytes]
    VERSION: ClassVar[int]
    SCHEMA: ClassVar[str]
    STEPS: ClassVar[Sequence[sqlite.Step]] = ()
    SHARES_DIRECTORY: ClassVar[bool] = False

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.run = connection.execute
        self.run_many = connection.executemany
        self.run("PRAGMA threads = 2")  # For large sorts.

    @classmethod
    def store_format(cls) -> sqlite.SqliteFormat:
        schema = _COMMON + cls.SCHEMA
        return sqlite.SqliteFormat(
            cls.KIND, cls.VERSION, cls.STEPS, application_id=cls.APPLICATION_ID, schema=schema
        )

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
        """Yields a snapshot, which later writes do not change."""
        if not cls.is_in(directory):
            raise cls.absence(directory)
        path = cls.file(directory)
        with sqlite.explained(path), closing(sqlite.open_readable(path, cls.store_format())) as it:
            it.execute("BEGIN")
            it.execute("PRAGMA user_version")  # The first read fixes the transaction's view.
            yield cls(it)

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
            stack.enter_context(sqlite.explained(path))
            if path.exists():
                connection = sqlite.open_writable(path, cls.store_format())
                stack.callback(connection.close)
                connection.execute("BEGIN IMMEDIATE")
                yield cls(connection)
                connection.execute("COMMIT")
            else:
                yield cls(stack.enter_context(sqlite.creating(path, cls.store_format())))

    @classmethod
    @contextmanager
    def scratch(cls) -> Iterator[Self]:
        place = "a temporary file (see TMPDIR)"
        with sqlite.explained(place), sqlite.temporary(cls.store_format()) as connection:
            yield cls(connection)

    @contextmanager
    def watched(self, listener: ProgressListener, doing: str) -> Iterator[None]:
        """Shows progress and obeys Ctrl-C, even during one long statement."""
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
        """Returns a small set of strings that is stored for the database as a whole."""
        return [name for (name,) in self.run("SELECT name FROM names WHERE kind = ?", [kind])]

    def add_names(self, kind: str, names: Iterable[str]) -> None:
        self.run_many("INSERT OR IGNORE INTO names VALUES (?, ?)", [(kind, it) for it in names])

    def set_names(self, kind: str, names: Iterable[str]) -> None:
        self.run("DELETE FROM names WHERE kind = ?", [kind])
        self.add_names(kind, names)
