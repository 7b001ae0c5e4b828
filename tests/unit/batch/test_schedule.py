import pytest

from heritrixpy.batch.datum import DAY, NAMES, DatumState
from heritrixpy.batch.properties import Properties
from heritrixpy.batch.schedule import result_of, updated
from heritrixpy.model import CrawlURI, Finished, Outcome
from tests.support.rounds import datum

URL, NOW = "http://a.test/", 1_000_000_000
ADAPTIVE = {"schedule": "AdaptiveFetchSchedule", "sync_delta": False}


def after(status, signature=b"new", rules=None, **old):
    known = datum(URL, **{"interval": 10 * DAY, "signature": b"old", "modified": 5} | old)
    finished = Finished(Outcome(CrawlURI(URL, b""), status, began=NOW, took=0.25), NOW)
    return updated(known, result_of(finished, signature), Properties(**rules or {}))


def days_until_due(record):
    return (record.fetch_time / 1000 - NOW) / DAY


@pytest.mark.parametrize(
    "statuses, name, days, retries, signature",
    [
        ([200], "db_fetched", 10, 0, b"new"),
        ([304], "db_notmodified", 10, 0, b"old"),
        ([302, 303, 307], "db_redir_temp", 10, 0, b""),
        ([300, 301, 308], "db_redir_perm", 10, 0, b""),
        ([400, 401, 404, 410, -9998], "db_gone", 15, 1, b"old"),
        ([204, 403, 429, 500, -2, -6], "db_unfetched", 1, 2, b"old"),
    ],
)
def test_transitions(statuses, name, days, retries, signature):
    for status in statuses:
        new = after(status, retries=1)
        assert (NAMES[new.status], days_until_due(new)) == (name, days)
        assert (new.retries, new.signature) == (retries, signature)


def test_the_same_content_is_not_modified_and_keeps_its_date():
    same, other = after(200, b"old"), after(200)
    assert (same.status, same.modified) == (DatumState.DB_NOTMODIFIED, 5)
    assert other.modified == NOW * 1000


def test_the_third_failure_is_gone_and_a_gone_url_comes_back_within_the_longest_interval():
    assert after(500, retries=2).status == DatumState.DB_GONE
    assert days_until_due(after(404, interval=60 * DAY)) == 81


def test_metadata_merges_and_the_lock_is_lifted():
    new = after(200, metadata={"own": "x", "_rs_": 1, "_ngt_": 7})
    assert (new.metadata["own"], new.metadata["_rs_"]) == ("x", 250)
    assert "_ngt_" not in new.metadata


def test_adaptive_schedule():
    assert days_until_due(after(200, rules=ADAPTIVE)) == 8
    assert days_until_due(after(200, b"old", ADAPTIVE)) == 14
    assert days_until_due(after(302, rules=ADAPTIVE)) == 10
    assert after(200, rules=ADAPTIVE, interval=61).interval == 60
    assert after(200, rules=ADAPTIVE, metadata={"fixedInterval": 77}).interval == 77


def test_sync_delta_follows_the_time_since_the_last_change():
    rules = {"schedule": "AdaptiveFetchSchedule"}
    new = after(200, b"old", rules, modified=(NOW - 20 * DAY) * 1000)
    assert (new.interval, days_until_due(new)) == (20 * DAY, 20 - 6)


def test_an_interval_past_the_longest_forces_a_fresh_fetch():
    new = after(200, b"old", ADAPTIVE, interval=80 * DAY)
    assert (new.status, new.interval, new.signature) == (DatumState.DB_UNFETCHED, 81 * DAY, b"")
