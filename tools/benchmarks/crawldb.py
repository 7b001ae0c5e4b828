"""inject, generate and updatedb on a crawldb of 5 million URLs.

BENCHMARK_URLS gives another size. There is a host for every 25 URLs.
"""

import multiprocessing
import os
import random
import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks import rig
from heritrixpy.batch.crawldb import CrawlDb, Fetchlist
from heritrixpy.captures.pages import Pages, ParsedPage
from heritrixpy.frontier.interface import Batch
from heritrixpy.frontier.store import Store
from heritrixpy.job.paths import JobPaths
from heritrixpy.model import CrawlURI, Finished, Outcome
from heritrixpy.urls.seen_keys import fingerprint

URLS = int(os.environ.get("BENCHMARK_URLS", 5_000_000))
HOSTS = max(1, URLS // 25)
TOP = min(50_000, URLS // 10)
OUTLINKS = 10


def url(number: int, hosts: int = HOSTS) -> str:
    """Neighbours are on different hosts, which is the worst order for the crawldb."""
    host = f"www.site-{number * 7919 % hosts}.example"
    return f"https://{host}/" + (f"articles/{number}/index.html" if number >= hosts else "")


def batch(*arguments: object) -> rig.Usage:
    return rig.timed([rig.BIN / "heritrixpy", "batch", *arguments])


def figures(usages: list[rig.Usage]) -> str:
    peak = max(it.peak_bytes for it in usages)
    wall, cpu = median(it.wall for it in usages), median(it.cpu for it in usages)
    return f"{wall:6.1f} s{cpu:6.1f} s of CPU{peak / 1e6:5.0f} MB of memory"


def _injected(crawldb: Path, count: int) -> rig.Usage:
    seeds = crawldb.with_suffix(".txt")
    with open(seeds, "w") as file:
        file.writelines(f"{url(number, max(1, count // 25))}\n" for number in range(count))
    shutil.rmtree(crawldb, ignore_errors=True)
    return batch("inject", crawldb, seeds)


def _pages(urls: Iterator[str], count: int) -> Iterator[ParsedPage]:
    """Half of the links are to known URLs anywhere, and half to new ones on the same host."""
    chance = random.Random(1)
    for it in urls:
        uri = CrawlURI(it, fingerprint(it))
        outcome = Outcome(uri, 200, 1.8e9, 0.1, mime="text/html")
        links = [url(chance.randrange(count), max(1, count // 25)) for _ in range(OUTLINKS // 2)]
        links += [f"{it}?page={n}" for n in range(OUTLINKS // 2)]
        yield ParsedPage(
            Finished(outcome, 1.8e9), chance.randbytes(16), "", dict.fromkeys(links, "")
        )


def _as_if_fetched(segment: Path, count: int) -> None:
    JobPaths(segment).frontier.parent.mkdir()
    with (
        Fetchlist.reading(segment) as fetchlist,
        closing(Store(JobPaths(segment).frontier, writable=True)) as store,
        Pages.writing(segment) as pages,
    ):
        done = []
        for page in _pages((it.url for it in fetchlist.select()), count):
            done.append(page.finished)
            pages.add(len(done), page, b"")
        store.commit(Batch(now=0, finished=done))


def _updatedb(crawldb: Path, count: int, top: int, rounds: int) -> None:
    segments, copy = crawldb.with_name("segments"), crawldb.with_name("copy")
    batch("generate", crawldb, segments, "-topN", top)
    (segment,) = segments.iterdir()
    # In a process of its own, since a child's peak memory starts from its parent's.
    process = multiprocessing.Process(target=_as_if_fetched, args=(segment, count))
    process.start()
    process.join()
    usages = []
    for _ in range(rounds):
        shutil.copytree(crawldb, copy)
        os.sync()
        usages.append(batch("updatedb", copy, segment))
        with CrawlDb.reading(copy) as db:
            if db.count() != count + top * (OUTLINKS // 2):
                raise SystemExit("updatedb did not add the new links")
        shutil.rmtree(copy)
    shutil.rmtree(segments)
    print(f"{f'updatedb, {top:,} pages into {count:,} URLs':48}{figures(usages)}", flush=True)


def run(directory: Path, rounds: int) -> None:
    large, small = directory / "large", directory / "small"
    usages = [_injected(large, URLS) for _ in range(rounds)]
    rate, size = URLS / median(it.wall for it in usages), CrawlDb.file(large).stat().st_size
    print(f"{f'inject, {URLS:,} URLs':48}{figures(usages)}", end=", ")
    print(f"{size / 1e6:.0f} MB on disk, {rate:,.0f} URLs/s", flush=True)
    _injected(small, URLS // 10)
    for crawldb in (large, small):
        with CrawlDb.writing(crawldb) as db:
            db.run("UPDATE urls SET score = abs(random() % 1000000) / 1e6")
    usages = [batch("generate", large, directory / "made", "-topN", TOP) for _ in range(rounds)]
    print(f"{f'generate -topN {TOP}':48}{figures(usages)}", flush=True)
    _updatedb(small, URLS // 10, TOP, rounds)
    _updatedb(large, URLS, TOP, rounds)
    _updatedb(large, URLS, TOP // 10, rounds)
