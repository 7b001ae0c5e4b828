"""Asks the name servers for the A and AAAA records of one full name.

Servers are asked in their order. The next one is asked as soon as one fails, or after a short wait
if it is silent, and a late answer still counts. Twisted's resolver does neither, and a look-up
with dnspython takes four times the CPU time of one here.
"""

import secrets
import socket
import struct
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import Struct
from twisted.internet.defer import Deferred
from twisted.names import dns

from heritrixpy.fetch.dns_config import ResolvConf, Server
from heritrixpy.fetch.dns_socket import DnsSocket
from heritrixpy.model import Failure, FetchStatus
from heritrixpy.util.errors import OUT_OF_DESCRIPTORS
from heritrixpy.util.threads import Reactor

MOST_SOCKETS = 3
"""A look-up holds one socket, and one more for each further server that it is waiting for."""
TIMED_OUT = Failure(FetchStatus.DNS_FAILED, "dns-timeout", "no name server answered")

_SILENT_SERVER_SECONDS = 0.2
# Some servers and firewalls drop AAAA queries (RFC 4074), which must not hold up an IPv4 site.
_AAAA_AFTER_A_SECONDS = 1.0
_ERRORS = {1: "FORMERR", 2: "SERVFAIL", 4: "NOTIMP", 5: "REFUSED"}


class Record(Struct, frozen=True):
    name: str
    ttl: int
    kind: str
    value: str


class Answer(Struct, frozen=True):
    """A server's clear word on one family of addresses."""

    server: str
    records: list[Record]
    """The aliases and then the addresses. It is empty if the name has no such address."""
    name_exists: bool


Answers = dict[int, Answer | Failure]
"""By type of query, A first."""


def _records(reply: Any, name: bytes, kind: int) -> list[Record]:
    """Follows the aliases from `name` to its addresses. Records of other names are left out."""
    by_name: dict[tuple[bytes, int], list[Any]] = {}
    for it in reply.answers:
        if it.cls == dns.IN:
            by_name.setdefault((it.name.name.lower(), it.type), []).append(it)
    records = []
    while (name, kind) not in by_name:
        if not (aliases := by_name.pop((name, dns.CNAME), None)):
            return []
        owner, name = name, aliases[0].payload.name.name.lower()
        target = name.decode("latin-1") + "."
        records.append(Record(owner.decode("latin-1"), aliases[0].ttl, "CNAME", target))
    family = socket.AF_INET if kind == dns.A else socket.AF_INET6
    for it in by_name[name, kind]:
        address = socket.inet_ntop(family, it.payload.address)
        records.append(Record(name.decode("latin-1"), it.ttl, dns.QUERY_TYPES[kind], address))
    return records


def _fault(reply: Any, message: bytes) -> str:
    """Says why a reply is no answer, if it is none."""
    if reply.rCode not in (dns.OK, dns.ENAME):
        return f"answered {_ERRORS.get(reply.rCode, f'with error {reply.rCode}')}"
    if reply.trunc or not reply.queries or len(reply.answers) != int.from_bytes(message[6:8]):
        return "sent a broken answer"
    knows = reply.recAv or reply.auth or any(it.type == dns.SOA for it in reply.authority)
    if not (knows or reply.answers or reply.rCode):
        return "does not resolve names for this machine"
    return ""


