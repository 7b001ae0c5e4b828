import gc
import json
import os
import signal
import socket
import sys
import threading
import tomllib
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from hypothesis import settings
from twisted.internet.defer import ensureDeferred
from twisted.internet.threads import blockingCallFromThread

from heritrixpy.cli.import_job import command
from tests.support.names import NameServer
from tests.support.ordering import spread
from tests.support.preloaded import adopt_environment
from tests.support.web import Site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile("quick", settings.get_profile("seeded"), max_examples=10)
settings.load_profile("seeded")

ISOLATED = [Path(__file__).with_name("unit"), Path(__file__).with_name("simulation")]
FORBIDDEN = {
    *("socket.bind", "socket.connect", "socket.getaddrinfo", "socket.gethostbyname"),
    *("subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.system"),
}


class Isolation:
    """An audit hook that refuses sockets and processes to the tests in ISOLATED."""

    def __init__(self):
        self.is_on, self.exempt_threads, self.refused = False, set(), []

    def __call__(self, event, arguments):
        if not self.is_on:
            return
        is_network = event == "socket.__new__" and arguments[1] != socket.AF_UNIX
        if (is_network or event in FORBIDDEN) and threading.get_ident() not in self.exempt_threads:
            self.refused.append(event)
            pytest.fail(f"{event} is refused")


isolation = Isolation()
sys.addaudithook(isolation)


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if worker := getattr(config, "workerinput", None):
        items[:] = spread(items, worker["workercount"])


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would go through every module and test again.
    gc.set_threshold(20_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    adopt_environment()
    # Threads that earlier tests left may still be serving. The reactor's works for this test.
    others = {it.ident for it in threading.enumerate()} - {threading.get_ident()}
    isolation.exempt_threads = set() if "reactor" in item.fixturenames else others
    isolation.is_on = any(map(item.path.is_relative_to, ISOLATED))
    try:
        return (yield)
    finally:
        isolation.is_on = False


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item, nextitem):
    # The session's fixtures, such as a browser, end with the last test, which is not to blame.
    if nextitem is None:
        with suppress(AssertionError):  # If every test was skipped, the session was never set up.
            item.session.addfinalizer(lambda: setattr(isolation, "is_on", False))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    # The test fails even if the code under it caught the refusal.
    if isolation.refused:
        reason = f"{isolation.refused[0]}: a test with a socket or a process belongs in tests/e2e"
        report.outcome, report.longrepr = "failed", f"{reason}\n\n{report.longreprtext}"
        isolation.refused.clear()
    # On a machine that is meant to have every program, a missing one is a failure.
    strict = os.environ.get("HERITRIXPY_NO_SKIPS")
    if strict and report.skipped and "is not installed" in str(report.longrepr):
        report.outcome = "failed"
    return report


@pytest.fixture
def serve():
    """serve(pages) starts a web server on loopback."""
    with ExitStack() as stack:
        yield lambda *args, **kwargs: stack.enter_context(Site(*args, **kwargs))


@pytest.fixture
def name_server():
    with NameServer() as server:
        yield server


@pytest.fixture(scope="session")
def _dask_cluster():
    from tests.support.dask import Cluster

    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def dask(_dask_cluster):
    """A Dask scheduler with two workers, which all tests share."""
    return _dask_cluster.whole()


@pytest.fixture(scope="session")
def reactor():
    """The real reactor, in a thread of its own."""
    from twisted.internet import reactor

    thread = threading.Thread(target=reactor.run, args=[False], daemon=True)
    thread.start()
    yield reactor
    reactor.callFromThread(reactor.stop)
    thread.join(10)


@pytest.fixture
def wait(reactor):
    """wait(f, *args) calls f in the reactor's thread, and returns what it comes to."""

    async def call(function, args, kwargs):
        result = function(*args, **kwargs)
        return await result if hasattr(result, "__await__") else result

    def wait(function, *args, **kwargs):
        return blockingCallFromThread(reactor, lambda: ensureDeferred(call(function, args, kwargs)))

    return wait


@pytest.fixture
def imported(tmp_path):
    """imported(files) writes them and imports the first. What was left out is in `left`."""

    def imported(files):
        for name, content in files.items():
            (tmp_path / "old" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "old" / name).write_bytes(
                content.encode() if isinstance(content, str) else content
            )
        job = tmp_path / "job"
        arguments = [str(tmp_path / "old" / next(iter(files))), str(job), "--json"]
        output = CliRunner().invoke(command, arguments, catch_exceptions=False).stdout
        seeds = (job / "seeds.txt").read_text() if (job / "seeds.txt").exists() else ""
        return SimpleNamespace(
            path=job,
            output=output,
            settings=tomllib.loads((job / "job.toml").read_text()),
            seeds=seeds.splitlines()[1:],
            left={it["setting"]: it["reason"] for it in json.loads(output)["not_carried_over"]},
        )

    return imported
