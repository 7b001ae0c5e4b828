"""`readdb -stats`."""

from collections import Counter
from collections.abc import Iterator

from heritrixpy.batch.crawldb import CrawlDb
from heritrixpy.batch.datum import DAY, NAMES
from heritrixpy.batch.spelling import java_date, java_float
from heritrixpy.util.percentiles import percentiles
from heritrixpy.util.progress import ProgressListener

_POINTS = (1, 5, 10, 20, 25, 30, 40, 50, 60, 70, 75, 80, 90, 95, 99)


def _days(seconds: float) -> str:
    days, rest = divmod(int(seconds), DAY)
    return f"{days} days, {rest // 3600:02d}:{rest // 60 % 60:02d}:{rest % 60:02d}"


def statistics(crawldb: CrawlDb, by_host: bool, listener: ProgressListener) -> Iterator[str]:
    spreads = ", ".join(f"min({it}), avg({it}), max({it})" for it in ("interval", "due", "score"))
    total, *figures = crawldb.run(f"SELECT count(*), {spreads} FROM urls").fetchone()
    yield f"TOTAL urls:\t{total}"
    if not total:
        return
    for label, seconds in zip(("shortest", "avg", "longest"), figures[:3], strict=True):
        yield f"{label} fetch interval:\t{_days(seconds)}"
    labels = ("earliest fetch time", "avg of fetch times", "latest fetch time")
    for label, moment in zip(labels, figures[3:6], strict=True):
        yield f"{label}:\t{java_date(moment)}"

    retries: Counter[int] = Counter()
    statuses: Counter[int] = Counter()
    query = "SELECT retries, status, count(*) FROM urls GROUP BY host, retries, status"
    for tries, status, count in listener.counting(crawldb.run(query), "groups counted"):
        retries[tries] += count
        statuses[status] += count
    for tries, count in sorted(retries.items()):
        yield f"retry {tries}:\t{count}"

    scores = crawldb.run("SELECT score, count(*) FROM urls GROUP BY score ORDER BY score")
    for point, score in zip(_POINTS, percentiles(scores, total, _POINTS), strict=True):
        yield f"score quantile {point / 100}:\t{java_float(score)}"
    for label, score in zip(("min", "avg", "max"), figures[6:], strict=True):
        yield f"{label} score:\t{java_float(score)}"

    for status, count in sorted(statuses.items()):
        yield f"status {status} ({NAMES[status]}):\t{count}"
        query = "SELECT host, count(*) FROM urls WHERE status = ? GROUP BY host"
        for host, its_count in crawldb.run(query, [status]) if by_host else ():
            yield f"   {host} :\t{its_count}"
