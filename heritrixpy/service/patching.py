"""Fetching a job's gaps again."""

from heritrixpy.runner.job import JobRunner
from heritrixpy.runner.state import ENDED
from heritrixpy.service.results import Done
from heritrixpy.util.text import counted


async def patch(job: JobRunner, only_findings: bool = False) -> Done:
    async with job.opened() as crawl:
        count = 0 if only_findings else await crawl.updater.patch()
        count += await crawl.updater.queue_findings(crawl.job.paths.qa)
    await job.events.write(message := f"Queued {counted(count, 'gap')} again")
    return Done(message, count, needs_start(job))


def needs_start(job: JobRunner) -> list[str]:
    return [f"{job.name} is {job.state}; start it to fetch them"] if job.state in ENDED else []
