"""The console's answers for a job of 100,000 hosts with a log of ten million lines.

HOSTS and LOG_LINES in the environment change the sizes.
"""

import http.client
import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks import rig
from heritrixpy.frontier import counts
from heritrixpy.frontier.interface import Batch, UrlCount
from heritrixpy.frontier.store import Store
from heritrixpy.job.paths import JobPaths
from heritrixpy.logs import progress
from heritrixpy.model import CrawlURI, Finished, Outcome
from heritrixpy.urls.seen_keys import fingerprint

HOSTS = int(os.environ.get("HOSTS", 100_000))
LINES = int(os.environ.get("LOG_LINES", 10_000_000))
PROGRESS_ROWS = 30 * 86400 // 20
PATHS = [
    *("/api/jobs", "/metrics", "stats", "history", "top?kind=status", "alerts", "settings"),
    *(f"hosts?sort={column}" for column in ("queued", "host", "urls", "bytes", "failures", "mean")),
    *(f"hosts?sort=bytes&start={HOSTS - 50}", "hosts?text=t777"),
    *("seeds", "seeds?problems", "gaps?limit=20"),
    *("why?url=http://host7.invalid/", "why?url=http://unseen.invalid/"),
    *("crawl-log", "crawl-log?status=404", "crawl-log?text=absent", "crawl-log?status=failed"),
]


def write_state(job: Path) -> None:
    """Each host is a seed that has been fetched, and has a few URLs queued."""
    JobPaths(job).frontier.parent.mkdir(exist_ok=True)
    with closing(Store(JobPaths(job).frontier, writable=True)) as store:
        for start in range(0, HOSTS, 5000):
            batch = Batch(now=0)
            for number in range(start, min(start + 5000, HOSTS)):
                host = f"host{number}.invalid"
                seed, *links = (f"http://{host}/{'a' * n}" for n in range(2 + number % 3))
                uri = CrawlURI(seed, fingerprint(seed), seed=True)
                status, cause = (200, "") if number % 100 else (503, "http-503")
                batch.finished.append(Finished(Outcome(uri, status, cause=cause), 0))
                batch.discovered += [CrawlURI(it, fingerprint(it), "L", seed) for it in links]
                batch.metadata[counts.SEED_METADATA, seed] = uri.key
                batch.counts[counts.HOST, host] = UrlCount(number % 977, number * 7919 % 10**8)
            store.commit(batch)


def write_logs(job: Path) -> None:
    lines = [
        f"2027-01-04T09:30:00.000Z   {200 if n % 50 else 404}       1234 "
        f"http://host{n}.invalid/section/page-{n}.html LL http://host{n}.invalid/ text/html #001 "
        f"20270104093000000+12 sha1:{n:032d} http://host{n}.invalid/ -\n"
        for n in range(min(LINES, 10_000))
    ]
    block = "".join(lines).encode()
    with open(job / "logs" / "crawl.log", "wb") as file:
        file.writelines([block] * (LINES // len(lines)))
    with open(job / "logs" / progress.PROGRESS, "w") as file:
        for n in range(PROGRESS_ROWS):
            row = progress.Row(n, n, n, (n % 90, 45), (n % 9 * 1e5, 4e5), *[0] * 7)
            file.write(progress.row_line(row, 1.8e9 + 20 * n))


class Client:
    def __init__(self, port: int, token: str) -> None:
        self._port, self._headers = port, {"Authorization": f"Bearer {token}"}

    def get(self, path: str) -> tuple[float, bytes]:
        began = time.perf_counter()
        with closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection:
            whole = path if path.startswith("/") else f"/api/jobs/j/{path}"
            connection.request("GET", whole, headers=self._headers)
            response = connection.getresponse()
            body = response.read()
        assert response.status == 200, body
        return time.perf_counter() - began, body

    def scan_log(self) -> tuple[float, int]:
        total, calls, cursor = 0.0, 0, None
        while cursor != "":
            seconds, body = self.get(f"crawl-log?text=absent&cursor={cursor or ''}")
            total, calls, cursor = total + seconds, calls + 1, json.loads(body)["cursor"]
        return total, calls


def measure(client: Client, rounds: int) -> None:
    assert json.loads(client.get("hosts")[1])["total"] == HOSTS
    print(f"{HOSTS:,} hosts, {LINES:,} lines, 30 days of progress; the median of {rounds}:")
    for path in PATHS:
        print(f"  {path:36}{median(client.get(path)[0] for _ in range(rounds)) * 1000:7.0f} ms")
    # The reactor alone serves the page, so this shows how long it is kept waiting.
    with ThreadPoolExecutor() as pool:
        scan, others = pool.submit(client.scan_log), pool.submit(lambda: [*map(client.get, PATHS)])
        waits = []
        while not (scan.done() and others.done()):
            waits.append(client.get("/")[0])
            time.sleep(0.01)
    others.result()
    print(
        "A filter that matches nothing reads the log in {:.1f} s, {} calls.".format(*scan.result())
    )
    print(
        f"During that and all of the above, the page comes in {median(waits) * 1000:.0f} ms, "
        f"at worst {max(waits) * 1000:.0f} ms."
    )


def run(directory: Path, rounds: int) -> None:
    """The job is never started, so none of its names is looked up."""
    home, port = directory / "home", rig.free_port()
    twistd = [rig.BIN / "twistd", "-n", "--pidfile=", "heritrixpy", "--home", home]
    twistd += ["--web", f"tcp:{port}:interface=127.0.0.1"]
    seeds = directory / "seeds.txt"
    seeds.write_text("".join(f"http://host{number}.invalid/\n" for number in range(HOSTS)))
    with subprocess.Popen(twistd, stdout=subprocess.DEVNULL) as service:
        try:
            while not (home / "control.sock").exists() and service.poll() is None:
                time.sleep(0.05)
            rig.timed([rig.BIN / "heritrixctl", "--connect", home, "add", "j", "--seeds", seeds])
            write_state(home / "jobs" / "j")
            write_logs(home / "jobs" / "j")
            measure(Client(port, (home / "token").read_text().strip()), rounds)
        finally:
            service.terminate()
