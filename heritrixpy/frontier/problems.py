"""What "fetched", "failed" and "problem" mean, wherever they are counted or shown.

fetched  A response of any status, apart from DNS and robots.txt. A URL counts each time.
problem  A URL whose last outcome went wrong, unless the operator asked for that. Each gap is one.
failed   A problem whose fetch went wrong: no response, an error, a cut body or the wrong page.

A problem and a failure last until the URL has a better outcome, and are told by their cause alone.
Heritrix's "failed", in `model.disposition`, is any line of crawl.log that had no response.
"""

from heritrixpy.model import (
    ADDRESS_REFUSED,
    BEHAVIOUR_FAILED,
    LINKS_UNREAD,
    LINKS_UNREADABLE,
    NO_BROWSER,
    NO_SANDBOX,
    SESSION_EXPOSED,
    Failure,
    FetchStatus,
    Outcome,
)

OUT_OF_SCOPE, DELETED, INTERRUPTED = "out-of-scope", "deleted", "interrupted"
ASKED_FOR = (OUT_OF_SCOPE, DELETED, INTERRUPTED)
"""The causes of a queued URL that the operator has since ruled out."""
EXCLUSIONS = ("scope.exclude", "scope.deny", "seeds.txt")
"""The rules that name what is not wanted, so that even an embed is no gap."""
SCOPE_LIMITS = (
    "scope.max-hops",
    "scope.max-redirects",
    "scope.max-repetitions",
    "scope.max-path-depth",
)
"""These say how far to go and not what is wanted, so what they keep out of a site is a gap."""
ROBOTS_FORBID = "robots-forbid"
REFUSALS = (ROBOTS_FORBID, ADDRESS_REFUSED)
"""The causes of a URL that the crawler may not ask for."""

_NO_FAILURES = frozenset(
    ("", *ASKED_FOR, *REFUSALS, *LINKS_UNREAD, *LINKS_UNREADABLE, SESSION_EXPOSED)
)


def is_problem(cause: str) -> bool:
    return bool(cause) and cause not in ASKED_FOR


def is_failure(cause: str) -> bool:
    is_of_rule = cause.startswith(("scope.", "traps."))
    return not (cause in _NO_FAILURES or is_of_rule or is_of_render(cause))


def is_of_render(cause: str) -> bool:
    """A render has no line in crawl.log."""
    return cause.startswith("render-") or cause in (NO_BROWSER, NO_SANDBOX, BEHAVIOUR_FAILED)


def counted_cause(outcome: Outcome) -> str:
    """A prerequisite has none, since it counts through the URLs behind it."""
    return "" if outcome.uri.is_prerequisite else outcome.cause


def out_of_scope(rule: str) -> Failure:
    """The outcome of a queued URL that `rule` has come to reject."""
    cause = rule if rule in SCOPE_LIMITS else OUT_OF_SCOPE
    return Failure(FetchStatus.OUT_OF_SCOPE, cause, f"by {rule}")
