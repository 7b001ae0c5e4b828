"""A socket that carries DNS messages to one name server, over UDP or TCP."""

import socket
from collections.abc import Callable

from twisted.internet.interfaces import IReadWriteDescriptor
from zope.interface import implementer

from heritrixpy.fetch.dns_config import Server
from heritrixpy.util.threads import Reactor

_LARGEST_MESSAGE = 65_535


@implementer(IReadWriteDescriptor)
class DnsSocket:
    """The socket is connected, so the kernel drops strangers' replies and reports a closed port.

    Twisted's UDP port would log each opening and closing, and keep its descriptor until the next
    turn of the reactor, when the next look-up has already opened its own.
    """

    def __init__(
        self,
        reactor: Reactor,
        server: Server,
        is_tcp: bool,
        on_message: Callable[[bytes], None],
        on_error: Callable[[OSError], None],
    ) -> None:
        """This and `send` raise OSError. A later error goes to `on_error`, which must `close`."""
        self._reactor = reactor
        self._is_tcp = is_tcp
        self._on_message = on_message
        self._on_error = on_error
        self._unsent = self._received = b""
        kind = socket.SOCK_STREAM if is_tcp else socket.SOCK_DGRAM
        # This asks no server. It turns the interface of fe80::1%eth0 into its number.
        family, *_, address = socket.getaddrinfo(
            server[0].encode(), server[1], type=kind, flags=socket.AI_NUMERICHOST
        )[0]
        self._socket = socket.socket(family, kind)
        self._socket.setblocking(False)
        try:
            self._socket.connect(address)
        except BlockingIOError:
            pass
        except OSError:
            self._socket.close()
            raise
        reactor.addReader(self)

    def send(self, message: bytes) -> None:
        if self._is_tcp:
            self._unsent += len(message).to_bytes(2) + message
            self._reactor.addWriter(self)
        else:
            self._socket.send(message)

    def close(self) -> None:
        self._reactor.removeReader(self)
        self._reactor.removeWriter(self)
        self._socket.close()

    def fileno(self) -> int:
        return self._socket.fileno()

    def logPrefix(self) -> str:
        return "dns"

    def doWrite(self) -> None:
        try:
            self._unsent = self._unsent[self._socket.send(self._unsent) :]
        except OSError as error:
            self.connectionLost(error)
        else:
            if not self._unsent:
                self._reactor.removeWriter(self)

    def doRead(self) -> None:
        try:
            data = self._socket.recv(_LARGEST_MESSAGE)
        except BlockingIOError:
            return
        except OSError as error:
            self.connectionLost(error)
            return
        if not self._is_tcp:
            self._on_message(data)
        elif data:
            self._received += data
            self._split_messages()
        else:
            self.connectionLost(None)

    def _split_messages(self) -> None:
        while self.fileno() >= 0:
            end = 2 + int.from_bytes(self._received[:2])
            if len(self._received) < end:
                return
            message, self._received = self._received[2:end], self._received[end:]
            self._on_message(message)

    def connectionLost(self, reason: object) -> None:
        if self.fileno() >= 0:
            self._on_error(reason if isinstance(reason, OSError) else OSError("no connection"))
