"""The soak itself, inside its namespaces:  soak_run.py DIRECTORY CYCLES"""

import asyncio
import json
import resource
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import median

from warcio.archiveiterator import ArchiveIterator

from benchmarks import rig
from benchmarks.parts.troubled_web import NAME_SERVERS, TroubledWeb

CYCLE_SECONDS, DISK_BYTES, DESCRIPTORS = 300, 2 << 30, 512
JOBS = ("one", "two")
FIRST_SERVER_FAULTS = ("servfail", "refused", "half", "silent")


class Soak:
    def __init__(self, directory: Path) -> None:
        self.directory, self.disk = directory, directory / "disk"
        self.home, self.web = self.disk / "home", TroubledWeb()
        self.memory: list[tuple[int, int]] = []
        """Each second's resident bytes of the service alone, and with its workers."""

    def set_up(self) -> None:
        resolv = self.directory / "resolv.conf"
        resolv.write_text("".join(f"nameserver {it}\n" for it in NAME_SERVERS))
        self.disk.mkdir()
        for command in (
            [rig.program("ip"), "link", "set", "lo", "up"],
            ["mount", "--bind", resolv, "/etc/resolv.conf"],
            ["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "none", self.disk],
        ):
            subprocess.run(command, check=True)

    async def order(self, *words: object) -> str:
        command = list(map(str, [rig.BIN / "heritrixctl", "--connect", self.home, *words]))
        return await asyncio.to_thread(subprocess.check_output, command, text=True)

    async def states(self) -> set[str]:
        return {job["state"] for job in json.loads(await self.order("jobs", "--json"))}

    async def add(self, job: str, kind: str, batch: str, count: int) -> None:
        urls = [f"http://{kind}-{job}-{batch}-{number}.test/" for number in range(count)]
        if kind != "silent":
            self.web.wanted.update(urls)
        await self.order("import", job, "--as-seeds", *urls)

    async def watch(self, pid: int) -> None:
        while True:
            own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()
            self.memory.append((own, rig.resident_bytes(pid)))
            await asyncio.sleep(1)

    async def cycle(self, number: int) -> None:
        web, began, first_sample = self.web, time.monotonic(), len(self.memory)
        steady_before = web.requests["steady"]

        async def at(seconds: float) -> None:
            await asyncio.sleep(began + seconds - time.monotonic())

        async def add_healthy(part: str) -> None:
            for job in JOBS:
                await self.add(job, "well", f"{number}{part}", 20)
                await self.add(job, "robots", f"{number}{part}", 10)

        await self.add(JOBS[number % 2], "silent", str(number), 200)
        for kind in ("huge", "costly", "wiki"):
            await self.add(JOBS[0], kind, str(number), 1)
        await add_healthy("a")
        await at(60)
        web.first_server = FIRST_SERVER_FAULTS[number % len(FIRST_SERVER_FAULTS)]
        await add_healthy("b")
        await at(120)
        web.first_server, web.is_uplink_down = "well", True
        await add_healthy("c")
        await at(160)
        web.is_uplink_down = False
        await at(220)
        await add_healthy("d")
        await at(230)
        await asyncio.to_thread(self.fill_disk)
        await at(245)
        (self.disk / "filler").unlink()
        await at(CYCLE_SECONDS)
        own, whole = zip(*self.memory[first_sample:], strict=True)
        print(
            f"minute {(number + 1) * CYCLE_SECONDS // 60}: the service {median(own) / 1e6:.0f} MB, "
            f"with its workers {median(whole) / 1e6:.0f} MB and at most {max(whole) / 1e6:.0f} MB; "
            f"{web.requests['steady'] - steady_before} requests to the two steady hosts",
            flush=True,
        )

    def fill_disk(self) -> None:
        with suppress(OSError), open(self.disk / "filler", "wb", buffering=0) as filler:
            while True:
                filler.write(bytes(1 << 20))

    async def run(self, cycles: int) -> None:
        await self.web.listen()
        service = subprocess.Popen(
            [rig.BIN / "twistd", "--pidfile=", "-nl", "log", "heritrixpy", "--home", self.home],
            cwd=self.directory,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS,) * 2),
        )
        while not list(self.home.glob("*.sock")):
            await asyncio.sleep(0.2)
        watching = asyncio.create_task(self.watch(service.pid))
        for job in JOBS:
            options = ["--delay", 0.5, "--allow-network", "127.0.0.0/8", "--start"]
            await self.order("add", job, f"http://steady-{job}.test/", *options)
        for number in range(cycles):
            await self.cycle(number)
        self.web.is_ending, ending = True, time.monotonic()
        while await self.states() != {"finished"}:
            if time.monotonic() > ending + 2 * CYCLE_SECONDS:
                sys.exit(f"the jobs do not end:\n{await self.order('jobs')}")
            await asyncio.sleep(5)
        print(f"both jobs ended {time.monotonic() - ending:.0f} s after the last cycle")
        watching.cancel()
        service.terminate()
        await asyncio.to_thread(service.wait)

    def check(self) -> None:
        archived: Counter[str] = Counter()
        for path in self.home.rglob("*.warc.gz"):
            with open(path, "rb") as file:
                records = (it for it in ArchiveIterator(file) if it.rec_type == "response")
                archived.update(it.rec_headers["WARC-Target-URI"] for it in records)
        wrong = {url: archived[url] for url in sorted(self.web.wanted) if archived[url] != 1}
        print(f"{len(self.web.wanted):,} healthy URLs, {len(wrong)} not archived exactly once")
        print(f"requests that were answered, by kind of host: {dict(self.web.requests)}")
        if wrong:
            kept = Path(f"{self.directory}-logs")
            shutil.copytree(self.home, kept, ignore=shutil.ignore_patterns("*.gz", "*.sock"))
            sys.exit(f"for example {list(wrong.items())[:5]}; the logs are in {kept}")


if __name__ == "__main__":
    soak = Soak(Path(sys.argv[1]))
    soak.set_up()
    asyncio.run(soak.run(int(sys.argv[2])))
    soak.check()
