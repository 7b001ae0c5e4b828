"""What one page shows of the traps that it may be part of."""

import re
from collections.abc import Callable, Collection, Mapping
from os.path import commonprefix
from urllib.parse import unquote
from zlib import crc32

from heritrixpy.model import CrawlURI, Hop, Trap, TrapSignal
from heritrixpy.settings.schema import Settings
from heritrixpy.urls.parse import is_fetchable, origin_of, target_of
from heritrixpy.util.regexes import lazy_regex

_YEAR = r"(?<!\d)(?:1[5-9]|2\d)\d\d"
DATED = lazy_regex(
    rf"{_YEAR}[-/_.]?[01]\d(?:[-/_.]?[0-3]\d)?(?!\d)|{_YEAR}[-/]w?\d\d?(?!\d)"
    r"|\b(?:[ck]alend[ae]r\w{0,20}|cal|agenda|year|month|week|day|date)[=/]\W?-?\d"
    r"|(?:[ck]alend[ae]r|\bcal\b|agenda)[^?]{0,200}+\?.{0,500}?=-?\d",
    re.I,
)
_CALENDAR_WORDS = lazy_regex(
    r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|year|month|week|da[yt]|view|w$"
)
_TOKEN = r"(?=[\w-]*\d)(?=[\w-]*[a-zA-Z])(?:[a-zA-Z0-9]{12,}+|[0-9a-fA-F-]{36})(?![^/?&;])"
_SLOTS = lazy_regex(rf"([?&;][\w.-]{{1,40}}=|(?:^|/[\w.-]{{1,40}})/)(?={_TOKEN})", re.A)
_PAGING = lazy_regex(r"(?:p|pg|page\w*|\w*_page|start|offset|from|skip|first|limitstart)=\d+", re.I)
_MARKUP = lazy_regex(rb"<[^<>]*+>")
_WORDS, _NUMBERS = lazy_regex(r"[a-z]+"), lazy_regex(r"\d+")
_DAY_OR_YEAR = lazy_regex(rb"(?<!\d)(?:[0-3]?\d|(?:1[5-9]|2\d)\d\d)(?!\d)")
# What differs each time that one page is served: a form's token, and how long it took to make.
_NOISE = lazy_regex(rb"(?:nonce|token)\W{1,4}[\w+/=-]++|[.,]\d++ ?(?:m?s|sec[a-z]*+)\b", re.I)
# Letters after digits tell a random token from a shelf mark or a serial number.
_LONG_TOKEN = lazy_regex(rb"\b(?=[a-z\d]{0,64}\d[a-z])[a-z\d]{12,}+|\b[\da-f-]{36}\b", re.I)
_CLOCK = lazy_regex(rb"\d\d?:\d\d(?::\d\d)?(?:[.,]\d++)?")
_COUNTER = lazy_regex(
    rb"(?:visit|view|hit|request|online)[a-z]{0,4}\W{0,4}\d[\d.,]*+"
    rb"|(?<![\d.,])\d[\d.,]*+ (?:visit|view|hit|user|guest|quer)",
    re.I,
)
_NUMBER = lazy_regex(rb"\d++")
_MOST_TEXT = 500_000
_NEARBY_PAGES = 10

DEEP = 20
"""Past so many hops, a page may be part of an endless chain."""


def trap_signals(
    uri: CrawlURI, links: Mapping[str, tuple[str, str]], body: Callable[[], bytes]
) -> list[TrapSignal]:
    """Returns a page's signals. For most pages that takes only a few comparisons.

    `links` gives each URL's hop and context.
    """
    target = target_of(uri.url)
    found = [_soft_404(uri, links)]
    has_digit = _NUMBERS.search(target)  # Much quicker than the two patterns that need one.
    slots, is_dated = (_SLOTS.findall(target), DATED.search(target)) if has_digit else ([], None)
    if slots or is_dated or "?" in target:
        root = origin_of(uri.url) + "/"
        own = [url for url in links if url.startswith(root) and url != uri.url]
        found += [_session(uri, slot, own, links, body) for slot in slots[:3]]
        found.append(_facets(uri, own))
        if is_dated:
            embeds = [url for url, (hop, _) in links.items() if hop == Hop.EMBED]
            found.append(_calendar(target, own, embeds, body))
    return [signal for signal in found if signal and signal.links]


def _hash(*parts: str | bytes) -> int:
    return crc32(b"\0".join(it if isinstance(it, bytes) else it.encode() for it in parts))


def _text(body: Callable[[], bytes]) -> bytes:
    return _MARKUP.sub(b"", body()[:_MOST_TEXT])


def _wording(body: Callable[[], bytes]) -> bytes:
    return without_noise(_text(body))


def without_noise(text: bytes) -> bytes:
    """Removes what differs each time that one page is served."""
    for noise in (_NOISE, _LONG_TOKEN, _CLOCK, _COUNTER):
        text = noise.sub(b"", text)
    return text


def shape(url: str) -> tuple[str, ...]:
    """Returns a value that the pages of one list share, and that their items mostly do not."""
    path, _, query = url.partition("?")
    *directories, _ = _NUMBERS.sub("", path.rstrip("/")).split("/")
    return (*directories, *(pair.partition("=")[0] for pair in query.split("&")))


def may_be_in_chain(uri: CrawlURI, settings: Settings) -> bool:
    has_limit = settings.scope.max_hops is not None
    return len(uri.hops) > DEEP and not has_limit and bool(settings.traps.chain_pages)


