"""Fetching from a site that has a login, and noticing when its session has ended.

A response that looks signed out is only a suspicion, since some pages are not for our account. It
is settled by asking again for a page that the site has served us. That request is not archived.
"""

import re
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from heritrixpy.engine.logins import log_in
from heritrixpy.engine.session import HostSession
from heritrixpy.extract.document import Document
from heritrixpy.extract.http import redirect_target
from heritrixpy.extract.sign_in import is_sign_in, session_signs
from heritrixpy.frontier.host import Origin
from heritrixpy.http.cookies import Cookie
from heritrixpy.http.credentials import Account
from heritrixpy.http.payload import decoded
from heritrixpy.http.request import is_cross_site_post, octets
from heritrixpy.http.tokens import Tokens, issues_token
from heritrixpy.model import (
    LOGGED_OUT,
    LOGIN_ELSEWHERE,
    LOGIN_REQUIRED,
    SESSION_EXPOSED,
    Capture,
    CrawlURI,
    Failure,
    FetchStatus,
)
from heritrixpy.settings.schema import Settings
from heritrixpy.urls.parse import host_of, is_http, origin_of, site_of
from heritrixpy.util.spool import discard

SESSION_ENDED = Failure(
    FetchStatus.PREREQUISITE_FAILED,
    LOGGED_OUT,
    "its session has ended; give it a new login or fresh cookies (heritrixpy login, or --cookies)",
)


_MOST_DOUBTFUL_PAGES = 3
_SESSION_NAME = re.compile(r"(?!.*[cx]srf).*(?:sess|sid|auth|login|token|jwt)|id$", re.I)
_SHORTEST_SESSION = 16
_MOST_SEARCHED = 2_000_000


def _annotated(capture: Capture, note: str) -> Capture:
    return replace(capture, annotations=(*capture.annotations, note))


def _exposes(capture: Capture, uri: CrawlURI, cookies: list[Cookie], stored: Tokens) -> bool:
    """Whether a session's cookie or token stands in a place that is archived unmasked."""
    values = [it.value for it in cookies if _SESSION_NAME.match(it.name)]
    values += map(octets, stored.credentials)
    wanted = [it.encode("latin-1") for it in values if len(it) >= _SHORTEST_SESSION]
    is_for_script = uri.browser_headers is not None and not uri.embedding
    body = decoded(capture, _MOST_SEARCHED) if wanted or is_for_script else b""
    places = uri.url.encode(), capture.head, body
    is_there = any(value in place for value in wanted for place in places)
    return is_there or (is_for_script and issues_token(body))


class _Look(NamedTuple):
    is_page: bool
    can_sign_out: bool
    is_doubtful: bool
    """A visitor who is not signed in might get this."""
    is_barred: bool
    """The site asks us to sign in, and gives nothing else."""


def _look(uri: CrawlURI, got: Capture, account: Account | None, settings: Settings) -> _Look:
    def is_form(url: str) -> bool:
        form = account.form.partition("?")[0] if account else ""
        return bool(url) and (url.partition("?")[0] == form or is_sign_in(url))

    document = Document(uri, got.status, got.headers, partial(decoded, got), settings.extract)
    is_page = got.status == 200 and "html" in document.mime and not got.truncated
    signs = session_signs(document)
    target = redirect_target(uri.url, got.status, got.headers) or signs.redirect
    is_demand = got.status in (200, 403) and signs.is_demand
    is_barred = got.status == 401 or (not is_form(uri.url) and (is_demand or is_form(target)))
    is_doubtful = bool(target) or got.status == 403 or signs.can_sign_in
    return _Look(is_page and not is_form(uri.url), signs.can_sign_out, is_doubtful, is_barred)


