"""One HTTP connection, which records each exchange on it."""

import time
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace
from twisted.internet import tcp
from twisted.internet.defer import Deferred
from twisted.internet.error import ConnectionDone
from twisted.internet.interfaces import IDelayedCall, IHandshakeListener
from twisted.internet.protocol import Protocol, connectionDone
from twisted.python.failure import Failure as Reason
from zope.interface import implementer

from heritrixpy.fetch.bandwidth import Throttle
from heritrixpy.fetch.ciphers import iana_name, tls_layer
from heritrixpy.fetch.download import Download, Scratch, failure_for
from heritrixpy.fetch.limits import Limits
from heritrixpy.fetch.negotiation import Offer, is_repeatable
from heritrixpy.fetch.tls import Handshake, Mode, fallback, handshake_problem, is_alpn_alert
from heritrixpy.fetch.versions import H2, H2C, HTTP11, Http11, HttpVersion
from heritrixpy.http.request import Request
from heritrixpy.http.response import BadResponse, ResponseParser
from heritrixpy.model import NO_ROOM, WITHHELD, Capture, Failure, FetchStatus
from heritrixpy.util.threads import Reactor

STALE = Failure(
    FetchStatus.CONNECTION_LOST, "connection-lost", "a kept-alive connection was closed"
)
"""The server closed an idle connection just as we reused it. The request can be repeated."""

TLS_FAILED = "tls-failed"
_KEEP_IDLE_SECONDS = 30


_UNSENT = ResponseParser()
"""Stands for the response until the request has been sent."""


def _http2() -> HttpVersion:
    from heritrixpy.fetch.http2 import Http2  # h2 is slow to load, and most crawls never need it.

    return Http2()


class _Exchange:
    def __init__(
        self, request: Request, body: Download, throttle: Throttle | None, now: float
    ) -> None:
        self.request = request
        self.throttle = throttle
        self.limits = Limits(request.settings, body, now)
        self.parser: ResponseParser = _UNSENT
        self.record = b""
        self.notes: list[str] = []
        self.body = body
        self.began = time.time()
        self.answered = False
        self.result: Deferred[Capture | Failure]

    def describe_body(self) -> None:
        """Passes on what the head says of the room that the body will need."""
        parser, settings, body = self.parser, self.request.settings, self.body
        if (length := parser.length) is not None:
            self.limits.declare(length)
            body.may_be_stream = (body.declared or 0) > settings.max_stream_bytes
        elif not parser.head:  # HTTP/0.9 gets two records, which are copied together.
            body.more_copies = 2

    @property
    def is_file(self) -> bool:
        """Its size is known. In HTTP/2, a body may outgrow the length that it declared."""
        return self.body.declared is not None and self.parser.length is not None


