"""From a rendering to a result: what it adds to plain extraction, and its records."""

import re
from collections.abc import Iterator
from contextlib import suppress
from zlib import crc32

from heritrixpy.archive.render_records import page_info, render_records
from heritrixpy.browser.messages import Rendering, Reply
from heritrixpy.extract.document import Document
from heritrixpy.extract.links import Link, barred_links, extract
from heritrixpy.extract.text import Content, Unreadable, read_content
from heritrixpy.model import Hop
from heritrixpy.process.render_messages import Render, Rendered
from heritrixpy.settings.schema import Settings
from heritrixpy.urls.parse import BadURL, is_fetchable, normalize

_WORD = re.compile(r"\w+")


def _spelled(links: dict[str, str]) -> Iterator[tuple[str, str]]:
    for reference, hop in links.items():
        with suppress(BadURL):
            if is_fetchable(url := normalize(reference)):
                yield url, hop


def _new_lines(text: str, document: Document) -> dict[int, int]:
    """Tags may part a word that is shown whole, so the markup's text is also read unspaced."""
    try:
        content = read_content(document) or Content()
    except Unreadable:
        content = Content()
    plain = f"{content.title} {content.text}".casefold()
    words, joined = set(_WORD.findall(plain)), "".join(plain.split())
    new = {it for it in set(_WORD.findall(text.casefold())) - words if it not in joined}
    return {
        crc32(line.encode(errors="replace")): len(line)
        for line in text.splitlines()
        if not new.isdisjoint(_WORD.findall(line.casefold()))
    }


def result_of(
    render: Render, rendering: Rendering, page: Reply, began: float, settings: Settings
) -> Rendered:
    """`page` is the reply that held the page itself, and `began` the time of its capture."""
    document = Document(
        render.uri, page.status, page.headers, lambda most: page.body[:most], settings.extract
    )
    plain = extract(document).links
    links = {
        url: Link(hop, "browser")
        for url, hop in _spelled(rendering.links)
        if url not in plain or plain[url].hop == Hop.GUESS
    }
    url, records = render.order.url, b""
    if settings.archive.format != "arc":
        tokens = render.tokens
        shown = tokens.masked_url if tokens else str
        text = tokens.masked(rendering.text) if tokens else rendering.text
        asked = [
            (shown(it.request.spec.url), it.status, it.mime, it.request.kind)
            for it in rendering.exchanges
        ]
        info = page_info(url, began, asked, list(map(shown, links)))
        records = render_records(url, began, info, text, rendering.screenshot)
    return Rendered(
        render.render,
        rendering.cause,
        rendering.detail,
        links={url: link.hop for url, link in links.items()},
        barred=barred_links(document, links, settings, render.order.has_login),
        routes=rendering.routes,
        new_lines=_new_lines(rendering.text, document),
        letters=len(rendering.text),
        records=records,
    )
