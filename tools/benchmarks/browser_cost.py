"""The Python manual with --browser auto and always: pages rendered, and CPU time.

Each side runs once, since `always` takes minutes. --manual names another site.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks import rig
from benchmarks.manual import CONFINED
from heritrixpy.captures.jobs import open_state, outcomes
from heritrixpy.job.status import read_progress

PYTHON_MANUAL = Path("/usr/share/doc/python3.11/html")


class Cost(NamedTuple):
    cpu: float
    pages: int
    rendered: int


@contextmanager
def _cgroup() -> Iterator[Path]:
    """Makes a cgroup inside this process's own.

    `wait` does not report the CPU time of the processes that die with Chromium's sandbox.
    """
    mounts = (it.split() for it in Path("/proc/mounts").read_text().splitlines())
    root = next((it[1] for it in mounts if it[2] == "cgroup2"), "/sys/fs/cgroup")
    own = Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip()
    group = Path(root + own) / f"heritrixpy-benchmark-{os.getpid()}"
    try:
        group.mkdir()
    except OSError as error:
        sys.exit(f"cannot make {group}: {error.strerror}; try systemd-run --user --scope")
    try:
        yield group
    finally:
        group.rmdir()


def _cost(job: Path, url: str, mode: str) -> Cost:
    with _cgroup() as group:
        inside = ["sh", "-c", 'echo $$ > "$0" && exec "$@"', group / "cgroup.procs"]
        usage = rig.timed([*inside, *rig.crawl_command(job, [url]), CONFINED, f"--browser={mode}"])
        stat = dict(it.split() for it in (group / "cpu.stat").read_text().splitlines())
    with open_state(job) as store:
        found = (it.outcome for _, it in outcomes(store))
        pages = sum(it.status == 200 and it.mime == "text/html" for it in found)
    cost = Cost(int(stat["usage_usec"]) / 1e6, pages, read_progress(job).rendered)
    print(
        f"  {mode:8}{cost.rendered:5} of {pages} pages rendered, {cost.cpu:7.1f} s of CPU, "
        f"in {usage.wall:.0f} s",
        flush=True,
    )
    return cost


def run(directory: Path, rounds: int) -> None:
    with rig.nginx(directory, (rig.manual_folder or PYTHON_MANUAL).resolve(), 1) as (url,):
        auto = _cost(directory / "auto", url, "auto")
        always = _cost(directory / "always", url, "always")
    if not always.rendered:
        sys.exit("no page was rendered; this workload needs Chromium")
    print(f"Pages rendered by auto: {auto.rendered / auto.pages:.1%} (target at most 5%)")
    print(f"CPU time of auto against always: {auto.cpu / always.cpu:.3f} (target at most 0.2)")
