"""frontier-report.txt: what is still queued, longest queue first."""

from dataclasses import replace

from heritrixpy.reports.snapshot import ReportSource
from heritrixpy.reports.table import ReportTable, sorted_table
from heritrixpy.util.text import iso_second


def _due(snooze_until: float | None, now: float) -> str:
    if snooze_until is None:
        return "retired"
    return iso_second(snooze_until) if snooze_until > now else "ready"


def report(job: ReportSource) -> ReportTable:
    rows = ((it.length, it.host, _due(it.snooze_until, job.times.last)) for it in job.queues())
    table = sorted_table({"urls": "#urls", "host": "host", "due": "due"}, rows, "urls DESC, host")
    return table if any(job.queues()) else replace(table, lines=lambda: ["frontier empty"])
