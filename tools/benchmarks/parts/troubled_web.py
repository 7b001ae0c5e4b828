"""A web server and two name servers, whose faults can be switched on and off.

A host's name says how it behaves: well-*, robots-* and steady-* are healthy, and silent-*, huge-*,
costly-* and wiki-* are not.
"""

import asyncio
import gzip
import os
import random
import socket
from collections import Counter
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode
from zlib import crc32

from twisted.names import dns

from benchmarks.rig import loopback_address

NAME_SERVERS = ("127.0.0.53", "127.0.0.54")
PAGES = 40
HUGE_BYTES = 3 << 30
_BLOCK = os.urandom(1 << 20)
_COSTLY = {
    "/0": ("text/html", gzip.compress(b"<p a b c d>" * 5_000_000)),
    "/1": ("text/css", gzip.compress(b"a{b:(((c" * 7_000_000)),
}


def _response(body: str | bytes, mime: str = "text/html", more: str = "") -> bytes:
    body = body.encode() if isinstance(body, str) else body
    head = f"HTTP/1.1 200 OK\r\nContent-Type: {mime}\r\nContent-Length: {len(body)}\r\n{more}\r\n"
    return head.encode() + body


def _page(subject: str, links: list[str]) -> bytes:
    words = random.Random(subject).randbytes(600).hex(" ", 3)
    return _response(f"<p>{words}</p>" + "".join(f'<a href="{it}">more</a>' for it in links))


class TroubledWeb:
    def __init__(self) -> None:
        self.is_uplink_down = False
        self.first_server = "well"
        """Or `servfail`, `refused`, `silent`, or `half` for a failed A beside an empty AAAA."""
        self.is_ending = False
        self.wanted: set[str] = set()
        """Every URL of a healthy host that was a seed or has been linked to."""
        self.requests: Counter[str] = Counter()
        self._cached: set[str] = set()

    async def listen(self) -> None:
        await asyncio.start_server(self._serve, "0.0.0.0", 80, backlog=4096)
        for address in NAME_SERVERS:
            listener = socket.socket(type=socket.SOCK_DGRAM)
            listener.bind((address, 53))
            asyncio.get_running_loop().add_reader(listener, self._resolve, listener, address)

    def _resolve(self, listener: socket.socket, address: str) -> None:
        data, peer = listener.recvfrom(4096)
        message = dns.Message()
        message.fromStr(data)
        name, kind = message.queries[0].name.name.decode().lower(), message.queries[0].type
        fault = self.first_server if address == NAME_SERVERS[0] else "well"
        is_cut_off = self.is_uplink_down and name not in self._cached
        message.answer, message.recAv, message.additional = 1, 1, []
        if fault == "silent":
            return
        if fault == "refused":
            message.rCode = dns.EREFUSED
        elif is_cut_off or fault == "servfail" or (fault == "half" and kind == dns.A):
            message.rCode = dns.ESERVER
        elif not name.endswith(".test"):
            message.rCode = dns.ENAME
        elif kind == dns.A:
            self._cached.add(name)
            record = dns.Record_A(loopback_address(crc32(name.encode()) % 10_000_000))
            message.answers.append(dns.RRHeader(name, ttl=120, payload=record))
        listener.sendto(message.toStr(), peer)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                host, target = head.lower().partition("host: ")[2].split()[0], head.split()[1]
                kind = host.partition("-")[0]
                if self.is_uplink_down or kind == "silent":
                    await reader.read()
                    break
                self.requests[kind] += 1
                await asyncio.sleep(0.05)
                if (kind, target) == ("huge", "/0"):
                    writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % HUGE_BYTES)
                    for _ in range(HUGE_BYTES // len(_BLOCK)):
                        writer.write(_BLOCK)
                        await writer.drain()
                else:
                    writer.write(self._answer(kind, host, target))
        writer.close()

    def _answer(self, kind: str, host: str, target: str) -> bytes:
        if target == "/robots.txt":
            paths = random.Random(host).randbytes(20_000 * (kind == "robots")).hex(" ", 8).split()
            rules = "".join(f"Disallow: /private/{path}/*.php\n" for path in paths)
            return _response(f"User-agent: *\n{rules}", "text/plain")
        if target == "/favicon.ico":
            return _response("", "image/x-icon")
        if kind == "costly" and target in _COSTLY:
            mime, body = _COSTLY[target]
            return _response(body, mime, "Content-Encoding: gzip\r\n")
        if kind == "wiki":
            chosen = dict(parse_qsl(target.partition("?")[2]))
            views = [chosen | {f"hide{n}": str(it)} for n in range(12) for it in range(2)]
            return _page(host, [f"/changes?{urlencode(it)}" for it in views])
        if kind == "steady":
            first = int(target[1:] or -1) + 1
            numbers = range(first, first if self.is_ending else first + 20)
        else:
            numbers = range(PAGES if target == "/" else 0)
        is_ill = kind in ("huge", "costly")
        self.wanted.update(f"http://{host}/{n}" for n in numbers if n > 1 or not is_ill)
        return _page(host + target, [f"/{n}" for n in numbers])
