"""`manual`, or `pages` if --pages is given, on two cores and on one, by wall time.

nginx shares the two.
"""

import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import manual, rig
from benchmarks.pages import served


def side_by_side(directory: Path, urls: list[str]) -> float:
    """Seconds a crawl, with a separate one on each core: all that this machine's two cores give."""
    began = time.perf_counter()
    crawls = [
        subprocess.Popen(
            list(
                map(
                    str,
                    [
                        *rig.crawl_command(directory / str(core), urls),
                        manual.CONFINED,
                        manual.PLAIN,
                    ],
                )
            ),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            preexec_fn=partial(os.sched_setaffinity, 0, [core]),
        )
        for core in rig.CORES[:2]
    ]
    if [crawl.wait() for crawl in crawls] != [0, 0]:
        sys.exit("a crawl failed")
    seconds = (time.perf_counter() - began) / 2
    shutil.rmtree(directory)
    return seconds


def run(directory: Path, rounds: int) -> None:
    usages: dict[int, list[rig.Usage]] = {1: [], 2: []}
    if len(rig.CORES) < 2:
        sys.exit("this workload needs two cores")
    os.sched_setaffinity(0, rig.CORES[:2])
    pages, apart = None, []
    site = served(directory) if rig.pages_folder else rig.nginx(directory, rig.MANUAL, manual.HOSTS)
    with site as urls:
        for _ in range(rounds):
            for cores, its in usages.items():
                its.append(manual.heritrixpy(directory / "out", urls, cores))
                before, pages = pages, rig.captured(list(directory.glob("out/warcs/*")))
                if not pages or before not in (None, pages):
                    sys.exit("the runs archived different pages")
                shutil.rmtree(directory / "out")
            apart.append(side_by_side(directory / "out", urls))
    os.sched_setaffinity(0, rig.CORES)
    one, two = (rig.Usage(*map(median, zip(*its, strict=True))) for its in usages.values())
    for label, usage in (("One core", one), ("Two cores", two)):
        print(
            f"{label}: {len(pages) / usage.wall:,.0f} URLs/s, in {usage.cpu:.1f} s of CPU, "
            f"keeping {usage.cpu / usage.wall:.2f} cores busy"
        )
    print(
        f"Ratio: {one.wall / two.wall:.2f}. "
        f"Two separate crawls, one on each core: {one.wall / median(apart):.2f}"
    )
