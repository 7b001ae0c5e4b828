"""A blocking AMP client. It does without Twisted, which takes longer to load than a call lasts."""

import re
import socket
from pathlib import Path
from typing import Any

import msgpack
import msgspec

from heritrixpy.control.operations import OPERATIONS, result_type
from heritrixpy.control.wire import (
    MOST_REQUEST_BYTES,
    PAGE_BYTES,
    USAGE,
    is_loopback,
    socket_address,
)
from heritrixpy.job.paths import JobPaths
from heritrixpy.service.config import SOCKET
from heritrixpy.util.errors import CrawlError, UsageError, explain

_ENDPOINT = re.compile(r"(tcp6?|tls|ssl|unix):(.+)")
_CONNECT_SECONDS = 10


def job_at(target: str) -> str:
    """Returns the job's name, if `target` is a job directory."""
    is_job = not _ENDPOINT.fullmatch(target) and (JobPaths(Path(target)).settings).exists()
    return Path(target).resolve().name if is_job else ""


def _connect_locally(target: Path) -> socket.socket:
    path = target / SOCKET if target.is_dir() else target
    if job_at(str(target)) and not path.exists() and target.resolve().parent.name == "jobs":
        path = target.resolve().parents[1] / SOCKET
    connection = socket.socket(socket.AF_UNIX)
    try:
        with socket_address(path) as address:
            connection.connect(address)
    except (FileNotFoundError, ConnectionRefusedError):
        connection.close()
        raise CrawlError(
            f"nothing is running in {target}; give --connect the home of a running service, or "
            "the directory of a running crawl"
        ) from None
    return connection


def _connect_remotely(kind: str, rest: str, authorities: str | None) -> socket.socket:
    """Takes Twisted's endpoint syntax, where an IPv6 address is escaped or in brackets."""
    parts = [it.replace("\\", "") for it in re.findall(r"(?:\[.*?\]|\\.|[^:])+", rest)]
    named = dict(it.split("=", 1) for it in parts if "=" in it)
    plain = [it for it in parts if "=" not in it]
    port = named.get("port") or (plain.pop() if plain else "")
    host = (named.get("host") or named.get("interface") or "".join(plain) or "localhost").strip(
        "[]"
    )
    if not port.isdecimal() or int(port) > 65535:
        raise UsageError(f"{kind}:{rest} is not an endpoint such as tls:HOST:PORT")
    if kind.startswith("tcp"):
        if not is_loopback(host):
            raise UsageError(f"tcp would send the token to {host} in the clear; use tls:HOST:PORT")
        return socket.create_connection((host, int(port)), _CONNECT_SECONDS)
    import ssl

    from heritrixpy.fetch.roots import more_roots

    roots = authorities or named.get("trustRoots") or named.get("caCertsDir")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not roots:
        context.load_default_certs()
        if more := more_roots():
            context.load_verify_locations(more)
    elif Path(roots).is_dir():
        for file in Path(roots).glob("*.pem"):
            context.load_verify_locations(file)
    else:
        context.load_verify_locations(cadata=Path(roots).read_text("ascii", "ignore"))
    try:
        connection = socket.create_connection((host, int(port)), _CONNECT_SECONDS)
        return context.wrap_socket(connection, server_hostname=host)
    except ssl.SSLCertVerificationError as error:
        hint = "give its certificate, or its issuer's, with --ca FILE"
        raise CrawlError(f"{host} is not trusted ({error.verify_message}); {hint}") from None


class ControlClient:
    def __init__(
        self, target: str, token: str | None = None, authorities: str | None = None
    ) -> None:
        endpoint = _ENDPOINT.fullmatch(target)
        try:
            if not endpoint or endpoint[1] == "unix":
                path = endpoint[2].removeprefix("path=") if endpoint else target
                self._socket, token = _connect_locally(Path(path)), None
            elif not token:
                raise UsageError(f"{target} needs the service's token; give --token-file FILE")
            else:
                self._socket = _connect_remotely(endpoint[1], endpoint[2], authorities)
        except OSError as error:
            raise CrawlError(f"cannot connect to {target}: {explain(error)}") from None
        self._input = self._socket.makefile("rb")
        if token:
            self._ask("login", token=token.encode()[:PAGE_BYTES])
        self._socket.settimeout(None)

    def close(self) -> None:
        self._input.close()
        self._socket.close()

    def call(self, name: str, /, **given: Any) -> Any:
        builtins = msgspec.to_builtins(given, builtin_types=[bytes])
        request = msgpack.packb(builtins, unicode_errors="replace")
        if len(request) > MOST_REQUEST_BYTES:
            raise UsageError(
                f"a request holds at most {MOST_REQUEST_BYTES:,} bytes; send it in parts"
            )
        *ahead, last = (request[at : at + PAGE_BYTES] for at in range(0, len(request), PAGE_BYTES))
        for page in ahead:
            self._ask("upload", payload=page)
        pages = [self._ask(name, payload=last)]
        while pages[-1][b"rest"] != b"0":
            pages.append(self._ask("more", rest=pages[-1][b"rest"]))
        result = msgpack.unpackb(b"".join(page[b"payload"] for page in pages))
        return msgspec.convert(result, result_type(OPERATIONS[name]))

    def _ask(self, command: str, **values: bytes) -> dict[bytes, bytes]:
        box = {"_ask": b"1", "_command": command.encode(), **values}
        strings = [string for key, value in box.items() for string in (key.encode(), value)]
        answer = {}
        try:
            self._socket.sendall(b"".join(len(it).to_bytes(2) + it for it in [*strings, b""]))
            while key := self._string():
                answer[key] = self._string()
        except (OSError, EOFError):
            raise CrawlError("the connection was closed before an answer came") from None
        if b"_error" in answer:
            kind = UsageError if answer[b"_error_code"] == USAGE else CrawlError
            raise kind(answer[b"_error_description"].decode(errors="replace"))
        return answer

    def _string(self) -> bytes:
        prefix = self._input.read(2)
        string = self._input.read(int.from_bytes(prefix))
        if len(prefix) < 2 or len(string) < int.from_bytes(prefix):
            raise EOFError
        return string
