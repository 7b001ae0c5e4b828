"""DNS look-ups. Each answer is also formatted as the body of a dns: record."""

import re
import socket
import time
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from msgspec import Struct
from twisted.internet import defer
from twisted.internet.abstract import isIPAddress, isIPv6Address
from twisted.internet.error import CannotListenError
from twisted.names import client, dns
from twisted.names.error import DNSNameError, DNSQueryTimeoutError

from heritrixpy.model import Capture, Failure, FetchStatus
from heritrixpy.policy.addresses import LOCALHOST
from heritrixpy.settings.schema import DnsSettings, parse_dns_server
from heritrixpy.util.errors import OUT_OF_DESCRIPTORS
from heritrixpy.util.text import digits14, one_field
from heritrixpy.util.threads import Reactor, Threads

NO_SUCH_HOST = Failure(FetchStatus.DNS_FAILED, "no-such-host", "the name has no address")
_MAX_ADDRESSES = 16


class Lookup(Struct, frozen=True):
    addresses: list[str]
    """The addresses in the order to try them: IPv4 and IPv6 alternate, IPv4 first."""
    ttl: float
    capture: Capture | None
    """None if the proxy resolves names. `addresses` then holds the name itself."""


class _Record(Struct, frozen=True):
    name: str
    ttl: int
    kind: str
    value: str


def _records(answers: list[Any]) -> list[_Record]:
    records = []
    for answer in answers:
        if answer.type == dns.A:
            value = answer.payload.dottedQuad()
        elif answer.type == dns.AAAA:
            value = socket.inet_ntop(socket.AF_INET6, answer.payload.address)
        elif answer.type == dns.CNAME:
            value = answer.payload.name.name.decode("latin-1") + "."
        else:
            continue
        name = answer.name.name.decode("latin-1")
        records.append(_Record(name, answer.ttl, dns.QUERY_TYPES[answer.type], value))
    return records


def _config_lines(path: Path) -> list[list[str]]:
    text = path.read_text(errors="replace") if path.exists() else ""
    return [words for line in text.splitlines() if (words := re.split("[#;]", line)[0].split())]


def _is_address(text: str) -> bool:
    return isIPAddress(text) or isIPv6Address(text)


class Resolver:
    """Resolves names. There is no cache here, since the frontier stores each host's addresses."""

    def __init__(self, reactor: Reactor, settings: DnsSettings, etc: Path = Path("/etc")) -> None:
        self._reactor = reactor
        self._settings = settings
        self._hosts: dict[str, list[str]] = {}
        for address, *names in _config_lines(etc / "hosts"):
            for name in names if _is_address(address) else ():
                self._hosts.setdefault(name.lower(), []).append(address)
        self._servers = list(map(parse_dns_server, settings.servers)) or [
            (words[1], dns.PORT)
            for words in _config_lines(etc / "resolv.conf")
            if len(words) > 1 and words[0] == "nameserver" and _is_address(words[1])
        ]

    @cached_property
    def _threads(self) -> Threads:
        return Threads(self._reactor, "getaddrinfo", 16)

    def close(self) -> None:
        if "_threads" in vars(self):
            self._threads.close()

    def knows(self, host: str) -> bool:
        """True if `host` resolves locally, with no query to a name server."""
        return host in self._hosts or host.rpartition(".")[2] == "localhost"

    async def look_up(self, host: str) -> Lookup | Failure:
        began, started = time.time(), self._reactor.seconds()
        status, server = FetchStatus.SYSTEM_RESOLVER_SUCCESS, LOCALHOST[0]
        found: list[_Record] | Failure
        if host in self._hosts:
            found = self._without_ttl(host, self._hosts[host])
        elif host == "localhost" or host.endswith(".localhost"):  # RFC 6761
            found = self._without_ttl(host, list(LOCALHOST))
        elif self._settings.resolver == "proxy":
            return Lookup([host], 1, None)
        elif self._settings.resolver == "system" or not self._servers:
            found = await self._threads(self._ask_system, host)
        else:
            status, server = FetchStatus.DNS_SUCCESS, self._servers[0][0]
            found = await self._ask_servers(host)
        if isinstance(found, Failure):
            return found

        found = list(dict.fromkeys(found))
        families = ([it.value for it in found if it.kind == kind] for kind in ("A", "AAAA"))
        addresses = [address for address in chain(*zip_longest(*families)) if address]
        if not addresses:
            return NO_SUCH_HOST
        ttl = max(min(record.ttl for record in found), self._settings.min_ttl_seconds)
        lines = [
            f"{one_field(it.name)}.\t\t{it.ttl}\tIN\t{it.kind}\t{one_field(it.value)}\n"
            for it in found
        ]
        body = f"{digits14(began)}\n{''.join(lines)}".encode()
        capture = Capture(
            status,
            began,
            self._reactor.seconds() - started,
            server,
            body,
            protocol="dns",
            media_type="text/dns",
        )
        return Lookup(addresses[:_MAX_ADDRESSES], min(ttl, self._settings.max_ttl_seconds), capture)

    def _without_ttl(self, host: str, addresses: list[str]) -> list[_Record]:
        ttl = int(min(600, self._settings.max_ttl_seconds))
        return [_Record(host, ttl, "AAAA" if ":" in it else "A", it) for it in addresses]

    def _ask_system(self, host: str) -> list[_Record] | Failure:
        try:
            found = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
        except OSError as problem:
            if problem.errno == socket.EAI_NONAME:
                return NO_SUCH_HOST
            if problem.errno in OUT_OF_DESCRIPTORS:
                raise
            return Failure(FetchStatus.DNS_FAILED, "dns-failed", str(problem))
        return self._without_ttl(host, [str(entry[4][0]) for entry in found])

    async def _ask_servers(self, host: str) -> list[_Record] | Failure:
        # A new resolver for each look-up, since Twisted's keeps TCP connections and timers open.
        resolver = client.Resolver(servers=self._servers, reactor=self._reactor)
        limit = self._settings.timeout_seconds
        timeouts = [limit * share / len(self._servers) for share in (1 / 3, 2 / 3)]
        asked = [
            resolver.query(dns.Query(host.encode(), kind), timeouts) for kind in (dns.A, dns.AAAA)
        ]
        # The timeouts above are for UDP alone, and a truncated answer moves on to TCP.
        bounded = [query.addTimeout(limit + 1, self._reactor) for query in asked]
        both = defer.DeferredList(bounded, consumeErrors=True)
        try:
            replies: list[tuple[bool, Any]] = await both
        finally:
            for connection in resolver.connections or ():
                connection.transport.loseConnection()
        records = [record for ok, reply in replies if ok for record in _records(reply[0])]
        problems = [reply for ok, reply in replies if not ok]
        for problem in problems:
            if problem.check(defer.CancelledError):
                problem.raiseException()
            cause = problem.value.socketError if problem.check(CannotListenError) else None
            if cause and cause.errno in OUT_OF_DESCRIPTORS:
                raise cause
        if any(record.kind != "CNAME" for record in records):
            return records
        if not problems or any(problem.check(DNSNameError) for problem in problems):
            return NO_SUCH_HOST
        if problems[0].check(defer.TimeoutError, DNSQueryTimeoutError):
            return Failure(FetchStatus.DNS_FAILED, "dns-timeout", "no name server answered")
        return Failure(FetchStatus.DNS_FAILED, "dns-failed", problems[0].type.__name__)
