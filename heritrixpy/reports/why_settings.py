"""Which setting cut a body, or kept a URL from being fetched."""

from heritrixpy.frontier.advice import change_for, setting_for
from heritrixpy.http.response import HEAD_TOO_LARGE
from heritrixpy.model import NO_ROOM, FetchStatus, Outcome, Trap
from heritrixpy.settings.schema import FetchSettings


def rule_of(outcome: Outcome) -> str:
    """The rule that rejected a URL which was queued, or ""."""
    if outcome.status != FetchStatus.OUT_OF_SCOPE:
        return ""
    return outcome.cause if outcome.cause == Trap.REPEATS else outcome.detail.removeprefix("by ")


def _of_length(outcome: Outcome, fetch: FetchSettings) -> str:
    """The limits may have changed since, so the one that it has reached is looked for first."""
    if HEAD_TOO_LARGE in outcome.annotations:
        return ""
    is_stream = NO_ROOM in outcome.annotations or outcome.size == fetch.max_stream_bytes
    return "fetch.max-stream-bytes" if is_stream else "fetch.max-bytes"


def setting_behind(outcome: Outcome, fetch: FetchSettings) -> str:
    if rule := rule_of(outcome):
        return change_for(rule, outcome.uri.url, outcome.uri.hops)
    if outcome.status == FetchStatus.ROBOTS_FORBID:
        return "robots.policy=ignore"
    if outcome.cause == "cut-short-length":
        return _of_length(outcome, fetch)
    if outcome.cause == "cut-short-time" and outcome.took < fetch.timeout_seconds:
        return "fetch.idle-timeout-seconds"
    if outcome.status == FetchStatus.ROBOTS_PREREQUISITE_FAILED:
        # Going on without the file helps only if the server is there.
        is_there = outcome.cause.startswith(("http-", "robots-"))
        return "robots.unreachable" if is_there else setting_for(outcome.cause)
    return setting_for(outcome.cause)
