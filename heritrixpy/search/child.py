"""The child process that runs one search for the service."""

import os
from pathlib import Path

from heritrixpy.search.find import Results, search
from heritrixpy.util.child import serve
from heritrixpy.util.errors import CrawlError, UsageError, explain


def answer(request: tuple[str, str, int, int]) -> Results | tuple[bool, str]:
    """Returns the results, or whether the error is a UsageError and its message."""
    job, query, start, limit = request
    try:
        return search([Path(job)], query, start, limit)
    except (CrawlError, OSError) as error:
        return isinstance(error, UsageError), explain(error).encode(errors="replace").decode()


if __name__ == "__main__":
    os.nice(5)  # Crawling comes first.
    serve(answer, tuple[str, str, int, int])
