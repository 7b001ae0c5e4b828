"""Turning an outcome into Nutch's fetch status, and updating the URL's record with it."""

import math

from msgspec.structs import replace

from heritrixpy.batch.datum import (
    CONTENT_TYPE,
    DAY,
    FIXED_INTERVAL,
    GENERATE_TIME,
    HTTP_STATUS,
    PROTOCOL_STATUS,
    RESPONSE_TIME,
    SUCCESSES,
    Datum,
    DatumState,
    Metadata,
)
from heritrixpy.batch.properties import Properties
from heritrixpy.captures.capture import has_content
from heritrixpy.model import FetchStatus, Finished

_ANSWERS = {
    200: (DatumState.FETCH_SUCCESS, "success(1)"),
    304: (DatumState.FETCH_NOTMODIFIED, "notmodified(21)"),
    400: (DatumState.FETCH_GONE, "gone(11)"),
    401: (DatumState.FETCH_GONE, "access_denied(17)"),
    404: (DatumState.FETCH_GONE, "notfound(14)"),
    410: (DatumState.FETCH_GONE, "gone(11)"),
    FetchStatus.ROBOTS_FORBID: (DatumState.FETCH_GONE, "robots_denied(18)"),
} | dict.fromkeys((302, 303, 307), (DatumState.FETCH_REDIR_TEMP, "temp_moved(13)"))
_MOVED = DatumState.FETCH_REDIR_PERM, "moved(12)"
_FAILED = DatumState.FETCH_RETRY, "exception(16)"
_REDIRECTED: dict[int, int] = {
    DatumState.FETCH_REDIR_TEMP: DatumState.DB_REDIR_TEMP,
    DatumState.FETCH_REDIR_PERM: DatumState.DB_REDIR_PERM,
}


def fetch_state(status: int) -> tuple[DatumState, str]:
    return _ANSWERS.get(status) or (_MOVED if 300 <= status < 400 else _FAILED)


def fetch_time(finished: Finished) -> int:
    return int((finished.outcome.began or finished.logged) * 1000)


def result_of(finished: Finished, signature: bytes = b"", mime: str = "") -> Datum:
    """Returns the outcome as a segment's record. `mime` is the type that a 304 stands for."""
    outcome = finished.outcome
    state, words = fetch_state(outcome.status)
    remark = outcome.redirect or (outcome.cause if state == DatumState.FETCH_RETRY else "")
    metadata: Metadata = {PROTOCOL_STATUS: f"{words}, lastModified=0{remark and ': '}{remark}"}
    if outcome.status > 0:
        metadata[HTTP_STATUS] = outcome.status
        metadata[RESPONSE_TIME] = round(outcome.took * 1000)
        if mime or outcome.status != 304:
            metadata[CONTENT_TYPE] = mime or outcome.mime or "unknown"
    signature = signature if has_content(outcome) else b""
    moment = fetch_time(finished)
    return Datum(outcome.uri.url, state, moment, 0, signature=signature, metadata=metadata)


def updated(old: Datum, result: Datum, properties: Properties) -> Datum:
    new = replace(old, attempted=result.fetch_time, metadata=old.metadata | result.metadata)
    new.metadata.pop(GENERATE_TIME, None)
    if result.status == DatumState.FETCH_RETRY:
        new.retries += 1
        if new.retries < properties.max_retries:
            new.status, new.fetch_time = DatumState.DB_UNFETCHED, result.fetch_time + DAY * 1000
            return new
    if result.status in (DatumState.FETCH_RETRY, DatumState.FETCH_GONE):
        longer = new.interval * 1.5
        new.interval = round(
            longer if longer < properties.max_interval else properties.max_interval * 0.9
        )
        new.status, new.fetch_time = DatumState.DB_GONE, result.fetch_time + new.interval * 1000
        return new

    changed = None
    # A recrawl's 304 may be about a later version than the one that this record knows.
    are_comparable = old.signature and result.signature
    is_same = (
        old.signature == result.signature
        if are_comparable
        else result.status == DatumState.FETCH_NOTMODIFIED
    )
    if result.status in _REDIRECTED:
        new.status, new.signature = _REDIRECTED[result.status], b""
    elif is_same:
        new.status, changed = DatumState.DB_NOTMODIFIED, False
        new.signature = old.signature or result.signature
    else:
        new.status, new.signature = DatumState.DB_FETCHED, result.signature
        changed = True if old.signature else None
    if changed or not new.modified:
        new.modified = result.fetch_time
    new.retries = 0
    _schedule(new, result.fetch_time, changed, properties)
    return new


def _fixed_interval(datum: Datum) -> int | None:
    try:
        seconds = float(datum.metadata.get(FIXED_INTERVAL, math.nan))
    except ValueError:
        return None
    return round(seconds) if 0 <= seconds <= 2**31 else None


def _schedule(datum: Datum, fetched: int, changed: bool | None, properties: Properties) -> None:
    interval, start = float(datum.interval or properties.interval), float(fetched)
    if (fixed := _fixed_interval(datum)) is not None:
        interval = fixed
    elif properties.schedule == "AdaptiveFetchSchedule":
        interval *= {True: 1 - properties.dec_rate, False: 1 + properties.inc_rate, None: 1}[
            changed
        ]
        if properties.sync_delta:
            unchanged_for = max(0, fetched - datum.modified)
            interval = max(interval, unchanged_for / 1000)
            start -= unchanged_for * properties.sync_delta_rate
        interval = min(max(interval, properties.adaptive_min), properties.adaptive_max)
    if interval > properties.max_interval and datum.status in SUCCESSES:
        interval = properties.max_interval * 0.9
        datum.status, datum.signature, datum.modified = DatumState.DB_UNFETCHED, b"", 0
    datum.interval = round(interval)
    # After years without a change, counting from before the fetch would leave it always due.
    due = round(start) + datum.interval * 1000
    datum.fetch_time = due if due > fetched else fetched + datum.interval * 1000
