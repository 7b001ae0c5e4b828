"""The control plane during a crawl at full speed, and the time that commands take to start."""

import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks import manual, rig
from heritrixpy.control.client import ControlClient

SEEDS, SEED_HOSTS = 1_000_000, 100_000


def watched(client: ControlClient, label: str, is_over: Callable[[], object]) -> None:
    times, first, began = [], client.call("stats", job="j"), time.perf_counter()
    while not is_over():
        asked = time.perf_counter()
        last = client.call("stats", job="j")
        times.append(time.perf_counter() - asked)
        time.sleep(0.01)
    times.sort()
    took = time.perf_counter() - began
    print(
        f"{label} ({took:.1f} s): stats in {median(times) * 1000:.1f} ms, 99th percentile "
        f"{times[len(times) * 99 // 100] * 1000:.0f} ms, worst {times[-1] * 1000:.0f} ms; "
        f"{(last.documents - first.documents) / took:,.0f} URLs/s"
    )


def whole_process(command: list[object]) -> str:
    return f"{median(rig.timed(command).wall for _ in range(9)):.2f} s"


def run(directory: Path, rounds: int) -> None:
    home, seeds = directory / "home", directory / "million.txt"
    ctl: list[object] = [rig.BIN / "heritrixctl", "--connect", home]
    twistd = [rig.BIN / "twistd", "-n", "--pidfile=", "heritrixpy", "--home", home]
    print(f"heritrixpy --help: {whole_process([rig.BIN / 'heritrixpy', '--help'])}")
    with (
        rig.server(latency=0, files=rig.MANUAL) as server,
        subprocess.Popen(twistd, stdout=subprocess.DEVNULL) as service,
    ):
        try:
            while not (home / "control.sock").exists():
                if service.poll() is not None:
                    sys.exit("the service did not start")
                time.sleep(0.05)
            sites = rig.seeds_file(directory, server.port, 1000)
            rig.timed([*ctl, "add", "j", "--seeds", sites, "--delay", 0, manual.CONFINED])
            print(f"heritrixctl stats, at rest: {whole_process([*ctl, 'stats', 'j'])}")

            hosts = (rig.loopback_address(n % SEED_HOSTS) for n in range(SEEDS))
            seeds.write_text(
                "".join(f"http://{it}:{server.port}/{n}\n" for n, it in enumerate(hosts))
            )
            steps = {
                f"Adding {SEEDS:,} seeds": ["add", "big", "--seeds", seeds],
                "Queueing them": ["checkpoint", "big"],
                f"Reporting {SEED_HOSTS:,} hosts": ["report", "big", "hosts"],
            }
            with closing(ControlClient(str(home))) as client, ThreadPoolExecutor(1) as pool:
                client.call("start", job="j")
                time.sleep(5)
                end = time.perf_counter() + 20
                watched(client, "Crawling", lambda: time.perf_counter() > end)
                print(f"heritrixctl stats, meanwhile: {whole_process([*ctl, 'stats', 'j'])}")
                for label, arguments in steps.items():
                    step = pool.submit(rig.timed, ctl + arguments, output=directory / "out")
                    watched(client, label, step.done)
                    step.result()
            print(f"The report had {len((directory / 'out').read_text().splitlines()) - 1:,} rows.")
        finally:
            service.terminate()
