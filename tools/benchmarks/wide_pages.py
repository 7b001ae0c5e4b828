"""`wide` with the real pages in --pages, and host names from dnsmasq, against `pages`."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks import manual, pages, rig
from benchmarks.wide import DELAY, HOSTS, PAGES_A_HOST


@contextmanager
def dnsmasq(directory: Path, addresses: dict[str, str]) -> Iterator[int]:
    """Gives the port of a name server that knows only these names, and has no upstream."""
    port, hosts = rig.free_port(), directory / "hosts"
    hosts.write_text("".join(f"{address} {name}\n" for name, address in addresses.items()))
    command = [rig.program("dnsmasq"), "--no-daemon", "--conf-file=/dev/null", "--no-resolv"]
    command += ["--no-hosts", f"--addn-hosts={hosts}", "--local=/test/", "--local-ttl=3600"]
    command += ["--listen-address=127.0.0.1", "--bind-interfaces", f"--port={port}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            rig.await_port(port)
            yield port
        finally:
            server.terminate()


def _successes(job: Path) -> tuple[int, int]:
    """The pages that answered 200 and the names that were resolved, by the job's crawl.log."""
    with open(job / "logs" / "crawl.log") as log:
        statuses = [line.split(None, 2)[1] for line in log]
    return statuses.count("200"), statuses.count("1")


def narrow(directory: Path) -> tuple[int, rig.Usage]:
    with pages.served(directory) as urls:
        usage = manual.heritrixpy(directory / "out", urls)
    count, _ = _successes(directory / "out")
    shutil.rmtree(directory / "out")
    return count, usage


def wide(directory: Path, hosts: int) -> tuple[int, rig.Usage]:
    job, seeds, folder = directory / "out", directory / "seeds.txt", directory / "flat"
    folder.mkdir(exist_ok=True)
    for number, page in enumerate(rig.real_pages()):
        (folder / f"page-{number}.html").write_bytes(page)
    names = {f"www.site{number}.test": rig.loopback_address(number) for number in range(hosts)}
    with rig.server(0.1, folder, PAGES_A_HOST) as server, dnsmasq(directory, names) as port:
        seeds.write_text("".join(f"http://{name}:{server.port}/pages/\n" for name in names))
        command = [*rig.crawl_command(job, []), "--seeds", seeds, "--delay", DELAY, manual.CONFINED]
        command += [manual.PLAIN]
        command += ["--set=network.max-connections=2000", "--allow-network=127.0.0.0/8"]
        usage = rig.timed([*command, f"--set=dns.servers=127.0.0.1:{port}"], rig.CORES[:1])
    count, resolved = _successes(job)
    if count < hosts * (PAGES_A_HOST + 1) or resolved != hosts:
        sys.exit(f"{hosts} hosts gave {count} pages and {resolved} DNS answers")
    if server.shortest_pause < DELAY:
        sys.exit(f"a host was asked again after {server.shortest_pause:.3f} s")
    shutil.rmtree(job)
    return count, usage


def run(directory: Path, rounds: int) -> None:
    hosts = rig.hosts or HOSTS
    runs = [(narrow(directory), wide(directory, hosts)) for _ in range(rounds)]
    rates = []
    for width, its in zip((manual.HOSTS, hosts), zip(*runs, strict=True), strict=True):
        by_cpu = median(count / usage.cpu for count, usage in its)
        by_wall = median(count / usage.wall for count, usage in its)
        rates.append((by_cpu, by_wall))
        print(
            f"{width:,} hosts: {by_cpu:,.0f} URLs per CPU-second, {by_wall:,.0f} URLs/s. "
            f"Largest process: {max(usage.peak_bytes for _, usage in its) / 1e6:.0f} MB"
        )
    by_cpu, by_wall = (after / before for before, after in zip(*rates, strict=True))
    print(f"Ratio: {by_cpu:.2f} by CPU time, {by_wall:.2f} by wall time")
