"""Writes the store of `qa`: which pages there are, whose turn it is, and what each has shown.

Each page's result is one transaction, so a check that is killed loses only the pages that were
open. All of this blocks.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from msgspec import msgpack

from heritrixpy.frontier import qa_store
from heritrixpy.frontier.qa_store import FILE_LINK, FORMAT, LINK, Need, Standing
from heritrixpy.frontier.renders import MOST_GROUPS, OTHERS
from heritrixpy.job.paths import JobPaths
from heritrixpy.model import Finished
from heritrixpy.policy.rendering import GroupRecord
from heritrixpy.qa.records import VERDICTS, Look, SeedResult
from heritrixpy.qa.results import IS_GAP, Results
from heritrixpy.urls.parse import host_of, site_of
from heritrixpy.util.sqlite import creating, open_writable

PLAIN = "plain "
"""Starts the name of a group of pages that have no script."""

_PATIENCE, _PLAIN_PATIENCE = 10, 3
"""The least number of a group's pages in a row that are to show nothing new."""
_WEIGHTS = {"script": 50, "fetch": 50, "xhr": 50, "stylesheet": 20, "document": 10, "media": 10}
_WEIGHTS |= {"image": 5, LINK: 2, FILE_LINK: 1}
_USUAL_WEIGHT = 3
_RANKS = {qa_store.UNLIKE_CRAWL: 1, qa_store.SCRIPT_ERROR: 2, qa_store.SOFT_404: 3}
_RANKS |= {qa_store.ERROR_PAGE: 4, qa_store.REPLAY_FAILED: 5, qa_store.BLANK: 6}
_RANK_STEP = 10_000
_BATCH = 500
_SCORE = f"""UPDATE pages SET (needed, missing, severity) = (
    SELECT count(*) FILTER (WHERE standing != {Standing.UNWANTED:d}),
        count(*) FILTER (WHERE {IS_GAP}),
        rank + min({_RANK_STEP - 2}, total(weight) FILTER (WHERE {IS_GAP}))
    FROM needs JOIN requests USING (key) WHERE page = pages.id
) WHERE look NOT NULL"""


class Page(NamedTuple):
    id: int
    route: str
    group: int
    finished: Finished

    @property
    def url(self) -> str:
        return self.finished.outcome.uri.url + self.route


class Answer(NamedTuple):
    """What the archive has for a need. The first six fields are columns of `requests`."""

    standing: Standing
    cause: str = ""
    stamp: str = ""
    tries: int = 0
    is_ruled_out: bool = False
    is_counted: bool = True
    """False if the crawl counts it among its problems, although not as a gap."""
    job: Path = Path()
    finished: Finished | None = None
    """With `job`, the capture that replay would give, even one that falls short."""


class Seen(NamedTuple):
    """All that opening a page has shown."""

    look: Look
    needs: list[tuple[Need, Answer]]
    routes: list[str]
    thumbnail: bytes
    crawl_thumbnail: bytes


