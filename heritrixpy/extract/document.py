"""An extractor's input, `Document`, and its output, `Links`."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from w3lib.encoding import (
    html_body_declared_encoding,
    html_to_unicode,
    http_content_type_encoding,
    read_bom,
)

from heritrixpy.extract import dom
from heritrixpy.extract.streams.listing import Listing
from heritrixpy.http.codings import Partial
from heritrixpy.model import CrawlURI, Destination, Embedding, Hop, PageBase
from heritrixpy.settings.schema import ExtractSettings, VideoSettings
from heritrixpy.urls.parse import path_of
from heritrixpy.util.regexes import lazy_regex
from heritrixpy.util.text import one_field

_SNIFFED_BYTES = 2048
_MEDIA_TYPE = lazy_regex(r"[\w.+-]{1,100}/[\w.+-]{1,100}", re.A)
UNKNOWN_TYPES = frozenset({"", "unknown/unknown", "application/unknown"})
_MEDIA = ("image/", "audio/", "video/", "font/")
_VAGUE_TYPES = UNKNOWN_TYPES | {"text/plain", "application/octet-stream"}
_LOOKS_LIKE_HTML = lazy_regex(
    rb"(?:\xef\xbb\xbf)?\s*<(?:!--|(?:!doctype html|html|head|body|script|iframe|h1|div|font"
    rb"|table|a|style|title|b|br|p)[\s>])",
    re.I,
)
_XHTML = lazy_regex(rb"<html\s[^<>]*/1999/xhtml")
_OPENS_AS_MARKUP = lazy_regex(
    rb"(?:\xef\xbb\xbf)?(?:\s++|<!--.*?-->)*+<(?!!--|style\b)", re.S | re.I
)
_OPENS_AS_DATA = lazy_regex(
    rb"""(?:\xef\xbb\xbf)?(?:\s++|/\*.*?\*/)*+(?:(?P<json>(?:\[\s*+)*+(?:\{\s*+"[^"]*+"\s*+:|(?<=\[)"))"""
    rb"|(?P<style>@(?:charset|import|font-face|media)\b|[^<{};]++\{\s*+[\w-]++\s*+:[^<]*+\Z))",
    re.S,
)
_SCRIPTS = (Destination.SCRIPT, Destination.MODULE, Destination.WORKER)
_NOT_HTML = (*_SCRIPTS, Destination.STYLE, Destination.MANIFEST, Destination.JSON)
_NOT_PROSE = ",".join(["script", "style", "title", *sorted(dom.MARKUP_AS_TEXT)])


def _essence(content_type: str) -> str:
    match = _MEDIA_TYPE.match(content_type)
    return match[0].lower() if match else ""


def _content_type(headers: dict[str, str]) -> str:
    """The last valid Content-Type, as in browsers. A repeat of a type keeps its charset."""
    chosen, *others = headers.get("content-type", "").split("\n")
    for line in filter(_essence, others):
        if _essence(line) != _essence(chosen) or "charset" in line.lower():
            chosen = line
    return chosen


def media_type(headers: dict[str, str]) -> str:
    """The Content-Type without parameters."""
    return _essence(_content_type(headers))


class Document:
    """A response. `read(n)` gives up to n bytes of its body, with every coding undone."""

    video = VideoSettings()
    fetched_at = 0.0
    """With `video`, it tells which segments of a stream are wanted."""

    def __init__(
        self,
        uri: CrawlURI,
        status: int,
        headers: dict[str, str],
        read: Callable[[int], bytes],
        settings: ExtractSettings,
    ) -> None:
        self.uri = uri
        self.status = status
        self.headers = headers
        self.settings = settings
        self.content_type = _content_type(headers)
        self.mime = _essence(self.content_type)
        self.start = read(_SNIFFED_BYTES)
        self.notes: list[str] = []
        """Annotations for crawl.log."""
        self.robots: dict[str, str] = {}
        """The content of each meta tag that may hold robots directives, by its name."""
        self.charset = ""
        """A page's encoding, once it has been parsed."""
        self.base: PageBase | None = None
        """For the scripts that it loads, if they resolve URLs against anything but its own."""
        self.may_have_scripts = False
        self.data_attributes: set[str] = set()
        """The names of a page's attributes that only its scripts can read."""
        self.read = read

    @property
    def url(self) -> str:
        return self.uri.url

    @cached_property
    def body(self) -> bytes:
        return self.capped(self.read(self.settings.max_bytes + 1))

    @cached_property
    def embedded_as(self) -> str:
        """The `Destination` that says what it is, whatever its label. An error page has none."""
        if self.mime.startswith(_MEDIA) or _OPENS_AS_MARKUP.match(self.start):
            return ""
        embedding = self.uri.embedding
        if embedding and embedding.destination != Destination.UNKNOWN:
            return embedding.destination
        return self._sniffed()

    def _sniffed(self) -> str:
        """The same if a script loads it, or a link has reached it first. PHP labels all as HTML."""
        is_guess = self.uri.hops.rstrip(Hop.REDIRECT).endswith(Hop.GUESS)
        if self.mime != "text/html" and not (is_guess and self.mime in _VAGUE_TYPES):
            return ""
        path = path_of(self.url).lower()
        if path.endswith((".js", ".mjs")):
            return Destination.SCRIPT
        data = _OPENS_AS_DATA.match(self.start)
        if path.endswith(".css") or (data and data["style"]):
            return Destination.STYLE
        return Destination.JSON if data and is_guess else ""

    @property
    def inherited_charset(self) -> str:
        """The encoding of the document that embeds it, unless that is UTF-8."""
        return self.uri.embedding.charset if self.uri.embedding else ""

    @property
    def is_script(self) -> bool:
        is_labelled = self.mime.endswith("script") and "postscript" not in self.mime
        is_embedded = self.embedded_as in _SCRIPTS
        return is_labelled or is_embedded or self.named_like(".js", ".mjs")

    def decoded(self, fallback: str = "") -> tuple[str, str]:
        """Its encoding and text, by a byte-order mark, the header, `fallback` or the body."""
        label = http_content_type_encoding(self.content_type) or fallback
        return html_to_unicode(label and f"text/html; charset={label}", self.body, url=self.url)

    @cached_property
    def is_html(self) -> bool:
        if self.embedded_as in _NOT_HTML:
            return False
        if self.mime in ("text/html", "application/xhtml+xml"):
            return True
        if self.mime in UNKNOWN_TYPES:
            return bool(_LOOKS_LIKE_HTML.match(self.start) or _XHTML.search(self.start))
        return self.mime.endswith("/xml") and bool(_XHTML.search(self.start))

    @cached_property
    def tree(self) -> dom.Tree:
        """The body parsed as HTML, which every reader shares and none may change.

        Of a very large page it is the first part.
        """
        return dom.parse(next(self.markup()))

    def trees(self) -> Iterator[dom.Tree]:
        """`tree`, and then any other parts of the page, of which none is kept."""
        yield self.tree
        if len(self.body) > dom.PART_SIZE:
            yield from map(dom.parse, islice(self.markup(), 1, None))

    def markup(self) -> Iterator[str | bytes]:
        """The page's parts, ready to be parsed. Bytes are UTF-8."""
        body, is_xml = self.body, self.mime.endswith("xml")
        label = http_content_type_encoding(self.content_type) or html_body_declared_encoding(body)
        is_deep, is_large = dom.nests_too_deep(body), len(body) > dom.PART_SIZE
        if label == "utf-8" and not (is_xml or is_deep or is_large or read_bom(body)[0]):
            self.charset = label
            return iter([body])
        self.charset, text = self.decoded(label or self.inherited_charset)
        text = dom.flattened(text) if is_deep else text
        return dom.parts(dom.with_end_tags(text) if is_xml else text)

    def take_tree(self) -> dom.Tree:
        """The tree, for a reader that changes it. A later reader has the page parsed again."""
        tree = self.tree
        del self.tree
        return tree

    @cached_property
    def visible_text(self) -> str:
        """A page's text, with a space between elements. Ask for the links first, to parse once."""
        tree = self.take_tree()
        for element in tree.css(_NOT_PROSE):
            element.decompose(recursive=False)
        return tree.text(separator=" ")

    def forget_body(self) -> None:
        """Free the decoded body, its tree and its text. They are made again if needed."""
        for name in ("body", "tree", "visible_text"):
            vars(self).pop(name, None)

    def capped(self, content: bytes) -> bytes:
        if len(content) > self.settings.max_bytes:
            self.note("extract-too-large")
        elif isinstance(content, Partial):
            self.note("extract-unreadable")
        return content[: self.settings.max_bytes]

    def note(self, annotation: str) -> None:
        annotation = one_field(annotation)
        if annotation not in self.notes:
            self.notes.append(annotation)

    def named_like(self, *endings: str) -> bool:
        """Whether the media type is generic and the URL's path has one of `endings`."""
        return self.mime in _VAGUE_TYPES and path_of(self.uri.url).lower().endswith(endings)


def _without_fragment(reference: str) -> str:
    start, mark, _ = reference.partition("#")
    # The mark stays where it keeps a space before it from being trimmed.
    return start if start[-1:] > " " else start + mark


class Links:
    """References as they were written. They are resolved last, since <base> may come late."""

    listing: Listing | None = None
    """What a stream's manifest lists. It has limits of its own."""

    def __init__(self, base: str, most: int) -> None:
        self.base = base
        self.most = most
        self.dropped = 0
        self.charset = "utf-8"
        self.found: dict[tuple[str, str], str] = {}
        self.embeddings: dict[str, Embedding] = {}

    def mark(self, reference: str, destination: str, charset: str = "") -> None:
        """Notes what an embed is embedded as. It inherits `charset`, or else the document's."""
        charset = charset or self.charset
        if len(self.embeddings) < self.most:
            embedding = Embedding(destination, "" if charset.startswith("utf") else charset)
            self.embeddings.setdefault(_without_fragment(reference), embedding)

    def add(self, reference: str, hop: str = Hop.LINK, context: str = "") -> None:
        if "#" in reference:
            reference = _without_fragment(reference)
        if len(self.found) < self.most:
            self.found.setdefault((reference, hop), context)
        elif (reference, hop) not in self.found:
            self.dropped += 1


class BuiltInExtractor(NamedTuple):
    accepts: Callable[[Document], object]
    extract: Callable[[Document, Links], None]
