"""Control connections: detecting the protocol, and limiting what a client can use up.

The client speaks first. An AMP box starts with a zero byte, and a line never does.
"""

from typing import Any

from twisted.internet import defer
from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IDelayedCall, IHalfCloseableProtocol, IPushProducer
from twisted.internet.protocol import Factory, Protocol, connectionDone
from twisted.internet.task import deferLater
from twisted.protocols import amp
from twisted.python.failure import Failure
from zope.interface import implementer

from heritrixpy.control import lines
from heritrixpy.control.amp import Responders
from heritrixpy.control.session import ControlSession
from heritrixpy.service.home import Service

MOST_CONNECTIONS = 128
LOGIN_SECONDS = 10
IDLE_SECONDS = 600
_MOST_BEFORE_LOGIN = 4096
_MOST_UNANSWERED_BYTES = 1 << 20
_MOST_CALLS = 64


class _Boxes(amp.BoxDispatcher):
    def __init__(self, client: "ControlProtocol") -> None:
        super().__init__(Responders(client.session, client.track))  # type: ignore[no-untyped-call]
        self._client = client

    def ampBoxReceived(self, box: Any) -> None:
        self._client.unanswered = 0
        super().ampBoxReceived(box)  # type: ignore[no-untyped-call]


@implementer(IHalfCloseableProtocol, IPushProducer)
class ControlProtocol(Protocol):
    transport: Any

    def __init__(self, factory: "ControlFactory", session: ControlSession) -> None:
        self.session = session
        self.unanswered = 0
        """Bytes that have not yet made a whole request."""
        self.calls: set[Deferred[Any]] = set()
        self.last_active = 0.0
        self.closed: Deferred[None] = Deferred()
        self._factory = factory
        self._clock = session.service.runtime.reactor
        self._boxes: Any = None
        self._text: bytearray | None = None
        self._received = 0
        self.has_ended = self._is_backed_up = self._is_serving = False
        self._timer: IDelayedCall

    def connectionMade(self) -> None:
        self.last_active = self._clock.seconds()
        timeout = IDLE_SECONDS if self.session.is_trusted else LOGIN_SECONDS
        self._timer = self._clock.callLater(timeout, self._check_time)
        self.transport.registerProducer(self, True)
        self._factory.admit(self)

    def dataReceived(self, data: bytes) -> None:
        self.last_active = self._clock.seconds()
        self._received += len(data)
        self.unanswered += len(data)
        if self._boxes is None and self._text is None:
            if data[0]:
                self._text = bytearray()
            else:
                self._boxes = amp.BinaryBoxProtocol(_Boxes(self))
                self._boxes.makeConnection(self.transport)
        if self._text is not None:
            self._text += data
            self._serve_lines()
        else:
            try:
                self._boxes.dataReceived(data)
            except Exception:  # AMP raises all kinds of errors on malformed input.
                self.drop()
        is_over_login_limit = not self.session.is_trusted and self._received > _MOST_BEFORE_LOGIN
        if (
            is_over_login_limit
            or self.unanswered > _MOST_UNANSWERED_BYTES
            or len(self.calls) > _MOST_CALLS
        ):
            self.drop()

    def track(self, call: Deferred[Any]) -> Deferred[Any]:
        def ended(result: Any) -> Any:
            self.calls.discard(call)
            self.last_active = self._clock.seconds()
            self._clock.callLater(0, self._close_if_done)  # After its answer is written.
            return result

        self.calls.add(call)
        return call.addBoth(ended)

    def _serve_lines(self) -> None:
        if not self._is_serving:
            self._is_serving = True
            self.track(Deferred.fromCoroutine(self._answer_lines()))

    async def _answer_lines(self) -> None:
        text = self._text
        while text and not self._is_backed_up and (end := text.find(b"\n") + 1):
            line = bytes(text[:end])
            del text[:end]
            self.unanswered = len(text)
            if line.strip():
                self.transport.write(await lines.answer(self.session, line))
                if not self.session.is_trusted:
                    text.clear()
                    self.finish()
                await deferLater(self._clock, 0)  # A flood of lines must not block the reactor.
        self._is_serving = False

    def readConnectionLost(self) -> None:
        """`echo stats | nc` closes its side at once, and still wants the answer."""
        if self._text:
            self._text += b"\n"
            self._serve_lines()
        self.finish()

    def writeConnectionLost(self) -> None:
        self.drop()

    def finish(self) -> None:
        """Close, once what was asked has been answered."""
        self.has_ended = True
        self._close_if_done()

    def _close_if_done(self) -> None:
        is_done = not self.calls and not (self._text and self._is_backed_up)
        if self.has_ended and is_done and not self.closed.called:
            self.transport.unregisterProducer()
            self.transport.loseConnection()

    def drop(self) -> None:
        self.transport.abortConnection()

    def _check_time(self) -> None:
        is_silent = not self.calls and self._clock.seconds() - self.last_active >= IDLE_SECONDS
        if is_silent or not self.session.is_trusted:
            self.drop()
        else:
            self._timer = self._clock.callLater(IDLE_SECONDS / 4, self._check_time)

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        """Lets calls under way finish, so that an import is not left half done."""
        if self._timer.active():
            self._timer.cancel()
        if self._text:
            self._text.clear()
        self._factory.open.discard(self)
        self.closed.callback(None)

    # Stop reading from a client that does not read its answers.

    def pauseProducing(self) -> None:
        self._is_backed_up = True
        self.transport.pauseProducing()

    def resumeProducing(self) -> None:
        self._is_backed_up = False
        if not self.has_ended:
            self.transport.resumeProducing()
        if self._text:
            self._serve_lines()

    def stopProducing(self) -> None:
        pass


class ControlFactory(Factory):
    noisy = False

    def __init__(self, service: Service, token: str | None) -> None:
        self.open: set[ControlProtocol] = set()
        self._service = service
        self._token = token

    def buildProtocol(self, addr: object) -> ControlProtocol:
        return ControlProtocol(self, ControlSession(self._service, self._token))

    def admit(self, client: ControlProtocol) -> None:
        """When full, drops a client: first not logged in, then half-closed, then longest idle."""
        if len(self.open) >= MOST_CONNECTIONS:
            least = min(
                self.open, key=lambda it: (it.session.is_trusted, not it.has_ended, it.last_active)
            )
            self.open.discard(least)
            least.drop()
        self.open.add(client)

    async def close(self, timeout: float) -> None:
        for client in list(self.open):
            client.finish()
        timer = self._service.runtime.reactor.callLater(timeout, self._drop_all)
        await defer.DeferredList([client.closed for client in self.open])
        if timer.active():
            timer.cancel()

    def _drop_all(self) -> None:
        for client in list(self.open):
            client.drop()
