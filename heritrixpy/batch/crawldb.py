"""The crawldb: a record for each known URL.

It is one table in order of host, with no index. So a host's records are neighbours, a change
costs what it touches, and a choice by score is one scan inside SQLite.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from ipaddress import ip_address
from itertools import chain, groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import Any

from msgspec import msgpack

from heritrixpy.batch.datum import Datum, DatumState, Metadata
from heritrixpy.job.paths import JobPaths
from heritrixpy.policy.addresses import LOCALHOST, is_public
from heritrixpy.urls.parse import address_in
from heritrixpy.util.database import Database
from heritrixpy.util.errors import UsageError
from heritrixpy.util.files import chunks

Key = tuple[str, str, int]
Brief = tuple[str, str, int, int, int, bytes | None]
"""A record's key, status, retries and packed metadata. It is far cheaper to read than a Datum."""

URL = "iif(secure, 'https://', 'http://') || host || rest"
AT = "host = ? AND rest = ? AND secure = ?"

_FIELDS = "status, due, interval, score, retries, signature, modified, attempted, seed, metadata"
_CELLS = "?, ?, ?, ?, ?, nullif(?, 0), ?, ?, ?, nullif(?, 0)"
_SEED_HOST, _METADATA_KEY = "seed-host", "metadata-key"
_CHUNK = 10_000
_ROWS_AT_ONCE = 500

_all_but_url = attrgetter(*Datum.__struct_fields__[1:])
_encode = msgpack.Encoder().encode
_decode = msgpack.Decoder(Metadata).decode


def key_of(url: str) -> Key:
    """The host, all that follows it, and whether the scheme is https."""
    secure = 1 if url[4] == "s" else 0
    start = 7 + secure
    end = url.index("/", start)
    if url[end - 1] != "]" and (colon := url.rfind(":", start, end)) > 0:
        end = colon
    return url[start:end], url[end:], secure


def private_addresses(host: str) -> list[str]:
    """Returns the non-public addresses that `host` names. A seed there may fetch them."""
    formatted = LOCALHOST if host == "localhost" else filter(None, [address_in(host)])
    return [it for it in formatted if not is_public(ip_address(it))]


def _cells(it: Datum) -> tuple[Any, ...]:
    """Returns the values for `_CELLS`, without None, bool, bytes or enum, which bind slowly."""
    return (
        int(it.status),
        it.fetch_time,
        it.interval,
        it.score,
        it.retries,
        bytearray(it.signature) if it.signature else 0,
        it.modified,
        it.attempted,
        int(it.seed),
        bytearray(_encode(it.metadata)) if it.metadata else 0,
    )


def brief(it: Datum) -> Brief:
    return *key_of(it.url), it.status, it.retries, _encode(it.metadata)


