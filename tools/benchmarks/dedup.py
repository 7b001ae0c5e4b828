"""Indexing a crawl.log of ten million lines, and crawling against that index.

DEDUP_ENTRIES and DEDUP_HOSTS make it smaller. In full it needs 5 GB of temporary space.
"""

import os
import shutil
import sys
from base64 import b32encode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from statistics import median
from threading import Event

from benchmarks import rig
from benchmarks.manual import CONFINED
from heritrixpy.dedup.index import FILE

ENTRIES = int(os.environ.get("DEDUP_ENTRIES", 10_000_000))
HOSTS = int(os.environ.get("DEDUP_HOSTS", 8))


def write_log(path: Path) -> None:
    random = Random(0)
    stems = [b32encode(random.randbytes(10)).decode() for _ in range(10_007)]
    with open(path, "w") as file:
        for number in range(ENTRIES):
            site = f"http://www.host{number * 7919 % 100_003}.invalid/"
            digest = stems[number % len(stems)] + stems[number // len(stems) % len(stems)]
            file.write(
                f"2027-01-04T09:30:00.000Z   200      51234 {site}images/photo-{number}.jpg LE "
                f"{site}news/ image/jpeg #001 20270104093000000+12 sha1:{digest} {site} -\n"
            )


def timed_with_memory(command: list[object]) -> rig.Usage:
    """On one core. The peak is of all processes together, since the look-ups are a worker's."""
    before, ended = rig.resident_bytes(os.getpid()), Event()

    def watch() -> int:
        peak = 0
        while not ended.wait(0.1):
            peak = max(peak, rig.resident_bytes(os.getpid()) - before)
        return peak

    with ThreadPoolExecutor(1) as pool:
        peak = pool.submit(watch)
        try:
            usage = rig.timed(command, rig.CORES[:1])
        finally:
            ended.set()
    return usage._replace(peak_bytes=peak.result())


def make_index(directory: Path, urls: list[str]) -> Path:
    first, log, index = directory / "first", directory / "crawl.log", directory / "index"
    rig.timed([*rig.crawl_command(first, urls), CONFINED])
    write_log(log)
    lines = ENTRIES + len((first / "logs/crawl.log").read_bytes().splitlines())
    command = [rig.BIN / "heritrixpy", "dedupdigest", "-s", "-m", "none", log, first, index]
    usage = rig.timed(command, rig.CORES[:1], output=directory / "said")
    log.unlink()
    size = sum(path.stat().st_size for path in index.iterdir())
    print((directory / "said").read_text().strip(), f"into {size / 1e6:,.0f} MB, with all keys:")
    print(
        f"  {lines / usage.wall:,.0f} lines a second, {lines / usage.cpu:,.0f} per CPU-second, "
        f"in {usage.peak_bytes / 1e6:.0f} MB of memory",
        flush=True,
    )
    return index


def crawl(job: Path, urls: list[str], settings: list[str], is_known: bool) -> rig.Usage:
    usage = timed_with_memory([*rig.crawl_command(job, urls), CONFINED, *settings])
    lines = (job / "logs/crawl.log").read_text().splitlines()
    fetched = [line for line in lines if line.split()[1] == "200"]
    duplicates = sum(" duplicate," in line for line in fetched)
    was_asked = "Total handled" in (job / "reports/processors-report.txt").read_text()
    if not fetched or duplicates != len(fetched) * is_known or was_asked != bool(settings):
        sys.exit(f"{duplicates:,} of {len(fetched):,} URLs were duplicates, which is wrong")
    shutil.rmtree(job)
    return usage


def uncache(index: Path) -> None:
    with open(index / FILE, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def run(directory: Path, rounds: int) -> None:
    with rig.nginx(directory, rig.MANUAL, 2 * HOSTS) as urls:
        known, unknown = urls[:HOSTS], urls[HOSTS:]
        index = make_index(directory, known)
        # Every type is looked up. A miss is of the worst kind: its payload is at another URL.
        chosen = ("mime-filter=none", "try-equivalent=true", "matching-method=DIGEST")
        settings = [f"--set=dedup.{it}" for it in (f"index-location={index}", *chosen)]
        sides = {
            "no index": (unknown, [], False),
            "all misses": (unknown, settings, False),
            "all hits": (known, settings, True),
        }
        shared, alone = [], []
        for _ in range(rounds):
            alone.append([])
            for name, side in sides.items():
                uncache(index)
                alone[-1].append(crawl(directory / name, *side))
            uncache(index)
            with ThreadPoolExecutor(len(sides)) as pool:
                crawls = [pool.submit(crawl, directory / name, *it) for name, it in sides.items()]
            shared.append([it.result() for it in crawls])
    count = rig.documents(directory / "first")
    print(f"The PostgreSQL manual, {count:,} URLs. Medians of {rounds} rounds.")
    print("Each crawl starts with none of the index in the page cache.")
    print("All three at once on one core, where any drift in its speed is the same for each:")
    for number, name in enumerate(sides):
        more = sorted(usages[number].cpu / usages[0].cpu - 1 for usages in shared)
        print(f"  {name:12}{median(more):+6.1%} CPU time ({more[0]:+.1%} to {more[-1]:+.1%})")
    print("In turn:")
    for name, usages in zip(sides, zip(*alone, strict=True), strict=True):
        usage = rig.Usage(*map(median, zip(*usages, strict=True)))
        waiting = median(1 - it.cpu / it.wall for it in usages)
        print(
            f"  {name:12}{usage.cpu:6.1f} s of CPU in {usage.wall:.1f} s, "
            f"{waiting:.1%} of it waiting{usage.peak_bytes / 1e6:6.0f} MB"
        )