class Query:
    """`result` fires with the Answers, or with an OSError if descriptors have run out."""

    def __init__(
        self, reactor: Reactor, name: str, conf: ResolvConf, timeout: float, silent: set[Server]
    ) -> None:
        """Each server has `timeout` to answer.

        `silent` is shared among queries. A server in it keeps its place, since the next one may not
        know the same names, but gets only a short head start until it answers again.
        """
        self.result: Deferred[Answers] = Deferred(lambda _: self._close())
        self._reactor = reactor
        self._name = name.encode().lower()
        self._timeout = max(timeout, conf.timeout)
        self._head_start = conf.timeout or timeout / 3
        self._silent = silent
        kinds = (dns.A,) if "no-aaaa" in conf.flags else (dns.A, dns.AAAA)
        first_id = secrets.randbits(16)
        self._ids = {kind: first_id ^ number for number, kind in enumerate(kinds)}
        self._answers: Answers = dict.fromkeys(kinds, TIMED_OUT)
        self._open = set(kinds)
        """The types that have no clear answer yet."""
        self._to_ask = conf.servers * conf.attempts
        self._over_tcp = set(conf.servers if "use-vc" in conf.flags else ())
        self._sockets: dict[Server, DnsSocket] = {}
        self._owed: dict[Server, set[int]] = {}
        """For each server that has been asked, the types that it has not replied to."""
        self._next: Any = None
        self._deadline = reactor.callLater(self._timeout, self._on_deadline)
        self._ask_next()

    def _ask_next(self) -> None:
        server = self._latest = self._to_ask.pop(0)
        self._allow(self._head_start if server in self._owed else self._timeout)
        self._stop_head_start()
        if self._to_ask:
            is_skipped = server in self._silent and self._to_ask[0] not in {server, *self._owed}
            wait = min(self._head_start, _SILENT_SERVER_SECONDS) if is_skipped else self._head_start
            self._next = self._reactor.callLater(wait, self._on_silence)
        self._send(server)

    def _allow(self, seconds: float) -> None:
        if dns.A in self._open and self._seconds_left() < seconds:
            self._deadline.reset(seconds)

    def _seconds_left(self) -> float:
        return float(max(0, self._deadline.getTime() - self._reactor.seconds()))

    def _on_silence(self) -> None:
        if self._owed[self._latest] == set(self._ids):
            self._silent.add(self._latest)
        self._ask_next()

    def _on_deadline(self) -> None:
        if self._to_ask and dns.A in self._open:  # The head start ends at the same moment.
            self._deadline = self._reactor.callLater(0, self._on_deadline)
            self._on_silence()
        else:
            self._finish()

    def _send(self, server: Server) -> None:
        self._owed[server] = set(self._open)
        labels = b"".join(bytes([len(label)]) + label for label in self._name.split(b"."))
        try:
            if server not in self._sockets:
                if len(self._sockets) == MOST_SOCKETS:
                    self._hang_up(next(iter(self._sockets)))
                self._sockets[server] = DnsSocket(
                    self._reactor,
                    server,
                    server in self._over_tcp,
                    partial(self._on_message, server),
                    partial(self._on_error, server),
                )
            for kind in sorted(self._open):
                header = struct.pack("!6H", self._ids[kind], 0x100, 1, 0, 0, 0)  # With recursion.
                self._sockets[server].send(header + labels + struct.pack("!xHH", kind, dns.IN))
        except OSError as error:
            self._on_error(server, error)

    def _on_error(self, server: Server, error: OSError) -> None:
        if error.errno in OUT_OF_DESCRIPTORS:
            self._close()
            self.result.errback(error)
            return
        for kind in self._owed[server] & self._open:
            self._note_fault(server, kind, f"cannot be reached: {error.strerror or error}")
        self._hang_up(server)
        self._go_on()

    def _on_message(self, server: Server, message: bytes) -> None:
        reply: Any = dns.Message()
        with suppress(Exception):  # The codec's errors have many types. What it has read is judged.
            reply.fromStr(message)
        kind = next((it for it in self._open if self._ids[it] == reply.id), None)
        questions = [(it.name.name.lower(), it.type) for it in reply.queries]
        if not (kind and reply.answer and questions in ([], [(self._name, kind)])):
            return
        self._silent.discard(server)
        if reply.trunc and server not in self._over_tcp:
            self._over_tcp.add(server)
            self._hang_up(server)
            self._allow(self._timeout)
            self._send(server)
            return
        self._owed[server].discard(kind)
        if fault := _fault(reply, message):
            self._note_fault(server, kind, fault)
        else:
            records = _records(reply, self._name, kind)
            answer = self._answers[kind] = Answer(server[0], records, reply.rCode == dns.OK)
            self._open.remove(kind)
            if kind == dns.A and self._open and (records or not answer.name_exists):
                self._deadline.reset(min(self._seconds_left(), _AAAA_AFTER_A_SECONDS))
        self._go_on()

    def _note_fault(self, server: Server, kind: int, fault: str) -> None:
        detail = f"the name server {server[0]} {fault}"
        self._answers[kind] = Failure(FetchStatus.DNS_FAILED, "dns-failed", detail)

    def _go_on(self) -> None:
        if self._open and self._to_ask:
            if not self._owed[self._latest] & self._open:
                self._ask_next()
        elif not any(owed & self._open for owed in self._owed.values()):
            self._finish()

    def _hang_up(self, server: Server) -> None:
        self._owed[server].clear()
        if connection := self._sockets.pop(server, None):
            connection.close()

    def _stop_head_start(self) -> None:
        if self._next and self._next.active():
            self._next.cancel()
        self._next = None

    def _close(self) -> None:
        self._stop_head_start()
        if self._deadline.active():
            self._deadline.cancel()
        for server in list(self._sockets):
            self._hang_up(server)

    def _finish(self) -> None:
        self._close()
        self.result.callback(self._answers)
