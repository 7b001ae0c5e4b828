"""The whole sites of `wide`, each with a name to look up."""

from pathlib import Path
from statistics import median

from benchmarks import manual
from benchmarks.wide import HOSTS, PAGES_A_HOST, narrow, wide


def run(directory: Path, rounds: int) -> None:
    runs = [
        (wide(directory, True, named=True), narrow(directory), wide(directory, True))
        for _ in range(rounds)
    ]
    named, base, numbered = zip(*runs, strict=True)
    print(f"{manual.HOSTS} hosts: {median(base):,.0f} URLs/s")
    for label, its in (("by name", named), ("by address", numbered)):
        rates, usages, _, _ = zip(*its, strict=True)
        print(
            f"{HOSTS:,} hosts {label}: {median(rates):,.0f} URLs/s. "
            f"Ratio: {median(rates) / median(base):.2f}. "
            f"{HOSTS * PAGES_A_HOST / median(it.cpu for it in usages):,.0f} URLs per CPU-second"
        )
