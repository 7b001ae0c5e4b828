"""The same as `manual`, on two cores and on one, by wall time. nginx shares the two."""

import os
import shutil
import sys
from pathlib import Path
from statistics import median

from benchmarks import manual, rig


def run(directory: Path, rounds: int) -> None:
    usages: dict[int, list[rig.Usage]] = {1: [], 2: []}
    if len(rig.CORES) < 2:
        sys.exit("this workload needs two cores")
    os.sched_setaffinity(0, rig.CORES[:2])
    pages = None
    with rig.nginx(directory, rig.MANUAL, manual.HOSTS) as urls:
        for _ in range(rounds):
            for cores, its in usages.items():
                its.append(manual.heritrixpy(directory / "out", urls, cores))
                before, pages = pages, rig.captured(list(directory.glob("out/warcs/*")))
                if not pages or before not in (None, pages):
                    sys.exit("the runs archived different pages")
                shutil.rmtree(directory / "out")
    os.sched_setaffinity(0, rig.CORES)
    one, two = (rig.Usage(*map(median, zip(*its, strict=True))) for its in usages.values())
    for label, usage in (("One core", one), ("Two cores", two)):
        print(
            f"{label}: {len(pages) / usage.wall:,.0f} URLs/s, in {usage.cpu:.1f} s of CPU, "
            f"keeping {usage.cpu / usage.wall:.2f} cores busy"
        )
    print(f"Ratio: {one.wall / two.wall:.2f}")
