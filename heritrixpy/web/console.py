"""Opens and closes the console's port."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from twisted.internet.defer import maybeDeferred
from twisted.internet.interfaces import IProtocolNegotiationFactory
from twisted.internet.task import deferLater
from twisted.protocols.policies import WrappingFactory
from zope.interface import implementer

from heritrixpy.control.listeners import listen_on
from heritrixpy.service.home import Service
from heritrixpy.web.engine.routes import Engine
from heritrixpy.web.keys import Keys
from heritrixpy.web.logins import LOGINS, read_logins, write_logins
from heritrixpy.web.names import AllowedHosts
from heritrixpy.web.replay.supervisor import ReplaySupervisor
from heritrixpy.web.routes import ConsoleRoutes
from heritrixpy.web.site import WebSite
from heritrixpy.web.wasapi.routes import Wasapi

MOST_CONNECTIONS = 256
_LINGER_SECONDS = 2


@implementer(IProtocolNegotiationFactory)
class _Connections(WrappingFactory):
    """Drops the oldest connection at the limit, so idle ones cannot use up file descriptors."""

    noisy = False

    def acceptableProtocols(self) -> list[bytes]:
        """Without one, Twisted ends the TLS handshake of any client that offers ALPN."""
        return [b"http/1.1"]

    def registerProtocol(self, p: Any) -> None:
        if len(self.protocols) >= MOST_CONNECTIONS:
            oldest = next(iter(self.protocols))
            self.unregisterProtocol(oldest)
            oldest.transport.abortConnection()
        self.protocols[p] = True

    def unregisterProtocol(self, p: Any) -> None:
        self.protocols.pop(p, None)


class Console:
    def __init__(
        self, service: Service, endpoint: str, token: str, home: Path | None = None
    ) -> None:
        """With a `home`, logins outlast this process."""
        reactor, names = service.runtime.reactor, AllowedHosts(endpoint)
        self._reactor = reactor
        self._thread, self._file = service.thread, home / LOGINS if home else None
        self._keys = Keys(token, time.time, read_logins(self._file) if self._file else {})
        scheme = "https" if endpoint.startswith("ssl:") else "http"
        self._wasapi = Wasapi(service, home, scheme)
        self._engine = Engine(service, home, scheme, token)
        routes = ConsoleRoutes(service, self._keys, self._store_logins, self._wasapi, self._engine)
        self._site = WebSite(reactor, routes.answer, names, routes.max_body_bytes)
        factory: Any = _Connections(self._site)  # type: ignore[no-untyped-call]
        self._connections = factory.protocols
        self._port = listen_on(reactor, endpoint, factory)
        self.origin = names.origin(self._port.getHost())
        service.console_link = self.link
        self._replay = service.replay
        self._replay.console_port = self._port.getHost().port
        if name := service.only_job:
            path = service.job(name).path.absolute()
            self._replay.replayer = ReplaySupervisor(reactor, path, only_job=name)

    def link(self) -> str:
        """Returns a login link. Its code works once, and is in the fragment, which is not sent."""
        return f"{self.origin}/#code={self._keys.new_code()}"

    async def _store_logins(self) -> None:
        if self._file:
            await self._thread(write_logins, self._file, dict(self._keys.logins))

    async def close(self) -> None:
        """Closes the port once pending replies, such as the one to `shutdown`, are sent."""
        self._replay.stop()
        await maybeDeferred(self._port.stopListening)
        await self._linger(lambda: self._site.unanswered)
        for connection in list(self._connections):
            connection.loseConnection()
        await self._linger(lambda: self._connections)
        for connection in list(self._connections):
            connection.transport.abortConnection()
        self._wasapi.close()
        self._engine.close()

    async def _linger(self, is_busy: Callable[[], object]) -> None:
        deadline = self._reactor.seconds() + _LINGER_SECONDS
        while is_busy() and self._reactor.seconds() < deadline:
            await deferLater(self._reactor, 0.01)
