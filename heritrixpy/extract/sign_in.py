"""What a page shows of a session: a link to sign out, or a demand to sign in."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from w3lib.encoding import html_to_unicode

from heritrixpy.extract.document import Document
from heritrixpy.extract.dom import Node, Tree, attribute, base_of, elements, parse_start
from heritrixpy.extract.http import refresh_target
from heritrixpy.urls.parse import BadURL, host_of, is_http, normalize, site_of, target_of
from heritrixpy.util.regexes import lazy_regex

# These are matched against lower-case words with one space between them.
_OUT = (
    "log (?:me )?(?:out|off)|sign (?:me )?out|end (?:my )?session|destroy session"
    "|session destroy|abmelden|ausloggen|(?:se )?d[eé]connexion|(?:se )?d[eé]connecter"
    "|cerrar sesi[oó]n|uitloggen|afmelden|log ud|log af|logga ut|logg ut|wyloguj|kirjaudu ulos"
    "|odhl[aá]sit|terminar sess[aã]o|выйти|выход|ログアウト|退出登录|退出|登出|注销|로그아웃"
).replace(" ", " ?")
SIGN_OUT_WORDS = _OUT
"""The browser's scripts use this pattern too, so it must be valid in JavaScript."""
_IN = (
    "(?:log|sign) (?:in|on)|anmelden|einloggen|connexion|se connecter|iniciar sesi[oó]n|inloggen"
    "|log ind|logga in|logg inn|zaloguj|kirjaudu|accedi|войти|ログイン|登录|로그인"
).replace(" ", " ?")
_AROUND = "(?: ?(?:user|account|do|sso|saml|wp|my|j|please|action|page|now|form|here|required) ?)*"
_SIGN_OUT = lazy_regex(
    rf"(?!(?:how|why|what|when|wie) )(?:(?:\w+ ){{0,2}}(?:user|do)?(?:{_OUT})|salir|sair|esci)"
    rf"|(?:{_OUT})(?:user|action|servlet|handler|all)?(?: \w+){{0,3}}"
)
_SIGN_OUT_NAME = lazy_regex(
    rf"(?:\w+ )?(?:user|do)?(?:{_OUT}) ?(?:user|action|servlet|handler|all)?"
)
_SIGN_OUT_ICON = lazy_regex(r"(?<![a-z])(?:log|sign)[-_]?out(?![a-z])", re.I)
_SIGN_IN = lazy_regex(f"{_AROUND}(?:{_IN}){_AROUND}")
_NOT_LETTERS = lazy_regex(r"[\W\d_]+")
_TITLE_PARTS = lazy_regex(r"\s[-\u2013\u2014]\s|[|:\u00b7]")
_EXPIRED = r"session (?:has )?(?:expired|ended|timed out)"
_DEMAND = lazy_regex(
    r"(?:please|must|need to|have to) (?:first )?(?:be )?(?:sign|log)(?:ged|ed)?[ -]?[io]n\b"
    r"(?! (?:at|with|on arrival|to (?:comment|post|reply|leave|rate|vote))\b)"
    r"|(?:sign|log)[ -]?in (?:is )?required|(?:sign|log) ?in to (?:continue|view|see|read|access)"
    rf"|{_EXPIRED}|not (?:signed|logged) in\W*$"
    r"|bitte (?:melden|loggen) sie sich|bitte (?:anmelden|einloggen)|veuillez vous connecter",
    re.I,
)
_SCRIPT_REDIRECT = lazy_regex(
    r"""location(?:\.href\s*=|\s*=|\.(?:replace|assign)\()\s*["']([^"']+)"""
)
_MARKERS = lazy_regex(rb"password|(?:sign|log)\w{0,3}[ -]?[io]n|session|meld|connect", re.I)
_LONGEST_NAME = 60
_MOST_BYTES = 2_000_000
_MOST_PARTS = 100
_SHORT_TEXT = 1000
_BARE_TEXT = 100


class SessionSigns(NamedTuple):
    can_sign_out: bool = False
    can_sign_in: bool = False
    is_demand: bool = False
    """The page is there only to ask the visitor to sign in."""
    sign_out_urls: tuple[str, ...] = ()
    redirect: str = ""
    """Where the page sends its visitor by a meta refresh or a script, if it has little else."""


def _names(pattern: re.Pattern[str], texts: Iterable[str]) -> bool:
    short = (text for text in map(str.strip, texts) if len(text) <= _LONGEST_NAME)
    return any(pattern.fullmatch(_NOT_LETTERS.sub(" ", text.lower()).strip()) for text in short)


