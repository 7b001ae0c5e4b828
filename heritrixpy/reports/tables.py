"""The reports that are tables. Their counts cover the URLs that answered, largest first."""

from collections.abc import Iterator
from contextlib import closing

from heritrixpy.frontier import counts
from heritrixpy.reports.snapshot import ReportSource
from heritrixpy.reports.table import ReportTable, Row, sorted_table, table
from heritrixpy.urls.parse import host_of
from heritrixpy.util.tempdb import TempDatabase

_HOST_HEADINGS = {
    "urls": "#urls",
    "bytes": "#bytes",
    "host": "host",
    "robots": "#robots",
    "remaining": "#remaining",
    "novel_urls": "#novel-urls",
    "novel_bytes": "#novel-bytes",
    "duplicate_urls": "#dup-by-hash-urls",
    "duplicate_bytes": "#dup-by-hash-bytes",
    "not_modified_urls": "#not-modified-urls",
    "not_modified_bytes": "#not-modified-bytes",
}
_BESIDE = {
    "robots": counts.FORBIDDEN,
    "same": counts.DUPLICATE,
    "kept": counts.NOT_MODIFIED,
    "saved": counts.SAVED,
}
_ONLY_QUEUED = """INSERT INTO fetched
    SELECT name, 0, 0, name FROM queued WHERE name NOT IN (SELECT name FROM fetched)"""
# A name's ports share one queue, which shows in the first of their rows.
_HOSTS = """
    SELECT fetched.urls, fetched.bytes, host, robots.urls,
        length * (row_number() OVER (PARTITION BY name ORDER BY fetched.urls DESC, host) = 1),
        same.urls, same.bytes, kept.urls, kept.bytes, saved.bytes
    FROM fetched LEFT JOIN queued USING (name) LEFT JOIN robots USING (host)
        LEFT JOIN same USING (host) LEFT JOIN kept USING (host) LEFT JOIN saved USING (host)
    ORDER BY fetched.urls DESC, host"""


def _counts(job: ReportSource, kind: str) -> Iterator[tuple[str, int, int]]:
    return ((name, it.urls, it.bytes) for name, it in job.each_count(kind))


def _queue_of(host: str) -> str:
    return host_of(f"http://{host}/") if ":" in host[:-1] else host


def _host_rows(job: ReportSource, has_saved: bool) -> Iterator[Row]:
    tables = ["fetched (host, urls, bytes, name)", "queued (name PRIMARY KEY, length)"]
    tables += [f"{name} (host PRIMARY KEY, urls, bytes)" for name in _BESIDE]
    with closing(TempDatabase(*tables)) as database:
        fetched = ((*it, _queue_of(it[0])) for it in _counts(job, counts.HOST))
        database.load("INSERT INTO fetched VALUES (?, ?, ?, ?)", fetched)
        queued = ((queue.host, queue.length) for queue in job.queues())
        database.load("INSERT INTO queued VALUES (?, ?)", queued)
        for name, kind in _BESIDE.items():
            database.load(f"INSERT INTO {name} VALUES (?, ?, ?)", _counts(job, kind))
        database.run(_ONLY_QUEUED)
        for urls, size, host, *rest in database.rows(_HOSTS):
            robots, remaining, *repeats, saved = (it or 0 for it in rest)
            novel = urls - sum(repeats[::2]), size - sum(repeats[1::2])
            row = urls, size, host, robots, remaining, *novel, *repeats
            yield (*row, saved) if has_saved else row


def hosts(job: ReportSource) -> ReportTable:
    # Heritrix has no such column, so it is there only for a job that has saved something.
    has_saved = bool(job.sum_of(counts.SAVED).urls)
    headings = _HOST_HEADINGS | ({"saved_bytes": "#saved-bytes"} if has_saved else {})
    return table(headings, _host_rows(job, has_saved), ending=" ")


def mimetype(job: ReportSource) -> ReportTable:
    rows = ((urls, size, mime or "no-type") for mime, urls, size in _counts(job, counts.MIME))
    headings = {"urls": "#urls", "bytes": "#bytes", "mime": "mime-types"}
    return sorted_table(headings, rows, "urls DESC, mime")


def responsecode(job: ReportSource) -> ReportTable:
    rows = ((int(code), urls) for code, urls, _ in _counts(job, counts.STATUS))
    return sorted_table({"code": "rescode", "urls": "#urls"}, rows, "urls DESC, code")


def seeds(job: ReportSource) -> ReportTable:
    rows = (
        (it.status, "CRAWLED" if it.is_crawled else "NOTCRAWLED", it.url, it.redirect)
        for it in job.seeds()
    )
    headings = {name: name for name in ("code", "status", "seed", "redirect")}
    return sorted_table(headings, rows, "status = 'CRAWLED', code DESC, seed")


def source(job: ReportSource) -> ReportTable:
    named = ((name.rpartition(" "), urls) for name, urls, _ in _counts(job, counts.SOURCE))
    rows = ((seed or "-", host, urls) for (seed, _, host), urls in named)
    headings = {"source": "source", "host": "host", "urls": "#urls"}
    return sorted_table(headings, rows, "source, urls DESC, host")
