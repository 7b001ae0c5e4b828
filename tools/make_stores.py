"""Makes the stores in tests/contract/stores with an earlier release.

    python tools/make_stores.py CHECKOUT

The stores that are checked in come from commit 146651d. This needs Linux, redis-server and
faketime. It runs in namespaces with a made-up host name and directory, so that the stores say
nothing of the machine, and at a past date, so that no stored time is in a reader's future.
"""

import os
import signal
import socket
import subprocess
import sys
import tarfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support import released
from tests.support.released import AT_CHECKPOINT, SEED, STALLED
from tests.support.web import Site, free_port

HOST, WORK, DATE = "crawler.example", Path("/srv"), "2025-01-01 12:00:00"
BIN = Path(sys.executable).parent
SETTINGS = [
    "--set=politeness.delay-seconds=0",
    "--set=scope.exclude=banned",
    "--set=engine.workers=1",
    "--set=engine.commit-seconds=0.1",
    "--set=engine.min-free-bytes=0",
]


def run(program, *arguments):
    subprocess.run([BIN / program, *map(str, arguments)], check=True, timeout=120)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the release did not get that far"
        time.sleep(0.05)


@contextmanager
def killed_afterwards(*command):
    process = subprocess.Popen(list(map(str, command)), start_new_session=True)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class StallingSite(Site):
    """Holds back its answers for some pages, so that a crawl is killed at a known point."""

    def __init__(self, *pages):
        super().__init__(released.answer)
        self.gates = {page: threading.Event() for page in pages}
        self.options = [*SETTINGS, *released.through(self)]

    def answer(self, request):
        if request.target in self.gates:
            self.gates[request.target].wait()
        return super().answer(request)

    def await_stall(self, page):
        until(lambda: page in self.targets)
        time.sleep(2)  # For the commit of the pages before it.


def make_job():
    """A killed job with a login cookie, an open archive and a checkpoint."""
    Path("cookies.txt").write_text("library.example\tFALSE\t/\tFALSE\t0\tsession\tmade-up\n")
    with StallingSite(AT_CHECKPOINT, STALLED) as site:
        crawl = ["crawl", SEED, "--job=job", "--cookies=cookies.txt", *site.options]
        with killed_afterwards(BIN / "heritrixpy", *crawl):
            site.await_stall(AT_CHECKPOINT)
            run("heritrixctl", "--connect=job", "checkpoint", "job")
            site.gates[AT_CHECKPOINT].set()
            site.await_stall(STALLED)


def make_home():
    """A killed service with a running job, and a job that was never started."""
    service = [WORK / "venv/bin/python", BIN / "twistd", "-n", "--pidfile=", "heritrixpy"]
    service += ["--home=home"]
    (WORK / "venv").symlink_to(sys.prefix)  # twistd logs the path of its interpreter.
    with StallingSite(STALLED) as site, killed_afterwards(*service):
        until(Path("home/control.sock").exists)
        for name in ("running", "created"):
            run("heritrixctl", "--connect=home", "add", name, SEED, *site.options)
        run("heritrixctl", "--connect=home", "set", "service", "max-running=2")
        run("heritrixctl", "--connect=home", "start", "running")
        site.await_stall(STALLED)


def make_batch():
    """Two rounds of a batch crawl, with a crawldb, linkdb, HostDB and search index."""
    Path("seeds.txt").write_text(f"{SEED}\n")
    with Site(released.answer) as site:
        options = [*SETTINGS, *released.through(site), "-Dlinkdb.ignore.internal.links=false"]
        run("heritrixpy", "batch", "crawl", "seeds.txt", "-dir", "batch", "-depth", 2, *options)
    hostdb = ["updatehostdb", "-hostdb", "batch/hostdb", "-crawldb", "batch/crawldb"]
    run("heritrixpy", "batch", *hostdb)


def make_digests():
    """A digest index of the killed job."""
    run("heritrixpy", "dedupdigest", "-w", "job", "digests")


def make_cluster():
    """The keys of a cluster, and the directory of its one node, which was killed."""
    port = free_port()
    Path("cluster").mkdir()
    redis = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with StallingSite(STALLED) as site, killed_afterwards(*redis):
        time.sleep(1)
        options = [*site.options, f"--redis=redis://127.0.0.1:{port}/0", "--set=cluster.name=old"]
        options += ["--set=cluster.lease-seconds=10"]
        with killed_afterwards(BIN / "heritrixpy", "crawl", SEED, "--job=cluster/node", *options):
            site.await_stall(STALLED)
        Path("cluster/keys.msgpack").write_bytes(released.dump_keys(port))


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(checkout):
    if socket.gethostname() != HOST:
        setup = f'hostname {HOST} && mount -t tmpfs stores {WORK} && exec "$@"'
        isolated = ["unshare", "--map-root-user", "--mount", "--uts", "sh", "-c", setup, "-"]
        earlier = ["faketime", "-m", DATE]
        os.execvp("unshare", [*isolated, *earlier, sys.executable, __file__, checkout])
    os.environ["PYTHONPATH"] = str(checkout)
    # Redis's own allocator reads the clock before faketime is ready, so use the C library's.
    os.environ["LD_PRELOAD"] += ":libc.so.6"
    os.chdir(WORK)
    released.STORES.mkdir(exist_ok=True)
    for make in (make_job, make_home, make_batch, make_digests, make_cluster):
        make()
        name = make.__name__.removeprefix("make_")
        with tarfile.open(released.STORES / f"{name}.tar.xz", "w:xz") as archive:
            archive.add(name, filter=anonymous)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