def _actions(url: str) -> list[str]:
    """The parts of a URL that may name what it does: the end of its path, and its parameters."""
    path, _, query = unquote(target_of(url)).partition("?")
    segments = [it.partition(".")[0] for it in path.partition(";")[0].split("/")]
    names = [it for it in segments if it not in ("", "confirm") and not re.search(r"\d", it)]
    pair = " ".join(names[-2:]) if "session" in names[-2:] else ""  # As in /session/destroy.
    return [pair, *":".join(names[-1:]).split(":"), *re.split(r"[&=:/.]", query)]


def is_sign_out(url: str) -> bool:
    return _names(_SIGN_OUT_NAME, _actions(url))


def is_sign_in(url: str) -> bool:
    segments = re.split(r"[/.:;]", unquote(target_of(url)).partition("?")[0])
    return _names(_SIGN_IN, [*segments, *_actions(url), host_of(url).partition(".")[0]])


def _text_of(element: Node | Tree) -> str:
    return " ".join(element.text(separator=" ").split())


def _labels(element: Node) -> list[str]:
    """Its text, and whatever names it if it is an icon."""
    names = ("title", "aria-label", "alt", "id", "value")
    return [_text_of(element), *_attributes_within(element, names)]


def _attributes_within(element: Node, names: tuple[str, ...]) -> list[str]:
    parts = islice(elements(element), _MOST_PARTS)
    return [attribute(it, name) for it in parts for name in names]


def _has_sign_out_icon(element: Node) -> bool:
    names = _attributes_within(element, ("class", "src"))
    return element.tag != "form" and any(
        _SIGN_OUT_ICON.search(it.rpartition("/")[2]) for it in names
    )


def _resolved(reference: str, base: str, charset: str) -> str:
    with suppress(BadURL):
        url = normalize(reference, base, charset) if reference.partition("#")[0] else ""
        return url if is_http(url) else ""
    return ""


def _redirect_in(tree: Tree) -> str:
    for meta in tree.css("meta"):
        if attribute(meta, "http-equiv").lower() == "refresh":
            return refresh_target(attribute(meta, "content"))
    scripts = (it.text() for it in tree.css("script"))
    found = (_SCRIPT_REDIRECT.search(it) for it in scripts if len(it) <= _SHORT_TEXT)
    return next((match[1] for match in found if match), "")


def _prose(tree: Tree) -> str:
    """The text outside the page's links, menus and controls. Those are removed from the tree."""
    frame = "script", "style", "head", "a", "nav", "header", "footer", "aside", "select", "button"
    tree.strip_tags(list(frame))
    return _text_of(tree)


def session_signs(document: Document) -> SessionSigns:
    if document.mime not in ("text/html", "application/xhtml+xml"):
        return SessionSigns()
    charset, text = html_to_unicode(document.content_type, document.read(_MOST_BYTES))
    tree = parse_start(text)
    base, urls = base_of(tree, document.url, charset), []
    can_sign_out = can_sign_in = False
    for element in tree.css("a, form, button"):
        url = _resolved(attribute(element, "href") or attribute(element, "action"), base, charset)
        labels = _labels(element)
        if (url and is_sign_out(url)) or _names(_SIGN_OUT, labels) or _has_sign_out_icon(element):
            can_sign_out = True
            urls += [url] if url else []
        elif (url and is_sign_in(url)) or _names(_SIGN_IN, labels):
            can_sign_in = True

    # A form to sign up or to change a password has several boxes for it.
    has_form = len(tree.css("input[type=password i]")) == 1
    headings = [_text_of(it) for it in tree.css("title, h1")]
    is_titled = any(map(_DEMAND.search, headings)) or _names(
        _SIGN_IN, (part for it in headings for part in _TITLE_PARTS.split(it))
    )
    redirect, links = _resolved(_redirect_in(tree), base, charset), len(tree.css("a"))
    prose = _prose(tree)
    is_short, is_bare = len(prose) <= _SHORT_TEXT, len(prose) <= _BARE_TEXT
    if can_sign_out:  # Some templates keep the link, hidden, after the session has ended.
        is_demand = is_short and (is_titled or bool(re.search(_EXPIRED, prose, re.I)))
    elif has_form:
        is_demand = (
            is_titled or (is_short and bool(_DEMAND.search(prose))) or (is_bare and links <= 2)
        )
    else:  # Words alone are weak evidence, so there must be few others.
        says_so = (is_bare or can_sign_in or not links) and _DEMAND.search(prose)
        is_demand = is_short and bool(is_titled or says_so)
    return SessionSigns(
        can_sign_out=can_sign_out and not is_demand,
        can_sign_in=(can_sign_in or has_form) and not can_sign_out,
        is_demand=is_demand,
        sign_out_urls=tuple(urls),
        redirect=redirect if is_bare and links <= 2 else "",
    )


def sign_out_links(document: Document, links: Iterable[str]) -> list[str]:
    """The links within the page's site that sign out, going by their labels or their URLs."""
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
