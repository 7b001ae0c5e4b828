"""crawl-report.txt: the totals."""

from collections import Counter

from heritrixpy.frontier import counts
from heritrixpy.reports.snapshot import ReportSource
from heritrixpy.reports.table import Cell, ReportTable, binary_size

_LABELS = {
    "name": "Crawl Name",
    "status": "Crawl Status",
    "seconds": "Duration Time",
    "seeds_crawled": "Total Seeds Crawled",
    "seeds_not_crawled": "Total Seeds not Crawled",
    "hosts": "Total Hosts Crawled",
    "urls": "Total Documents Crawled",
    "succeeded": "Documents Crawled Successfully",
    "novel_urls": "Novel Documents Crawled",
    "duplicate_urls": "Duplicate-by-hash Documents Crawled",
    "not_modified_urls": "Not-modified Documents Crawled",
    "urls_per_second": "Processed docs/sec",
    "kilobytes_per_second": "Bandwidth in Kbytes/sec",
    "bytes": "Total Raw Data Size in Bytes",
    "novel_bytes": "Novel Bytes",
    "duplicate_bytes": "Duplicate-by-hash Bytes",
    "not_modified_bytes": "Not-modified Bytes",
    "saved_bytes": "Bytes Saved by Deduplication",
}
_ONLY_IF_ANY = ("duplicate_", "not_modified_", "saved_")
_MILLISECONDS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}


def _duration(seconds: float) -> str:
    left, text = round(seconds * 1000), ""
    for unit, length in _MILLISECONDS.items():
        count, left = divmod(left, length)
        text += f"{count}{unit}" if count else ""
    return text or "0ms"


def _formatted(column: str, value: Cell) -> str:
    if isinstance(value, str):
        return value
    if column.endswith("bytes"):
        return f"{value} ({binary_size(value)}) "
    return _duration(value) if column == "seconds" else str(value).removesuffix(".0")


def report(job: ReportSource) -> ReportTable:
    done, seconds = job.total("succeeded"), job.times.seconds
    same, unchanged = job.sum_of(counts.DUPLICATE), job.sum_of(counts.NOT_MODIFIED)
    answered = Counter(seed.status > 0 for seed in job.seeds())
    values: dict[str, Cell] = {
        "name": job.name,
        "status": job.status,
        "seconds": round(seconds, 3),
        "seeds_crawled": answered[True],
        "seeds_not_crawled": answered[False],
        "hosts": sum(not host.endswith(":") for host, _ in job.each_count(counts.HOST)),
        "urls": done.urls + job.total("failed").urls + job.total("disregarded").urls,
        "succeeded": done.urls,
        "novel_urls": done.urls - same.urls - unchanged.urls,
        "duplicate_urls": same.urls,
        "not_modified_urls": unchanged.urls,
        "urls_per_second": round(done.urls / seconds, 2) if seconds else 0.0,
        "kilobytes_per_second": int(done.bytes / 1024 / seconds) if seconds else 0,
        "bytes": done.bytes,
        "novel_bytes": done.bytes - same.bytes - unchanged.bytes,
        "duplicate_bytes": same.bytes,
        "not_modified_bytes": unchanged.bytes,
        "saved_bytes": job.sum_of(counts.SAVED).bytes,
    }
    lines = [
        f"{_LABELS[column]}: {_formatted(column, value)}"
        for column, value in values.items()
        if value or not column.startswith(_ONLY_IF_ANY)
    ]
    return ReportTable(list(values), [list(values.values())], lambda: lines, single=True)