class _Fetch:
    def __init__(self, session: HostSession, uri: CrawlURI, settings: Settings) -> None:
        self._session, self._uri = session, uri
        self._origin: Origin = session.state.origin(origin_of(uri.url))
        own = _form_account(session, uri.url)
        self._must_log_in = own is not None
        self._account = own or _form_account(session, self._origin.members_page or uri.url)
        cookies = settings.fetch.cookies or bool(self._account)
        self._settings = replace(settings, fetch=replace(settings.fetch, cookies=cookies))

    async def run(self) -> Capture | Failure:
        account, origin = self._account, self._origin
        while True:
            if failure := await self._log_in():
                return failure
            got = await self._session.fetch(self._uri, self._settings)
            if isinstance(got, Failure):
                return got
            look = await self._look_at(self._uri, got)
            has_ended = await self._has_ended(look)
            if isinstance(has_ended, Failure):
                discard(got.body)
                return has_ended
            if not (has_ended or look.is_barred):
                self._accept(look)
                return _annotated(got, LOGGED_OUT) if self._never_signed_in(look) else got
            is_alive = not has_ended and origin.has_sign_out
            if account and account.pages != 0 and not is_alive:
                discard(got.body)
                account.pages, self._must_log_in = None, True
            elif has_ended and not account:
                discard(got.body)
                return SESSION_ENDED
            else:
                cause = LOGIN_REQUIRED if is_alive else LOGGED_OUT
                return got if got.status == 401 else _annotated(got, cause)

    async def _log_in(self) -> Failure | None:
        account = self._account
        if not (account and self._must_log_in and account.pages is None):
            return None
        return await log_in(self._session, account, self._settings)

    def _accept(self, look: _Look) -> None:
        account, origin = self._account, self._origin
        if account and account.pages is not None:
            account.pages += 1
        if look.is_page and not (self._uri.spec or self._uri.seal):
            self._session.showed_sign_out = look.can_sign_out
            if look.can_sign_out or not (origin.has_sign_out or look.is_doubtful):
                origin.members_page, origin.has_sign_out = self._uri.url, look.can_sign_out

    def _never_signed_in(self, look: _Look) -> bool:
        """True once, when the first pages fetched with a file's cookies all offer to sign in."""
        origin, own = self._origin, self._session.context.config.own_sites
        if origin.members_page or not look.is_page or self._session.jar.site not in own.cookies:
            return False
        origin.doubtful_pages += 1
        return origin.doubtful_pages == _MOST_DOUBTFUL_PAGES

    async def _look_at(self, uri: CrawlURI, got: Capture) -> _Look:
        return await self._session.context.thread(_look, uri, got, self._account, self._settings)

    async def _has_ended(self, look: _Look) -> bool | Failure:
        """Tests the session by a known page if `look` is suspect. In doubt it is False."""
        session, origin = self._session, self._origin
        if look.is_barred and self._account and not origin.has_sign_out:
            return False  # The caller logs in again, which costs no more than a test.
        has_changed = origin.has_sign_out and look.is_page and session.showed_sign_out
        is_suspect = look.is_barred or look.is_doubtful or has_changed
        if look.can_sign_out or not (is_suspect and origin.members_page):
            return False
        snooze_until = session.state.snooze_until(self._settings.politeness, session.crawl_delay)
        await session.activity.sleep(snooze_until, "politeness")
        known = CrawlURI(origin.members_page, b"", source=self._uri.source)
        got = await session.fetch(known, self._settings)
        if isinstance(got, Failure):
            return got
        again = await self._look_at(known, got)
        discard(got.body)
        if again.can_sign_out:
            return False
        if again.is_barred or again.is_doubtful or (origin.has_sign_out and again.is_page):
            return True
        if not again.is_page:  # The page is gone.
            origin.members_page, origin.has_sign_out = "", False
        return False


def _form_account(session: HostSession, url: str) -> Account | None:
    keyring = session.context.config.credentials.for_url(url)
    return next((it for it in keyring.accounts if it.form), None) if keyring else None


async def fetch_page(session: HostSession, uri: CrawlURI, settings: Settings) -> Capture | Failure:
    """Logs in first if the URL's site has a form, and again if the session turns out to be over.

    Without a form, such a session gives SESSION_ENDED.
    """
    if not (session.jar.is_secret and is_http(uri.url)) or is_cross_site_post(uri):
        got = await session.fetch(uri, settings)
        has_moved = uri.seed and uri.hops and is_http(uri.source)
        if (
            has_moved
            and site_of(host_of(uri.source)) in session.context.config.own_sites.with_login
        ):
            return _annotated(got, LOGIN_ELSEWHERE) if isinstance(got, Capture) else got
        return got
    got = await _Fetch(session, uri, settings).run()
    if isinstance(got, Capture) and settings.login.mask_requests:
        stored = session.context.config.own_sites.stored_tokens(session.jar.site)
        is_exposed = await session.context.thread(_exposes, got, uri, session.jar.cookies, stored)
        return _annotated(got, SESSION_EXPOSED) if is_exposed else got
    return got
