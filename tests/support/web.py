"""A web server on loopback that sends exactly the bytes it is told to."""

import os
import random
import socket
import socketserver
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle


def response(body=b"", status=200, mime="text/html", **headers):
    body = body.encode() if isinstance(body, str) else body
    lines = [f"HTTP/1.1 {status} X", f"Content-Type: {mime}", f"Content-Length: {len(body)}"]
    lines += [f"{name.replace('_', '-')}: {value}" for name, value in headers.items()]
    return "\r\n".join([*lines, "", ""]).encode("latin-1") + body


def page(*links, embeds=(), text=""):
    tags = [f'<a href="{url}">x</a>' for url in links] + [f'<img src="{url}">' for url in embeds]
    return response(f'<html><link rel="icon" href="data:,">{"".join(tags)}{text}</html>')


def redirect(target, status=302):
    return response(status=status, Location=target)


CLOSE = object()


@dataclass
class Request:
    target: str
    headers: dict
    wire: bytes
    time: float
    address: str
    connection: int


class _Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        site = self.server.site
        with suppress(OSError):
            while request := self._read():
                site.requests.append(request)
                answer = site.answer(request)
                for piece in [answer] if isinstance(answer, bytes) else answer:
                    if piece is CLOSE:
                        return
                    self.wfile.write(piece)

    def _read(self):
        lines = []
        while (line := self.rfile.readline()).strip():
            lines.append(line)
        if not lines:
            return None
        pairs = (line.decode("latin-1").partition(":") for line in lines[1:])
        headers = {name.lower(): value.strip() for name, _, value in pairs}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        wire = b"".join(lines) + line + body
        target = lines[0].split()[1].decode()
        return Request(target, headers, wire, time.monotonic(), *self.client_address[:2])


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, site, address):
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self.site = site
        super().__init__((address, 0), _Handler)

    def finish_request(self, request, client_address):
        with suppress(OSError):
            if self.site.tls:
                request = self.site.tls.wrap_socket(request, server_side=True)
            with request:
                super().finish_request(request, client_address)


class Site:
    """`pages` maps a target to bytes, to pieces of them, or to a function of the request."""

    def __init__(self, pages, address="127.0.0.1", tls=None):
        self.pages = pages
        self.tls = tls
        self.requests = []
        self._server = _Server(self, address)
        self.port = self._server.server_address[1]
        host = f"[{address}]" if ":" in address else address
        self.origin = f"http{'s' if tls else ''}://{host}:{self.port}"
        self.url = self.origin + "/"

    def answer(self, request):
        answer = self.pages if callable(self.pages) else self.pages.get(request.target)
        answer = answer(request) if callable(answer) else answer
        return response("gone", 404) if answer is None else answer

    @property
    def targets(self):
        return [request.target for request in self.requests]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def tree(size, text=""):
    """Pages /, /1, /2 and so on, each linking to its children and back to the root."""

    def answer(request):
        name = request.target[1:] or "0"
        if not name.isdigit():
            return None
        children = [f"/{n}" for n in range(3 * int(name) + 1, 3 * int(name) + 4) if n < size]
        return page("/", *children, text=f"page {name} {text}")

    return answer


# Below the ports that the kernel deals out, and apart from those of the other test processes.
_FIRST_PORT = 20_000 + 500 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
_PORTS = cycle(random.sample(range(_FIRST_PORT, _FIRST_PORT + 500), 500))


def free_port():
    """It stays free, until the caller listens on it."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", next(_PORTS)))
            return probe.getsockname()[1]


def drip(start, piece, seconds):
    yield start
    while True:
        time.sleep(seconds)
        yield piece
