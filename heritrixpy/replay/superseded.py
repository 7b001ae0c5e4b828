"""Which captures another try of the same crawl has superseded. Every reader uses this one rule.

A patch, a new login or a return to a checkpoint fetches a URL again, and the first record stays in
the archive. A visitor is to get the better one. What differs between two crawls is history, and so
is a page that a crawl held whole before it found it changed or gone.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from heritrixpy.archive.files import FORMATS
from heritrixpy.captures.capture import StoredCapture
from heritrixpy.captures.jobs import JobIndex, has_state
from heritrixpy.captures.records import open_records, read_metadata
from heritrixpy.cluster.node_info import read_node_info
from heritrixpy.frontier.gaps import CUT_SHORT, WANTS_LOGIN
from heritrixpy.job.events import EVENTS
from heritrixpy.job.paths import JobPaths
from heritrixpy.model import BOT_CHALLENGE, NOT_MEDIA, Outcome, RequestSpec
from heritrixpy.urls.parse import is_fetchable
from heritrixpy.util.errors import CrawlError, UnreadableRecord

NO_CRAWL = ""
"""The crawl of a file that is in no job of ours, or in a batch crawl's segment."""
_RETRY_SECONDS = 86_400
"""In such files only a refusal is superseded, and only by a capture that is this near."""
_IN_PLACE_OF_CONTENT = {*WANTS_LOGIN, BOT_CHALLENGE, NOT_MEDIA}
_REFUSALS = (401, 403, 408, 429)


class _Grade(IntEnum):
    REFUSED = 0
    ABSENT = 1
    CUT = 2
    WHOLE = 3


class _Try(NamedTuple):
    number: int
    capture: StoredCapture
    grade: _Grade
    size: int = 0
    """Of the body, if the job's state has it."""
    is_undone: bool = False
    """The job has gone back to a checkpoint from before it."""


def _job_of(file: str) -> Path | None:
    """A job that was deleted without its archives still has its logs."""
    directory = Path(file).absolute().parent
    job = directory.parent
    if file and directory.name in [it.directory for it in FORMATS.values()]:
        with suppress(OSError):
            if (JobPaths(job).logs / EVENTS).exists() or has_state(job):
                return job.resolve()
    return None


def crawl_of(file: str) -> str:
    """Names the crawl that wrote an archive: its job, or the cluster of which that is a node."""
    if not (job := _job_of(file)) or job.parent.name == "segments":
        return NO_CRAWL
    with suppress(CrawlError, OSError):
        return read_node_info(job).identity or ascii(str(job))
    return ascii(str(job))


def _grade_of_status(status: int) -> _Grade:
    if status >= 500 or status in _REFUSALS:
        return _Grade.REFUSED
    return _Grade.ABSENT if status >= 400 else _Grade.WHOLE


def _grade(capture: StoredCapture, outcome: Outcome | None) -> _Grade:
    """Without the job's outcome, the capture's records are read."""
    if (grade := _grade_of_status(capture.status)) == _Grade.REFUSED:
        return grade
    notes, is_cut = set[str](), False
    if outcome:
        notes, is_cut = set(outcome.annotations), outcome.cause.startswith(CUT_SHORT)
    elif capture.file:
        with suppress(UnreadableRecord, OSError):  # Whoever opens the record is told of the damage.
            with open_records(capture) as records:
                is_cut = not capture.is_revisit and "warc-truncated" in next(records).fields
            notes = {value for name, value in read_metadata(capture) if name == "annotation"}
    if notes & _IN_PLACE_OF_CONTENT:
        return _Grade.REFUSED
    return min(grade, _Grade.CUT) if is_cut else grade


def _identity(capture: StoredCapture) -> tuple[str, str, int]:
    """It is the same for a record, its copy in the other format and its outcome."""
    return capture.time, capture.digest, capture.status if capture.has_own_head else 0


