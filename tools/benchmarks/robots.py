"""5,000 active hosts, each with a robots.txt of 100 kB that is its own, for the memory."""

import asyncio
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from zlib import crc32

from benchmarks import rig
from heritrixpy.control.client import ControlClient

HOSTS, ROBOTS_BYTES = 5000, 100_000
DELAY = 30
"""The longest pause during which a host stays active."""
_ENDS = ("", "", "", "*.pdf$")


class Sites:
    """Each is a chain of pages, which goes on until every host has been asked for one.

    Each page also links to one that the host's own rules forbid.
    """

    def __init__(self) -> None:
        self.begun: set[str] = set()
        self.ended: set[str] = set()
        self.forbidden = 0
        rules = "".join(
            f"Disallow: /HOSTNAME/{crc32(b'%d' % it):08x}/{_ENDS[it % len(_ENDS)]}\n"
            for it in range(ROBOTS_BYTES // 30)
        )
        self._robots = f"User-agent: *\n{rules}"[:ROBOTS_BYTES].rpartition("\n")[0]

    def _body(self, host: str, path: str) -> tuple[str, str]:
        if path == "/robots.txt":
            return "text/plain", self._robots.replace("HOSTNAME", host)
        self.forbidden += path.startswith(f"/{host}/")
        number = path[1:] or "0"
        if not number.isdigit():
            return "text/plain", ""
        self.begun.add(host)
        if len(self.begun) == HOSTS and number != "0":
            self.ended.add(host)
            return "text/html", ""
        links = f"/{host}/{crc32(b'0'):08x}/{number}", int(number) + 1
        return "text/html", "".join(f'<a href="{it}">page {number}</a>' for it in links)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        host = socket.inet_aton(writer.get_extra_info("sockname")[0]).hex()
        mime, body = self._body(host, (await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {mime}\r\nConnection: close\r\n\r\n"
        writer.write((head + body).encode())
        writer.close()


def active_hosts(job: Path) -> int:
    with closing(ControlClient(str(job))) as client:
        return client.call("stats", job=job.name).active_hosts


async def crawl(directory: Path, sites: Sites) -> tuple[int, int]:
    """Returns the hosts that were active once all had their rules, and the peak of memory."""
    listener, job = socket.socket(), directory / "job"
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")  # All of 127/8, no more.
    listener.bind(("", 0))
    seeds = rig.seeds_file(directory, listener.getsockname()[1], HOSTS)
    command = [*rig.crawl_command(job, []), "--seeds", seeds, "--delay", DELAY, "--workers=2"]
    active = peak = 0
    async with await asyncio.start_server(sites.serve, sock=listener, backlog=4096):
        with (
            open(directory / "output", "wb") as output,
            subprocess.Popen(list(map(str, command)), stdout=output, stderr=output) as crawler,
        ):
            while crawler.poll() is None:
                peak = max(peak, rig.resident_bytes(crawler.pid))
                if len(sites.begun) == HOSTS and not active:
                    active = await asyncio.to_thread(active_hosts, job)
                await asyncio.sleep(0.05)
    if crawler.returncode:
        sys.exit(f"the crawl failed:\n{(directory / 'output').read_text()}")
    return active, peak


def run(directory: Path, rounds: int) -> None:
    sites = Sites()
    active, peak = asyncio.run(crawl(directory, sites))
    if len(sites.ended) != HOSTS or sites.forbidden:
        sys.exit(f"{len(sites.ended)} sites ended, and {sites.forbidden} requests were forbidden")
    print(f"{active:,} active hosts: at most {peak / 1e6:.0f} MB in the crawler and two workers")
