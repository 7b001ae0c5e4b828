"""The HTTP client: it connects to an address that it is given, and keeps connections alive."""

import errno
import os
from typing import Any

from msgspec.structs import replace
from twisted.internet import error
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.defer import TimeoutError as TimedOut
from twisted.internet.protocol import ClientFactory, Protocol
from twisted.internet.task import deferLater
from twisted.python.failure import Failure as Reason

from heritrixpy.fetch.bandwidth import Throttle
from heritrixpy.fetch.connection import TLS_FAILED, Connection
from heritrixpy.fetch.handler import NetworkContext
from heritrixpy.fetch.tls import Encrypted, Handshake, Mode, is_old_version
from heritrixpy.fetch.tunnel import NO_TUNNEL, PROXY_FAILED, PROXY_LOGIN_REFUSED, Tunnel
from heritrixpy.fetch.versions import VERSIONS
from heritrixpy.http.request import Request
from heritrixpy.model import Capture, Failure, FetchStatus
from heritrixpy.settings.schema import parse_proxy
from heritrixpy.urls.parse import host_of, origin_of, port_of
from heritrixpy.util.errors import OUT_OF_DESCRIPTORS
from heritrixpy.util.spool import discard
from heritrixpy.util.threads import Reactor

_REMEMBERED_MODES = 10_000
# TLS falls back only if the offer is rejected this many times. A plain close does not count.
_HANDSHAKE_TRIES = 2
# Old Windows servers reject an offer by closing, so fall back after this many closes in a row.
_DROPPED_FETCHES = 3


def _connect_failure(reason: BaseException | None, is_bound: bool) -> Failure:
    if isinstance(reason, error.ConnectionRefusedError):
        return Failure(
            FetchStatus.CONNECT_FAILED, "connection-refused", "nothing listens on the port"
        )
    # Twisted says the same of a socket that it could not make, as for IPv6 where there is none.
    if isinstance(reason, error.ConnectBindError) and is_bound:
        return Failure(
            FetchStatus.CONNECT_FAILED, "bind-failed", "network.bind-address cannot reach it"
        )
    code = getattr(reason, "osError", None)
    if isinstance(reason, error.TimeoutError) or code == errno.ETIMEDOUT:
        return Failure(FetchStatus.CONNECT_FAILED, "connect-timeout", "no answer on the port")
    return Failure(
        FetchStatus.CONNECT_FAILED, "connect-failed", os.strerror(code) if code else str(reason)
    )


class _Attempt(ClientFactory):
    """One TCP connection attempt. An endpoint would wrap the protocol, and slow each read."""

    noisy = False

    def __init__(self, protocol: Protocol, made: Deferred[None]) -> None:
        """`protocol` fires `made` once it has its transport."""
        self._protocol = protocol
        self._made = made

    async def connect(
        self, reactor: Reactor, host: str, port: int, limit: float, local: str
    ) -> None:
        connector = reactor.connectTCP(host, port, self, limit, (local, 0) if local else None)
        try:
            await self._made
        except CancelledError:
            connector.disconnect()
            raise

    def buildProtocol(self, address: object) -> Protocol:
        return self._protocol

    def clientConnectionFailed(self, connector: object, reason: Reason) -> None:
        if not self._made.called:
            self._made.errback(reason)

    def clientConnectionLost(self, connector: Any, reason: Reason) -> None:
        # Break the reference cycles, so the connection is freed without the garbage collector.
        del self._protocol
        connector.transport = None


