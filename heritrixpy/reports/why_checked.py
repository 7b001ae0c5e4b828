"""What `qa` has found of a URL."""

from pathlib import Path

from msgspec.structs import replace

from heritrixpy.frontier import qa_gaps
from heritrixpy.frontier.advice import advice_on, meaning_of
from heritrixpy.frontier.gaps import BROKEN_PAGE
from heritrixpy.frontier.qa_store import NOT_ARCHIVED, SCRIPT_LINK
from heritrixpy.job.status import Why


def with_finding(why: Why, qa: Path, route: str) -> Why:
    if not (found := qa_gaps.about(qa, why.url + route) or qa_gaps.about(qa, why.url)):
        return why
    gap, cause, page = found
    advice = advice_on(cause)
    if gap == BROKEN_PAGE:
        reason = f"{why.reason}; a check of the archive found it broken ({cause})"
        return replace(why, reason=reason, is_gap=True, remedy=advice)
    reason = f"a check of the archive found that {page} needs it ({cause})"
    if why.verdict != "never-seen":
        remedy = "" if cause in (NOT_ARCHIVED, SCRIPT_LINK) else advice
        return replace(why, reason=f"{why.reason}; {reason}", is_gap=True, remedy=remedy)
    if not advice:
        reason, why = f"{reason}: {meaning_of(cause)}", replace(why, setting=cause)
    return replace(why, reason=reason, via=page, is_gap=True)
