"""Fetching a job's gaps again."""

from typing import NamedTuple

from heritrixpy.engine.loop import LIMITS
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import JobState
from heritrixpy.runner.job import JobRunner
from heritrixpy.runner.state import ENDED
from heritrixpy.service.results import Done
from heritrixpy.util.text import counted

_WAITS = {
    JobState.PAUSED: "is resumed",
    JobState.PAUSING: "is resumed",
    JobState.QUEUED: "has its turn to run",
    **dict.fromkeys(ENDED, "can run, which is after its collection's present run"),
}


class Queued(NamedTuple):
    message: str
    gaps: int
    has_work: bool
    """Whether a run would have anything to do, which may have been queued earlier."""
    limit: str
    """A limit that the job has reached."""


async def queue_gaps(job: JobRunner, only_findings: bool = False) -> Queued:
    """Queues the gaps that another try may fill."""
    async with job.opened() as crawl:
        count = 0 if only_findings else await crawl.updater.patch()
        count += await crawl.updater.queue_findings(crawl.job.paths.qa)
        counts = crawl.crawl_stats.frontier_counts = await crawl.frontier.frontier_counts()
        pages, _ = await crawl.frontier.renders(lambda it: it.left(1, 0))
        limit = LIMITS.get(crawl.loop.limit_reached() or "", "")
    message = f"Queued {counted(count, 'gap')} again"
    if counts.queued > count:
        message += f", beside {counted(counts.queued - count, 'URL')} still queued"
    await job.events.write(message)
    return Queued(message, count, bool(count or counts.queued or pages), limit)


async def patch(job: JobRunner, only_findings: bool = False) -> Done:
    """Queues the gaps, and starts a job that has ended. A paused one stays paused."""
    state = JobPaths(job.path).frontier
    if job.state == JobState.CREATED and not await job.owner.pool(state.exists):
        return Done(f"{job.name} has not been started, so it has no gaps", 0)
    message, count, has_work, limit = await queue_gaps(job, only_findings)
    if not has_work:
        return Done("No gap is left that another try could fill under these settings", 0)
    if limit:
        return Done(message, count, [f"Nothing is fetched until {limit} is raised"])
    # A run that was ending as the gaps were queued does not fetch them.
    await job.machine.until(lambda: _is_settled(job))
    if job.state in (*ENDED, JobState.CREATED):
        await job.start_in_turn()
    if waits := _WAITS.get(job.state):
        return Done(message, count, [f"They are fetched once {job.name} {waits}"])
    return Done(f"{message}; {job.name} is fetching them", count)


def _is_settled(job: JobRunner) -> bool:
    """Whether it is clear if a run will fetch what is queued."""
    is_crawling = bool(job.crawl and not job.crawl.loop.is_over)
    return is_crawling or job.state != JobState.RUNNING or job.machine.is_leaving


def needs_start(job: JobRunner) -> list[str]:
    return [f"{job.name} is {job.state}; start it to fetch them"] if job.state in ENDED else []
