"""What a page shows of a session: a link to sign out, or a demand to sign in."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from lxml import etree
from w3lib.encoding import html_to_unicode

from heritrixpy.extract.document import Document
from heritrixpy.urls.parse import BadURL, host_of, is_http, normalize, site_of, target_of

# These are matched against whole names, from which all but the letters have been removed.
_OUT = (
    "(?:log|sign)(?:me)?(?:out|off)|endsession|destroysession|sessiondestroy|abmelden|abmeldung"
    "|ausloggen|(?:se)?d[eé]connexion|(?:se)?d[eé]connecter|cerrarsesi[oó]n|uitloggen|afmelden"
    "|logud|logaf|loggaut|loggut|wyloguj|kirjauduulos|odhl[aá]sit|terminarsess[aã]o|выйти|выход"
    "|ログアウト|退出登录|登出|로그아웃"
)
_IN = (
    "(?:log|sign)(?:in|on)|anmelden|anmeldung|einloggen|connexion|seconnecter|iniciarsesi[oó]n"
    "|inloggen|logind|loggain|logginn|zaloguj|kirjaudu|accedi|войти|ログイン|登录|로그인"
)
_BEFORE = "(?:user|account|customer|member|session|auth|do|sso|saml|secure|wp|app|my|j|please)*"
_AFTER = "(?:action|user|page|now|all|handler|servlet|confirm|form|link|button|btn|here|required)*"
_SIGN_OUT = re.compile(f"{_BEFORE}(?:{_OUT}){_AFTER}")
_SIGN_IN = re.compile(f"{_BEFORE}(?:{_IN}){_AFTER}")
_LEAVE = re.compile("salir|sair|esci|endmysession")
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_URL_PARTS = re.compile(r"[/?&=;:.!]")
_TITLE_PARTS = re.compile(r"\s[-\u2013\u2014]\s|[|:\u00b7]")
_DEMAND = re.compile(
    r"(?:please|must|need to|have to) (?:first )?(?:be )?(?:sign|log)(?:ged|ed)?[ -]?[io]n"
    r"(?! to (?:comment|post|reply|leave|rate|vote))"
    r"|(?:sign|log)[ -]?in (?:is )?required|(?:sign|log) ?in to (?:continue|view|see|read|access)"
    r"|session (?:has )?(?:expired|ended|timed out)|not (?:signed|logged) in\W*$"
    r"|bitte (?:melden|loggen) sie sich|bitte (?:anmelden|einloggen)|veuillez vous connecter",
    re.I,
)
_MARKERS = re.compile(rb"password|(?:sign|log)\w{0,3}[ -]?[io]n|session|meld|connect", re.I)
_LONGEST_NAME = 60
_MOST_BYTES = 2_000_000
_SHORT_TEXT = 1000
_BARE_TEXT = 80


class SessionSigns(NamedTuple):
    can_sign_out: bool = False
    can_sign_in: bool = False
    is_demand: bool = False
    """The page is there only to ask the visitor to sign in."""
    sign_out_urls: tuple[str, ...] = ()


def _names(pattern: re.Pattern[str], texts: Iterable[str]) -> bool:
    short = (text for text in map(str.strip, texts) if len(text) <= _LONGEST_NAME)
    return any(pattern.fullmatch(_NOT_LETTERS.sub("", text.lower())) for text in short)


def _parts(url: str) -> list[str]:
    parts = _URL_PARTS.split(unquote(target_of(url)))
    return [*parts, "".join(parts[-2:])]  # As in /session/destroy.


def is_sign_out(url: str) -> bool:
    """A whole segment or parameter must say so, which an article's name does not."""
    return _names(_SIGN_OUT, _parts(url))


def is_sign_in(url: str) -> bool:
    return _names(_SIGN_IN, [*_parts(url), host_of(url).partition(".")[0]])


def _labels(element: etree._Element) -> list[str]:
    """Its text, and whatever names it if it is an icon."""
    names = ("title", "aria-label", "alt", "id", "value")
    labels = [it.get(name, "") for it in element.iter("a", "img", "input") for name in names]
    text = "".join(map(str, element.itertext())).strip()
    return [text, text.partition("(")[0], text.partition("[")[0], *labels]


def _prose(root: etree._Element) -> str:
    """The text outside the page's links, menus and controls."""
    frame = "script", "style", "head", "a", "nav", "header", "footer", "aside", "select", "button"
    etree.strip_elements(root, *frame, with_tail=False)
    return " ".join(" ".join(map(str, root.itertext())).split())


def session_signs(document: Document) -> SessionSigns:
    if document.mime not in ("text/html", "application/xhtml+xml"):
        return SessionSigns()
    charset, text = html_to_unicode(document.content_type, document.read(_MOST_BYTES))
    root = etree.fromstring(f"<html>{text}".encode(), etree.HTMLParser(encoding="utf-8"))
    base, urls = document.url, []
    with suppress(BadURL):
        base = next((normalize(it.get("href", ""), base) for it in root.iter("base")), base)
    can_sign_out = can_sign_in = False
    for element in root.iter("a", "form", "button"):
        url, labels = "", _labels(element)
        with suppress(BadURL):
            reference = element.get("href") or element.get("action") or ""
            url = normalize(reference, base, charset) if reference.partition("#")[0] else ""
        url = url if is_http(url) else ""
        if (url and is_sign_out(url)) or _names(_SIGN_OUT, labels) or _names(_LEAVE, labels):
            can_sign_out = True
            urls += [url] if url else []
        elif (url and is_sign_in(url)) or _names(_SIGN_IN, labels):
            can_sign_in = True
    if can_sign_out:
        return SessionSigns(can_sign_out=True, sign_out_urls=tuple(urls))

    # A form to sign up or to change a password has several boxes for it.
    has_form = sum(it.get("type", "").lower() == "password" for it in root.iter("input")) == 1
    headings = ["".join(map(str, it.itertext())) for it in root.iter("title", "h1")]
    is_titled = _names(_SIGN_IN, (part for it in headings for part in _TITLE_PARTS.split(it)))
    links, prose = sum(1 for _ in root.iter("a")), _prose(root)
    is_bare = has_form and len(prose) <= _BARE_TEXT and links <= 2
    demands = any(map(_DEMAND.search, (prose, *headings)))
    is_demand = len(prose) <= _SHORT_TEXT and (demands or is_titled or is_bare)
    return SessionSigns(can_sign_in=can_sign_in or has_form or demands, is_demand=is_demand)


def sign_out_links(document: Document, links: Iterable[str]) -> list[str]:
    """Those within the page's site that its markup, or their own spelling, shows to be such."""
    labelled, site = session_signs(document).sign_out_urls, site_of(host_of(document.url))
    found = (url for url in links if is_http(url) and (url in labelled or is_sign_out(url)))
    return [url for url in found if site_of(host_of(url)) == site]


def asks_to_sign_in(document: Document) -> bool:
    """Whether a seed gives a sign-in page, though it was not a sign-in page that was asked for."""
    if document.status != 200 or (not document.uri.hops and is_sign_in(document.url)):
        return False
    if not (document.mime == "text/html" and _MARKERS.search(document.read(_MOST_BYTES))):
        return False
    signs = session_signs(document)
    return signs.is_demand or (signs.can_sign_in and is_sign_in(document.url))
