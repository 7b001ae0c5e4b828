"""A spider and `batch fetch` on a disk that is small or full."""

from pathlib import Path

import pytest
from twisted.internet.defer import Deferred

from heritrixpy.batch.datum import DatumState
from heritrixpy.batch.fetch import fetching
from heritrixpy.batch.schedule import fetch_state
from heritrixpy.batch.segment import Segment
from heritrixpy.job.directory import Changes
from heritrixpy.job.observe import observe
from heritrixpy.seeds.parse import parse_lines
from heritrixpy.spider.callbacks import Callbacks
from heritrixpy.spider.handlers import Handlers
from heritrixpy.spider.run import Traversal
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.progress import SILENT
from tests.support.driver import A, Driver, fan
from tests.support.mishaps import full_disk
from tests.support.output import log_lines
from tests.support.rounds import generate, inject
from tests.support.simulation import Web
from tests.support.web import page
from tests.support.wires import SmallDisk, WiredWeb

MB = 1_000_000
HUGE = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (30 * MB) + bytes(2 * MB)
SITE = {A: page("big", "small"), A + "big": HUGE, A + "small": page()}


class Failures(Handlers):
    def __init__(self):
        self.why = {}

    def handle_failure(self, url, parent, why):
        self.why[url] = why


def spider(web, handlers=None):
    """Returns the job's directory, and what runs it."""

    async def call(pages):
        list(pages)

    def run():
        callbacks = Callbacks(handlers or Handlers(), follows_embeds=False)
        return Traversal(callbacks, job, Changes(seeds=parse_lines([A], ""))).run(web, call)

    return (job := Path("job").absolute()), run


def segment(web):
    async def run():
        async with fetching(Segment(job), Changes(), web, SILENT) as runner:
            await runner.run_once(Deferred())

    inject(*web.pages)
    return (job := generate()[0].absolute()), run


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NUTCH_CONF_DIR", raising=False)


def test_spider_is_told_of_a_body_that_does_not_fit_and_goes_on(tmp_path, monkeypatch):
    SmallDisk(tmp_path, 24 * MB, monkeypatch)
    ctl, failures = Driver(tmp_path, WiredWeb(SITE)), Failures()
    ctl.finish(spider(ctl.web, failures)[1]())
    assert list(failures.why) == [A + "big"]
    assert "to spare" in failures.why[A + "big"]
    assert ctl.web.urls[-2:] == [A + "big", A + "small"]


def test_body_that_does_not_fit_is_left_for_a_later_round(tmp_path, monkeypatch):
    SmallDisk(tmp_path, 24 * MB, monkeypatch)
    ctl = Driver(tmp_path, WiredWeb(SITE))
    job, run = segment(ctl.web)
    ctl.finish(run())
    assert [(it.cause, it.example) for it in observe(job).problems] == [("no-room", A + "big")]
    assert ctl.web.urls.count(A + "big") == 1
    states = {it.url: fetch_state(int(it.status))[0] for it in log_lines(job)}
    assert states[A + "big"] == DatumState.FETCH_RETRY
    assert states[A + "small"] == DatumState.FETCH_SUCCESS


@pytest.mark.parametrize("kind", [spider, segment])
def test_full_disk_ends_the_run_and_status_says_why(tmp_path, kind):
    ctl = Driver(tmp_path, Web(fan(30)))
    job, run = kind(ctl.web)
    running = Deferred.fromCoroutine(run())
    ctl.until(lambda: len(ctl.web.urls) > 5)
    with full_disk(""), pytest.raises(CrawlError, match="make room, and run it again"):
        ctl.finish(running)
    assert observe(job).state == "failed"
    assert observe(job).status.endswith("No space left on device")
    ctl.finish(run())
    fetched = [it.url for it in log_lines(job) if it.url in ctl.web.pages]
    assert (observe(job).state, sorted(fetched)) == ("finished", sorted(ctl.web.pages))
