"""The one way to create or change a job: check the changes, lock the job, then write them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from heritrixpy.job.directory import Changes, Job
from heritrixpy.logs.lines import Warn, ignore
from heritrixpy.process.parts import check_parts
from heritrixpy.settings.schema import Table


@contextmanager
def changed_job(
    job: Job,
    changes: Changes,
    on_notice: Warn = ignore,
    before_lock: Callable[[Table], None] | None = None,
) -> Iterator[Job]:
    """Yields the job, locked and changed. Wrong changes raise before anything is written.

    `before_lock` gets the settings as they would become, and may refuse them too.
    """
    settings = job.check(changes, check_parts)
    if before_lock:
        before_lock(settings)
    job.lock()
    try:
        for notice in job.change(changes, check_parts):
            on_notice(notice)
        yield job
    finally:
        job.unlock()
