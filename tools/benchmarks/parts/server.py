"""A web server for any number of loopback hosts:  server.py PORT LATENCY PEM [DIRECTORY [PAGES]]

It speaks HTTPS unless PEM is empty. Without a directory each host is an endless tree of small
pages. With PAGES, each host has so many of the directory's pages, with their links bent to lead to
each other. On SIGTERM it prints how many requests came, and the shortest time from a host's
response to its next request. On the same port it is a name server, for 127-1-0-1.test and the like.
"""

import asyncio
import re
import resource
import signal
import socket
import ssl
import sys
import time
from pathlib import Path
from zlib import crc32

PORT, LATENCY, PEM = int(sys.argv[1]), float(sys.argv[2]), sys.argv[3]
PAGES = int(sys.argv[5]) if sys.argv[5:] else 0
TYPES = {".html": "text/html", ".css": "text/css", ".svg": "image/svg+xml"}


def response(status: int, mime: str, body: bytes) -> bytes:
    head = f"HTTP/1.1 {status} X\r\nContent-Type: {mime}\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def bent(page: bytes) -> bytes:
    link = rb'href="([\w-]+)\.html'
    return re.sub(link, lambda it: b'href="%d.html' % (crc32(it[1]) % PAGES), page)


FILES = {
    f"/{path.name}".encode(): response(200, TYPES.get(path.suffix, "text/plain"), path.read_bytes())
    for directory in sys.argv[4:5]
    for path in Path(directory).iterdir()
}
BENT = [
    response(200, "text/html", bent(path.read_bytes()))
    for path in (sorted(Path(sys.argv[4]).glob("*.html")) if PAGES else [])
]
answered: dict[str, float] = {}
requests, shortest = 0, float("inf")


def answer(host: str, target: bytes) -> bytes:
    if PAGES and target in (b"/", b"/pages/"):
        links = "".join(f'<a href="{number}.html">page</a>' for number in range(PAGES))
        return response(200, "text/html", links.encode())
    if PAGES and re.fullmatch(rb"(?:/pages)?/\d+\.html", target):
        return BENT[crc32(host.encode() + target) % len(BENT)]
    number = target.rpartition(b"/")[2] or b"0"
    if not FILES and number.isdigit():
        children = range(3 * int(number) + 1, 3 * int(number) + 4)
        links = "".join(f'<a href="/section/article/{child}">more</a>' for child in children)
        return response(
            200, "text/html", f'<title>{number!r}</title><a href="/">home</a>{links}'.encode()
        )
    return FILES.get(b"/index.html" if target == b"/" else target) or response(
        404, "text/html", b""
    )


class Connection(asyncio.Protocol):
    def connection_made(self, transport) -> None:
        self.transport, self.host = transport, transport.get_extra_info("sockname")[0]

    def data_received(self, request: bytes) -> None:
        global requests, shortest
        requests += 1
        shortest = min(shortest, time.monotonic() - answered.get(self.host, 0))
        answered[self.host] = float("inf")  # Another request before the answer is early too.
        content = answer(self.host, request.split()[1])
        asyncio.get_running_loop().call_later(LATENCY, self.send, content)

    def send(self, content: bytes) -> None:
        answered[self.host] = time.monotonic()
        self.transport.write(content)


class Names(asyncio.DatagramProtocol):
    def connection_made(self, transport) -> None:
        self.transport = transport

    def datagram_received(self, query: bytes, peer) -> None:
        label, record = query[13 : 13 + query[12]].decode(), b""
        if label.startswith("127-") and query.endswith(b"\0\1\0\1"):
            record = bytes.fromhex("c00c 0001 0001 00000e10 0004")
            record += socket.inet_aton(label.replace("-", "."))
        header = query[:2] + b"\x81\x80\0\1" + bool(record).to_bytes(2) + bytes(4)
        reply = header + query[12:] + record
        asyncio.get_running_loop().call_later(LATENCY, self.transport.sendto, reply, peer)


async def main() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    listener = socket.socket()
    listener.setsockopt(
        socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo"
    )  # All of 127/8, and no more.
    listener.bind(("", PORT))
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    loop.add_signal_handler(signal.SIGTERM, ended.set)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER) if PEM else None
    if tls:
        tls.load_cert_chain(PEM)
        tls.set_ecdh_curve("prime256v1")  # With a dearer one, it falls behind the crawler.
    names, _ = await loop.create_datagram_endpoint(Names, ("127.0.0.1", PORT))
    names.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
    await loop.create_server(Connection, sock=listener, backlog=4096, ssl=tls)
    await ended.wait()
    print(requests, shortest)


asyncio.run(main())
