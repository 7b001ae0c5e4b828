"""Sites on 5,000 hosts: 100 ms latency, 1 s delay, 2,000 connections, one core."""

import shutil
import sys
from pathlib import Path
from statistics import median

from benchmarks import manual, rig
from heritrixpy.job.status import read_progress

HOSTS, PAGES_A_HOST, DELAY = 5000, 16, 1


def narrow(directory: Path) -> float:
    with rig.nginx(directory, rig.MANUAL, manual.HOSTS) as urls:
        usage = manual.heritrixpy(directory / "out", urls)
    rate = rig.documents(directory / "out") / usage.wall
    shutil.rmtree(directory / "out")
    return rate


def wide(
    directory: Path, whole: bool, scheme: str = "http", named: bool = False
) -> tuple[float, rig.Usage, float, str]:
    """A site is either small and crawled whole, or the whole manual and cut off by a budget."""
    job, pem = directory / "out", rig.certificate(directory) if scheme == "https" else None
    with rig.server(0.1, rig.MANUAL, PAGES_A_HOST * whole, pem) as server:
        seeds = rig.seeds_file(directory, server.port, HOSTS, scheme, named)
        command = [*rig.crawl_command(job, []), "--seeds", seeds, "--delay", DELAY, manual.CONFINED]
        command += ["--set=network.max-connections=2000"]
        command += [] if whole else [f"--set=limits.max-host-documents={PAGES_A_HOST}"]
        if named:
            command += [f"--set=dns.servers=127.0.0.1:{server.port}", "--allow-network=127.0.0.0/8"]
        usage = rig.timed(command, rig.CORES[:1])
    documents = rig.documents(job)
    if documents < HOSTS * PAGES_A_HOST or server.requests != documents + HOSTS:
        sys.exit(f"there were {server.requests} requests for {documents} documents")
    if server.shortest_pause < DELAY:
        sys.exit(f"a host was asked again after {server.shortest_pause:.3f} s")
    progress = read_progress(job)
    kind = (
        f"{progress.bytes / documents / 1e3:.1f} kB and "
        f"{progress.discovered / documents:.1f} new URLs each"
    )
    shutil.rmtree(job)
    return documents / usage.wall, usage, server.shortest_pause, kind


def run(directory: Path, rounds: int) -> None:
    runs = [
        (wide(directory, True), narrow(directory), wide(directory, False)) for _ in range(rounds)
    ]
    whole, base, cut = zip(*runs, strict=True)
    print(f"{manual.HOSTS} hosts: {median(base):,.0f} URLs/s")
    for label, its in (("whole sites", whole), ("cut off by a budget", cut)):
        rates, usages, pauses, kinds = zip(*its, strict=True)
        ratios = sorted(rate / before for rate, before in zip(rates, base, strict=True))
        print(
            f"{HOSTS:,} hosts, {label}: {median(rates):,.0f} URLs/s, "
            f"of {kinds[0]}. "
            f"Ratio: {median(rates) / median(base):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f}). "
            f"Largest process: {max(it.peak_bytes for it in usages) / 1e6:.0f} MB. "
            f"Shortest pause that a host saw: {min(pauses):.3f} s"
        )
