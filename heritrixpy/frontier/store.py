"""A frontier's state in SQLite. Its methods block, and mean what `Frontier`'s do."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter
from pathlib import Path

from msgspec import msgpack
from msgspec.structs import replace

from heritrixpy.frontier.database import StateDatabase, decoding
from heritrixpy.frontier.entries import pack_uri, unpack_uri
from heritrixpy.frontier.gaps import gap_in_link, precedence
from heritrixpy.frontier.interface import (
    Batch,
    Depths,
    FrontierCounts,
    History,
    Lease,
    Queue,
    UrlCount,
)
from heritrixpy.frontier.renders import RenderQueue
from heritrixpy.model import (
    CrawlURI,
    Finished,
    Hop,
    Outcome,
    Rank,
    Rejection,
    Trap,
)
from heritrixpy.urls.parse import host_of

# A ticket is a rank and then a serial number, so that tickets sort in the order of service.
_RANK_SHIFT = 56

IS_LAST = "(latest OR id = (SELECT max(id) FROM finished f WHERE f.key = finished.key))"
"""Of an outcome: it is its URL's last, though the URL may be queued again."""
HAS_CAUSE = f"cause != '' AND {IS_LAST}"
IS_REJECTED_GAP = "embed > 0 AND key NOT IN seen"
"""The column `embed` holds a rejection's `precedence`. Earlier releases ranked more as gaps."""


def may_be_rejected_by(rules: tuple[str, ...]) -> str:
    """Returns SQL that tests a rejection without decoding it. Its URL may match too."""
    names = " OR ".join(f"instr(entry, X'{it.encode().hex()}')" for it in rules)
    return f"({names or 'TRUE'}) AND key NOT IN seen"


_encode = msgpack.Encoder().encode
_decode_rejection = msgpack.Decoder(Rejection).decode
_decode_finished = msgpack.Decoder(Finished).decode


@dataclass(slots=True)
class _Held:
    id: int
    taken: list[int] = field(default_factory=lambda: [rank << _RANK_SHIFT for rank in Rank.ALL])
    """For each rank, the last ticket that was handed out."""
    may_have: set[int] = field(default_factory=lambda: set(Rank.ALL))
    """The ranks that may have URLs which were not handed out."""


