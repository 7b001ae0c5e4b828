"""Which fetches are tried again, how long their host then rests, and when it is given up."""

from msgspec.structs import replace

from heritrixpy.engine.session import AfterFailure, HostSession
from heritrixpy.fetch.download import ROOM_TAKEN
from heritrixpy.fetch.fetcher import for_probe
from heritrixpy.frontier.host import Origin
from heritrixpy.model import (
    Capture,
    CrawlURI,
    Failure,
    FetchStatus,
    FtpNote,
)
from heritrixpy.policy.politeness import backoff, retry_after
from heritrixpy.process.outcome import refusal_cause
from heritrixpy.settings.schema import Settings
from heritrixpy.util.spool import discard

_SLOW_DOWN = (429, 503)
_TRANSIENT = (408, 500, 502, 504, 520, 521, 522, 523, 524)
"""Statuses that are tried again. Those from 520 on are a CDN's, about its origin server."""
_WAIT_FOR_ROOM = 2


def needs_probe(session: HostSession, origin: Origin, settings: Settings) -> bool:
    """Whether to test the server with a known-good URL. A 429 shows that it is up already."""
    keeps_failing = origin.health.failures >= max(settings.retry.attempts, 2)
    return keeps_failing and bool(origin.last_good) and session.state.held_for != "http-429"


async def probe(session: HostSession, uri: CrawlURI, origin: Origin, settings: Settings) -> None:
    """Fetches a known-good URL. If that fails too, the server is at fault and not its URLs."""
    known = CrawlURI(origin.last_good, b"", source=uri.source)
    fetched = await session.fetch(known, for_probe(settings))
    discard(fetched.body if isinstance(fetched, Capture) else b"")
    failure, asked = _retryable_failure(fetched, settings)
    if failure:
        await _back_off(session, origin, failure, settings, asked)
        session.log_attempt(known, failure)
    else:
        session.succeed(origin.health)
        if isinstance(fetched, Capture):
            session.context.connectivity.answered(known.url, fetched.address)


async def _back_off(
    session: HostSession,
    origin: Origin,
    failure: Failure,
    settings: Settings,
    asked: float,
    most: int = 99,
) -> AfterFailure:
    health, policy = origin.health, settings.retry
    decision = await session.back_off(health, failure, policy, asked, most)
    if decision is AfterFailure.DEAD:
        detail = f"its server was given up after {health.failures} tries: {failure.detail}"
        session.give_up(health, replace(failure, detail=detail), policy)
    return decision


async def is_final(
    session: HostSession,
    uri: CrawlURI,
    fetched: Capture | Failure,
    origin: Origin,
    settings: Settings,
) -> bool:
    """Whether `fetched` is the URL's outcome. If not, the URL has been queued for another try."""
    if isinstance(fetched, Failure) and fetched.status == FetchStatus.NO_ROOM:
        if fetched is ROOM_TAKEN:
            _wait_for_room(session, uri)
        return fetched is not ROOM_TAKEN
    failure, asked = _retryable_failure(fetched, settings)
    if failure:
        tries = uri.attempts + 1
        # A URL keeps its last two tries while the network is down. An outage may end in one.
        is_near_end = tries >= settings.retry.attempts - 1
        is_excused = is_near_end and await session.blames_network(failure)
        tries -= is_excused
        is_last = tries >= settings.retry.attempts
        # With a known-good URL to probe, back off by this URL's attempts, not the host's
        # failures.
        is_own = not (isinstance(fetched, Capture) and _is_busy(fetched))
        most = (0 if is_last else tries) if is_own and not is_excused else 99
        if origin.last_good or not (is_own and isinstance(fetched, Capture)):
            most = most if origin.last_good else 99
            decision = await _back_off(session, origin, failure, settings, asked, most)
        else:  # The server may answer like this for every page, and must not be set aside.
            decision = AfterFailure.RETRY
            session.hold(failure, max(backoff(settings.retry, most) if most else 0, asked))
        if decision is not AfterFailure.DEAD and not is_last:
            session.log_attempt(uri, failure)
            session.context.transaction.retry(replace(uri, attempts=tries))
            discard(fetched.body if isinstance(fetched, Capture) else b"")
            return False
    elif isinstance(fetched, Capture):
        session.succeed(origin.health)
        if not (uri.spec or uri.seal):  # A probe repeats this URL as a plain GET.
            origin.last_good = uri.url
            session.context.connectivity.answered(uri.url, fetched.address)
    return True


def _wait_for_room(session: HostSession, uri: CrawlURI) -> None:
    """The server is not to blame. The URL goes behind its host's other URLs."""
    if uri.attempts:
        session.hold(ROOM_TAKEN, _WAIT_FOR_ROOM)
    session.context.transaction.retry(replace(uri, attempts=uri.attempts or 1))


def _is_busy(capture: Capture) -> bool:
    return capture.status in _SLOW_DOWN if capture.is_http else FtpNote.BUSY in capture.annotations


def _is_transient(capture: Capture) -> bool:
    """In FTP the codes from 400 ask for another try, and those from 500 are final."""
    if capture.is_http:
        return capture.status in _TRANSIENT
    return 400 <= capture.status < 500 and FtpNote.NEEDS_TLS not in capture.annotations


def _retryable_failure(
    fetched: Capture | Failure, settings: Settings
) -> tuple[Failure | None, float]:
    """Returns the failure if it is worth another try, and any pause that the server asked for."""
    if isinstance(fetched, Failure):
        return None if fetched.status == FetchStatus.UNFETCHABLE else fetched, 0.0
    if not (_is_busy(fetched) or _is_transient(fetched)):
        # A stream that has reached the deadline would reach it again.
        has_stalled = fetched.truncated == "time" and fetched.took < settings.fetch.timeout_seconds
        if fetched.truncated != "disconnect" and not has_stalled:
            return None, 0.0
        cause = f"cut-short-{fetched.truncated}"
        return Failure(FetchStatus.CONNECTION_LOST, cause, "its body did not arrive whole"), 0.0
    detail = f"it answered {fetched.reply or fetched.status}"
    failure = Failure(FetchStatus.TOO_MANY_RETRIES, refusal_cause(fetched), detail)
    return failure, retry_after(settings.politeness, fetched.headers, fetched.began)
