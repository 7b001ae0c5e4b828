"""The child process that reads every URL of a job. A thread would take the GIL from the crawls."""

from pathlib import Path

from msgspec import convert

from heritrixpy.reports.patterns.exclusion import preview_exclusion
from heritrixpy.reports.patterns.records import PatternRow
from heritrixpy.reports.patterns.report import report
from heritrixpy.reports.snapshot import snapshot
from heritrixpy.service.review.comparison import write_comparison
from heritrixpy.service.review.messages import Answer, Compare, PreviewExclusion, Request
from heritrixpy.util.child import serve
from heritrixpy.util.errors import CrawlError, UsageError, explain


def _patterns(job: Path) -> list[PatternRow]:
    with snapshot(job, "") as state:
        table = report(state)
        rows = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
    return convert(rows, list[PatternRow])


def answer(request: Request) -> Answer:
    job = Path(request.job)
    try:
        if isinstance(request, Compare):
            write_comparison(job, request.earlier, request.made)
            return Answer()
        if isinstance(request, PreviewExclusion):
            return Answer(preview=preview_exclusion(job, request.pattern, request.examples))
        return Answer(patterns=_patterns(job))
    except (CrawlError, OSError) as error:
        return Answer(explain(error), isinstance(error, UsageError))


if __name__ == "__main__":
    serve(answer, Request)
