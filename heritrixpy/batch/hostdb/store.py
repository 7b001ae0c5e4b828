"""The HostDB: a record for each host name, whatever its ports."""

from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import Any

from msgspec import Struct, msgpack
from msgspec.structs import astuple

from heritrixpy.util.database import Database

AGGREGATE = "aggregate"
"""The names of the numeric aggregates that hosts may have."""

Aggregates = dict[str, int | float]
_decode = msgpack.Decoder(Aggregates).decode


class Counts(Struct, gc=False):
    """What follows from the crawldb, and is made anew whenever that is read."""

    unfetched: int = 0
    fetched: int = 0
    gone: int = 0
    redir_temp: int = 0
    redir_perm: int = 0
    not_modified: int = 0
    connection_failures: int = 0

    @property
    def records(self) -> int:
        return self.unfetched + self.ok + self.gone + self.redirs

    @property
    def ok(self) -> int:
        return self.fetched + self.not_modified

    @property
    def redirs(self) -> int:
        return self.redir_temp + self.redir_perm


class HostTotals(Struct, gc=False):
    host: str
    counts: Counts
    metadata: Aggregates
    homepage: str | None
    """None if its root has not been fetched, and empty if that leads nowhere."""
    root: str
    """Where a probe would ask."""


class Host(Struct, gc=False):
    name: str
    counts: Counts
    metadata: Aggregates
    dns_failures: int
    score: float
    last_check: int
    homepage: str


_COUNTS = Counts.__struct_fields__
_RECORDS = " + ".join(_COUNTS[:-1])
_VARIABLES = {
    "unfetched": "counts.unfetched",
    "fetched": "counts.fetched",
    "gone": "counts.gone",
    "redirTemp": "counts.redir_temp",
    "redirPerm": "counts.redir_perm",
    "redirs": "counts.redirs",
    "notModified": "counts.not_modified",
    "ok": "counts.ok",
    "numRecords": "counts.records",
    "dnsFailures": "dns_failures",
    "connectionFailures": "counts.connection_failures",
    "score": "score",
    "hostname": "name",
    "homepage": "homepage",
}


class HostDb(Database):
    KIND, APPLICATION_ID, VERSION = "hostdb", b"HxHd", 1
    SCHEMA = f"""
        CREATE TABLE hosts (
            name TEXT PRIMARY KEY,
            {"".join(f"{count} INTEGER NOT NULL DEFAULT 0, " for count in _COUNTS)}
            metadata BLOB,
            dns_failures INTEGER NOT NULL DEFAULT 0,
            score REAL NOT NULL DEFAULT 0,
            last_check INTEGER NOT NULL DEFAULT 0,
            homepage TEXT NOT NULL DEFAULT '',
            root TEXT NOT NULL DEFAULT '',
            is_root_fetched INTEGER NOT NULL DEFAULT 0,
            last_probe INTEGER NOT NULL DEFAULT 0
        ) WITHOUT ROWID;
    """

    def count(self) -> int:
        return int(self.value("SELECT count(*) FROM hosts"))

    def select(self, clauses: str = "", *values: object) -> Iterator[Host]:
        columns = f"name, metadata, dns_failures, score, last_check, homepage, {', '.join(_COUNTS)}"
        for row in self.run(f"SELECT {columns} FROM hosts {clauses}", values):
            name, metadata, failures, score, checked, homepage, *counts = row
            aggregates = _decode(metadata) if metadata else {}
            yield Host(name, Counts(*counts), aggregates, failures, score, checked, homepage)

    def get(self, name: str) -> Host | None:
        return next(self.select("WHERE name = ?", name), None)

    def recount(self, totals: Iterable[HostTotals]) -> None:
        """Replaces all counts. A host that is not in `totals` stays, with counts of zero."""
        zeros = ", ".join(f"{count} = 0" for count in _COUNTS)
        self.run(f"UPDATE hosts SET {zeros}, metadata = NULL")
        replaced = (*_COUNTS, "metadata", "root", "is_root_fetched")
        self.run_many(
            f"INSERT INTO hosts (name, homepage, {', '.join(replaced)}) "
            f"VALUES (?, ?{', ?' * len(replaced)}) ON CONFLICT DO UPDATE SET "
            + "".join(f"{column} = excluded.{column}, " for column in replaced)
            + "homepage = iif(excluded.is_root_fetched, excluded.homepage, homepage)",
            (
                (
                    it.host,
                    it.homepage or "",
                    *astuple(it.counts),
                    msgpack.encode(it.metadata),
                    it.root,
                    int(it.homepage is not None),
                )
                for it in totals
            ),
        )

    def set_scores(self, scores: Iterable[tuple[str, float]]) -> None:
        self.run_many(
            "INSERT INTO hosts (name, score) VALUES (?, ?) "
            "ON CONFLICT DO UPDATE SET score = excluded.score",
            scores,
        )

    def rename(self, old: str, new: str) -> None:
        """With no `new`, or one that is known already, the old record just goes."""
        if new:
            self.run("UPDATE OR IGNORE hosts SET name = ? WHERE name = ?", [new, old])
        self.run("DELETE FROM hosts WHERE name = ?", [old])

    def drop_smaller_than(self, records: int) -> None:
        self.run(f"DELETE FROM hosts WHERE {_RECORDS} < ?", [records])

    def variables(self) -> dict[str, Callable[[Host], Any]]:
        """What an expression can read of a host."""

        def reader(key: str) -> Callable[[Host], Any]:
            return lambda it: it.metadata.get(key)

        aggregates = {key.replace("-", "_"): reader(key) for key in self.names(AGGREGATE)}
        return aggregates | {name: attrgetter(path) for name, path in _VARIABLES.items()}
