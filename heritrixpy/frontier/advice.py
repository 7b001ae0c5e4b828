"""What to tell an operator about a cause or a rule: its meaning, and the setting to change.

What only a terminal can use stands in brackets, which the console leaves out (lib/causes.js).
"""

from heritrixpy.frontier import qa_store
from heritrixpy.frontier.gaps import FTP_UNAVAILABLE, WANTS_LOGIN
from heritrixpy.frontier.problems import ROBOTS_FORBID
from heritrixpy.model import (
    ADDRESS_REFUSED,
    BEHAVIOUR_FAILED,
    BOT_CHALLENGE,
    DRM,
    LIVE_CUT,
    LOGGED_OUT,
    LOGIN_ELSEWHERE,
    LOGIN_REQUIRED,
    NO_BROWSER,
    NO_ROOM,
    NO_SANDBOX,
    NODE_MISSING,
    NOFOLLOW,
    NOT_MEDIA,
    OUT_OF_MEMORY,
    PROFILE_ONLY,
    RENDER_OUT_OF_MEMORY,
    RENDER_TIMEOUT,
    SESSION_EXPOSED,
    SIGN_OUT,
    TOO_MANY_LINKS,
    TOO_MANY_REQUESTS,
    TOO_MANY_ROUTES,
    TOO_MANY_SEGMENTS,
    TOO_MANY_STEPS,
    WITHHELD,
    FtpNote,
    Hop,
    Trap,
)
from heritrixpy.urls.parse import origin_of

_RULES = {
    "scope.include": "it is under no seed, nor under scope.include",
    "scope.exclude": "it matches scope.exclude",
    "scope.deny": "its host is in scope.deny",
    "scope.max-hops": "it is too many hops from its seed",
    "scope.max-trans-hops": "it is nested in embeds that seem to have no end",
    "scope.max-speculative-hops": "it is outside the scope, and behind too many guesses",
    "scope.max-redirects": "it is at the end of too many redirects",
    "scope.max-repetitions": "its path repeats itself",
    "scope.max-path-depth": "its path is too deep",
    "seeds.txt": "a line of the seeds that starts with - excludes it",
    "video.renditions": "it is a rendition that video.renditions leaves out",
    "video.max-height": "it is a rendition above video.max-height",
    "video.max-bandwidth": "it is a rendition above video.max-bandwidth",
    PROFILE_ONLY: "a seed redirects to what seems a profile, so the rest of its host is left out",
    NOFOLLOW: "the page that links to it says nofollow",
    SIGN_OUT: "it would sign the crawler out",
    Trap.CALENDAR: "it leads further into a calendar that had long been empty",
    Trap.CHAIN: "it goes on a chain of pages that had long brought nothing new",
    Trap.SESSION: "its token has turned out to be a session id on this host",
    Trap.FACETS: "it is one more combination of a page's filters",
    Trap.SOFT_404: "it is on a page that the server gives for any path",
    Trap.GUESSES: "it is a guess from a script whose guesses keep failing",
}
_LOGIN = "give a login in login.sites, or a signed-in browser's cookies (heritrixpy login)"
_CAUSES = {
    "robots-forbid": "robots.txt forbids it; robots.policy=ignore overrides that",
    "no-such-host": "check the name's spelling; if that is right, the site has gone",
    "dns-failed": "its name servers may recover; patch later",
    "dns-timeout": "check the network or dns.servers, and patch",
    "tls-failed": "if the site has no HTTPS, give it as a seed with http://",
    "http-401": f"it needs a login that works; {_LOGIN}",
    "http-403": f"the server refuses it; if it is for members, {_LOGIN}",
    "ftp-530": 'it refuses the login; give one in login.sites, with site = "ftp://HOST/"',
    FTP_UNAVAILABLE: "the server has no such file, or this account may not read it",
    FtpNote.NEEDS_TLS: "the server demands FTP over TLS, which heritrixpy does not speak",
    LOGIN_REQUIRED: f"it asks for a login; {_LOGIN}",
    LOGGED_OUT: "the site asks us to sign in; renew the login or the cookies, or check login.sites",
    WITHHELD: "the certificate is bad; any-certificate = true in login.sites sends them anyway",
    LOGIN_ELSEWHERE: "a seed with a login redirects here; make this a seed, and give it one too",
    SESSION_EXPOSED: "its URL or body holds a session cookie or token; sign out before you publish",
    NO_ROOM: "it does not fit on the disk; make room, and patch",
    OUT_OF_MEMORY: "its links were not read; raise engine.worker-memory-bytes, and patch",
    "cut-short-length": "it passed fetch.max-bytes or fetch.max-stream-bytes; raise it, and patch",
    "cut-short-time": "it passed fetch.timeout-seconds or fetch.idle-timeout-seconds",
    TOO_MANY_LINKS: "some links were dropped; raise extract.max-links, and patch",
    "extract-too-large": "its end was not read for links; raise extract.max-bytes, and patch",
    "extract-timeout": "not all links were read; raise extract.timeout-seconds, and patch",
    DRM: "the stream needs a licence to play, so it is left out; ask its owner for a copy",
    LIVE_CUT: "the stream is live, and was cut at video.live-seconds or where it stood still",
    TOO_MANY_SEGMENTS: "no segment was fetched; raise video.max-segments, and patch",
    NOT_MEDIA: "a playlist lists it, but the server sent something else, such as an error page",
    NO_BROWSER: "install Chromium or Chrome (on Debian: apt install chromium), and patch",
    NO_SANDBOX: "Chromium's sandbox must work on this machine (see docs/install.md); then patch",
    RENDER_TIMEOUT: "raise browser.timeout-seconds, and patch",
    RENDER_OUT_OF_MEMORY: "raise browser.max-memory-bytes, and patch",
    TOO_MANY_REQUESTS: "raise browser.max-requests, and patch",
    TOO_MANY_STEPS: "raise browser.max-steps, and patch",
    TOO_MANY_ROUTES: "raise browser.max-routes, and patch",
    BEHAVIOUR_FAILED: "mend the script of browser.behaviour, and patch",
    Trap.REPEATS: "it would only repeat other pages; traps.repeat-pages=0 fetches it",
    NODE_MISSING: "patch it on all nodes at the same time",
    BOT_CHALLENGE: "a bot filter answered; ask the site's owner to let the crawler in",
    qa_store.NOT_ARCHIVED: "a check of the archive found that a page asks for it; patch",
    qa_store.SCRIPT_LINK: "a check of the archive found that a page's scripts link to it; patch",
    qa_store.UNREADABLE: "put back its archive or the earlier job that has it, and check again",
    qa_store.REPLAY_FAILED: "it crashed or hung; raise the browser's limits, and check again",
    **dict.fromkeys(
        qa_store.LOOKS, "look at its review (see reports/qa-report.html); patch, and check again"
    ),
}
_SETTINGS = {
    **dict.fromkeys((*WANTS_LOGIN, "login-failed", "login-untrusted"), "login.sites"),
    ROBOTS_FORBID: "robots.policy",
    ADDRESS_REFUSED: "network.allow",
    PROFILE_ONLY: "scope.include",
    "cut-short-length": "fetch.max-bytes",
    "cut-short-time": "fetch.timeout-seconds",
    "timeout": "fetch.idle-timeout-seconds",
    "connect-timeout": "fetch.connect-timeout-seconds",
    "dns-timeout": "dns.timeout-seconds",
    "bind-failed": "network.bind-address",
    "proxy-failed": "network.proxy",
    NO_ROOM: "engine.min-free-bytes",
    OUT_OF_MEMORY: "engine.worker-memory-bytes",
    TOO_MANY_LINKS: "extract.max-links",
    "extract-too-large": "extract.max-bytes",
    "extract-timeout": "extract.timeout-seconds",
    LIVE_CUT: "video.live-seconds",
    TOO_MANY_SEGMENTS: "video.max-segments",
    NO_BROWSER: "browser.path",
    RENDER_TIMEOUT: "browser.timeout-seconds",
    RENDER_OUT_OF_MEMORY: "browser.max-memory-bytes",
    TOO_MANY_REQUESTS: "browser.max-requests",
    TOO_MANY_STEPS: "browser.max-steps",
    TOO_MANY_ROUTES: "browser.max-routes",
    BEHAVIOUR_FAILED: "browser.behaviour",
}
_WAITS = {
    "politeness": "politeness.delay-seconds",
    "its Crawl-delay": "politeness.max-crawl-delay-seconds",
    "a retry": "retry.delay-seconds",
    "another try": "retry.forget-seconds",
    "fresh cookies": "login.sites",
    "its turn": "frontier.active-hosts",
    "a connection to": "network.max-connections-per-address",
    "a connection": "network.max-connections",
}


