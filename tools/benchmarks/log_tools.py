"""The log tools on ten million lines, and the reports on 100,000 hosts."""

import gzip
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks import rig
from heritrixpy.frontier import counts
from heritrixpy.frontier.interface import Batch, UrlCount
from heritrixpy.frontier.store import Store
from heritrixpy.job.paths import JobPaths
from heritrixpy.model import CrawlURI
from heritrixpy.urls.seen_keys import fingerprint

LINES = int(os.environ.get("LOG_LINES", 10_000_000))
HOSTS = min(100_000, LINES // 100)
SEEDS = 1000


def url(number: int) -> str:
    return f"http://host{number % SEEDS}.invalid/section/{number * 7919 % 10007}/page-{number}.html"


def links(count: int) -> Iterator[tuple[str, str, str]]:
    """Each seed heads a tree in which a page has ten links."""
    for number in range(count):
        row, seed = divmod(number, SEEDS)
        via = url(row // 10 * SEEDS + seed) if row else ""
        yield url(number), "L" * len(str(row)) if row else "", via


def write_logs(directory: Path) -> None:
    with gzip.open(directory / "crawl.log.gz", "wt", compresslevel=1) as file:
        for number, (page, hops, via) in enumerate(links(LINES)):
            file.write(
                f"2027-01-04T09:30:00.000Z   200       1234 {page} {hops or '-'} {via or '-'} "
                f"text/html #001 20270104093000000+12 sha1:{number:032d} {url(0)} -\n"
            )
    with gzip.open(directory / "recover.gz", "wt", compresslevel=1) as file:
        for number, fields in enumerate(links(LINES * 2 // 3)):
            for tag in ("F+", "Fs") if number < LINES // 3 else ("F+",):
                file.write(f"{tag} {' '.join(fields)}\n")


def write_hosts(job: Path) -> None:
    JobPaths(job).frontier.parent.mkdir(parents=True)
    with closing(Store(JobPaths(job).frontier, writable=True)) as store:
        for start in range(0, HOSTS, 5000):
            batch = Batch(now=0)
            for host in (f"host{number}.invalid" for number in range(start, HOSTS)[:5000]):
                seed = f"http://{host}/"
                batch.discovered.append(CrawlURI(seed, fingerprint(seed), seed=True))
                batch.metadata[counts.SEED_METADATA, seed] = fingerprint(seed)
                batch.counts[counts.HOST, host] = UrlCount(len(host), 12345)
                batch.counts[counts.SOURCE, f"{seed} {host}"] = UrlCount(len(host), 12345)
            store.commit(batch)


def run(directory: Path, rounds: int) -> None:
    with socket.socket(type=socket.SOCK_DGRAM) as name_server:
        name_server.bind(("127.0.0.1", 0))
        measure(directory, f"127.0.0.1:{name_server.getsockname()[1]}")


def measure(directory: Path, name_server: str) -> None:
    write_logs(directory)
    write_hosts(directory / "wide")
    # The time limit ends the crawl once the import has, before any name is looked up.
    confined = ["--set=limits.max-seconds=1e-9", f"--set=dns.servers=['{name_server}']"]
    recover = ["crawl", "--job", directory / "new", "--recover", directory, *confined]
    recover += [f"host{number}.invalid" for number in range(SEEDS)]
    commands: dict[str, list[object]] = {
        "hoppath": ["hoppath", directory, url(LINES - 1)],
        "recovery-log-mapper": ["recovery-log-mapper", directory],
        "verify (the log alone)": ["verify", directory],
        "report (from the log)": ["report", directory / "crawl.log.gz", "hosts"],
        "crawl --recover": recover,
        "report hosts": ["report", directory / "wide", "hosts"],
        "report (all)": ["report", directory / "wide"],
    }
    print(f"Logs of {LINES:,} lines, and a job of {HOSTS:,} hosts and seeds. One run each:")
    for name, arguments in commands.items():
        fails = name.startswith(("verify", "crawl"))  # No record is there, and no seed answers.
        usage = rig.timed([rig.BIN / "heritrixpy", *arguments], ok=(1,) if fails else (0,))
        print(f"  {name:24}{usage.cpu:7.1f} s of CPU{usage.peak_bytes / 1e6:6.0f} MB", flush=True)
    with closing(Store(JobPaths(directory / "new").frontier)) as store:
        if store.frontier_counts().discovered < LINES * 2 // 3:
            sys.exit("the journal was not imported whole")
