"""Which outcomes and rejected links are gaps: wanted, but not in the archive."""

from heritrixpy.frontier.problems import (
    EXCLUSIONS,
    OUT_OF_SCOPE,
    SCOPE_LIMITS,
    counted_cause,
    is_problem,
)
from heritrixpy.model import (
    BOT_CHALLENGE,
    LINKS_UNREAD,
    LINKS_UNREADABLE,
    LOGGED_OUT,
    LOGIN_ELSEWHERE,
    LOGIN_REQUIRED,
    NOFOLLOW,
    SESSION_EXPOSED,
    WITHHELD,
    FtpNote,
    Hop,
    Outcome,
    Rejection,
    disposition,
    is_bare_refusal,
)
from heritrixpy.urls.ftp import is_listed

FAILED, CUT_SHORT, MISSING_EMBED = "failed", "cut-short", "missing-embed"
NOT_FOLLOWED, UNFETCHED, NOT_RENDERED = "not-followed", "unfetched", "not-rendered"
UNANSWERED, BROKEN_PAGE = "unanswered", "broken-page"
"""The kinds of gap that `qa` finds."""

SET_ASIDE_METADATA = "set-aside"
"""By host: why it was last retired with URLs in its queue."""

FTP_UNAVAILABLE = "ftp-550"
_TURNED_AWAY = ("http-401", "http-403", "ftp-530")
WANTS_LOGIN = (LOGGED_OUT, LOGIN_REQUIRED, LOGIN_ELSEWHERE, WITHHELD, *_TURNED_AWAY)
"""Causes of a response that another login or other cookies may improve on."""
_NOT_THE_PAGE = (*WANTS_LOGIN, BOT_CHALLENGE, "http-408", "http-429")


def is_embed(hops: str) -> bool:
    return hops.rstrip(Hop.REDIRECT).endswith(Hop.EMBED)


def is_absent(outcome: Outcome) -> bool:
    """Whether an FTP server's 550 means what a 404 does. It uses that code for a 403 too."""
    return outcome.cause == FTP_UNAVAILABLE and FtpNote.DENIED not in outcome.annotations


def _is_dead_link(outcome: Outcome) -> bool:
    """A file that its directory lists is there, unless it is a symbolic link to nothing."""
    uri, is_broken = outcome.uri, FtpNote.BROKEN_LINK in outcome.annotations
    return is_absent(outcome) and (is_broken or not is_listed(uri.url, uri.via))


def gap_in(outcome: Outcome) -> str:
    """Returns the kind of gap, or "". A link that answers 404 is the site's fault, and no gap."""
    status, cause, uri = outcome.status, outcome.cause, outcome.uri
    if not is_problem(counted_cause(outcome)) or cause in ("url-too-long", SESSION_EXPOSED):
        return ""
    if cause.startswith(CUT_SHORT) or (cause in (*LINKS_UNREAD, *LINKS_UNREADABLE) and status > 0):
        return CUT_SHORT
    if is_embed(uri.hops):
        return MISSING_EMBED
    if cause in SCOPE_LIMITS:
        return NOT_FOLLOWED
    if is_bare_refusal(uri.url, status):
        return FAILED if uri.seed or not _is_dead_link(outcome) else ""
    if uri.seed or status >= 500 or disposition(status) == "failed":
        return FAILED
    return (
        FAILED
        if cause in _NOT_THE_PAGE and not uri.hops.endswith((Hop.GUESS, Hop.INFERRED))
        else ""
    )


def is_whole(outcome: Outcome) -> bool:
    """Whether its capture is all that the site has to give, be that a 404."""
    is_refusal = outcome.status >= 500 or outcome.cause in _NOT_THE_PAGE
    return outcome.status > 0 and not (is_refusal or outcome.cause.startswith(CUT_SHORT))


def _is_wanted_embed(link: Rejection) -> bool:
    return is_embed(link.hops) and link.rule not in EXCLUSIONS


def is_excluded_embed(it: Rejection | Outcome) -> bool:
    """It is no gap, but its page lacks it in replay, so the operator is still told of it."""
    if isinstance(it, Rejection):
        return it.rule in EXCLUSIONS and is_embed(it.hops)
    is_excluded = it.cause == OUT_OF_SCOPE and it.detail.removeprefix("by ") in EXCLUSIONS
    return is_excluded and is_embed(it.uri.hops)


def gap_in_link(link: Rejection) -> str:
    if _is_wanted_embed(link):
        return MISSING_EMBED
    return NOT_FOLLOWED if link.is_wanted else ""


def precedence(link: Rejection) -> int:
    """Ranks a URL's rejections, of which the store keeps the highest. One above 0 is a gap.

    A rejection that is due to the linking page ranks low, since a link from another page can be
    followed as soon as the scope allows it.
    """
    is_of_page = link.rule == NOFOLLOW or link.rule.startswith("traps.")
    if _is_wanted_embed(link):
        return 3
    return (2 if link.is_wanted else 0) - is_of_page
