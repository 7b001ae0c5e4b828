"""Driving the batch commands. All run in this process; fetches use its reactor's thread."""

import json
from pathlib import Path

import pytest
from twisted.internet.defer import Deferred

from heritrixpy.batch.crawldb import CrawlDb
from heritrixpy.batch.datum import Datum, DatumState
from heritrixpy.batch.fetch import fetching
from heritrixpy.batch.segment import Segment
from heritrixpy.engine.assembly import assemble
from heritrixpy.engine.runtime import Runtime
from heritrixpy.job.directory import Changes, Job
from heritrixpy.seeds.parse import parse_lines
from heritrixpy.settings.parse import parse_assignment
from heritrixpy.util.progress import SILENT
from tests.support.inline import command
from tests.support.simulation import InlineWorker
from tests.support.web import response

QUICK = ("politeness.delay-seconds=0", "retry.delay-seconds=0.001", "engine.workers=1")


def batch(*arguments, status=0):
    return command("batch", *arguments, status=status)


def records(crawldb="db", *arguments):
    lines = batch("readdb", crawldb, "-dump", "-", "-format", "json", *arguments).stdout
    return {it["url"]: it for it in map(json.loads, lines.splitlines())}


def states(crawldb="db", *arguments):
    return {url: it["statusName"] for url, it in records(crawldb, *arguments).items()}


def inject(*lines, crawldb="db", flags=()):
    Path("seeds.txt").write_text("".join(f"{line}\n" for line in lines))
    return batch("inject", crawldb, "seeds.txt", *flags)


def generate(*arguments, crawldb="db"):
    return list(map(Path, batch("generate", crawldb, "segments", *arguments).stdout.splitlines()))


def datum(url, status=DatumState.DB_FETCHED, **more):
    return Datum(url, status, **{"fetch_time": 0, "interval": 86_400} | more)


def make_crawldb(path, *datums):
    with CrawlDb.writing(Path(path)) as crawldb:
        crawldb.put(datums)
    return Path(path)


def html(title, body):
    head = f'<meta charset="utf-8"><link rel="icon" href="data:,"><title>{title}</title>'
    return response(f"<html>{head}<body>{body}</body></html>")


class _Machine(Runtime):
    """Real sockets and threads, but no worker process to wait for."""

    processing_seconds = 0

    def __init__(self, reactor):
        super().__init__(reactor)
        self.clock = reactor

    def mishap(self, task):
        return None

    def spawn(self, on_answer):
        return InlineWorker(self, on_answer)


class Crawler:
    def __init__(self, reactor, wait):
        self._reactor = reactor
        self._wait = wait

    def fetch(self, segment, *settings, networks=()):
        async def run():
            changes = Changes(list(map(parse_assignment, QUICK + settings)), networks=networks)
            runtime = _Machine(self._reactor)
            async with fetching(Segment(segment), changes, runtime, SILENT) as runner:
                await runner.run_once(Deferred())

        self._wait(run)
        return segment

    def round(self, *arguments, crawldb="db", settings=()):
        (segment,) = generate(*arguments, crawldb=crawldb)
        self.fetch(segment, *settings)
        batch("updatedb", crawldb, segment)
        return segment

    def job(self, path, *urls, settings=()):
        async def run():
            async with assemble(job, _Machine(self._reactor)) as crawl:
                await crawl.run()

        job = Job(Path(path))
        job.lock()
        try:
            job.change(
                Changes(list(map(parse_assignment, QUICK + settings)), parse_lines(urls, ""))
            )
            self._wait(run)
        finally:
            job.unlock()
        return Path(path)


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The test runs in its own directory, with no conf directory but the one that it makes."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NUTCH_CONF_DIR", raising=False)
    return tmp_path


@pytest.fixture
def crawler(here, reactor, wait):
    return Crawler(reactor, wait)
