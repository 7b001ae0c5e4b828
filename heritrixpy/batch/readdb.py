"""Choosing the records that `readdb` dumps."""

import random
from collections.abc import Callable, Iterator

from heritrixpy.batch.crawldb import CrawlDb
from heritrixpy.batch.datum import Datum, state_named, variables
from heritrixpy.batch.expressions import Expression
from heritrixpy.batch.rulefiles import JavaPattern
from heritrixpy.util.progress import ProgressListener


def url_matcher(regex: str | None, listener: ProgressListener) -> Callable[[str], object]:
    return bool if regex is None else JavaPattern(regex, "-regex", listener).fullmatch


def matching(
    db: CrawlDb,
    listener: ProgressListener,
    status: str | None,
    regex: str | None,
    retry: int | None,
    expression: str | None,
    sample: float | None,
) -> Iterator[Datum]:
    """Yields the records that meet every condition which is not None."""
    matches, clauses = url_matcher(regex, listener), "WHERE retries >= ?"
    if status:
        clauses += f" AND status = {state_named(status, '-status')}"
    wanted = None if expression is None else Expression(expression, variables(db.metadata_keys))
    return (
        datum
        for datum in listener.counting(db.select(clauses, retry or 0), "URLs read")
        if matches(datum.url)
        and (not wanted or wanted.selects(datum))
        and (sample is None or random.random() < sample)
    )


def best_scored(db: CrawlDb, count: int, min_score: float) -> Iterator[Datum]:
    return db.select("WHERE score >= ? ORDER BY score DESC, host, rest LIMIT ?", min_score, count)
