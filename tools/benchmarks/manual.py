"""The PostgreSQL manual on 16 hosts, on one core, beside wget --warc-file."""

import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks import rig

HOSTS = 16
# The manual embeds nothing from elsewhere, and this makes sure that no request leaves.
CONFINED = "--set=scope.max-trans-hops=0"
PLAIN = "--browser=never"
Side = Callable[[Path, list[str]], rig.Usage]


def heritrixpy(out: Path, urls: list[str], cores: int = 1) -> rig.Usage:
    return rig.timed([*rig.crawl_command(out, urls), CONFINED, PLAIN], rig.CORES[:cores])


def wget(out: Path, urls: list[str], reach: str = "--page-requisites") -> rig.Usage:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        command = [rig.program("wget"), "-q", "-r", "-linf", reach, "--delete-after", "--no-proxy"]
        command += ["--no-check-certificate", f"--warc-tempdir={scratch}", "-P", scratch]
        return rig.timed([*command, f"--warc-file={out}/wget", *urls], rig.CORES[:1], ok=(0, 8))


def compare(directory: Path, rounds: int, urls: list[str], sides: list[Side]) -> None:
    """The first side is measured against each of the others."""
    usages: dict[Side, list[rig.Usage]] = {side: [] for side in sides}
    sizes, pages = {}, {}
    for _ in range(rounds):
        for side in sides:
            (out := directory / "out").mkdir()
            usages[side].append(side(out, urls))
            archives = list(out.rglob("*.warc.gz"))
            sizes[side] = sum(path.stat().st_size for path in archives)
            pages[side] = rig.captured(archives)
            shutil.rmtree(out)
            if not pages[side] or pages[side] != pages[sides[0]]:
                differing = sorted(set(pages[side].items()) ^ set(pages[sides[0]].items()))
                sys.exit(f"{side.__name__} archived other pages, such as {differing[:3]}")
    count = len(pages[sides[0]])
    print(f"Each side archived the same {count:,} URLs. Medians of {rounds} alternating runs:")
    cpu = {side: median(usage.cpu for usage in usages[side]) for side in sides}
    for side in sides:
        wall = median(usage.wall for usage in usages[side])
        print(
            f"  {side.__name__:12}{count / cpu[side]:7,.0f} URLs per CPU-second"
            f"{count / wall:7,.0f} URLs/s{sizes[side] / 1e6:7.1f} MB"
        )
    for side in sides[1:]:
        pairs = zip(usages[side], usages[sides[0]], strict=True)
        ratios = sorted(theirs.cpu / ours.cpu for theirs, ours in pairs)
        print(
            f"Ratio to {side.__name__}: {cpu[side] / cpu[sides[0]]:.2f} times its URLs per "
            f"CPU-second ({ratios[0]:.2f} to {ratios[-1]:.2f} by round), "
            f"{sizes[sides[0]] / sizes[side]:.2f} times its archive size"
        )


def run(directory: Path, rounds: int) -> None:
    with rig.nginx(directory, rig.MANUAL, HOSTS) as urls:
        compare(directory, rounds, urls, [heritrixpy, wget])
