"""The earlier crawls in which a job's revisits may have their originals."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from heritrixpy.dedup.index import DigestIndex
from heritrixpy.dedup.setup import index_file
from heritrixpy.job.directory import Job
from heritrixpy.job.paths import JobPaths
from heritrixpy.settings.paths import located
from heritrixpy.util.errors import UsageError


def _maybe_moved(path: Path, job: Path) -> Path:
    """Returns `path`, or else its name beside `job`, for jobs that were moved together."""
    return path if path.exists() else job.parent / path.name


def _earlier(job: Path) -> Iterator[Path]:
    if not JobPaths(job).settings.is_file():
        return
    with suppress(UsageError):  # The caller says which originals it has not found.
        dedup = Job(job).settings.base.dedup
        if dedup.since:
            yield _maybe_moved(located(dedup.since, job), job)
        if dedup.index_location:
            file = index_file(job, dedup)
            with closing(DigestIndex(_maybe_moved(file.parent, job) / file.name)) as index:
                yield from (_maybe_moved(Path(it), job) for it in index.about.crawls)


def lineage(starts: Iterable[Path]) -> Iterator[Path]:
    """Yields `starts`, the crawls that they were deduplicated against, theirs, and so on.

    Each comes once, the nearest first. What no longer exists is left out.
    """
    waiting, seen = deque(starts), set[Path]()
    while waiting:
        path = waiting.popleft().resolve()
        if path.exists() and path not in seen:
            seen.add(path)
            yield path
            waiting += _earlier(path)