def chain_signal(
    uri: CrawlURI, links: Mapping[str, tuple[str, str]], body: Callable[[], bytes]
) -> TrapSignal:
    """Hashes a deep page's text, without its own page number and those of its neighbours."""
    own = [int(it[-18:]) for it in _NUMBERS.findall(target_of(uri.url))[:8]]

    def unless_near(number: re.Match[bytes]) -> bytes:
        is_near = any(abs(int(number[0][-18:]) - it) <= _NEARBY_PAGES for it in own)
        return b"" if is_near else number[0]

    kind = shape(uri.url)
    onward = [url for url, (hop, _) in links.items() if hop != Hop.EMBED and shape(url) == kind]
    return TrapSignal(Trap.CHAIN, "", _hash(_NUMBER.sub(unless_near, _wording(body))), onward)


def _directory(url: str) -> str:
    return url[: url.partition("?")[0].rfind("/") + 1]


def _soft_404(uri: CrawlURI, links: Collection[str]) -> TrapSignal | None:
    """A page that contains the relative link which led to it may be served for any path."""
    above, here = _directory(uri.via), _directory(uri.url)
    if here == above or not above or not here.startswith(above):
        return None
    if here + uri.url[len(above) :] not in links:
        return None
    below = [url for url in links if url.startswith(here)]
    # Its links to itself, and its queries, may differ with the path that was asked for.
    paths = {url.partition("?")[0] for url in below} - {uri.url.partition("?")[0]}
    return TrapSignal(Trap.SOFT_404, above, _hash(*sorted(it[len(here) :] for it in paths)), below)


def without_token(url: str, slot: str) -> str:
    """Removes a token from a URL. `slot` is what stands before it, such as ?s= or /session/."""
    start = "[?&]" + re.escape(slot[1:]) if slot[0] in "?&" else re.escape(slot)
    return origin_of(url) + re.sub(f"({'^' * (slot == '/')}{start}){_TOKEN}", r"\1", target_of(url))


def _session(
    uri: CrawlURI,
    slot: str,
    own: list[str],
    links: Mapping[str, tuple[str, str]],
    body: Callable[[], bytes],
) -> TrapSignal:
    """A page whose links carry another token where its own URL has one may be in a session."""
    bare = without_token(uri.url, slot)
    at = len(commonprefix([bare, uri.url]))  # noqa: RUF071
    token = uri.url[at : at + len(uri.url) - len(bare)]
    masked = {url: without_token(url, slot) for url in own}
    fresh = [url for url in own if masked[url] != url and token not in url]
    if not fresh:
        return TrapSignal(Trap.SESSION, slot, 0, [])
    # An embed under the page's own token, such as a photograph, is what the token names.
    masked |= {url: url for url in own if token in url and links[url][0] == Hop.EMBED}
    content = _hash(_wording(body), *(masked.get(url, url) for url in links))
    return TrapSignal(
        Trap.SESSION, "&" + slot[1:] if slot[0] == "?" else slot, content, fresh, _hash(bare)
    )


def _calendar(
    target: str, own: list[str], embeds: list[str], body: Callable[[], bytes]
) -> TrapSignal:
    """A page whose links differ from its URL only in their dates may be part of a calendar."""
    words = set(_WORDS.findall(target.lower()))

    def is_other_date(link: str) -> bool:
        new_words = set(_WORDS.findall(link.lower())) - words
        return bool(DATED.search(link)) and all(map(_CALENDAR_WORDS.match, new_words))

    dates = [url for url in own if is_other_date(target_of(url))]
    if not dates:
        return TrapSignal(Trap.CALENDAR, "", 0, [])
    text = _NOISE.sub(b"", _text(body))
    for number in _NUMBERS.findall(target)[:8]:
        text = re.sub(rb"-?(?<!\d)%s(?!\d)" % number.encode(), b"", text)
    # A link to log in or to share may have the page's own URL escaped in it.
    others = [url for url in own if not DATED.search(unquote(target_of(url)))]
    # A day's page may differ only in its picture. A picture's undated query is likely a counter.
    others += [url if DATED.search(url) else url.partition("?")[0] for url in embeds]
    family = re.sub(r"-?\d+", "0", target)[:200]
    return TrapSignal(Trap.CALENDAR, family, _hash(_DAY_OR_YEAR.sub(b"", text), *others), dates)


def filters(url: str) -> set[str]:
    return {
        pair for pair in url.partition("?")[2].split("&") if pair and not _PAGING.fullmatch(pair)
    }


def _facets(uri: CrawlURI, own: list[str]) -> TrapSignal | None:
    """A page whose links add or change one filter of its own URL may be a faceted search."""
    path, ours = uri.url.partition("?")[0], filters(uri.url)
    if not ours:
        return None
    near, names = [], []
    for url in own:
        if url.startswith(path + "?") and len(new := filters(url) - ours) == 1:
            near.append(url)
            # Some sites number their filters, as f[0] and f[1].
            names.append(_NUMBERS.sub("", new.pop().partition("=")[0])[:40])
    is_narrowed = (
        is_fetchable(uri.via) and uri.via.partition("?")[0] == path and filters(uri.via) < ours
    )
    return TrapSignal(
        Trap.FACETS, target_of(path)[:200], int(is_narrowed), near, len(ours) + 1, names
    )
