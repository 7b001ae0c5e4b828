"""Where a traversal can run, and how it ends."""

import asyncio
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time

import pytest
from twisted.internet.defer import CancelledError

from heritrixpy import CrawlError, Spider
from tests.support.commands import until
from tests.support.inline import command
from tests.support.output import check_sound, statuses
from tests.support.spiders import Recorder
from tests.support.web import page, tree

ENDLESS = tree(10**9)


@pytest.fixture
def leaves_nothing(tmp_path, monkeypatch):
    """No thread, worker or temporary file outlasts the test."""
    workers, start = [], subprocess.Popen.__init__

    def noted(process, *arguments, **options):
        start(process, *arguments, **options)
        workers.append(process)

    def threads():
        return {it for it in threading.enumerate() if "process_request" not in it.name}

    (scratch := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(subprocess.Popen, "__init__", noted)
    before = threads()
    yield
    assert workers
    assert all(it.returncode is not None for it in workers)
    assert {it for it in threads() - before if "serve_forever" not in it.name} == set()
    assert list(scratch.iterdir()) == []


def test_traverses_again_and_inside_an_asyncio_loop(serve, leaves_nothing):
    async def cell():
        spider.traverse()

    def open_files():
        return len(os.listdir("/dev/fd"))

    spider = Recorder(serve(tree(4)).url, 0)
    before = open_files()
    spider.traverse()
    asyncio.run(cell())
    assert [name for name, _ in spider.told("link")] == sorted(["", "1", "2", "3"] * 2)
    until(lambda: open_files() <= before, 10)  # The server closes its ends in its own time.


def test_slow_callback_holds_the_crawl_back_and_can_stop_it(serve, leaves_nothing):
    class Slow(Recorder):
        def handle_link(self, page):
            super().handle_link(page)
            if len(self.calls) == 20:
                time.sleep(0.7)  # Over three times the longest wait for a commit.
                self.ahead = len(site.requests)
                self.stop()

    # Every link is known from the start, so only the callback can hold the crawl back.
    site = serve(lambda request: page(*range(3000)) if request.target == "/" else page())
    spider = Slow(site.url, 0)
    spider.traverse()
    assert len(spider.calls) == 20
    assert spider.ahead < 150


def test_exception_stops_the_crawl_and_reaches_the_caller(serve, leaves_nothing):
    class Failing(Recorder):
        def handle_link(self, page):
            super().handle_link(page)
            if len(self.calls) == 3:
                raise LookupError("mine")

    spider = Failing(serve(ENDLESS).url, 0)
    with pytest.raises(LookupError, match="mine"):
        spider.traverse()
    assert len(spider.calls) == 3


def test_leaving_the_iterator_stops_the_crawl(serve, leaves_nothing):
    spider = Spider(serve(ENDLESS).url, 0)
    for found in spider.pages():
        with pytest.raises(RuntimeError, match="traversing already"):
            spider.traverse()
        if found.url.endswith("/5"):
            break


def test_stop_from_another_thread_does_not_wait_for_a_response(serve, leaves_nothing):
    def hang(request):
        spider.stop()
        released.wait()

    released = threading.Event()
    spider = Recorder(serve({"/": hang}).url, 0, settings={"fetch.idle-timeout-seconds": 1000})
    spider.traverse()
    released.set()
    assert spider.calls == []


def script(tmp_path, url, text):
    (tmp_path / "tmp").mkdir()
    (tmp_path / "script.py").write_text(
        f"from heritrixpy import Spider\nspider = Spider({url!r}, 0)\n{text}"
    )
    return subprocess.Popen(
        [sys.executable, tmp_path / "script.py"],
        env=os.environ | {"TMPDIR": str(tmp_path / "tmp")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


INTERRUPTED = """
import os, sys, threading
try:
    spider.traverse()
except KeyboardInterrupt:
    print(threading.active_count(), "twisted.internet.reactor" in sys.modules)
    try:
        os.wait()
    except ChildProcessError:
        print("no child")
"""


def test_ctrl_c_reaches_a_plain_script_and_leaves_nothing_running(serve, tmp_path):
    site = serve(ENDLESS)
    with script(tmp_path, site.url, INTERRUPTED) as process:
        until(lambda: len(site.requests) > 10)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[0] == "1 False\nno child\n"
    assert list((tmp_path / "tmp").iterdir()) == []


def test_script_can_end_with_its_iterator_open(serve, tmp_path):
    url = serve(ENDLESS).url
    with script(tmp_path, url, "pages = spider.pages()\nprint(next(pages).url)") as process:
        assert process.communicate()[0] == url + "\n"
    assert process.returncode == 0
    assert list((tmp_path / "tmp").iterdir()) == []


def test_awaitable_form_passes_on_errors_and_cancellation(serve, wait, leaves_nothing):
    class Ending(Spider):
        def handle_link(self, page):
            self.end()

    spider = Recorder(serve(tree(4)).url, 0)
    wait(spider.traverse_deferred)
    assert len(spider.told("link")) == 4
    assert spider.threads == {wait(threading.current_thread)}
    ending = Ending(serve(ENDLESS).url, 0)
    ending.end = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        wait(ending.traverse_deferred)

    async def cancelled():
        running = ending.traverse_deferred()
        ending.end = running.cancel
        await running

    with pytest.raises(CancelledError):
        wait(cancelled)


def test_job_directory_is_archived_and_resumed_with_no_page_lost_or_repeated(serve, tmp_path):
    class Halting(Recorder):
        def handle_link(self, page):
            if len(self.calls) == 5 and not failed:
                failed.append(page.url)
                with pytest.raises(CrawlError, match="in use"):
                    Spider(site.url, job=job).traverse()
                raise LookupError
            super().handle_link(page)
            if len(self.calls) == 15:
                self.stop()

    site, job, failed = serve(tree(30)), tmp_path / "job", []
    spider = Halting(site.url, 0, job=job)
    with pytest.raises(LookupError):
        spider.traverse()
    spider.traverse()
    assert len(spider.calls) == 15
    assert "stopped" in command("status", job).stdout.lower()
    spider.traverse()
    assert [name for name, _ in spider.told("link")] == sorted(["", *map(str, range(1, 30))])
    check_sound(job)
    assert list(statuses(job).values()).count(200) == 30
    assert "all is well" in command("verify", job).stdout