class Store:
    def __init__(self, path: Path, writable: bool = False) -> None:
        self.database = self._db = StateDatabase(path, writable)
        self.renders = RenderQueue(self._db)
        self._held: dict[str, _Held] = {}
        self._just_unseen: set[bytes] = set()
        """The last result of `unseen`, which spares the next commit the same query."""
        if writable:
            self._db.run("UPDATE hosts SET held = 0, abandoned = 1 WHERE held")

    def close(self) -> None:
        self._db.connection.close()

    def claim(self, most: int, due_by: float, favoured: bool = False) -> list[Lease]:
        rows = self._db.run(
            "SELECT id, name, state, abandoned, max(0.0, -wake), EXISTS (SELECT 1 FROM queue "
            f"WHERE host = id AND ticket > {Rank.SEGMENT << _RANK_SHIFT}) FROM hosts "
            f"WHERE NOT held AND queued > 0 {'AND favoured' if favoured else ''} "
            "AND wake <= ? ORDER BY wake LIMIT ?",
            due_by,
            most,
        )
        if rows:
            with self._db.transaction():
                ids = [row[:1] for row in rows]
                self._db.run_with("UPDATE hosts SET held = 1 WHERE id IN ({})", ids)
        for id, name, *_, has_segments in rows:
            held = self._held[name] = _Held(id)
            if not has_segments:
                held.may_have.remove(Rank.SEGMENT)
        return [
            Lease(name, state, bool(abandoned), added_at=added_at)
            for _, name, state, abandoned, added_at, _ in rows
        ]

    @decoding()
    def take(
        self, wanted: dict[str, int], segments: Mapping[str, int] = {}
    ) -> dict[str, list[CrawlURI]]:
        found = {}
        for host, most in wanted.items():
            held = self._held[host]
            found[host] = self._take(held, sorted(held.may_have - {Rank.SEGMENT}), most)
            if Rank.SEGMENT in held.may_have:
                found[host] += self._take(held, [Rank.SEGMENT], segments.get(host, most))
        return found

    def _take(self, held: _Held, ranks: list[int], most: int) -> list[CrawlURI]:
        uris: list[CrawlURI] = []
        for rank in ranks:
            rows = self._db.run(
                "SELECT ticket, entry FROM queue WHERE host = ? AND ticket > ? AND ticket < ? "
                "ORDER BY ticket LIMIT ?",
                held.id,
                held.taken[rank],
                rank + 1 << _RANK_SHIFT,
                most - len(uris),
            )
            uris += [unpack_uri(*row) for row in rows]
            if rows:
                held.taken[rank] = rows[-1][0]
            if len(uris) == most:
                break
            held.may_have.remove(rank)
        return uris

    def release(self, hosts: list[str]) -> None:
        with self._db.transaction():
            ids = [(self._held.pop(host).id,) for host in hosts]
            self._db.run_with("UPDATE hosts SET held = 0 WHERE id IN ({})", ids)

    def unseen(self, keys: list[bytes]) -> set[bytes]:
        rows = self._db.run_with(
            "SELECT group_concat(hex(column1), '') FROM ({}) WHERE column1 NOT IN seen",
            [(key,) for key in sorted(keys)],
        )
        # One row holds all the keys, since fetching each row would take the interpreter lock.
        joined = bytes.fromhex("".join(text or "" for (text,) in rows))
        size = len(keys[0]) if keys else 1
        self._just_unseen = {joined[at : at + size] for at in range(0, len(joined), size)}
        return set(self._just_unseen)

    def commit(self, batch: Batch) -> None:
        with self._db.transaction():
            done = [finished.outcome.uri for finished in batch.finished]
            leaving = [uri for uri in (*done, *batch.retried, *batch.dropped) if uri.ticket]
            unqueued = [uri for uri in done if not uri.ticket]
            unseen = self._mark_seen(unqueued + batch.discovered + batch.forced)
            self._record(batch)
            finished_keys = {uri.key for uri in unqueued}
            fresh = [uri for uri in unseen if uri.key not in finished_keys]
            again = [uri for uri in batch.forced if self._outdate([uri])]
            again += self._settle_guesses(batch, fresh)
            self._move(leaving + batch.abandoned, fresh + again + batch.retried, batch.now)
            self._db.run("UPDATE counts SET discovered = discovered + ?", len(unseen))
            self._annotate(batch)

    def _mark_seen(self, uris: list[CrawlURI]) -> list[CrawlURI]:
        """Adds the URLs to the seen-set. Returns those that were new."""
        by_key: dict[bytes, CrawlURI] = {}
        for uri in uris:
            by_key.setdefault(uri.key, uri)
        unseen = by_key.keys() & self._just_unseen
        unseen |= self.unseen(list(by_key.keys() - unseen))
        self._just_unseen = set()  # They are about to be seen.
        self._db.run_with("INSERT INTO seen {}", [(key,) for key in sorted(unseen)])
        return [uri for key, uri in by_key.items() if key in unseen]

    def _outdate(self, uris: list[CrawlURI]) -> bool:
        """Marks the URLs' outcomes as no longer the latest. Returns whether there were any."""
        statement = "UPDATE finished SET latest = 0 WHERE latest AND key IN ({}) RETURNING 1"
        return bool(self._db.run_with(statement, [(uri.key,) for uri in uris]))

    def _record(self, batch: Batch) -> None:
        outcomes = [finished.outcome for finished in batch.finished]
        # Only a URL that skips the queue, such as robots.txt, can have a latest outcome here.
        self._outdate([outcome.uri for outcome in outcomes if not outcome.uri.ticket])
        last = {outcome.uri.key: outcome for outcome in outcomes}
        self._db.run_with(
            "INSERT INTO finished (key, latest, cause, entry) {}",
            [
                (it.uri.key, last[it.uri.key] is it, it.cause, _encode(finished))
                for it, finished in zip(outcomes, batch.finished, strict=True)
            ],
        )
        gone = [(it.key,) for it in batch.rejudged]
        self._db.run_with("DELETE FROM rejected WHERE key IN ({})", gone)
        self._reject(batch.rejudged + batch.rejections)

    def _reject(self, links: list[Rejection]) -> None:
        self._db.run_with(
            "INSERT INTO rejected {} ON CONFLICT DO UPDATE "
            "SET embed = excluded.embed, entry = excluded.entry WHERE excluded.embed > embed",
            [(it.key, precedence(it), _encode(it)) for it in sorted(links, key=attrgetter("key"))],
        )

    def _settle_guesses(self, batch: Batch, fresh: list[CrawlURI]) -> list[CrawlURI]:
        """Updates the table of guesses. Returns the abandoned ones that are links after all."""
        guesses = [(uri.key,) for uri in fresh if uri.hops.endswith(Hop.GUESS)]
        self._db.run_with("INSERT OR IGNORE INTO guesses {}", guesses)
        forgotten = set()
        if self._db.value("SELECT EXISTS (SELECT 1 FROM guesses)"):
            done = [
                it.outcome.uri.key
                for it in batch.finished
                if it.outcome.uri.hops.endswith(Hop.GUESS)
            ]
            remove = "DELETE FROM guesses WHERE key IN ({}) RETURNING key"
            self._db.run_with(remove, [(key,) for key in batch.confirmed + done])
            forgotten = set(self._db.run_with(remove, [(uri.key,) for uri in batch.abandoned]))
        self._db.run_with("DELETE FROM seen WHERE key IN ({})", list(forgotten))
        self._db.run("UPDATE counts SET discovered = discovered - ?", len(forgotten))
        gone = [uri for uri in batch.abandoned if (uri.key,) in forgotten]
        self._reject(
            [Rejection(it.url, it.key, it.hops, it.via, Trap.GUESSES, it.source) for it in gone]
        )
        links = [uri for uri in batch.abandoned if (uri.key,) not in forgotten]
        return [replace(uri, hops=uri.hops[:-1] + Hop.LINK) for uri in links]

    def _move(self, leaving: list[CrawlURI], joining: list[CrawlURI], now: float) -> None:
        gone = [(host_of(uri.url), uri) for uri in leaving]
        come = [(host_of(uri.url), uri) for uri in joining]
        growth = Counter(host for host, _ in come)
        growth.subtract(host for host, _ in gone)
        ids = dict(
            self._db.run_with(
                "INSERT INTO hosts (name, queued, wake) {} ON CONFLICT (name) "
                "DO UPDATE SET queued = queued + excluded.queued RETURNING name, id",
                [(host, change, now) for host, change in growth.items()],
            )
        )
        self._db.run_with(
            "DELETE FROM queue WHERE (host, ticket) IN (SELECT column1, column2 FROM ({}))",
            [(ids[host], uri.ticket) for host, uri in gone],
        )
        rows = []
        for serial, (host, uri) in enumerate(
            come, self._db.value("SELECT tickets FROM counts") + 1
        ):
            rank = uri.rank
            rows.append((ids[host], rank << _RANK_SHIFT | serial, pack_uri(uri)))
            if held := self._held.get(host):
                held.may_have.add(rank)
        self._db.run_with("INSERT INTO queue {}", sorted(rows))
        self._db.run(
            "UPDATE counts SET queued = queued + ?, tickets = tickets + ?",
            len(come) - len(gone),
            len(come),
        )

    def _annotate(self, batch: Batch) -> None:
        self.renders.apply(batch.renders, batch.now)
        self._db.run_with(
            "INSERT INTO hosts (name, state, wake, favoured) {} ON CONFLICT (name) DO UPDATE SET "
            "state = excluded.state, wake = excluded.wake, favoured = excluded.favoured, "
            "abandoned = 0",
            [(it.host, it.state, it.snooze_until, it.is_favoured) for it in batch.hosts],
        )
        self._db.run_with(
            "UPDATE hosts SET favoured = 1, wake = column2 FROM ({}) WHERE name = column1",
            [(host, -batch.now) for host in batch.added],
        )
        self._db.run_with(
            "INSERT OR REPLACE INTO notes {}",
            [(*place, value) for place, value in batch.metadata.items() if value],
        )
        self._db.run_with(
            "DELETE FROM notes WHERE (kind, name) IN (SELECT column1, column2 FROM ({}))",
            [place for place, value in batch.metadata.items() if not value],
        )
        self._db.run_with(
            "INSERT INTO tallies {} ON CONFLICT DO UPDATE SET urls = urls + excluded.urls, "
            "bytes = bytes + excluded.bytes, "
            "example = iif(example = '' OR urls = 0 OR excluded.urls <= 0 "
            "AND excluded.example != '', excluded.example, example)",
            [(*place, it.urls, it.bytes, it.example) for place, it in batch.counts.items()],
        )

    def reconsider(self, only_retired: bool = False) -> None:
        which = "wake IS NULL" if only_retired else "(wake IS NULL OR wake > 0)"
        self._db.run(f"UPDATE hosts SET wake = 0 WHERE NOT held AND queued > 0 AND {which}")

    def frontier_counts(self) -> FrontierCounts:
        waiting = "FROM hosts WHERE NOT held AND queued > 0 AND wake"
        (row,) = self._db.run(
            f"SELECT discovered, queued, (SELECT coalesce(sum(queued), 0) {waiting} IS NULL), "
            f"(SELECT min(wake) {waiting} NOT NULL) FROM counts"
        )
        return FrontierCounts(*row)

    def depths(self) -> Depths:
        (row,) = self._db.run("SELECT count(*), coalesce(max(queued), 0) FROM hosts WHERE queued")
        return Depths(*row)

    def queue_counts(self, now: float) -> tuple[int, int, int]:
        """How many queues there are, and how many unclaimed ones are snoozed, and retired."""
        waiting = "count(*) FILTER (WHERE NOT held AND queued > 0 AND wake"
        statement = f"SELECT count(*), {waiting} > ?), {waiting} IS NULL) FROM hosts"
        ((total, snoozed, retired),) = self._db.run(statement, now)
        return total, snoozed, retired

    def metadata(self, kind: str, names: list[str] | None = None) -> dict[str, bytes]:
        if names is None:
            return dict(self._db.run("SELECT name, value FROM notes WHERE kind = ?", kind))
        statement = "SELECT name, value FROM notes WHERE name IN ({}) AND kind = ?"
        return dict(self._db.run_with(statement, [(name,) for name in names], kind))

    def counts(self, kind: str) -> dict[str, UrlCount]:
        return dict(self.each_count(kind))

    def each_count(self, kind: str) -> Iterator[tuple[str, UrlCount]]:
        statement = "SELECT name, urls, bytes, example FROM tallies WHERE kind = ? AND urls"
        return ((name, UrlCount(*rest)) for name, *rest in self._db.rows(statement, kind))

    def queues(self, after: str, most: int) -> list[Queue]:
        rows = self._db.run(
            "SELECT name, queued, wake, state FROM hosts WHERE name > ? AND queued "
            "ORDER BY name LIMIT ?",
            after,
            most,
        )
        return [Queue(*row) for row in rows]

    def soonest(self, most: int) -> list[Queue]:
        waiting = "SELECT name, queued, wake, state FROM hosts WHERE NOT held AND queued > 0"
        rows = self._db.run(f"{waiting} AND wake NOT NULL ORDER BY wake LIMIT ?", most)
        rows += self._db.run(f"{waiting} AND wake IS NULL LIMIT ?", most - len(rows))
        return [Queue(*row) for row in rows]

    @decoding()
    def rejections(self, after: bytes, most: int, rules: tuple[str, ...] = ()) -> list[Rejection]:
        wanted = may_be_rejected_by(rules)
        statement = f"SELECT entry FROM rejected WHERE key > ? AND {wanted} ORDER BY key LIMIT ?"
        return [_decode_rejection(entry) for (entry,) in self._db.run(statement, after, most)]

    @decoding()
    def queued(self, host: str, after: int, most: int) -> list[CrawlURI]:
        rows = self._db.run(
            "SELECT ticket, entry FROM queue WHERE host = (SELECT id FROM hosts WHERE name = ?) "
            "AND ticket > ? ORDER BY ticket LIMIT ?",
            host,
            after,
            most,
        )
        return [unpack_uri(*row) for row in rows]

    @decoding()
    def outcomes(
        self, after: int, most: int, cause: str | None = None
    ) -> list[tuple[int, Finished]]:
        rows = self._db.run(
            "SELECT id, entry FROM finished WHERE id > ? AND latest "
            "AND cause = coalesce(?, cause) ORDER BY id LIMIT ?",
            after,
            cause,
            most,
        )
        return [(number, _decode_finished(entry)) for number, entry in rows]

    @decoding()
    def last_outcomes(self, keys: list[bytes]) -> dict[bytes, Finished]:
        """Returns the last outcome of each key that has one, even if it is queued again."""
        statement = "SELECT key, entry, max(id) FROM finished WHERE key IN ({}) GROUP BY key"
        rows = self._db.run_with(statement, [(key,) for key in keys])
        return {key: _decode_finished(entry) for key, entry, _ in rows}

    def problems(self) -> Iterator[Outcome]:
        """The last outcomes that have a cause, even of URLs that are queued again."""
        rows = self._db.rows(f"SELECT entry FROM finished WHERE {HAS_CAUSE}")
        with decoding():
            yield from (_decode_finished(entry).outcome for (entry,) in rows)

    def queued_again(self) -> Iterator[Outcome]:
        """Those of `problems` whose URLs are queued again."""
        rows = self._db.rows(f"SELECT entry FROM finished WHERE NOT latest AND {HAS_CAUSE}")
        with decoding():
            yield from (_decode_finished(entry).outcome for (entry,) in rows)

    def rejected_gaps(self) -> Iterator[Rejection]:
        rows = self._db.rows(f"SELECT entry FROM rejected WHERE {IS_REJECTED_GAP}")
        with decoding():
            yield from filter(gap_in_link, (_decode_rejection(entry) for (entry,) in rows))

    def rejected_by(self, *rules: str) -> Iterator[Rejection]:
        rows = self._db.rows(f"SELECT entry FROM rejected WHERE {may_be_rejected_by(rules)}")
        with decoding():
            links = (_decode_rejection(entry) for (entry,) in rows)
            yield from (link for link in links if link.rule in rules)

    def imported(self) -> Iterator[CrawlURI]:
        """The URLs that were queued by hand, which are no seeds and have no page before them."""
        done = self._db.rows("SELECT entry FROM finished WHERE latest")
        waiting = self._db.rows(
            "SELECT ticket, entry FROM queue WHERE ticket >> ? != ?", _RANK_SHIFT, Rank.LINK
        )
        with decoding():
            finished = (_decode_finished(entry).outcome for (entry,) in done)
            kept = (outcome.uri for outcome in finished if outcome.cause != "deleted")
            uris = chain(kept, (unpack_uri(*row) for row in waiting))
            yield from (uri for uri in uris if not (uri.hops or uri.seed or uri.spec))

    def queue_of(self, host: str) -> Queue:
        rows = self._db.run("SELECT name, queued, wake, state FROM hosts WHERE name = ?", host)
        return Queue(*rows[0]) if rows else Queue(host, 0, 0, b"")

    @decoding()
    def find_queued(self, host: str, key: bytes) -> tuple[CrawlURI, int] | None:
        """Returns the queued URL with that key, and how many are ahead of it."""
        its = "FROM queue WHERE host = (SELECT id FROM hosts WHERE name = ?)"
        for ticket, entry in self._db.run(
            f"SELECT ticket, entry {its} AND instr(entry, ?) LIMIT 1", host, key
        ):
            return unpack_uri(ticket, entry), self._db.value(
                f"SELECT count(*) {its} AND ticket < ?", host, ticket
            )
        return None

    @decoding()
    def queued_links(self, host: str, keys: list[bytes]) -> list[CrawlURI]:
        """It looks from the queue's end, where a page's own links are, until it has them all."""
        rows = self._db.run_with(
            "SELECT ticket, entry FROM queue WHERE EXISTS "
            "(SELECT 1 FROM ({}) WHERE instr(entry, column1)) "
            "AND host = (SELECT id FROM hosts WHERE name = ?) AND ticket >= ? AND ticket < ? "
            "ORDER BY ticket DESC LIMIT ?",
            [(key,) for key in keys],
            *(host, Rank.LINK << _RANK_SHIFT, Rank.RETRY << _RANK_SHIFT, len(keys)),
        )
        return [unpack_uri(*row) for row in rows]

    @decoding()
    def history(self, key: bytes) -> History:
        seen = not self.unseen([key])
        rows = self._db.run("SELECT latest, entry FROM finished WHERE key = ? ORDER BY id", key)
        rejected = self._db.run("SELECT entry FROM rejected WHERE key = ?", key)
        return History(
            seen=seen,
            outcomes=[_decode_finished(entry) for _, entry in rows],
            queued=seen and not any(latest for latest, _ in rows),
            rejection=_decode_rejection(rejected[0][0]) if rejected else None,
        )
