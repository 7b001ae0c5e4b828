"""The lines of crawl.log that a job's figures count as problems, or as failed.

A line does not say whether a later one has replaced it, so these are made from the job's state.
"""

from contextlib import closing
from pathlib import Path

from heritrixpy.frontier import browse
from heritrixpy.frontier.problems import counted_cause, is_failure, is_problem
from heritrixpy.frontier.store import Store
from heritrixpy.job.paths import JobPaths
from heritrixpy.logs.crawl_log import crawl_line


def problem_lines(
    job: Path, only_failed: bool, before: int | None
) -> tuple[list[tuple[int, bytes]], int]:
    """One bounded step, newest first, with the cursor after each line and after all. It blocks.

    The last cursor is 0 at the end.
    """
    if not (path := JobPaths(job).frontier).exists():
        return [], 0
    counts = is_failure if only_failed else is_problem
    with closing(Store(path)) as store:
        page, cursor = browse.with_causes(store, before)
        lines = [
            (number, crawl_line(it.outcome, it.logged)[:-1].encode())
            for number, it in page
            if counts(counted_cause(it.outcome))
        ]
    return lines, cursor
