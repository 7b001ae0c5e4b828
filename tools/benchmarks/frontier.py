"""A frontier of 10 million URLs on 100,000 hosts: memory, disk, cost, and resuming."""

import subprocess
import sys
import time
from pathlib import Path

from benchmarks import rig
from heritrixpy.logs.crawl_log import read_crawl_log

URLS, HOSTS = 10_000_000, 100_000


def resume(job: Path, seconds: float) -> tuple[float, int]:
    """Runs the job, and kills it. Gives the time to its first committed page, and its peak size."""
    before, first, peak = rig.documents(job), 0.0, 0
    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([rig.BIN / "heritrixpy", "crawl", "--job", job], **quiet) as crawl:
        while not first or time.perf_counter() < began + seconds:
            time.sleep(0.05)
            if crawl.poll() is not None:
                sys.exit("the crawl ended")
            peak = max(peak, rig.resident_bytes(crawl.pid))
            if not first and rig.documents(job) > before:
                first = time.perf_counter() - began
        crawl.kill()
    return first, peak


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
        _, peak = resume(job, 30)
        statuses = [line.status for line in read_crawl_log(job / "logs/crawl.log")]
        if statuses.count(200) < len(statuses) / 3:  # Each host also has no robots.txt.
            sys.exit("the queued URLs did not lead to pages")
        times = sorted(resume(job, 0)[0] for _ in range(rounds))
    print(f"Crawling it: {peak / 1e6:.0f} MB resident, all processes.")
    print(f"From the command to a committed page, after kill -9: {times[rounds // 2]:.1f} s")
