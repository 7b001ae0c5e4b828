"""A commit, split into the calls that carry it to the servers. lua/commit.lua reads them.

With several servers it goes in rounds: what widens the scope, then the links, and only then the
ends of the pages that held them. All but the last round are safe to repeat, so a node that dies
in between costs a second fetch and never a link.
"""

from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct, msgpack
from msgspec.structs import replace

from heritrixpy.cluster.lease import NodeLease
from heritrixpy.cluster.link import pack
from heritrixpy.cluster.servers import Servers
from heritrixpy.frontier.counts import CAUSE, TOTAL
from heritrixpy.frontier.entries import pack_uri
from heritrixpy.frontier.gaps import gap_in, gap_in_link, is_excluded_embed
from heritrixpy.frontier.interface import (
    JOB_METADATA,
    PREFIX_METADATA,
    SESSION_METADATA,
    Batch,
    UrlCount,
)
from heritrixpy.model import CrawlURI, Hop
from heritrixpy.urls.parse import host_of

_SHARED_JOB_METADATA = ("amnesty", "seeds")
"""The other keys describe one node's files, or the links that it has rejected."""
_ON_FIRST = (JOB_METADATA, PREFIX_METADATA, TOTAL, CAUSE)

Rows = list[Any]


class Plan(Struct, frozen=True, array_like=True):
    rounds: list[dict[int, bytes]]
    """The arguments of each call, by place."""


@dataclass
class _Part:
    """One call. Its field names are stored keys: `notes` is metadata, and `tallies` counts."""

    now: float
    documents: int = 0
    prefixes: Rows = field(default_factory=list)
    discovered: Rows = field(default_factory=list)
    confirmed: Rows = field(default_factory=list)
    done: Rows = field(default_factory=list)
    leaving: Rows = field(default_factory=list)
    forced: Rows = field(default_factory=list)
    retried: Rows = field(default_factory=list)
    abandoned: Rows = field(default_factory=list)
    hosts: Rows = field(default_factory=list)
    added: Rows = field(default_factory=list)
    outcomes: Rows = field(default_factory=list)
    embeds: Rows = field(default_factory=list)
    rejudged: Rows = field(default_factory=list)
    notes: Rows = field(default_factory=list)
    tallies: Rows = field(default_factory=list)


def place_of_entry(servers: Servers, kind: str, name: str) -> int:
    """Returns the server of a metadata entry or a count. One named after a host is with it."""
    return 0 if kind in _ON_FIRST else servers.place_of(name)


def is_shared(kind: str, name: str) -> bool:
    """Whether a metadata entry goes to Redis. A login's cookies stay in the node store."""
    return name in _SHARED_JOB_METADATA if kind == JOB_METADATA else kind != SESSION_METADATA


class _Planner:
    def __init__(self, servers: Servers, offsets: list[float], batch: Batch) -> None:
        self._servers, self._offsets, self._batch = servers, offsets, batch
        rounds = 1 if len(offsets) == 1 else 3
        self.rounds = [[_Part(batch.now - it) for it in offsets] for _ in range(rounds)]
        self._scope, self._links, self._ends = (self.rounds * 3)[:3]
        self._plan_links()
        self._plan_ends()
        self._plan_entries()

    def _joining(self, parts: list[_Part], name: str, uris: list[CrawlURI]) -> None:
        for uri in uris:
            host = host_of(uri.url)
            flags = uri.hops.endswith(Hop.GUESS), bool(uri.earlier_cause)
            row = host, uri.rank, uri.key, pack_uri(uri), *flags
            getattr(parts[self._servers.place_of(host)], name).append(row)

    def _plan_links(self) -> None:
        batch = self._batch
        ended = {it.outcome.uri.key for it in batch.finished}
        self._joining(
            self._links, "discovered", [it for it in batch.discovered if it.key not in ended]
        )
        for key in set(batch.confirmed):
            self._links[self._servers.place_of_key(key)].confirmed.append(key)

    def _leave(self, uri: CrawlURI) -> _Part:
        host = host_of(uri.url)
        part = self._ends[self._servers.place_of(host)]
        if uri.ticket:
            part.leaving.append((host, uri.ticket))
        return part

    def _plan_ends(self) -> None:
        batch = self._batch
        for finished in batch.finished:
            uri = finished.outcome.uri
            part = self._leave(uri)
            part.done.append(uri.key)
            if uri.seed or uri.earlier_cause or gap_in(finished.outcome):
                part.outcomes += uri.key, msgpack.encode(finished)
        for uri in batch.dropped:
            self._leave(uri).done.append(uri.key)
        for uri in batch.retried + batch.abandoned:
            self._leave(uri)
        as_links = [replace(uri, hops=uri.hops[:-1] + Hop.LINK) for uri in batch.abandoned]
        self._joining(self._ends, "abandoned", as_links)
        self._joining(self._ends, "forced", batch.forced)
        self._joining(self._ends, "retried", batch.retried)
        for it in batch.hosts:
            place = self._servers.place_of(it.host)
            snooze_until = (
                False if it.snooze_until is None else it.snooze_until - self._offsets[place]
            )
            self._ends[place].hosts.append((it.host, it.state, snooze_until, it.is_favoured))
        for host in batch.added:
            self._ends[self._servers.place_of(host)].added.append(host)

    def _plan_entries(self) -> None:
        batch, servers = self._batch, self._servers
        for link in batch.rejudged:
            self._ends[servers.place_of_key(link.key)].rejudged.append(link.key)
        for link in batch.rejections + batch.rejudged:
            if gap_in_link(link) or is_excluded_embed(link):
                part = self._ends[servers.place_of_key(link.key)]
                part.embeds.append((link.key, msgpack.encode(link)))
        for (kind, name), value in batch.metadata.items():
            if kind == PREFIX_METADATA:
                self._scope[0].prefixes.append((name, value))
            elif is_shared(kind, name):
                self._ends[place_of_entry(servers, kind, name)].notes.append((kind, name, value))
        for (kind, name), it in batch.counts.items():
            row = kind, name, it.urls, it.bytes, it.example
            self._ends[place_of_entry(servers, kind, name)].tallies.append(row)
        self._ends[0].documents = batch.counts.get((TOTAL, "documents"), UrlCount()).urls


def plan(servers: Servers, lease: NodeLease, sequence: int, batch: Batch) -> Plan:
    rounds = _Planner(servers, [it.likely for it in lease.offsets], batch).rounds

    def arguments(place: int, part: _Part, is_last: bool) -> bytes:
        writer = {"node": lease.node, "epoch": lease.epoch, "offset": lease.offsets[place].least}
        return pack((writer, sequence, is_last, vars(part)))

    return Plan(
        [
            {
                place: arguments(place, part, parts is rounds[-1])
                for place, part in enumerate(parts)
                if part != _Part(part.now)
            }
            for parts in rounds
        ]
    )
