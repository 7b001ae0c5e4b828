"""The renderer's process. It ends when the crawl loop says so, or is gone."""

import signal
import socket
import sys
from contextlib import closing
from functools import partial

from msgspec import msgpack
from twisted.internet.defer import Deferred
from twisted.internet.protocol import Factory, connectionDone
from twisted.internet.task import react
from twisted.protocols.basic import Int32StringReceiver
from twisted.python.failure import Failure

from heritrixpy.browser.chromium import Browser
from heritrixpy.process.render_messages import Quit, RenderCommand, RenderNews
from heritrixpy.process.renderer import Renderer
from heritrixpy.util.child import encode
from heritrixpy.util.threads import Offload, Reactor, Threads


class _Parent(Int32StringReceiver):
    MAX_LENGTH = 2**31

    def __init__(self, reactor: Reactor, thread: Offload) -> None:
        self.gone: Deferred[None] = Deferred()
        self._renderer = Renderer(partial(Browser, reactor), thread, self._send)
        self._decode = msgpack.Decoder(RenderCommand).decode

    def _send(self, news: RenderNews) -> None:
        self.sendString(encode(news))  # type: ignore[no-untyped-call]

    def stringReceived(self, string: bytes) -> None:
        if isinstance(command := self._decode(string), Quit):
            self.connectionLost()
        else:
            self._renderer.take(command)

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        if not self.gone.called:
            self._renderer.close()
            self.gone.callback(None)


async def _serve(reactor: Reactor) -> None:
    with closing(Threads(reactor, "archive")) as thread:
        parent = _Parent(reactor, thread)
        with socket.socket(fileno=int(sys.argv[1])) as connection:
            connection.setblocking(False)
            factory = Factory.forProtocol(lambda: parent)
            reactor.adoptStreamConnection(connection.fileno(), socket.AF_UNIX, factory)
        # A service manager signals every process at once, but the parent decides when we end.
        reactor.callWhenRunning(signal.signal, signal.SIGTERM, signal.SIG_IGN)
        await parent.gone


if __name__ == "__main__":
    react(_serve)
