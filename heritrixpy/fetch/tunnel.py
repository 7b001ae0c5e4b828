"""HTTPS through a proxy, by CONNECT."""

from typing import Any

from twisted.internet.defer import Deferred
from twisted.internet.protocol import Protocol, connectionDone
from twisted.python.failure import Failure as Reason

from heritrixpy.http.response import BadResponse, ResponseParser
from heritrixpy.model import Failure, FetchStatus

PROXY_FAILED = "proxy-failed"
"""The cause of a failure at the proxy, which says nothing about the site."""

PROXY_LOGIN_REFUSED = Failure(
    FetchStatus.CONNECT_FAILED,
    PROXY_FAILED,
    "the proxy answered 407; check network.proxy-user and network.proxy-password",
)


def _refusal(what: str) -> Failure:
    return Failure(
        FetchStatus.CONNECT_FAILED, "proxy-refused", f"asked to CONNECT, the proxy {what}"
    )


NO_TUNNEL = _refusal("did not answer in time")


class Tunnel(Protocol):
    """Sends CONNECT. `opened` fires with None once `inner` is connected, or with a Failure."""

    transport: Any

    def __init__(self, request: bytes, inner: Protocol) -> None:
        self.made: Deferred[None] = Deferred()
        self.opened: Deferred[Failure | None] = Deferred(lambda _: self._hang_up())
        self._request = request
        self._inner = inner
        self._parser = ResponseParser()
        self._is_open = False

    def connectionMade(self) -> None:
        self.transport.write(self._request)
        self.made.callback(None)

    def dataReceived(self, data: bytes) -> None:
        if self._is_open:
            self._inner.dataReceived(data)
            return
        try:
            self._parser.feed(data)  # No TLS server speaks first, so nothing follows the head.
        except BadResponse:
            self._fail(_refusal("did not speak HTTP"))
            return
        status = self._parser.status
        if self._parser.is_head_cut or (status and not self._parser.head):
            self._fail(_refusal("did not speak HTTP"))
        elif 200 <= status < 300:
            self._is_open = True
            self._inner.makeConnection(self.transport)
            self.opened.callback(None)
        elif status:
            self._fail(PROXY_LOGIN_REFUSED if status == 407 else _refusal(f"answered {status}"))

    def connectionLost(self, reason: Reason = connectionDone) -> None:
        if self._is_open:
            self._inner.connectionLost(reason)
        else:
            self._fail(_refusal("closed the connection"))

    def _hang_up(self) -> None:
        self.transport.abortConnection()

    def _fail(self, failure: Failure) -> None:
        if not self.opened.called:
            self._hang_up()
            self.opened.callback(failure)
