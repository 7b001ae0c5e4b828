"""Which kind of managed job a directory gets."""

from contextlib import suppress
from pathlib import Path

from heritrixpy.job.directory import Job
from heritrixpy.job.paths import JobPaths
from heritrixpy.runner.job import JobRunner
from heritrixpy.runner.state import Owner
from heritrixpy.util.errors import CrawlError


def manage(owner: Owner, path: Path, locked: Job | None = None, runs_on: bool = False) -> JobRunner:
    is_node = JobPaths(path).node_info.exists()
    with suppress(CrawlError, OSError):  # Its first run will say what is wrong.
        is_node = is_node or bool((locked or Job(path)).settings.base.cluster.redis)
    if not is_node:
        return JobRunner(owner, path, locked, runs_on)
    from heritrixpy.cluster.job import NodeJob  # Nothing else loads the Redis client.

    return NodeJob(owner, path, locked, runs_on)
