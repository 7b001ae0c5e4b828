"""frontier-report.txt: what is still queued, longest queue first."""

from dataclasses import replace

from heritrixpy.reports.snapshot import Snapshot
from heritrixpy.reports.table import Sheet, sorted_table
from heritrixpy.util.text import iso_second


def _due(wake: float | None, now: float) -> str:
    if wake is None:
        return "retired"
    return iso_second(wake) if wake > now else "ready"


def report(job: Snapshot) -> Sheet:
    rows = ((it.length, it.host, _due(it.wake, job.times.last)) for it in job.queues())
    sheet = sorted_table({"urls": "#urls", "host": "host", "due": "due"}, rows, "urls DESC, host")
    return sheet if any(job.queues()) else replace(sheet, lines=lambda: ["frontier empty"])