class Ledger:
    def __init__(self, job: Path) -> None:
        self._path = JobPaths(job).qa
        with qa_store.explained(self._path):
            if not self._path.exists():
                with creating(self._path, FORMAT, private=True):
                    pass
            self._connection = open_writable(self._path, FORMAT)
        self.results = Results(job, self._connection)

    def close(self) -> None:
        self._connection.close()

    def _run(self, statement: str, *values: object) -> list[Any]:
        with qa_store.explained(self._path):
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with qa_store.explained(self._path), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def set_note(self, name: str, value: int | str) -> None:
        self._run("INSERT OR REPLACE INTO notes VALUES (?, ?)", name, value)

    def add_alias(self, alias: bytes, key: bytes) -> None:
        self._run("INSERT OR IGNORE INTO aliases VALUES (?, ?)", alias, key)

    def keys_of(self, alias: bytes) -> list[bytes]:
        return [it for (it,) in self._run("SELECT key FROM aliases WHERE alias = ? LIMIT 5", alias)]

    def add_page(self, finished: Finished, group: str) -> None:
        """A seed is sure of its turn, and so is a page that an earlier check found missing."""
        uri = finished.outcome.uri
        if not self._run(
            "UPDATE pages SET entry = ? WHERE key = ? RETURNING 1",
            msgpack.encode(finished),
            uri.key,
        ):
            found = "SELECT 1 FROM requests WHERE key = ? AND standing = ?"
            is_due = uri.seed or bool(self._run(found, uri.key, Standing.FINDING))
            self._insert(finished, "", self._group_id(host_of(uri.url), group), is_due)

    def _insert(self, finished: Finished, route: str, group: int, is_due: bool) -> None:
        uri = finished.outcome.uri
        if self._run(
            "INSERT OR IGNORE INTO pages (key, route, url, seed, grp, is_due, entry) "
            "VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING 1",
            *(uri.key, route, uri.url + route, uri.source, group, is_due, msgpack.encode(finished)),
        ):
            self._run("UPDATE page_groups SET pages = pages + 1, is_due = 1 WHERE id = ?", group)

    def _group_id(self, host: str, name: str) -> int:
        its = "FROM page_groups WHERE host = ?"
        if rows := self._run(f"SELECT id {its} AND name = ?", host, name):
            return int(rows[0][0])
        if name != OTHERS and self._run(f"SELECT count(*) {its}", host)[0][0] >= MOST_GROUPS:
            return self._group_id(host, OTHERS)
        insert = "INSERT INTO page_groups (host, name, record) VALUES (?, ?, ?) RETURNING id"
        return int(self._run(insert, host, name, msgpack.encode(GroupRecord()))[0][0])

    def _pages(self, which: str, *values: object) -> list[Page]:
        rows = self._run(f"SELECT id, route, grp, entry FROM pages WHERE {which}", *values)
        return [
            Page(id, route, grp, msgpack.decode(it, type=Finished)) for id, route, grp, it in rows
        ]

    def page_of(self, key: bytes) -> Page | None:
        return next(iter(self._pages("key = ? AND route = ''", key)), None)

    def make_due(self, page: Page) -> None:
        self._run("UPDATE pages SET is_due = 1 WHERE id = ? AND look IS NULL", page.id)

    def look_up_again(self, answer_to: Callable[[Need], Answer], after: int) -> int:
        """Takes a batch of the known needs, and returns where it ends, or 0 after the last."""
        with self.transaction():
            statement = "SELECT rowid, entry FROM requests WHERE rowid > ? ORDER BY rowid LIMIT ?"
            rows = self._run(statement, after, _BATCH)
            for _, entry in rows:
                self._store(need := msgpack.decode(entry, type=Need), answer_to(need))
        return rows[-1][0] if rows else 0

    def reconsider(self, retries_failed: bool) -> None:
        """Makes the pages due whose answers have changed. Every group is weighed again."""
        with self.transaction():
            self._run(
                "UPDATE pages SET is_due = 1 WHERE (? AND problem = ?) OR id IN (SELECT page "
                "FROM needs n JOIN requests r USING (key) WHERE n.stamp != r.stamp)",
                *(retries_failed, qa_store.REPLAY_FAILED),
            )
            self._run("UPDATE page_groups SET is_due = 1")
            self._run(_SCORE)

    def due(self, takes_all: bool) -> list[Page]:
        """The next pages to open. A group's come in the order of their keys, which is random."""
        with self.transaction():
            pages = self._pages("is_due LIMIT ?", _BATCH)
            groups = "SELECT id, name, pages, record FROM page_groups WHERE is_due LIMIT ?"
            while not pages and (rows := self._run(groups, _BATCH // _PATIENCE)):
                for id, name, count, stored in rows:
                    record = msgpack.decode(stored, type=GroupRecord)
                    patience = _PLAIN_PATIENCE if name.startswith(PLAIN) else _PATIENCE
                    allowed = max(record.allowance("auto", count), patience - record.misses, 0)
                    waiting = "grp = ? AND look IS NULL AND NOT is_due ORDER BY key LIMIT ?"
                    its = self._pages(waiting, id, _BATCH if takes_all else min(allowed, _BATCH))
                    self._run("UPDATE page_groups SET is_due = ? WHERE id = ?", bool(its), id)
                    pages += its
        return pages

    @contextmanager
    def group_of(self, page: Page) -> Iterator[GroupRecord]:
        """Opens the transaction for a page's result, and stores the changes to the record."""
        with self.transaction():
            ((stored,),) = self._run("SELECT record FROM page_groups WHERE id = ?", page.group)
            record = msgpack.decode(stored, type=GroupRecord)
            yield record
            update = "UPDATE page_groups SET record = ?, is_due = 1 WHERE id = ?"
            self._run(update, msgpack.encode(record), page.group)

    def save(self, page: Page, seen: Seen, record: GroupRecord, most_routes: int) -> None:
        """Runs within `group_of`."""
        finds = self._finds(page, seen.needs)
        was_opened = self._run("SELECT 1 FROM pages WHERE id = ? AND look NOT NULL", page.id)
        if finds or not was_opened:
            record.note(finds, {}, 0)
        former = self._run("DELETE FROM needs WHERE page = ? RETURNING key", page.id)
        for need, answer in seen.needs:
            self._store(need, answer)
            stamp = None if need.kind in (LINK, FILE_LINK) else answer.stamp
            self._run("INSERT OR IGNORE INTO needs VALUES (?, ?, ?)", page.id, need.uri.key, stamp)
        for (key,) in former:
            unneeded = "NOT EXISTS (SELECT 1 FROM needs WHERE needs.key = requests.key)"
            self._run(f"DELETE FROM requests WHERE key = ? AND {unneeded}", key)
        look = seen.look
        rank = _RANKS.get(look.gap, 0) * _RANK_STEP + bool(look.errors or look.detail)
        self._run(
            "UPDATE pages SET is_due = 0, problem = ?, is_empty = ?, rank = ?, look = ? "
            "WHERE id = ?",
            *(look.gap, look.is_sites_fault, rank, msgpack.encode(look), page.id),
        )
        self._run(f"{_SCORE} AND id = ?", page.id)
        pictures = seen.thumbnail, seen.crawl_thumbnail
        self._run("INSERT OR REPLACE INTO thumbnails VALUES (?, ?, ?)", page.id, *pictures)
        self._add_routes(page, seen.routes, most_routes)

    def _finds(self, page: Page, needs: list[tuple[Need, Answer]]) -> list[int]:
        """Hashes of what `patch` could fetch, and no page has been seen to lack before.

        Another site's URL counts without its query, in which a tracker names each page.
        """
        site = site_of(host_of(page.url))
        return [
            crc32(uri.key if is_own or uri.spec else uri.url.partition("?")[0].encode())
            for need, answer in needs
            if answer.standing == Standing.FINDING and not (answer.tries or answer.is_ruled_out)
            if not self._run("SELECT 1 FROM requests WHERE key = ?", (uri := need.uri).key)
            for is_own in [site_of(host_of(uri.url)) == site]
        ]

    def _store(self, need: Need, answer: Answer) -> None:
        """Of several needs for one URL, the weightiest stays."""
        columns = "url, weight, standing, cause, stamp, tries, is_ruled_out, is_counted, entry"
        self._run(
            f"INSERT INTO requests (key, {columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
            f"ON CONFLICT DO UPDATE SET ({columns}) = "
            f"(excluded.{columns.replace(', ', ', excluded.')}) "
            "WHERE excluded.weight >= weight OR excluded.stamp != stamp",
            *(need.uri.key, need.uri.url, _WEIGHTS.get(need.kind, _USUAL_WEIGHT)),
            *(*answer[:6], msgpack.encode(need)),
        )

    def _add_routes(self, page: Page, routes: list[str], most: int) -> None:
        if routes:
            uri = page.finished.outcome.uri
            known = {it for (it,) in self._run("SELECT route FROM pages WHERE key = ?", uri.key)}
            group = self._group_id(host_of(uri.url), f"routes {uri.key.hex()}")
            for route in [it for it in routes if it not in known][: max(0, most + 1 - len(known))]:
                self._insert(page.finished, route, group, is_due=False)

    def progress(self) -> tuple[int, int]:
        """How many pages have a result that still holds, and how many there are."""
        done = "count(*) FILTER (WHERE look NOT NULL AND NOT is_due)"
        return tuple(self._run(f"SELECT {done}, count(*) FROM pages")[0])

    def set_seeds(self, seeds: Iterable[SeedResult]) -> None:
        self._run("DELETE FROM seeds")
        for it in seeds:
            row = it.url, VERDICTS.index(it.verdict), msgpack.encode(it)
            self._run("INSERT OR REPLACE INTO seeds VALUES (?, ?, ?)", *row)
