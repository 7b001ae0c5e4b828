"""`parse`: bringing a segment's pages up to date with what it has fetched."""

import os
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from msgspec import msgpack

from heritrixpy.batch.filters import UrlFilters, read_sieve
from heritrixpy.batch.outlinks import Losses, kept_outlinks
from heritrixpy.batch.properties import Properties
from heritrixpy.batch.segment import Segment, jobs_among, outcomes
from heritrixpy.captures.originals import Originals
from heritrixpy.captures.pages import START, Mark, Pages, ParsedPage
from heritrixpy.captures.parser import Answer, Order, receive, send
from heritrixpy.captures.records import Place, has_content
from heritrixpy.extract.links import EXTRACTORS
from heritrixpy.frontier.store import Store
from heritrixpy.job.directory import Job
from heritrixpy.model import Finished
from heritrixpy.urls.parse import is_fetchable
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.progress import ProgressListener

_Process = subprocess.Popen[bytes]

_MOST_PROCESSES = 8
_AHEAD = 32
_decode_answer = msgpack.Decoder(Answer).decode


class _Parsers:
    """A process for each thread that is busy. They start when there is something to parse."""

    def __init__(self, job: Job, originals: Originals) -> None:
        self._job = job
        self._originals = originals
        self._idle: SimpleQueue[_Process] = SimpleQueue()
        self._all: list[_Process] = []
        # Here, one that is not installed gets a message, and not a process that cannot start.
        EXTRACTORS.plug_ins(job.settings.base.plugins.extractors)
        count = job.settings.base.engine.workers or min(os.cpu_count() or 1, _MOST_PROCESSES)
        self._threads = ThreadPoolExecutor(count)

    def answers(self, results: Iterable[tuple[int, Finished]]) -> Iterator[tuple[int, Answer]]:
        """In the order given."""
        waiting: deque[tuple[int, Future[Answer] | ParsedPage]] = deque()

        def oldest() -> tuple[int, Answer]:
            number, answer = waiting.popleft()
            return number, Answer(answer) if isinstance(answer, ParsedPage) else answer.result()

        for number, finished in results:
            page = _without_reading(finished)
            waiting.append((number, page or self._threads.submit(self._ask, self._order(finished))))
            if len(waiting) > _AHEAD:
                yield oldest()
        while waiting:
            yield oldest()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self._all:
            process.kill()
        self._threads.shutdown()
        for process in self._all:
            _end(process)

    def _order(self, finished: Finished) -> Order:
        own = Place.of(self._job.path, finished) if finished.file else None
        return Order(finished, own, self._originals.place(finished.outcome))

    def _start(self) -> _Process:
        process = subprocess.Popen(
            [sys.executable, "-Pm", "heritrixpy.captures.parser"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # Ctrl-C is for the command to act on.
        )
        self._all.append(process)
        if not _exchange(process, self._job.settings.table):
            raise CrawlError("a parser process could not start")
        return process

    def _ask(self, order: Order) -> Answer:
        try:
            process = self._idle.get_nowait()
        except Empty:
            process = self._start()
        if not (frame := _exchange(process, order)):
            _end(process)
            return Answer(
                ParsedPage(order.finished, problem="it crashed the parser, or took too long")
            )
        self._idle.put(process)
        return _decode_answer(frame)


def _exchange(process: _Process, message: object) -> bytes:
    assert process.stdin and process.stdout
    with suppress(BrokenPipeError):
        send(process.stdin, message)
    return receive(process.stdout)


def _end(process: _Process) -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


def _without_reading(finished: Finished) -> ParsedPage | None:
    outcome = finished.outcome
    if has_content(outcome):
        return (
            None
            if finished.file or outcome.is_duplicate
            else ParsedPage(finished, problem="it was not archived")
        )
    leads_on = is_fetchable(outcome.redirect) and outcome.redirect != outcome.uri.url
    follows = leads_on and not outcome.uri.is_prerequisite
    return ParsedPage(finished, outlinks={outcome.redirect: ""} if follows else {})


def is_still_there(store: Store, mark: Mark) -> bool:
    """A job that was taken back to a checkpoint gives its numbers out again."""
    number, logged = mark
    found = [(it, finished.logged) for it, finished in store.outcomes(number - 1, 1)]
    return mark == START or found == [(number, logged)]


def is_parsed(segment: Segment) -> bool:
    if not Pages.is_in(segment.pages):
        return False
    with segment.state() as store, Pages.reading(segment.pages) as pages:
        return is_still_there(store, pages.mark) and not next(outcomes(store, pages.mark[0]), None)


def parse(
    segment: Segment,
    rules: Properties,
    url_filters: UrlFilters,
    listener: ProgressListener,
    others: Iterable[Path] = (),
    strict: bool = True,
) -> int:
    """Returns how many results were new. Unless `strict`, a lost record only loses its page.

    `others` are jobs that may hold the originals of its revisits.
    """
    count, losses = 0, Losses()
    with (
        segment.state() as store,
        closing(Originals(segment.path, others)) as originals,
        closing(_Parsers(Job(segment.path), originals)) as parsers,
        Pages.writing(segment.pages) as pages,
    ):
        if not is_still_there(store, pages.mark):
            pages.clear()
        answers = parsers.answers(outcomes(store, pages.mark[0]))
        for number, answer in listener.counting(answers, "pages parsed", 10):
            page, text, is_lost, shortfall = answer
            if is_lost and strict:
                raise CrawlError(page.problem)
            page.outlinks = kept_outlinks(page, rules, url_filters, losses)
            pages.add(number, page, text)
            count += 1
            losses.note(page, shortfall)
    for line in losses.lines():
        listener.say(line)
    return count


def parse_what_is_new(
    segments: list[Segment], rules: Properties, listener: ProgressListener
) -> list[Segment]:
    """As `parse` with no flags would, for a command that needs the pages. Returns the fetched."""
    fetched = [segment for segment in segments if segment.is_fetched]
    if not fetched:
        raise UsageError(f"{segments[0].path} has not been fetched; run fetch on it first")
    url_filters = None
    for segment in segments:
        if segment not in fetched:
            listener.say(f"Warning: {segment.path} has not been fetched, and is left out")
        elif not is_parsed(segment):
            url_filters = url_filters or read_sieve(rules, listener, filters=True, normalizes=True)
            parse(segment, rules, url_filters, listener, jobs_among(fetched))
    return fetched
