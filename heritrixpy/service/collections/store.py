"""Reads and writes collection.sqlite. All of it blocks."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from heritrixpy.job.collection import FORMAT, CollectionPaths, RunInfo, reading
from heritrixpy.service.collections.records import Agenda, Definition, Run, SeedHistory, SeedSheet
from heritrixpy.util import sqlite
from heritrixpy.util.errors import CrawlError

T = TypeVar("T")

History = dict[str, SeedHistory]
Record = Definition | Agenda | SeedSheet | RunInfo | History | Run
"""A collection has one of each, apart from runs. Its RunInfo is that of the latest run to begin."""

_NAMES = {
    Definition: "definition",
    Agenda: "agenda",
    SeedSheet: "seeds",
    RunInfo: "plan",
    dict: "history",
}


def _write(connection: sqlite3.Connection, records: Iterable[Record]) -> None:
    for it in records:
        value = msgspec.json.encode(it).decode()
        if isinstance(it, Run):
            connection.execute(
                "INSERT INTO runs VALUES (?1, ?2, ?3) "
                "ON CONFLICT DO UPDATE SET is_kept = ?2, value = ?3",
                (it.name, it.is_kept, value),
            )
        else:
            connection.execute("REPLACE INTO records VALUES (?, ?)", (_NAMES[type(it)], value))


class CollectionStore:
    def __init__(self, collection: Path) -> None:
        self._root, self._path = collection, CollectionPaths(collection).store

    def create(self, *records: Record) -> None:
        with sqlite.explained(self._path), sqlite.creating(self._path, FORMAT) as connection:
            _write(connection, records)

    def write(self, *records: Record, without_run: str = "") -> None:
        """Makes all the changes in one durable transaction."""
        with (
            sqlite.explained(self._path),
            closing(sqlite.open_writable(self._path, FORMAT)) as connection,
            connection,
        ):
            connection.execute("BEGIN IMMEDIATE")
            _write(connection, records)
            connection.execute("DELETE FROM runs WHERE name = ?", [without_run])

    def _decoded(self, value: Any, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(value, type=kind)
        except (msgspec.DecodeError, TypeError) as error:
            raise CrawlError(f"{self._path} is damaged ({error}); restore it") from None

    def _values(self, *names: str) -> list[Any]:
        statement = "SELECT max(value) FROM records WHERE name = ?"
        with reading(self._root) as connection:
            return [connection.execute(statement, [it]).fetchone()[0] for it in names]

    def summary(self) -> tuple[Definition, Agenda]:
        definition, agenda = self._values("definition", "agenda")
        return self._decoded(definition, Definition), self._decoded(agenda, Agenda)

    def sheet(self) -> SeedSheet:
        return self._decoded(self._values("seeds")[0], SeedSheet)

    def plan(self) -> RunInfo:
        return self._decoded(self._values("plan")[0], RunInfo)

    def history(self) -> History:
        return self._decoded(self._values("history")[0] or "{}", History)

    def run(self, name: str) -> Run | None:
        with reading(self._root) as connection:
            row = connection.execute("SELECT value FROM runs WHERE name = ?", [name]).fetchone()
        return self._decoded(row[0], Run) if row else None

    def run_names(self) -> list[str]:
        """The latest first."""
        with reading(self._root) as connection:
            return [it for (it,) in connection.execute("SELECT name FROM runs ORDER BY name DESC")]

    def runs(self, start: int = 0, limit: int = -1, only_ended: bool = False) -> list[Run]:
        """The latest first. `only_ended` also leaves out the test runs that are not kept."""
        where = "WHERE is_kept AND json_extract(value, '$.state') != ''" if only_ended else ""
        statement = f"SELECT value FROM runs {where} ORDER BY rowid DESC LIMIT ? OFFSET ?"
        with reading(self._root) as connection:
            rows = connection.execute(statement, (limit, start)).fetchall()
        return [self._decoded(value, Run) for (value,) in rows]
