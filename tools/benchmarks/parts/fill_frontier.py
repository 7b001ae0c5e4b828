"""Fills a job's frontier as a wide crawl would:  fill_frontier.py JOB PORT HOSTS URLS

Prints the CPU microseconds that a new URL then costs in a frontier a tenth of the size, and in
this one. The two take turns, so that any drift in the machine's speed is the same for each.
"""

import random
import sys
import time
from itertools import count
from pathlib import Path

from benchmarks.rig import loopback_address
from heritrixpy.frontier.interface import Batch, HostUpdate
from heritrixpy.frontier.store import Store
from heritrixpy.job.paths import JobPaths
from heritrixpy.model import CrawlURI, Finished, Outcome
from heritrixpy.urls.seen_keys import fingerprint

PAGES, NEW_LINKS, TIMED_CYCLES = 100, 25, 100

job, (port, hosts, urls) = Path(sys.argv[1]), map(int, sys.argv[2:])
chance, serials = random.Random(0), count()


def link(host: str, via: str) -> CrawlURI:
    root, serial = f"http://{host}:{port}/", next(serials)
    url = f"{root}collections/{chance.randrange(99)}/item-{serial:x}/description/{serial}"
    return CrawlURI(url, fingerprint(url), "LLL", via or root, root)


def cycle(store: Store) -> float:
    """Claim, take, finish a page on each host with its new and known links, and release."""
    began = time.process_time()
    held = [lease.host for lease in store.claim(PAGES, float("inf"))]
    pages = [uris[0] for uris in store.take(dict.fromkeys(held, 1)).values()]
    found = [
        link(host, page.url)
        for host, page in zip(held, pages, strict=True)
        for _ in range(NEW_LINKS)
    ]
    store.unseen([uri.key for uri in found + pages])
    finished = [Finished(Outcome(page, 200, mime="text/html"), 0) for page in pages]
    updates = [HostUpdate(host, b"", time.time() + chance.random()) for host in held]
    store.commit(Batch(now=0, discovered=found, finished=finished, hosts=updates))
    store.release(held)
    return (time.process_time() - began) / len(found) * 1e6


def filled(path: Path, queued: int) -> Store:
    store = Store(path, writable=True)
    for start in range(0, hosts, 5000):
        addresses = map(loopback_address, range(start, min(start + 5000, hosts)))
        store.commit(Batch(now=0, discovered=[link(address, "") for address in addresses]))
    while store.frontier_counts().queued < queued:
        cycle(store)
    return store


large, small = (
    filled(JobPaths(job).frontier, urls),
    filled(job.with_name("small.sqlite"), urls // 10),
)
if (depths := large.depths()).queues < hosts or depths.longest > 3 * urls / hosts:
    sys.exit(f"the URLs are spread unevenly: {depths}")
costs = [(cycle(small), cycle(large)) for _ in range(TIMED_CYCLES)]
print(*(sum(its) / TIMED_CYCLES for its in zip(*costs, strict=True)))
small.close()
large.close()
