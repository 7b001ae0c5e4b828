"""A client of the DevTools protocol on Chromium's pipe: JSON messages, each ended by a NUL."""

import json
from collections.abc import Callable
from itertools import count
from typing import Any

import msgspec
from twisted.internet.defer import Deferred, fail
from twisted.internet.protocol import Protocol, connectionDone
from twisted.python.failure import Failure

Fields = dict[str, Any]

_LONGEST_MESSAGE = 100_000_000


class DevToolsError(Exception):
    """Chromium refused a command, as it does once the command's frame or request has gone."""


class Disconnected(Exception):
    """Chromium has ended."""


def _decode(data: bytes) -> Any:
    try:
        return msgspec.json.decode(data)
    except ValueError:  # A page's strings may hold lone surrogates, which are no valid Unicode.
        message = json.loads(data.decode(errors="replace"))
        return json.loads(json.dumps(message, ensure_ascii=False).encode(errors="replace"))


class DevTools(Protocol):
    """`on_event` gets the name, fields and session of each event. The browser's session is ""."""

    def __init__(self) -> None:
        self.on_event: Callable[[str, Fields, str], object] = lambda *_: None
        self.on_lost: Callable[[], object] = lambda: None
        self.is_lost = False
        self._ids = count(1)
        self._calls: dict[int, tuple[str, Deferred[Fields]]] = {}
        self._buffer = bytearray()

    def send(self, method: str, session: str = "", /, **params: object) -> int:
        """Sends a command whose result does not matter."""
        number = next(self._ids)
        message = {"id": number, "method": method, "params": params}
        if self.transport and not self.is_lost:
            address = {"sessionId": session} if session else {}
            self.transport.write(msgspec.json.encode(message | address) + b"\0")
        return number

    def call(self, method: str, session: str = "", /, **params: object) -> Deferred[Fields]:
        """Sends a command, and gives its result. Bytes are sent as base64."""
        if self.is_lost:
            return fail(Disconnected())
        number = self.send(method, session, **params)
        result: Deferred[Fields] = Deferred(lambda _: self._forget(number))
        self._calls[number] = session, result
        return result

    def _forget(self, number: int) -> None:
        self._calls.pop(number, None)

    def dataReceived(self, data: bytes) -> None:
        *ends, rest = data.split(b"\0")
        for end in ends:
            message, self._buffer = bytes(self._buffer) + end, bytearray()
            self._receive(_decode(message))
        self._buffer += rest
        if len(self._buffer) > _LONGEST_MESSAGE:
            self._buffer.clear()
            self.transport.abortConnection()  # type: ignore[union-attr]

    def _receive(self, message: Fields) -> None:
        if "method" in message:
            fields = message.get("params", {})
            self.on_event(message["method"], fields, message.get("sessionId", ""))
            if message["method"] == "Target.detachedFromTarget":  # Its commands get no answer.
                gone = [n for n, call in self._calls.items() if call[0] == fields["sessionId"]]
                self._fail(gone, DevToolsError("the target has gone"))
        elif "error" in message:
            self._fail([message.get("id", 0)], DevToolsError(message["error"].get("message")))
        elif call := self._calls.pop(message["id"], None):
            call[1].callback(message["result"])

    def _fail(self, numbers: list[int], error: Exception) -> None:
        for number in numbers:
            if call := self._calls.pop(number, None):
                call[1].errback(error)

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        self.is_lost = True
        self.on_lost()
        self._fail(list(self._calls), Disconnected())
