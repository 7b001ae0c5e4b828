"""Delays between requests to a host."""

from heritrixpy.http.dates import http_date
from heritrixpy.settings.schema import PolitenessSettings, RetrySettings


def pause(policy: PolitenessSettings, took: float, crawl_delay: float) -> float:
    """The pause after a fetch that took `took` seconds."""
    ours = policy.delay_seconds
    if ours is None:
        adaptive = min(took * policy.delay_factor, policy.max_delay_seconds)
        ours = max(adaptive, policy.min_delay_seconds)
    return max(ours, min(crawl_delay, policy.max_crawl_delay_seconds))


def backoff(policy: RetrySettings, failures: int) -> float:
    """The pause after the last of `failures` in a row."""
    return min(policy.delay_seconds * 2.0 ** min(failures - 1, 40), policy.max_delay_seconds)


def retry_after(policy: PolitenessSettings, headers: dict[str, str], now: float) -> float:
    """The pause that a response asks for, or 0."""
    value = headers.get("retry-after", "").partition("\n")[0]
    if value.isascii() and value.replace(".", "", 1).isdigit():
        asked = float(value)
    elif (until := http_date(value)) is not None:
        # Measured on the server's own clock, which may be far from ours.
        asked = until - (http_date(headers.get("date", "")) or now)
    else:
        return 0
    return min(max(asked, 0), policy.max_retry_after_seconds)