def _outdoes(one: _Try, other: _Try) -> bool:
    """Whether `one` supersedes `other`."""
    is_later = one.number > other.number
    if other.capture.status == 206:  # No other capture need have its range.
        return False
    if other.grade == _Grade.REFUSED:
        return one.grade > other.grade
    if one.grade < other.grade or (one.capture.status == 206 and other.grade > _Grade.ABSENT):
        return False
    if other.grade == _Grade.CUT:
        return (one.grade, one.size, one.number) > (other.grade, other.size, other.number)
    # A sign-in form or a consent gate is reached by a redirect, which shows nothing of that.
    is_redirect = 300 <= other.capture.status < 400 and other.capture.status != 304
    return is_later and (one.grade > other.grade or other.is_undone or is_redirect)


def _successors(tries: Sequence[_Try], most_seconds: float) -> dict[int, int]:
    """A try is superseded by the nearest one that outdoes it, a later one if there is any."""
    found: dict[int, int] = {}
    for order in (reversed(tries), tries):
        nearest: dict[tuple[_Grade, bool], _Try] = {}
        for it in (it for it in order if it.number not in found):
            better = [
                other.number
                for other in nearest.values()
                if _outdoes(other, it)
                and abs(other.capture.seconds - it.capture.seconds) <= most_seconds
            ]
            if better:
                found[it.number] = min(better, key=lambda number: abs(number - it.number))
            else:
                nearest[it.grade, it.capture.status == 206] = it
    return {number: found.get(successor, successor) for number, successor in found.items()}


class _Judge:
    """Keeps the states of the latest crawl's jobs open."""

    def __init__(self) -> None:
        self._crawl = NO_CRAWL
        self._states: dict[str, JobIndex | None] = {}
        self._jobs: dict[Path, JobIndex] = {}

    def close(self) -> None:
        self._states.clear()
        while self._jobs:
            self._jobs.popitem()[1].close()

    def successors(self, crawl: str, captures: Sequence[StoredCapture]) -> dict[int, int]:
        """Maps the place of each superseded capture to that of the one to serve instead.

        `captures` are those of one request in one crawl, as they were written.
        """
        url = captures[0].url
        if len(captures) < 2 or not is_fetchable(url) or url.endswith("/robots.txt"):
            return {}  # A crawl reads robots.txt again every day.
        if crawl == NO_CRAWL:
            grades = [_grade_of_status(it.status) for it in captures]
            found = _successors(
                [_Try(number, it, grades[number]) for number, it in enumerate(captures)],
                _RETRY_SECONDS,
            )
            return {old: new for old, new in found.items() if grades[old] == _Grade.REFUSED}
        if crawl != self._crawl:
            self.close()
            self._crawl = crawl
        return _successors(list(self._tries(captures)), float("inf"))

    def _state(self, file: str) -> JobIndex | None:
        if file not in self._states:
            self._states[file] = None
            with suppress(CrawlError, OSError):  # Closed archives are whole without the state.
                if (job := _job_of(file)) and has_state(job):
                    self._jobs[job] = self._states[file] = self._jobs.get(job) or JobIndex(job)
        return self._states[file]

    def _tries(self, captures: Sequence[StoredCapture]) -> Iterator[_Try]:
        outcomes: dict[tuple[str, str, int], Outcome] = {}
        for state in filter(None, {self._state(it.file) for it in captures}):
            with suppress(CrawlError):
                for logged in state.captures(RequestSpec(captures[0].url)):
                    outcomes[_identity(logged)] = logged.finished.outcome
        is_live = any(it.uri.stream and it.uri.stream.recording for it in outcomes.values())
        knows_request = any(_identity(it) in outcomes for it in captures) and not is_live
        for number, it in enumerate(captures):
            outcome = outcomes.get(_identity(it))
            is_undone = knows_request and not outcome and bool(self._state(it.file))
            yield _Try(number, it, _grade(it, outcome), outcome.size if outcome else 0, is_undone)


def superseded(
    requests: Iterable[tuple[str, dict[int, StoredCapture]]],
) -> Iterator[tuple[int, int]]:
    """Yields the id of each superseded capture, and that of the one to serve instead.

    Each of `requests` is a crawl, and its captures of one request by their ids, oldest first.
    """
    with closing(_Judge()) as judge:
        for crawl, captures in requests:
            ids = list(captures)
            for old, new in judge.successors(crawl, list(captures.values())).items():
                yield ids[old], ids[new]
