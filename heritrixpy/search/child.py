"""The child process that runs one search for the service."""

import os
from pathlib import Path

from heritrixpy.search.find import search
from heritrixpy.util.child import serve
from heritrixpy.util.errors import CrawlError, UsageError, explain
from heritrixpy.util.progress import ProgressListener


class _Warnings(ProgressListener):
    def __init__(self) -> None:
        self.said: list[str] = []

    def say(self, message: str) -> None:
        self.said.append(message)


def answer(request: tuple[str, str, int, int]) -> dict[str, object] | tuple[bool, str]:
    """Returns a page of hits, or whether the error is a UsageError and its message."""
    job, query, start, limit = request
    warnings = _Warnings()
    try:
        found = search([Path(job)], query, start, limit, warnings)
        return {"total": found.total, "hits": found.hits, "warnings": warnings.said}
    except (CrawlError, OSError) as error:
        return isinstance(error, UsageError), explain(error).encode(errors="replace").decode()


if __name__ == "__main__":
    os.nice(5)  # Crawling comes first.
    serve(answer, tuple[str, str, int, int])
