"""The same as `manual`, on two cores and on one, by wall time. nginx shares the two."""

import os
import shutil
import sys
from pathlib import Path
from statistics import median

from benchmarks import manual, rig


def run(directory: Path, rounds: int) -> None:
    walls: dict[int, list[float]] = {1: [], 2: []}
    if len(rig.CORES) < 2:
        sys.exit("this workload needs two cores")
    os.sched_setaffinity(0, rig.CORES[:2])
    pages = None
    with rig.nginx(directory, rig.MANUAL, manual.HOSTS) as urls:
        for _ in range(rounds):
            for cores, times in walls.items():
                times.append(manual.heritrixpy(directory / "out", urls, cores).wall)
                before, pages = pages, rig.captured(list(directory.glob("out/warcs/*")))
                if not pages or before not in (None, pages):
                    sys.exit("the runs archived different pages")
                shutil.rmtree(directory / "out")
    os.sched_setaffinity(0, rig.CORES)
    one, two = (len(pages) / median(times) for times in walls.values())
    print(f"One core: {one:,.0f} URLs/s. Two: {two:,.0f} URLs/s. Ratio: {two / one:.2f}")
