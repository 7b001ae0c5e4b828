"""A frontier of 10 million URLs on 100,000 hosts: memory, disk, cost, and resuming."""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks import rig
from heritrixpy.job.status import read_progress
from heritrixpy.logs.crawl_log import read_crawl_log

URLS, HOSTS = 10_000_000, 100_000


def resume(job: Path, seconds: float) -> tuple[float, float, int]:
    """Runs the job, and kills it.

    Gives the times to its first committed capture and page, and its peak size. The first captures
    are robots.txt files, since no host has been asked before.
    """
    before, capture, first, peak = read_progress(job), 0.0, 0.0, 0
    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([rig.BIN / "heritrixpy", "crawl", "--job", job], **quiet) as crawl:
        while not first or time.perf_counter() < began + seconds:
            time.sleep(0.05)
            if crawl.poll() is not None:
                sys.exit("the crawl ended")
            peak = max(peak, rig.resident_bytes(crawl.pid))
            now, took = read_progress(job), time.perf_counter() - began
            capture = capture or took * (now.succeeded > before.succeeded)
            first = first or took * (now.documents > before.documents)
        crawl.kill()
    return capture, first, peak


def run(directory: Path, rounds: int) -> None:
    job = directory / "job"
    with rig.server(latency=0) as server:
        seeds = rig.seeds_file(directory, server.port, HOSTS)
        rig.timed([*rig.crawl_command(job, []), "--seeds", seeds, "--set=limits.max-documents=1"])
        settings = (job / "job.toml").read_text()
        (job / "job.toml").write_text(settings.replace("max-documents = 1", ""))
        fill = [sys.executable, rig.PARTS / "fill_frontier.py", job, server.port, HOSTS, URLS]
        usage = rig.timed(fill, output=directory / "costs")
        small, large = map(float, (directory / "costs").read_text().split())
        size = sum(path.stat().st_size for path in job.glob("state/*.sqlite*"))
        print(
            f"CPU a URL: {small:.1f} µs at {URLS // 10:,}, {large:.1f} µs at {URLS:,}. "
            f"Ratio: {large / small:.2f}"
        )
        print(
            f"Disk: {size / URLS:.0f} bytes a queued URL. "
            f"Filling took {usage.peak_bytes / 1e6:.0f} MB."
        )
        *_, peak = resume(job, 90)
        statuses = [line.status for line in read_crawl_log(job / "logs/crawl.log")]
        if statuses.count(200) < len(statuses) / 3:  # Each host also has no robots.txt.
            sys.exit("the queued URLs did not lead to pages")
        capture, page, _ = map(median, zip(*(resume(job, 0) for _ in range(rounds)), strict=True))
    print(f"Crawling it: {peak / 1e6:.0f} MB resident, all processes.")
    print(f"After kill -9: {capture:.1f} s to a committed capture, {page:.1f} s to a page")
