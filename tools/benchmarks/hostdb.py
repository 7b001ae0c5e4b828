"""updatehostdb from a crawldb of 5 million URLs on 200,000 hosts.

BENCHMARK_URLS gives another size. Four URLs in five have been fetched, and have metadata.
"""

import multiprocessing
import random
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.crawldb import HOSTS, URLS, batch, figures, url
from heritrixpy.batch.crawldb import CrawlDb
from heritrixpy.batch.datum import Datum, DatumState, Metadata
from heritrixpy.batch.hostdb.store import HostDb

STATES = (
    [DatumState.DB_FETCHED] * 16
    + [DatumState.DB_UNFETCHED] * 2
    + [DatumState.DB_GONE, DatumState.DB_REDIR_PERM]
)
TYPES = ["text/html"] * 6 + ["image/jpeg", "image/png", "application/pdf", "text/css"]


def _records() -> Iterator[Datum]:
    chance = random.Random(1)
    for number in range(URLS):
        datum = Datum(url(number), chance.choice(STATES), 1_800_000_000_000, 2_592_000, 0.5)
        if datum.status != DatumState.DB_UNFETCHED:
            is_moved = datum.status == DatumState.DB_REDIR_PERM
            words = f"moved(12), lastModified=0: {url(number + HOSTS)}"
            metadata: Metadata = {
                "_pst_": words if is_moved else "success(1), lastModified=0",
                "nutch.protocol.code": 301 if is_moved else 200,
                "_rs_": int(chance.lognormvariate(5, 1)),
                "Content-Type": chance.choice(TYPES),
            }
            datum.metadata, datum.signature = metadata, chance.randbytes(16)
        yield datum


def _make(crawldb: Path) -> None:
    with CrawlDb.writing(crawldb) as db:
        db.put(_records())


def run(directory: Path, rounds: int) -> None:
    crawldb, hostdb, usages = directory / "crawldb", directory / "hostdb", []
    # In a process of its own, since a child's peak memory starts from its parent's.
    process = multiprocessing.Process(target=_make, args=[crawldb])
    process.start()
    process.join()
    for _ in range(rounds):
        usages.append(batch("updatehostdb", "-hostdb", hostdb, "-crawldb", crawldb))
        with HostDb.reading(hostdb) as db:
            if (db.count(), sum(it.counts.records for it in db.select())) != (HOSTS, URLS):
                raise SystemExit("the HostDB does not count every host and URL")
        shutil.rmtree(hostdb)
    print(f"{f'updatehostdb, {URLS:,} URLs on {HOSTS:,} hosts':48}{figures(usages)}")
    print(f"The crawldb has {CrawlDb.file(crawldb).stat().st_size / 1e6:.0f} MB on disk.")
