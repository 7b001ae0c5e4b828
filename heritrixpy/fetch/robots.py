"""How robots.txt is requested, and what its response means."""

from msgspec.structs import replace

from heritrixpy.http.payload import decoded
from heritrixpy.http.response import HEAD_TOO_LARGE
from heritrixpy.model import Capture, Failure, FetchStatus
from heritrixpy.policy import robots
from heritrixpy.settings.schema import Settings

MAX_ROBOTS_REDIRECTS = 5


def for_robots(settings: Settings) -> Settings:
    """Returns the settings with the time and size limits of a request for robots.txt."""
    fetch = replace(
        settings.fetch,
        timeout_seconds=settings.robots.timeout_seconds,
        min_bytes_per_second=0,
        max_bytes=8 * robots.MAX_BYTES,
    )
    return replace(settings, fetch=fetch)


def robots_in(capture: Capture, agent: str) -> robots.Robots | Failure:
    """Reads a response by RFC 9309 section 2.3.1. A 202 is a bot challenge, and not the file."""
    status = capture.status
    if status in (202, 429) or status >= 500:
        return Failure(FetchStatus.TOO_MANY_RETRIES, f"robots-{status}", f"it answered {status}")
    if status >= 300:
        return robots.Robots()
    if capture.truncated in ("time", "disconnect") or HEAD_TOO_LARGE in capture.annotations:
        return Failure(FetchStatus.CONNECTION_LOST, "robots-cut-short", "it did not arrive whole")
    return robots.parse(decoded(capture, robots.MAX_BYTES + 1), agent)
