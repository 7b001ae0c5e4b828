"""A database that lasts for one command, for sorting and matching more than fits in memory."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from heritrixpy.util.errors import CrawlError

_OLDEST_SQLITE = (3, 35)  # For RETURNING.


def require_sqlite() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        found = ".".join(map(str, sqlite3.sqlite_version_info))
        raise CrawlError(
            f"this Python has SQLite {found}, and heritrixpy needs 3.35 or later; "
            "install it under a Python that has a newer SQLite"
        )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise CrawlError(
            f"a temporary file failed ({error}); set TMPDIR to a directory with more room"
        ) from error


class TempDatabase:
    """SQLite unlinks its file as soon as it has opened it, so not even a crash leaves one."""

    def __init__(self, *tables: str) -> None:
        self._connection = sqlite3.connect("", isolation_level=None)
        for pragma in ("journal_mode = OFF", "temp_store = FILE", "cache_size = -32000"):
            self.run(f"PRAGMA {pragma}")
        self.run("BEGIN")
        for table in tables:
            self.run(f"CREATE TABLE {table}")

    def run(self, statement: str, *values: object) -> Any:
        """Returns the first row, if there is one."""
        with _explained():
            return self._connection.execute(statement, values).fetchone()

    def load(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with _explained():
            self._connection.executemany(statement, rows)

    def rows(self, statement: str, *values: object) -> Iterator[Any]:
        with _explained():
            cursor = self._connection.execute(statement, values)
            while page := cursor.fetchmany(256):
                yield from page

    def close(self) -> None:
        self._connection.close()
