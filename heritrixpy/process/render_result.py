"""From a rendering to a result: what it adds to plain extraction, and its records."""

import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from zlib import crc32

from heritrixpy.archive.render_records import PageInfo, PageResource, render_records
from heritrixpy.archive.request_keys import page_info_key
from heritrixpy.browser.messages import Exchange, Rendering, Reply
from heritrixpy.extract.document import Document
from heritrixpy.extract.links import Link, barred_links, extract
from heritrixpy.extract.text import Content, Unreadable, read_content
from heritrixpy.model import Hop, Trap
from heritrixpy.policy.traps.signals import chain_signal, may_be_in_chain, trap_signals
from heritrixpy.process.render_messages import Render, Rendered
from heritrixpy.settings.schema import Settings
from heritrixpy.urls.parse import BadURL, is_fetchable, normalize
from heritrixpy.util.text import iso_second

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


def _resource(exchange: Exchange) -> PageResource:
    error = "" if exchange.status else "net::ERR_FAILED"
    return PageResource(exchange.status, exchange.mime, exchange.request.kind, error)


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
    barred, records = barred_links(document, links, settings, render.order.has_login), b""
    if settings.archive.format != "arc":
        asked = [(it.request.spec, it) for it in rendering.exchanges]
        found = [url for url in links if url not in barred]
        title, text = rendering.title, rendering.text
        if tokens := render.tokens:
            asked = [(tokens.masked_request(spec), it) for spec, it in asked]
            found = list(map(tokens.masked_url, found))
            title, text = tokens.masked(title), tokens.masked(text)
        info = PageInfo(
            pageid=str(uuid.uuid4()),
            url=render.order.url,
            ts=iso_second(began),
            ts_status=page.status,
            urls={page_info_key(spec): _resource(it) for spec, it in asked},
            title=title.encode(errors="replace").decode(),
            links=found,
        )
        records = render_records(info, began, text, rendering.screenshot)
    # The markup's own links were judged when it was fetched. These stand or fall by what is shown.
    shown = partial(rendering.text.replace("<", " ").encode, errors="replace")
    signals = [it for it in trap_signals(render.uri, links, shown) if it.trap != Trap.SOFT_404]
    if (
        may_be_in_chain(render.uri, settings)
        and (chain := chain_signal(render.uri, links, shown)).links
    ):
        signals.insert(0, chain)
    return Rendered(
        render.render,
        rendering.cause,
        rendering.detail,
        links={url: link.hop for url, link in links.items()},
        barred=barred,
        routes=rendering.routes,
        new_lines=_new_lines(rendering.text, document),
        letters=len(rendering.text),
        records=records,
        signals=signals,
        refused=next(iter(rendering.refused), "").partition("?")[0][:200],
    )