def meaning_of(rule: str) -> str:
    return _RULES.get(rule, f"{rule} rejects it")


def change_for(rule: str, url: str, hops: str) -> str:
    """The change of settings after which `rule` would let `url` through."""
    if rule in ("scope.max-hops", "scope.max-trans-hops", "scope.max-redirects"):
        return f"{rule}={len(hops)}"
    if rule == "scope.max-speculative-hops":
        return f"{rule}={hops.count(Hop.GUESS)}"
    if rule in ("scope.max-repetitions", "scope.max-path-depth"):
        return f"{rule}={url.count('/')}"
    if rule in (NOFOLLOW, SIGN_OUT, Trap.SOFT_404):
        return f"{rule}=false"
    if rule == "video.renditions":
        return f"{rule}=all"
    if rule.startswith(("traps.", "video.")):
        return f"{rule}=0"
    if rule == PROFILE_ONLY:
        return f"add {origin_of(url)}/ to scope.include"
    if rule == "scope.include":
        return f"add {url.partition('?')[0].rpartition('/')[0]}/ to {rule}"
    return rule


def setting_for(cause: str) -> str:
    """The setting behind a cause or a rule, or ""."""
    cause = cause.removeprefix("set-aside:")
    return _SETTINGS.get(cause) or (cause if "." in cause else "")


def setting_for_wait(waits: str) -> str:
    """The setting behind what a host waits for, as `HostState.reason_to_wait` words that."""
    return next((setting for words, setting in _WAITS.items() if waits.startswith(words)), "")


def advice_on(cause: str) -> str:
    return _CAUSES.get(cause, "")
