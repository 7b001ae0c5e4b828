"""The earlier crawls in which a job's revisits may have their originals."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from heritrixpy.captures.capture import JobCapture, StoredCapture
from heritrixpy.dedup.index import DigestIndex
from heritrixpy.dedup.marks import origin_in
from heritrixpy.dedup.setup import index_file
from heritrixpy.job.collection import RUN_FILE, RUN_NAME, CollectionPaths, is_collection, runs_of
from heritrixpy.job.directory import Job
from heritrixpy.job.paths import JobPaths, earlier_launches
from heritrixpy.logs.crawl_log import CRAWL
from heritrixpy.settings.paths import located
from heritrixpy.util.errors import UsageError


def _maybe_moved(path: Path, job: Path) -> Path:
    """Returns `path`, or else its name beside `job`, for jobs that were moved together."""
    return path if path.exists() else job.parent / path.name


def _since(job: Path) -> Path | None:
    with suppress(UsageError):
        if JobPaths(job).settings.is_file() and (since := Job(job).settings.base.dedup.since):
            return located(since, job)
    return None


def _earlier(job: Path) -> Iterator[Path]:
    if (since := _since(job)) and not is_collection(since):
        yield _maybe_moved(since, job)
    if not JobPaths(job).settings.is_file():
        return
    with suppress(UsageError):  # The caller says which originals it has not found.
        dedup = Job(job).settings.base.dedup
        if dedup.index_location:
            file = index_file(job, dedup)
            with closing(DigestIndex(_maybe_moved(file.parent, job) / file.name)) as index:
                yield from (_maybe_moved(Path(it), job) for it in index.about.crawls)


def lost_base(job: Path) -> str:
    """The name of the crawl, back along `dedup.since`, that no longer exists. Or ""."""
    seen = set[Path]()
    while job not in seen and (since := _since(job)):
        seen.add(job)
        if not (job := _maybe_moved(since, job).resolve()).exists():
            return since.name
    return ""


def _runs_needed(job: Path) -> list[Path]:
    """The runs of a collection that the job's revisits name, the latest first."""
    if is_collection(job):
        return runs_of(job)[::-1]
    since, log = _since(job), JobPaths(job).logs / CRAWL
    jobs = CollectionPaths(since).jobs if since and is_collection(since) else None
    if not ((jobs or (job / RUN_FILE).exists()) and log.is_file()):
        return []
    with open(log, errors="replace") as lines:
        names = {origin_in(it.rpartition(" ")[2]) for it in lines if 'duplicate:"' in it}
    runs = sorted(filter(RUN_NAME.fullmatch, names), reverse=True)
    return [_maybe_moved((jobs or job.parent) / name, job) for name in runs]


def named_run(revisit: StoredCapture) -> list[Path]:
    """The run that a revisit names as having its original, if that run is beside its own."""
    if not (isinstance(revisit, JobCapture) and revisit.file):
        return []
    name = origin_in(",".join(revisit.finished.outcome.annotations))
    run = Path(revisit.file).parent.parent.parent / name
    return [run.resolve()] if RUN_NAME.fullmatch(name) and run.is_dir() else []


def lineage(starts: Iterable[Path]) -> Iterator[Path]:
    """Yields `starts`, the crawls that they were deduplicated against, theirs, and so on.

    Each comes once, the nearest first. What no longer exists is left out. Of a collection's runs,
    only those come that hold an original which is needed.
    """
    waiting, seen, followed = deque((it, True) for it in starts), set[Path](), set[Path]()
    while waiting:
        path, may_lead_on = waiting.popleft()
        if not (path := path.resolve()).exists():
            continue
        if path not in seen and not is_collection(path):
            seen.add(path)
            yield path
        if may_lead_on and path not in followed:
            followed.add(path)
            waiting += ((it, False) for it in _runs_needed(path))
            for job in _earlier(path):  # It may have been launched again since.
                launches = (job / it for it in reversed(earlier_launches(job)))
                waiting += ((it, True) for it in (job, *launches))
