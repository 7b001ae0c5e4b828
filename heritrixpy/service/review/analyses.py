"""The queries that read every URL of a job: its patterns, an exclusion's effect, a comparison.

Each is worked out in a child. Patterns and comparisons are kept until a job's state changes.
"""

from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from weakref import WeakValueDictionary

from twisted.internet.defer import DeferredLock, DeferredSemaphore

from heritrixpy.job.directory import Job
from heritrixpy.job.paths import JobPaths
from heritrixpy.reports.patterns.records import ExclusionPreview, PatternRow
from heritrixpy.runner.job import JobRunner
from heritrixpy.service.collections.surroundings import Surroundings
from heritrixpy.service.review.comparison import Earlier, earlier_jobs, read_comparison
from heritrixpy.service.review.messages import (
    Answer,
    Compare,
    FindPatterns,
    PreviewExclusion,
    Request,
)
from heritrixpy.service.review.results import DifferenceKind, Differences, Patterns
from heritrixpy.util.errors import CrawlError, UsageError

_CHILD = "heritrixpy.service.review.child"
_CHILDREN_AT_ONCE = 3
_PATTERNS_KEPT = 20


def _digest(value: object) -> str:
    return blake2b(repr(value).encode(), digest_size=8).hexdigest()


def _version(*jobs: Path) -> str:
    """Changes with each commit to these jobs' states and checks. A reader leaves an empty log."""
    files = []
    for paths in map(JobPaths, jobs):
        for store in (paths.frontier, paths.cluster_overview, paths.qa):
            for file in (store, Path(f"{store}-wal")):
                with suppress(FileNotFoundError):
                    about = file.stat()
                    files += [(str(file), about.st_size, about.st_mtime_ns)] * bool(about.st_size)
    return _digest(files)


class Analyses:
    def __init__(self, outside: Surroundings) -> None:
        self._outside = outside
        self._slots = DeferredSemaphore(_CHILDREN_AT_ONCE)
        self._locks: WeakValueDictionary[tuple[str, str], DeferredLock] = WeakValueDictionary()
        self._patterns: dict[str, list[PatternRow]] = {}

    def lock(self, name: str, work: str) -> DeferredLock:
        return self._locks.setdefault((name, work), DeferredLock())

    async def _ask(self, request: Request) -> Answer:
        async with self._slots:
            found: Answer | None = await self._outside.ask(_CHILD, request, Answer)
        if not found:
            raise CrawlError(f"the process that read {Path(request.job).name} died; try it again")
        if found.error:
            raise (UsageError if found.is_usage_error else CrawlError)(found.error)
        return found

    async def patterns(self, job: JobRunner) -> Patterns:
        await job.refresh()
        async with self.lock(job.name, "patterns"):
            version = await job.owner.pool(_version, job.path)
            if (rows := self._patterns.get(version)) is None:
                rows = (await self._ask(FindPatterns(str(job.path)))).patterns
                self._patterns = dict([*self._patterns.items(), (version, rows)][-_PATTERNS_KEPT:])
        return Patterns(rows, await job.owner.pool(exclusions_of, job.path))

    async def preview(self, job: JobRunner, pattern: str, examples: int) -> ExclusionPreview:
        await job.refresh()
        found = await self._ask(PreviewExclusion(str(job.path), pattern, examples))
        assert found.preview
        return found.preview

    async def differences(
        self,
        job: JobRunner,
        old: JobRunner | None,
        made: str,
        page: tuple[DifferenceKind, int, int],
    ) -> Differences:
        """Without `old`, the job is compared with what it is a recrawl of."""
        pool = job.owner.pool
        if old is job:
            raise UsageError("a job cannot be compared with itself; choose another")
        if not await pool(JobPaths(job.path).frontier.exists):
            return Differences(notes=[f"{job.name} has not been crawled yet"])
        if old and not await pool(JobPaths(old.path).frontier.exists):
            raise CrawlError(f"{old.name} has not been crawled yet; choose another job")
        earlier = [Earlier(str(old.path))] if old else await pool(earlier_jobs, job.path)
        if not earlier:
            return Differences(notes=[f"{job.name} is no recrawl of an earlier job or run"])
        choice = _digest(earlier)
        async with self.lock(job.name, "comparison"):
            found = await pool(read_comparison, job.path, *page)
            if found and found.made == made and made.startswith(choice):
                return found
            await job.refresh()
            made = choice + await pool(_version, job.path, *(Path(it.path) for it in earlier))
            if not (found and found.made == made):
                await self._ask(Compare(str(job.path), earlier, made))
                found = await pool(read_comparison, job.path, *page)
        if not found:
            raise CrawlError(f"the comparison of {job.name} could not be read; try it again")
        return found


def exclusions_of(job: Path) -> list[str]:
    return Job(job).settings.base.scope.exclude
