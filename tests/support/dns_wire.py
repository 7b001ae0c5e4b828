"""The real resolver on a fake clock, with name servers that are functions instead of sockets."""

from dataclasses import dataclass

from twisted.names import dns

from heritrixpy.fetch import dns_query

SERVFAIL, NXDOMAIN, NOTIMP, REFUSED = dns.ESERVER, dns.ENAME, dns.ENOTIMP, dns.EREFUSED


@dataclass(frozen=True)
class Question:
    server: str
    name: str
    kind: str
    is_tcp: bool
    at: float


@dataclass
class Reply:
    """Of `addresses`, only those of the family that was asked for are sent."""

    addresses: tuple = ()
    code: int = dns.OK
    after: float = 0.01
    is_truncated: bool = False
    tamper: object = None
    """A function that changes the message, or returns the bytes to send instead."""

    def encoded(self, message):
        (query,) = message.queries
        message.answer, message.recAv = 1, 1
        message.rCode, message.trunc = self.code, self.is_truncated
        for address in self.addresses:
            if query.type == (dns.AAAA if ":" in address else dns.A):
                message.answers.append(record(query.name.name.decode(), address))
        return (self.tamper and self.tamper(message)) or message.toStr()


def record(name, value):
    kind = dns.Record_AAAA if ":" in value else dns.Record_A if value[-1].isdigit() else None
    payload = (kind or dns.Record_CNAME)(value)
    return dns.RRHeader(name, payload.TYPE, ttl=300, payload=payload)


class Wire:
    """`answer` gets a Question, and returns a Reply, an OSError, or None to stay silent."""

    def __init__(self, monkeypatch, clock, answer=None):
        self.clock, self.answer = clock, answer
        self.asked, self.open, self.most_open = [], set(), 0
        monkeypatch.setattr(dns_query, "DnsSocket", lambda _, *rest: _Socket(self, *rest))


class _Socket:
    def __init__(self, wire, server, is_tcp, on_message, on_error):
        self._wire, self._server, self._is_tcp = wire, server[0], is_tcp
        self._on_message, self._on_error = on_message, on_error
        wire.open.add(self)
        wire.most_open = max(wire.most_open, len(wire.open))

    def send(self, data):
        wire, message = self._wire, dns.Message(maxSize=0)
        message.fromStr(data)
        (query,) = message.queries
        name, kind = query.name.name.decode(), dns.QUERY_TYPES[query.type]
        wire.asked.append(Question(self._server, name, kind, self._is_tcp, wire.clock.seconds()))
        reply = wire.answer(wire.asked[-1])
        if isinstance(reply, OSError):
            wire.clock.callLater(0.01, self._deliver, self._on_error, reply)
        elif reply:
            wire.clock.callLater(
                reply.after, self._deliver, self._on_message, reply.encoded(message)
            )

    def _deliver(self, to, what):
        if self in self._wire.open:
            to(what)

    def close(self):
        self._wire.open.remove(self)
