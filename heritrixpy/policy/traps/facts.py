"""What a page holds, as hashes that do not depend on the URL under which it was asked for."""

import re
from collections.abc import Collection, Iterator, Mapping
from zlib import crc32

from heritrixpy.model import CrawlURI, Facts, Hop
from heritrixpy.policy.traps.links import PageUrl, is_view, names_of, parameters_of, words_in
from heritrixpy.policy.traps.signals import without_noise
from heritrixpy.urls.parse import is_fetchable, origin_of

# A script that is data may be all the content that a page has.
_CODE = re.compile(
    rb"<(script|style)\b(?![^<>]{0,200}json)(?:[^<]++|<(?!/\1))*+|<!--(?:[^-]++|-(?!->))*+(?:-->)?",
    re.I,
)
_TAG = re.compile(rb"<[^<>]*+>\s*+(?:<[^<>]*+>\s*+)*+")
_AS_WORDS = bytes(
    byte if byte in b"\0" or byte > 127 or bytes([byte]).isalnum() else 32 for byte in range(256)
).lower()
_COUNTER = re.compile(r"&\d{10,13}$")
_MOST_BYTES = 300_000
_MOST_FACTS = 1500
_MOST_PHRASES = 20


def may_repeat(uri: CrawlURI, links: Collection[str], is_fenced: bool) -> bool:
    """Whether a response may be a view of other pages. All others are spared the hashing."""
    if "?" not in uri.url:
        root = origin_of(uri.url) + "/" if is_fenced else ""
        return is_fenced and any("&" in link and link.startswith(root) for link in links)
    if not uri.hops.rstrip(Hop.REDIRECT).endswith(Hop.LINK):
        return False
    if is_fenced or uri.found_on or len(parameters_of(uri.url)) > 1:
        return True
    return is_fetchable(uri.via) and PageUrl(uri.via).is_carried_by(uri.url)


def facts_of(url: str, links: Mapping[str, tuple[str, str]], markup: bytes, digest: str) -> Facts:
    """A body that is not markup, or is too long to take apart, is one fact."""
    if markup and len(markup) <= _MOST_BYTES and len(links) <= _MOST_FACTS:
        page = PageUrl(url)
        written, bare = _pieces(markup, page)
        pairs = dict(zip(map(crc32, written), map(crc32, bare), strict=True))
        leads = {crc32(lead.encode()) for lead in _leads(url, page, links)}
        if len(pairs) + len(leads) <= _MOST_FACTS:
            return Facts([*pairs], [*pairs.values()], [*leads])
    whole = [crc32(digest.encode())]
    return Facts([], [], whole)


def _pieces(body: bytes, page: PageUrl) -> tuple[list[bytes], list[bytes]]:
    """Returns the text between tags, as it is written and without what it quotes of the URL."""
    text = without_noise(_TAG.sub(b" \0 ", _CODE.sub(b"", body)))
    bare = written = b" %s " % b" ".join(text.translate(_AS_WORDS).split())
    for phrase in sorted(set(_phrases(page)), key=lambda it: (-len(it), it))[:_MOST_PHRASES]:
        bare = bare.replace(b" %s " % phrase.encode(), b" ")
    return written.split(b"\0"), bare.split(b"\0")


def _phrases(page: PageUrl) -> Iterator[str]:
    """A number stays in the text, since it may be all that tells two items apart."""
    for value in (page.path, *page.parameters.values()):
        for part in (value, *re.split("/|%2F", value)[-2:], re.split(":|%3A", value)[-1]):
            if (phrase := " ".join(words_in(part))) and not phrase.isdigit():
                yield phrase


def _leads(url: str, page: PageUrl, links: Mapping[str, tuple[str, str]]) -> Iterator[str]:
    """Yields what the links name. A view that changes several parameters only combines things."""
    root = origin_of(url) + "/"
    for link, (hop, _) in links.items():
        if hop == Hop.EMBED:
            yield _without_counter(link)
        elif hop == Hop.GUESS or not is_fetchable(link):
            continue
        elif "?" not in link and not link.startswith(root):
            yield link
        elif len(changes := page.changes(link)) == 1 or not is_view(link, changes):
            yield from (
                name
                for it, name in zip(changes, names_of(changes), strict=True)
                if not it.is_switch
            )


def _without_counter(embed: str) -> str:
    """An embed whose parameters end in the time counts visits, and names only its page."""
    return embed.partition("?")[0] if _COUNTER.search(embed) else embed
