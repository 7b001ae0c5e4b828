"""One connection to one Redis server.

It is never made again behind the caller's back: after a break nobody knows what the server has
done or kept, and only rejoining finds that out.
"""

import re
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgpack
import txredisapi
from OpenSSL import SSL, crypto
from service_identity import CertificateError, VerificationError
from service_identity.pyopenssl import verify_hostname, verify_ip_address
from twisted.internet import defer, error, ssl
from twisted.internet.abstract import isIPAddress, isIPv6Address
from twisted.internet.endpoints import HostnameEndpoint, connectProtocol, wrapClientTLS
from twisted.python.failure import Failure

from heritrixpy.cluster.errors import LeaseLost, Outage
from heritrixpy.cluster.passwords import VARIABLE, password_for
from heritrixpy.fetch.tls import trust_roots
from heritrixpy.settings.redis import parse_redis_url
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.text import one_line
from heritrixpy.util.threads import Reactor

_SCRIPT_PARTS = ("common", "hosts", "leases", "commit", "orders", "wants", "main")
_GREETING_SECONDS = 10
_REPLY_SECONDS = 60
_PASSING = ("LOADING", "BUSY", "OOM", "MISCONF", "READONLY", "MASTERDOWN", "NOREPLICAS", "NOSCRIPT")


@cache
def _script() -> bytes:
    directory = files(__package__) / "lua"
    return b"\n".join((directory / f"{name}.lua").read_bytes() for name in _SCRIPT_PARTS)


def pack(value: object) -> bytes:
    """Redis's msgpack has one type for text and bytes, so replies have bytes for both."""
    packed: bytes = msgpack.packb(value, use_bin_type=False)
    return packed


def unpack(packed: bytes) -> Any:
    return msgpack.unpackb(packed, raw=True)


class _Roots(ssl.OpenSSLDefaultPaths):
    """Twisted has no public way to trust more than OpenSSL's defaults."""

    def _addCACertsToContext(self, context: SSL.Context) -> None:
        trust_roots(context)


def _trust(ca_file: Path | None) -> Any:
    if not ca_file:
        return _Roots()
    blocks = re.findall(rb"-+BEGIN CERTIFICATE.*?END CERTIFICATE-+", ca_file.read_bytes(), re.S)
    try:
        return ssl.trustRootFromCertificates(list(map(ssl.Certificate.loadPEM, blocks or [b"-"])))
    except crypto.Error:
        raise CrawlError(f"cluster.ca-file: {ca_file} holds no certificate in PEM") from None


class _Protocol(txredisapi.BaseRedisProtocol):  # type: ignore[misc]
    why_lost: BaseException | None = None

    def connectionLost(self, why: Failure) -> None:
        self.why_lost = why.value
        super().connectionLost(why)


class RedisConnection:
    def __init__(self, clock: Reactor, url: str, cluster: str) -> None:
        self.url = url
        self.identity = ""
        self._clock = clock
        self._cluster = cluster
        self._address = parse_redis_url(url)
        # By default it would turn replies that look like text or numbers into them.
        self._redis = _Protocol(charset=None, convertNumbers=False)
        self._digest = b""
        self._patience = _GREETING_SECONDS

    async def open(self, ca_file: Path | None) -> None:
        host, port, database, user, is_tls = self._address
        endpoint: Any = HostnameEndpoint(self._clock, host, port)
        if is_tls:
            endpoint = wrapClientTLS(ssl.optionsForClientTLS(host, _trust(ca_file)), endpoint)
        try:
            await connectProtocol(endpoint, self._redis).addTimeout(self._patience, self._clock)
        except (error.ConnectError, error.ConnectingCancelledError, defer.TimeoutError) as problem:
            is_refused = isinstance(problem, error.ConnectionRefusedError)
            raise self._outage("refuses connections" if is_refused else "is out of reach") from None
        except (OSError, ValueError):
            raise self._outage("has a name that cannot be looked up") from None
        if is_tls:
            await self._check_name()
        if password := password_for(self.url):
            await self.command("AUTH", *filter(None, [user]), password.encode(errors="replace"))
        await self.command("SELECT", database)
        self._digest = await self.command("SCRIPT", "LOAD", _script())
        self._patience = _REPLY_SECONDS

    async def _check_name(self) -> None:
        """Twisted lets a certificate pass that has no subjectAltName, whatever it is for."""
        await self.command("PING", may_be_refused=True)
        host = self._address.host
        verify = verify_ip_address if isIPAddress(host) or isIPv6Address(host) else verify_hostname
        try:
            verify(self._redis.transport.getHandle(), host)
        except (CertificateError, VerificationError):
            raise self._untrusted() from None

    def close(self) -> None:
        if self._redis.connected:
            self._redis.transport.abortConnection()

    async def command(self, *words: object, may_be_refused: bool = False) -> Any:
        # If the client's own Deferred were cancelled, its reply would go to the next command.
        reply: defer.Deferred[Any] = defer.Deferred()
        try:
            self._redis.execute_command(*words).chainDeferred(reply)
            return await reply.addTimeout(self._patience, self._clock)
        except defer.TimeoutError:
            self.close()
            raise self._outage("does not answer") from None
        except txredisapi.ResponseError as problem:
            if may_be_refused:
                return None
            raise self._explained(str(problem).strip()) from None
        except txredisapi.RedisError:
            if isinstance(self._redis.why_lost, SSL.Error | VerificationError) and not self._digest:
                raise self._untrusted() from None
            raise self._outage("has closed the connection") from None

    async def call(self, operation: str, *arguments: object) -> Any:
        return await self.call_packed(operation, pack(arguments))

    async def call_packed(self, operation: str, arguments: bytes) -> Any:
        root = f"heritrixpy:{self._cluster}"
        return unpack(
            await self.command(
                "EVALSHA", self._digest, 1, root, self.identity, operation, arguments
            )
        )

    async def info(self, section: str) -> dict[str, str]:
        """Returns a section of INFO, or nothing if this Redis user may not read it."""
        text = await self.command("INFO", section, may_be_refused=True) or b""
        return dict(line.partition(":")[::2] for line in text.decode().splitlines())

    def has_lost_the_crawl(self) -> CrawlError:
        return CrawlError(
            f"Redis at {self.url} no longer holds the crawl {self._cluster}, which may be "
            "unfinished; restore Redis's data, or begin again in new job directories with --recover"
        )

    def _outage(self, what: str) -> Outage:
        return Outage(f"Redis at {self.url} {what}")

    def _untrusted(self) -> CrawlError:
        return CrawlError(
            f"TLS with Redis at {self.url} failed; its certificate must be for that name, and "
            "from an authority that this machine or cluster.ca-file trusts"
        )

    def _explained(self, reply: str) -> CrawlError:
        if reply.startswith("FENCED"):
            return LeaseLost()
        if reply.startswith("STRANGER"):
            return self.has_lost_the_crawl()
        if reply.startswith(("NOAUTH", "WRONGPASS")):
            what = "wants a password" if reply.startswith("NOAUTH") else "refuses the password"
            return CrawlError(f"Redis at {self.url} {what}; give it in --redis or {VARIABLE}")
        if password := password_for(self.url):
            reply = reply.replace(password, "***")
        kind = Outage if reply.startswith(_PASSING) else CrawlError
        return kind(f"Redis at {self.url} says: {one_line(reply.partition(' script: ')[0])}")
