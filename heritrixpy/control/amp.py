"""The AMP protocol. Each operation is a command whose arguments and result are msgpack.

An AMP value holds 65,535 bytes. A longer request is sent ahead in `upload` pages, and the rest of
a longer result is fetched with `more`.
"""

from collections.abc import Callable
from functools import partial
from io import BytesIO
from itertools import count
from typing import Any

import msgpack
import msgspec
from twisted.internet.defer import Deferred
from twisted.protocols import amp

from heritrixpy.control.operations import OPERATIONS
from heritrixpy.control.session import ControlSession
from heritrixpy.control.wire import FAILED, MOST_REQUEST_BYTES, PAGE_BYTES, USAGE
from heritrixpy.util.errors import CrawlError, UsageError

_MOST_UNREAD = 8


class Denied(Exception):
    pass


class _Declared(amp.Command):
    errors = {UsageError: USAGE, CrawlError: FAILED}
    fatalErrors = {Denied: b"DENIED"}


class LoginCall(_Declared):
    commandName = b"login"
    arguments = [(b"token", amp.String())]


class Upload(_Declared):
    commandName = b"upload"
    arguments = [(b"payload", amp.String())]


class More(_Declared):
    commandName = b"more"
    arguments = [(b"rest", amp.Integer())]
    response = [(b"payload", amp.String()), (b"rest", amp.Integer())]


def _command(name: str) -> Any:
    arguments = [(b"payload", amp.String())]
    return type(
        name,
        (_Declared,),
        {"commandName": name.encode(), "arguments": arguments, "response": More.response},
    )


COMMANDS = {name: _command(name) for name in OPERATIONS}


class Responders(amp.CommandLocator):
    """Answers AMP commands. `track` gets each call, so that closing can wait for it."""

    def __init__(
        self, session: ControlSession, track: Callable[[Deferred[Any]], Deferred[Any]]
    ) -> None:
        self._session = session
        self._track = track
        self._uploaded = bytearray()
        self._unread: dict[int, BytesIO] = {}
        self._numbers = count(1)

    def locateResponder(self, name: bytes) -> Any:
        word = name.decode("latin-1")
        if not self._session.is_trusted and word != "login":
            return self._wrapWithSerialization(self._deny, _Declared)  # type: ignore[no-untyped-call]
        if word in COMMANDS:
            return self._wrapWithSerialization(partial(self._begin, word), COMMANDS[word])  # type: ignore[no-untyped-call]
        return super().locateResponder(name)  # type: ignore[no-untyped-call]

    def _deny(self) -> None:
        raise Denied("log in first")

    @LoginCall.responder
    def login(self, token: bytes) -> dict[str, Any]:
        if not self._session.log_in(token):
            raise Denied("wrong token")
        return {}

    @Upload.responder
    def upload(self, payload: bytes) -> dict[str, Any]:
        self._uploaded += payload
        if len(self._uploaded) > MOST_REQUEST_BYTES:
            self._uploaded = bytearray()
            raise Denied(f"a request holds at most {MOST_REQUEST_BYTES:,} bytes")
        return {}

    @More.responder
    def more(self, rest: int) -> dict[str, Any]:
        if rest not in self._unread:
            raise UsageError("there is no more of that result")
        page = self._unread[rest].read(PAGE_BYTES)
        if len(page) < PAGE_BYTES:
            del self._unread[rest]
        return {"payload": page, "rest": rest if rest in self._unread else 0}

    def _begin(self, name: str, payload: bytes) -> Deferred[Any]:
        request, self._uploaded = self._uploaded + payload, bytearray()
        return self._track(Deferred.fromCoroutine(self._call(name, request)))

    async def _call(self, name: str, request: bytearray) -> dict[str, Any]:
        try:
            try:
                given = msgpack.unpackb(request)
            except (ValueError, TypeError):
                raise UsageError("the payload is not msgpack") from None
            result = await self._session.call(name, given)
        except CrawlError as error:
            kind = UsageError if isinstance(error, UsageError) else CrawlError
            raise kind(str(error)[:4000]) from None
        number = next(self._numbers)
        self._unread[number] = BytesIO(msgpack.packb(msgspec.to_builtins(result)))
        if len(self._unread) > _MOST_UNREAD:
            del self._unread[next(iter(self._unread))]
        return self.more(number)
