"""A spider's processor. It runs in the workers, and hands on each page with all of its links."""

from msgspec import Struct, msgpack

from heritrixpy.extract import html, plugin
from heritrixpy.extract.document import Links
from heritrixpy.extract.links import Extraction
from heritrixpy.extract.processor import Processor, Response
from heritrixpy.model import Hop
from heritrixpy.util.spool import Blob, Spool

_LINKS = frozenset({"a/@href", "a/@xlink:href", "area/@href", "frame/@src", "iframe/@src"})


class Read(Struct, frozen=True, array_like=True):
    headers: dict[str, str]
    body: Blob
    is_html: bool
    links: list[str]
    images: list[str]
    embeds: list[str]
    malformed: list[str]


class _ByKind(Links):
    """Collects links by kind. Unlike in a crawl, a URL can be both a link and an image."""

    def __init__(self, base: str) -> None:
        super().__init__(base, most=0)
        self._kinds: dict[str, dict[tuple[str, str], str]] = {"link": {}, "image": {}, "embed": {}}

    def add(self, reference: str, hop: str = Hop.LINK, context: str = "") -> None:
        key = reference.partition("#")[0], Hop.LINK
        if context in _LINKS and hop != Hop.GUESS:
            self._kinds["link"][key] = context
        elif hop == Hop.EMBED:
            self._kinds["embed"][key] = context
            if context.startswith("img/"):
                self._kinds["image"][key] = context

    def resolved(self, kind: str, most: int) -> Extraction:
        self.found, extraction = self._kinds[kind], Extraction()
        extraction.resolve(self, most)
        return extraction


class PageReader(Processor, frozen=True):
    scratch: str

    def process(self, response: Response) -> None:  # type: ignore[override]
        found, is_html = _ByKind(response.url), response.is_html
        if is_html and 200 <= response.status < 300:
            html.EXTRACTOR.extract(response, found)
        for url, (hop, context) in response.extraction.links.items():
            # A refresh counts as a link, and a plug-in may know of more than anchors.
            if not is_html or hop == Hop.REDIRECT or context == plugin.CONTEXT:
                found.add(url, hop, "" if hop == Hop.EMBED else "a/@href")
        most = response.settings.max_links
        links, images, embeds = (found.resolved(kind, most) for kind in ("link", "image", "embed"))
        malformed = dict.fromkeys(it.text for it in links.bad_links + embeds.bad_links)
        body = Spool(self.scratch)
        body.write(response.body)
        read = Read(
            response.headers,
            body.finish(),
            is_html,
            list(links.links),
            list(images.links),
            list(embeds.links),
            list(malformed),
        )
        response.page = msgpack.encode(read)
