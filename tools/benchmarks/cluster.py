"""Two nodes beside one, a node's CPU time beside a local crawl's, and what a URL costs Redis."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import manual, rig
from heritrixpy.frontier.progress import Progress
from heritrixpy.job.status import read_progress

HOSTS, CONNECTIONS, LATENCY, SECONDS = 200, 25, 0.1, 20
MEMORY = 64e9
_MEMORY_OF = """
local bytes = 0
for _, key in ipairs(redis.call('KEYS', ARGV[1])) do
  bytes = bytes + redis.call('MEMORY', 'USAGE', key, 'SAMPLES', 0)
end
return bytes"""


class Cost(NamedTuple):
    """To Redis."""

    cpu: float
    traffic: float
    memory: float
    queue_memory: float


class Redis:
    def __init__(self, port: int) -> None:
        self.option = f"--redis=redis://127.0.0.1:{port}/0"
        self._port = port

    def _ask(self, *words: str) -> str:
        command = [rig.program("redis-cli"), "-p", str(self._port), *words]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def spent(self) -> Cost:
        info = dict(line.partition(":")[::2] for line in self._ask("info").split())
        return Cost(
            float(info["used_cpu_sys"]) + float(info["used_cpu_user"]),
            float(info["total_net_input_bytes"]) + float(info["total_net_output_bytes"]),
            *(float(self._ask("eval", _MEMORY_OF, "0", keys)) for keys in ("*", "*:queue:*")),
        )


@contextmanager
def redis(directory: Path) -> Iterator[Redis]:
    """With the persistence that the docs ask for. `directory` is removed afterwards."""
    directory.mkdir()
    port, example = rig.free_port(), Path(__file__).parents[2] / "etc/redis.conf"
    command = [rig.program("redis-server"), example, "--port", port, "--dir", directory]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        try:
            rig.await_port(port)
            yield Redis(port)
        finally:
            process.kill()
    shutil.rmtree(directory)


def latency_bound(directory: Path, nodes: int) -> tuple[Progress, Cost]:
    with redis(directory) as store, rig.server(LATENCY) as server:
        options = [store.option, "--seeds", rig.seeds_file(directory, server.port, HOSTS)]
        options += ["--workers=1", f"--set=network.max-connections={CONNECTIONS}"]
        options += [f"--set=limits.max-seconds={SECONDS}"]
        jobs = [directory / f"node{number}" for number in range(nodes)]
        with ThreadPoolExecutor(nodes) as pool:
            list(pool.map(rig.timed, [rig.crawl_command(job, []) + options for job in jobs]))
        # A node knows the crawl as it was when it ended, so only the last knows all.
        progress = max(map(read_progress, jobs), key=lambda it: it.succeeded)
        cost = store.spent()
    if server.requests != progress.succeeded:
        sys.exit(f"there were {server.requests} requests for {progress.succeeded} URLs")
    return progress, cost


def the_manual(directory: Path, urls: list[str]) -> tuple[int, float, float, Cost]:
    """Its URLs, the CPU time of a local crawl and of a node, and the cost to Redis."""
    with redis(directory) as store:
        local = manual.heritrixpy(directory / "local", urls)
        node = manual.heritrixpy(directory / "node", [*urls, store.option])
        counts = {read_progress(directory / it).succeeded for it in ("local", "node")}
        if len(counts) > 1:
            sys.exit(f"the two crawls differ in size: {counts}")
        return counts.pop(), local.cpu, node.cpu, store.spent()


def run(directory: Path, rounds: int) -> None:
    out = directory / "out"
    runs = [(latency_bound(out, 1), latency_bound(out, 2)) for _ in range(rounds)]
    one, two = (
        median(it.succeeded / it.seconds for it, _ in side) for side in zip(*runs, strict=True)
    )
    print(
        f"{HOSTS} hosts, {LATENCY * 1000:.0f} ms latency, {CONNECTIONS} connections a node. "
        f"One node: {one:,.0f} URLs/s. Two: {two:,.0f} URLs/s. Ratio: {two / one:.2f}"
    )

    with rig.nginx(directory, rig.MANUAL, manual.HOSTS) as urls:
        counts, locals_, nodes, costs = zip(
            *(the_manual(out, urls) for _ in range(rounds)), strict=True
        )
    count, local, node = counts[0], median(locals_), median(nodes)
    print(
        f"The manual on {manual.HOSTS} hosts, CPU time a URL. Local: {local / count * 1e6:.0f} µs. "
        f"A node: {node / count * 1e6:.0f} µs. Ratio: {node / local:.2f}"
    )

    cpu, traffic, done, _ = (median(figures) / count for figures in zip(*costs, strict=True))
    progress, wide = runs[-1][1]
    queued = done + wide.queue_memory / progress.queued
    wide_cpu = wide.cpu / progress.succeeded
    print(
        f"Redis, for each URL fetched: {cpu * 1e6:.0f} µs of CPU and {traffic:,.0f} bytes of "
        f"traffic; {wide_cpu * 1e6:.0f} µs on {HOSTS} hosts with three new links a page.\n"
        f"Redis's memory: {done:.0f} bytes a finished URL, "
        f"{queued:.0f} a queued one.\n"
        f"Ceiling of one server: {1 / wide_cpu:,.0f} to {1 / cpu:,.0f} URLs/s; "
        f"{MEMORY / 1e9:.0f} GB hold {MEMORY / done / 1e6:,.0f} million finished URLs, "
        f"or {MEMORY / queued / 1e6:,.0f} million queued."
    )
