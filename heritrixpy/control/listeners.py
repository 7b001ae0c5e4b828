"""The sockets of the control plane."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from twisted.internet.defer import maybeDeferred
from twisted.internet.endpoints import serverFromString
from twisted.internet.error import CannotListenError
from twisted.internet.protocol import Factory
from twisted.python.failure import Failure

from heritrixpy.control.connection import ControlFactory
from heritrixpy.control.wire import is_loopback, socket_address
from heritrixpy.service.config import SOCKET
from heritrixpy.service.home import Service
from heritrixpy.util.errors import CrawlError, UsageError, explain
from heritrixpy.util.threads import Reactor

_LAST_ANSWERS_SECONDS = 2


def check_endpoint(description: str) -> str:
    """Returns the endpoint as Twisted spells it. A port alone is that port of 127.0.0.1."""
    if re.fullmatch("[0-9]{1,5}", description) and int(description) <= 65535:
        return f"tcp:{description}:interface=127.0.0.1"
    kind, *parts = re.split(r"(?<!\\):", description)
    interfaces = [it[10:].replace("\\", "") for it in parts if it.startswith("interface=")]
    if kind not in ("tcp", "tcp6", "ssl"):
        raise UsageError(
            f"{description} is neither a port nor an endpoint such as "
            "ssl:PORT:privateKey=FILE:certKey=FILE"
        )
    if kind != "ssl" and not (interfaces and all(map(is_loopback, interfaces))):
        raise UsageError(
            f"{description} would carry the token in the clear; give the port alone, which is "
            "for this machine only, or use TLS with ssl:PORT:privateKey=FILE:certKey=FILE"
        )
    return description


def listen_on(reactor: Reactor, description: str, factory: Factory) -> Any:
    description = check_endpoint(description)
    results: list[Any] = []
    # These kinds of endpoint listen at once, so there is nothing to wait for.
    maybeDeferred(lambda: serverFromString(reactor, description).listen(factory)).addBoth(
        results.append
    )
    if isinstance(results[0], Failure):
        error: Any = results[0].value
        reason = explain(error.socketError if isinstance(error, CannotListenError) else error)
        raise CrawlError(f"cannot listen on {description}: {reason}")
    return results[0]


class Listeners:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._reactor = service.runtime.reactor
        self._open: list[tuple[Any, ControlFactory]] = []
        self._stack = ExitStack()

    def on_socket(self, directory: Path) -> None:
        """Listens in `directory`. The caller holds its lock, so any socket there is stale."""
        path, factory = directory / SOCKET, ControlFactory(self._service, None)
        path.unlink(missing_ok=True)
        address = self._stack.enter_context(socket_address(path))
        try:
            self._open.append((self._reactor.listenUNIX(address, factory, mode=0o600), factory))
        except CannotListenError as error:
            raise CrawlError(f"cannot listen on {path}: {error.socketError}") from None

    def on_endpoint(self, description: str, token: str) -> None:
        factory = ControlFactory(self._service, token)
        self._open.append((listen_on(self._reactor, description, factory), factory))

    async def close(self) -> None:
        with self._stack:
            for port, factory in self._open:
                await maybeDeferred(port.stopListening)
                await factory.close(_LAST_ANSWERS_SECONDS)
