"""The whole sites of `wide` over HTTPS, with more hosts than there are connections."""

from pathlib import Path
from statistics import median

from benchmarks.wide import wide


def run(directory: Path, rounds: int) -> None:
    rates, usages, _, _ = zip(*(wide(directory, True, "https") for _ in range(rounds)), strict=True)
    print(
        f"{median(rates):,.0f} URLs/s, keeping {median(it.cpu / it.wall for it in usages):.2f} "
        f"cores busy. Largest process: {max(it.peak_bytes for it in usages) / 1e6:.0f} MB"
    )
