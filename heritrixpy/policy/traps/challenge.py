"""Pages that a bot filter serves in place of the content. We report them, and go no further."""

import re
from collections.abc import Callable

_HEADERS = frozenset({"cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated", "sg-captcha"})
_TITLE = re.compile(
    rb"<title[^<>]*>\s*(?:just a moment(?:\.\.\.|\xe2\x80\xa6)|attention required! \| cloudflare"
    rb"|making sure you.{1,6}re not a bot!?|ddos-guard|vercel security checkpoint"
    rb"|(?:human|bot) verification|pardon our interruption|checking your browser[^<]{0,80}"
    rb"|verify(?:ing)? (?:that )?you are (?:a )?human[.!]*"
    rb"|access to this page has been denied\.?)\s*<"
    rb"|<iframe[^<>]{0,200}/_Incapsula_Resource",
    re.I,
)
# An ordinary page may load or quote these, so they count only on a refusal.
_MARKS = re.compile(
    rb"_cf_chl_opt|/cdn-cgi/challenge-platform/h/|captcha-delivery\.com|px-captcha|anubis_challenge"
    rb"|awsWafCookieDomainList|class=\"(?:g-recaptcha|h-captcha|cf-turnstile)"
)
_REFUSALS = frozenset({202, 401, 403, 405, 429, 503})
_MOST_READ = 200_000


def is_challenge(
    status: int, headers: dict[str, str], start: bytes, read: Callable[[int], bytes]
) -> bool:
    if not _HEADERS.isdisjoint(headers) or _TITLE.search(start):
        return True
    return status in _REFUSALS and bool(_MARKS.search(read(_MOST_READ)))