class HttpClient:
    """Pools connections. The caller limits busy ones, and this closes idle ones to make room."""

    supports_proxy = True

    def __init__(self, network: NetworkContext) -> None:
        self._network = network
        self._reactor = network.reactor
        self._open = 0
        self._open_to: dict[str, int] = {}
        self._idle: dict[Connection, str] = {}
        self._idle_to: dict[str, dict[str, Connection]] = {}
        self._modes: dict[str, Mode] = {}
        self._dropped: dict[str, int] = {}
        network.on_settings.append(self._close_surplus)

    async def fetch(self, request: Request, address: str) -> Capture | Failure:
        """Fetches from `address`. With a proxy, `address` only groups connections for limits."""
        origin = origin_of(request.url) + request.proxy
        # A request with a secret tries modern TLS, even if an earlier connection fell back.
        has_secret = request.needs_trust or request.untrusted
        connection = self._idle_to.get(address, {}).get(origin)
        if connection and has_secret and connection.mode:
            connection.close()
        elif connection:
            self._take_idle(connection)
            return await self._exchange(connection, request, origin)
        mode = Mode.MODERN if has_secret else self._modes.get(origin, Mode.MODERN)
        while True:
            fallbacks = []
            for _ in range(_HANDSHAKE_TRIES):
                connected = await self._connect(request, address, mode)
                if isinstance(connected, Failure):
                    return connected
                if self._network.may_send and not self._network.may_send():
                    connected.close()
                    raise CancelledError
                result = await self._exchange(connected, request, origin)
                if isinstance(result, Capture) and mode:
                    self._remember(origin, mode, result)
                if isinstance(result, Capture) or result.cause != TLS_FAILED:
                    self._dropped.pop(origin, None)
                    return result
                if connected.fallback:
                    fallbacks.append(connected.fallback)
            if len(fallbacks) == _HANDSHAKE_TRIES:
                mode = min(fallbacks)
            elif mode is Mode.MODERN and self._keeps_closing(origin):
                mode = Mode.LEGACY
            else:
                self._modes.pop(origin, None)
                return result

    def _keeps_closing(self, origin: str) -> bool:
        count = self._dropped[origin] = self._dropped.pop(origin, 0) + 1
        if len(self._dropped) > _REMEMBERED_MODES:
            del self._dropped[next(iter(self._dropped))]
        return count >= _DROPPED_FETCHES

    def close(self) -> None:
        for connection in list(self._idle):
            connection.close()

    async def _exchange(
        self, connection: Connection, request: Request, origin: str
    ) -> Capture | Failure:
        rates, clock = (
            (self._network.settings.max_bytes_per_second, request.bytes_per_second),
            self._reactor,
        )
        throttle = (
            Throttle(self._network.allowance, *rates, clock.seconds()) if any(rates) else None
        )
        result = await connection.exchange(request, throttle)
        if connection.is_open:
            idle = self._idle_to.setdefault(connection.address, {})
            if origin in idle:
                connection.close()
            else:
                idle[origin] = connection
                self._idle[connection] = origin
                self._close_surplus()
        if isinstance(result, Failure):
            return result
        if throttle and throttle.until > clock.seconds():
            try:
                await deferLater(clock, throttle.until - clock.seconds())
            except CancelledError:
                discard(result.body)
                raise
        if not request.proxy:
            return result
        if result.status == 407 and not request.tunnel:
            discard(result.body)
            return PROXY_LOGIN_REFUSED
        # The server's address is unknown, so the archive records the proxy's.
        return replace(result, address=connection.peer, annotations=(*result.annotations, "proxy"))

    async def _connect(self, request: Request, address: str, mode: Mode) -> Connection | Failure:
        self._make_room(address)
        self._count(address, 1)
        secure = request.url.startswith("https")
        handshake = Handshake(host_of(request.url), mode, VERSIONS) if secure else None
        connection = Connection(
            self._reactor,
            address,
            handshake,
            self._network.scratch,
            self._closed,
            self._network.may_send,
        )
        protocol = Encrypted(self._reactor, handshake, connection) if handshake else connection
        tunnel = Tunnel(request.tunnel, protocol) if request.tunnel else None
        host, port = (
            parse_proxy(request.proxy) if request.proxy else (address, port_of(request.url))
        )
        timeout, local = (
            request.settings.connect_timeout_seconds,
            self._network.settings.bind_address,
        )
        attempt = _Attempt(tunnel or protocol, (tunnel or connection).made)
        failure = None
        try:
            await attempt.connect(self._reactor, host, port, timeout, local)
            if tunnel:
                limit = timeout + request.settings.idle_timeout_seconds
                failure = await tunnel.opened.addTimeout(limit, self._reactor)
        except CancelledError:
            self._count(address, -1)
            raise
        except TimedOut:
            failure = NO_TUNNEL
        except (error.ConnectError, error.DNSLookupError) as problem:
            if isinstance(problem, error.ConnectError) and problem.osError in OUT_OF_DESCRIPTORS:
                self._count(address, -1)
                raise OSError(problem.osError, os.strerror(problem.osError)) from None
            failure = _connect_failure(problem, is_bound=bool(local))
            if request.proxy:
                detail = f"the proxy {request.proxy}: {failure.detail}"
                failure = Failure(FetchStatus.CONNECT_FAILED, PROXY_FAILED, detail)
        if failure:
            self._count(address, -1)
        return failure or connection

    def _remember(self, origin: str, mode: Mode, capture: Capture) -> None:
        """Remembers a fallback only after a completed handshake, as a rejection can be forged."""
        self._modes.pop(origin, None)
        if is_old_version(capture.annotations) and mode < Mode.NO_SNI:
            self._modes[origin] = mode
        if len(self._modes) > _REMEMBERED_MODES:
            del self._modes[next(iter(self._modes))]

    def _make_room(self, address: str) -> None:
        crowded = (
            self._open_to.get(address, 0) >= self._network.settings.max_connections_per_address
        )
        if crowded and address in self._idle_to:
            next(iter(self._idle_to[address].values())).close()
        self._close_surplus(to_open=1)

    def _close_surplus(self, to_open: int = 0) -> None:
        """Closes idle connections until all the open ones are within the limit, which may fall."""
        while self._idle and self._open + to_open > self._network.settings.max_connections:
            # Hosts take turns, so the connection that went idle last will be needed last.
            next(reversed(self._idle)).close()

    def _count(self, address: str, change: int) -> None:
        self._open += change
        self._open_to[address] = self._open_to.get(address, 0) + change
        if not self._open_to[address]:
            del self._open_to[address]

    def _take_idle(self, connection: Connection) -> None:
        idle = self._idle_to[connection.address]
        del idle[self._idle.pop(connection)]
        if not idle:
            del self._idle_to[connection.address]

    def _closed(self, connection: Connection) -> None:
        self._count(connection.address, -1)
        if connection in self._idle:
            self._take_idle(connection)