@implementer(IHandshakeListener)
class Connection(Protocol):
    """An exchange gives a Capture if a status line arrived, and otherwise a Failure."""

    transport: Any

    def __init__(
        self,
        clock: Reactor,
        address: str,
        offer: Offer,
        handshake: Handshake | None,
        scratch: Scratch,
        on_close: Callable[["Connection"], None],
        may_send: Callable[[], bool] | None = None,
    ) -> None:
        self.address = address
        self.offer = offer
        self.protocol = H2C if offer is Offer.ONLY_HTTP2 and not handshake else HTTP11
        self.is_open = True
        self.mode = handshake.mode if handshake else Mode.MODERN
        self.fallback: Mode | None = None
        """The TLS mode to try next, if the handshake's offer was rejected."""
        self.got_alpn_alert = False
        self._clock = clock
        self._handshake = handshake
        self._scratch = scratch
        self._on_close = on_close
        self._may_send = may_send
        self._version: HttpVersion = Http11() if self.protocol == HTTP11 else _http2()
        self._tls = self._cipher_suite = ""
        self._labels: tuple[str, ...] = ()
        self._paused_at: float | None = None
        self._is_stalled = False
        """The pause is for the disk, and not for bandwidth."""
        self._exchange: _Exchange | None = None
        self._used = False
        self._is_direct = False
        self._last_heard = 0.0
        self._timer: IDelayedCall | None = None

    def exchange(self, request: Request, throttle: Throttle | None) -> Deferred[Capture | Failure]:
        now = self._last_heard = self._clock.seconds()
        body = Download(self._scratch, request.url, self._written)
        exchange = self._exchange = _Exchange(request, body, throttle, now)
        exchange.result = Deferred(lambda _: self._abandon(body))
        self._wake_by(self._due())
        if not self._handshake:
            self._send(exchange)
        return exchange.result

    def _send(self, exchange: _Exchange) -> None:
        """Sends the request, but no secrets if the TLS handshake had problems."""
        request, problems = exchange.request, self._labels
        if problems and request.untrusted:
            request = exchange.request = request.untrusted
            exchange.notes.append(WITHHELD)
        if problems and request.needs_trust:
            detail = (
                "no login is sent to a server with a bad certificate or outdated TLS "
                f"({', '.join(problems)}); any-certificate = true in login.sites permits it"
            )
            self._fail(Failure(FetchStatus.CONNECT_FAILED, "login-untrusted", detail))
        else:
            exchange.parser, exchange.record = self._version.send(request, self._write)

    def _write(self, data: bytes) -> None:
        """Writes straight to the socket. Twisted would poll first, for three more system calls."""
        sent = self.transport.writeSomeData(data) if self._is_direct else 0
        if sent != len(data):
            self._is_direct = False  # Nothing may overtake what is now buffered.
            self.transport.write(data[sent:] if isinstance(sent, int) else data)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            if self._timer:
                self._timer.cancel()
                self._timer = None
            self.transport.abortConnection()
            self._version.close()
            self._on_close(self)

    def connectionMade(self) -> None:
        self._is_direct = isinstance(self.transport, tcp.Connection)

    def handshakeCompleted(self) -> None:
        assert self._handshake
        tls = self.transport.getHandle()
        self._labels, self._handshake = self._handshake.labels(tls), None
        self._tls = tls_layer(tls.get_protocol_version_name())
        self._cipher_suite = iana_name(tls.get_cipher_name() or "")
        if self.offer is Offer.ONLY_HTTP2 or tls.get_alpn_proto_negotiated() == H2.encode():
            self.protocol, self._version = H2, _http2()
        if self._exchange and self._may_send and not self._may_send():
            self._exchange.result.cancel()
        elif self._exchange:
            self._send(self._exchange)

    def dataReceived(self, data: bytes) -> None:
        exchange = self._exchange
        if not exchange:
            if self.is_open and not self._version.receive_idle(data, self._write):
                self.close()
            return
        now = self._clock.seconds()
        if exchange.throttle:
            exchange.throttle.spend(len(data), now)
        try:
            body = self._version.receive(data, self._write)
        except BadResponse as error:
            self._fail(Failure(FetchStatus.CONNECTION_LOST, error.cause, str(error)))
            return
        if self._version.has_advanced:
            self._last_heard, exchange.answered = now, True
        if exchange.parser.is_ended_early:
            is_whole = exchange.parser.close()[1]
            self._receive(exchange, body, ended="" if is_whole else "disconnect")
        else:
            self._receive(exchange, body)
        if exchange is self._exchange and self._paused_at is None:
            self._pause_if_ahead(exchange)

    def connectionLost(self, reason: Reason = connectionDone) -> None:
        exchange = self._exchange
        if not exchange:
            self.close()
        elif self._handshake:
            self.fallback = fallback(self.mode, reason.value)
            self.got_alpn_alert = is_alpn_alert(reason.value)
            self._fail(Failure(FetchStatus.CONNECT_FAILED, TLS_FAILED, handshake_problem(reason)))
        elif self._used and not exchange.answered and self._may_repeat(exchange.request):
            self._fail(STALE)
        else:
            try:
                rest, whole = exchange.parser.close(bool(reason.check(ConnectionDone)))
            except BadResponse as error:
                self._fail(Failure(FetchStatus.CONNECTION_LOST, error.cause, str(error)))
                return
            self._receive(exchange, rest, ended="" if whole else "disconnect")

    def _may_repeat(self, request: Request) -> bool:
        """An HTTP/2 server says so if it closes a connection with a request unprocessed."""
        return self.protocol == HTTP11 or is_repeatable(request)

    def _receive(self, exchange: _Exchange, body: bytes, ended: str | None = None) -> None:
        if body and not exchange.body.size:
            exchange.describe_body()
        if len(kept := exchange.limits.within(body, exchange.is_file)) < len(body):
            body, ended = kept, "length"
        if body:
            exchange.body.write(body)
        if exchange is not self._exchange:  # The write has failed already.
            return
        if ended is not None:
            self._finish(ended, keep=False)
        elif exchange.parser.is_head_cut:
            self._finish("length", keep=False)
        elif exchange.parser.done:
            self._finish("", keep=exchange.parser.reusable and exchange.request.settings.keep_alive)

    def _finish(self, truncated: str, keep: bool) -> None:
        self._resume()
        exchange, self._exchange, self._used = self._exchange, None, True
        assert exchange
        if not keep:
            self.close()
        parser, body = exchange.parser, exchange.body.finish()
        if parser.length and exchange.body.may_be_stream and exchange.body.declared is None:
            parser.notes.append(NO_ROOM)
        if self.protocol != HTTP11:
            exchange.notes.append(self.protocol)
        capture = Capture(
            status=parser.status,
            began=exchange.began,
            took=self._clock.seconds() - exchange.limits.started - exchange.limits.held_up,
            address=self.address,
            body=body if isinstance(body, bytes) else b"",
            request=exchange.record,
            head=parser.head,
            headers=parser.headers,
            chunked=parser.chunked,
            truncated=truncated,
            interim=bytes(parser.interim),
            annotations=(*self._labels, *exchange.notes, *parser.notes),
            protocol=self.protocol,
            tls=self._tls,
            cipher_suite=self._cipher_suite,
            trailers=parser.trailers,
        )
        if isinstance(body, bytes):
            exchange.result.callback(capture)
        else:
            ended: Deferred[Any] = body.addCallback(lambda it: replace(capture, body=it))
            ended.addErrback(failure_for).addErrback(self._close_on_error)
            ended.chainDeferred(exchange.result)

    def _close_on_error(self, reason: Reason) -> Reason:
        self.close()
        return reason

    def _fail(self, failure: Failure) -> None:
        exchange = self._exchange
        assert exchange
        self._abandon(exchange.body)
        exchange.result.callback(failure)

    def _abandon(self, body: Download) -> None:
        self._exchange = None
        body.abandon()
        self.close()

    def _written(self) -> None:
        """The disk has taken a part of the body, or has refused it."""
        if self._exchange and self._exchange.body.has_failed:
            self._finish("", keep=False)
        elif self._exchange and self._is_stalled:
            self._resume()
            self._pause_if_ahead(self._exchange)
            self._wake_by(self._due())

    def _pause_if_ahead(self, exchange: _Exchange) -> None:
        """Stops reading this connection while it is ahead of its bandwidth or of the disk."""
        throttle, now = exchange.throttle, self._clock.seconds()
        if throttle and throttle.until > now:
            self._wake_by(throttle.until)
        elif exchange.body.is_behind:
            self._is_stalled = True
        else:
            return
        self._paused_at = now
        self.transport.pauseProducing()

    def _resume(self) -> None:
        if self._paused_at is not None and self._exchange:
            self._last_heard = self._clock.seconds()
            if self._is_stalled:
                self._exchange.limits.stalled += self._last_heard - self._paused_at
            else:
                self._exchange.limits.throttled += self._last_heard - self._paused_at
            self._paused_at, self._is_stalled = None, False
            self.transport.resumeProducing()

    # One lazy timer serves every deadline: moving a timer on each read costs more than a read.

    def _due(self) -> float:
        if not self._exchange:
            return self._last_heard + _KEEP_IDLE_SECONDS
        if self._is_stalled:  # The server is not to blame, so no deadline comes nearer.
            return float(self._clock.seconds()) + _KEEP_IDLE_SECONDS
        if self._paused_at is not None and self._exchange.throttle:
            return self._exchange.throttle.until
        idle = self._exchange.request.settings.idle_timeout_seconds
        return min(self._last_heard + idle, self._exchange.limits.deadline(self._exchange.is_file))

    def _wake_by(self, due: float) -> None:
        if self._timer and self._timer.getTime() <= due:
            return
        if self._timer:
            self._timer.cancel()
        self._timer = self._clock.callLater(max(0, due - self._clock.seconds()), self._check_time)

    def _check_time(self) -> None:
        self._timer = None
        if self._exchange and self._paused_at is not None and self._due() <= self._clock.seconds():
            self._resume()
            self._pause_if_ahead(self._exchange)
        if self._due() > self._clock.seconds():
            self._wake_by(self._due())
        elif not self._exchange:
            self.close()
        elif self._exchange.parser.status:
            self._finish("time", keep=False)
        else:
            waited = self._clock.seconds() - self._exchange.limits.started
            self._fail(Failure(FetchStatus.TIMEOUT, "timeout", f"no response in {waited:.0f} s"))