class CrawlDb(Database):
    KIND, APPLICATION_ID, VERSION = "crawldb", b"HxCd", 1
    SCHEMA = """
        CREATE TABLE urls (
            host TEXT, rest TEXT, secure INTEGER,
            status INTEGER NOT NULL,
            due INTEGER NOT NULL,
            interval INTEGER NOT NULL,
            score REAL NOT NULL,
            retries INTEGER NOT NULL DEFAULT 0,
            signature BLOB,
            modified INTEGER NOT NULL DEFAULT 0,
            attempted INTEGER NOT NULL DEFAULT 0,
            seed INTEGER NOT NULL DEFAULT 0,
            metadata BLOB,
            PRIMARY KEY (host, rest, secure)
        ) WITHOUT ROWID;
    """

    @classmethod
    def absence(cls, directory: Path) -> UsageError:
        if JobPaths(directory).frontier.exists():
            return UsageError(
                f"{directory} is a crawl job, which can be read as a crawldb but not written; "
                "make a crawldb of it with convdb"
            )
        if (directory / "current").is_dir():
            return UsageError(
                f"{directory} is in Nutch's own format; dump it with Nutch's readdb -dump "
                "-format json, and give the dump to convdb"
            )
        return super().absence(directory)

    def count(self) -> int:
        return int(self.value("SELECT count(*) FROM urls"))

    def select(self, clauses: str = "", *values: object) -> Iterator[Datum]:
        """Yields records in key order, unless `clauses` gives another."""
        rows = self.run(f"SELECT {URL}, {_FIELDS} FROM urls {clauses}", values)
        for url, status, due, every, score, tries, sign, modified, tried, seed, more in rows:
            metadata, sign = _decode(more) if more else {}, sign or b""
            yield Datum(
                url, status, due, every, score, tries, sign, modified, tried, seed == 1, metadata
            )

    def briefs(self) -> Iterator[Brief]:
        return self.run("SELECT host, rest, secure, status, retries, metadata FROM urls")

    def get(self, url: str) -> Datum | None:
        return next(self.select(f"WHERE {AT}", *key_of(url)), None)

    def put(self, records: Iterable[Datum], replace: bool = True) -> int:
        """Returns how many were written."""
        # Sorted first, so that each page of the table is visited once however many there are.
        self.run("CREATE TEMP TABLE IF NOT EXISTS incoming AS SELECT * FROM urls WHERE 0")
        for chunk in chunks(records, _ROWS_AT_ONCE):
            self._take_in(chunk)
        written = self.run(
            f"INSERT OR {'REPLACE' if replace else 'IGNORE'} INTO urls "
            "SELECT * FROM incoming ORDER BY host, rest, secure, rowid"
        ).rowcount
        self.run("DELETE FROM incoming")
        return written

    def _take_in(self, records: list[Datum]) -> None:
        # The records of a seed list differ in nothing but their URLs.
        if any(islice(groupby(records, _all_but_url), 1, None)):
            rows = ", ".join([f"(?, ?, ?, {_CELLS})"] * len(records))
            values = chain.from_iterable([key_of(it.url) + _cells(it) for it in records])
            self.run(f"INSERT INTO incoming VALUES {rows}", list(values))
        else:
            rows = ", ".join(["(?, ?, ?)"] * len(records))
            values = chain(_cells(records[0]), *[key_of(it.url) for it in records])
            self.run(f"INSERT INTO incoming SELECT *, {_CELLS} FROM (VALUES {rows})", list(values))
        self.add_names(_METADATA_KEY, {key for it in records for key in it.metadata})

    def put_merging(self, records: Iterable[Datum], merge: Callable[[list[Datum]], Datum]) -> None:
        """`merge` makes one record of a known one and a new one."""
        for chunk in chunks(records, _CHUNK):
            made: dict[str, Datum] = {}
            for datum in chunk:
                known = made.get(datum.url) or self.get(datum.url)
                made[datum.url] = merge([known, datum]) if known else datum
            self.put(made.values())

    def delete(self, urls: Iterable[str]) -> None:
        self.run_many(f"DELETE FROM urls WHERE {AT}", map(key_of, urls))

    def credit(self, shares: dict[str, float], fresh: tuple[int, int] | None) -> int:
        """Add to scores. Unknown URLs get the due time and interval `fresh`. Returns how many."""
        rows = sorted((*key_of(url), share) for url, share in shares.items())
        added = 0
        if fresh:
            added = self.run_many(
                "INSERT OR IGNORE INTO urls (host, rest, secure, status, due, interval, score) "
                f"VALUES (?, ?, ?, {DatumState.DB_UNFETCHED:d}, {fresh[0]:d}, {fresh[1]:d}, 0)",
                (row[:3] for row in rows),
            ).rowcount
        self.run_many(
            "UPDATE urls SET score = score + ?4 WHERE host = ?1 AND rest = ?2 AND secure = ?3",
            (row for row in rows if row[3]),
        )
        return added

    @property
    def metadata_keys(self) -> list[str]:
        return self.names(_METADATA_KEY)

    @property
    def seed_hosts(self) -> list[str]:
        """The hosts of injected URLs that spell out an address that is not public."""
        return self.names(_SEED_HOST)

    def trust(self, seed_hosts: Iterable[str]) -> None:
        self.add_names(_SEED_HOST, filter(private_addresses, seed_hosts))


class Fetchlist(CrawlDb):
    """The records that were chosen for a segment, as they stood then."""

    KIND, APPLICATION_ID = "fetchlist", b"HxFl"
    SHARES_DIRECTORY = True


def seed_hosts_of(crawldbs: Sequence[CrawlDb]) -> list[str]:
    return [host for crawldb in crawldbs for host in crawldb.seed_hosts]
