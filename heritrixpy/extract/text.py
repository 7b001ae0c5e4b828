"""What a reader sees in a document: its title, its text and the words of its links."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from lxml import etree
from w3lib.encoding import html_to_unicode

from heritrixpy.extract.document import Document
from heritrixpy.extract.html import MAX_DEPTH
from heritrixpy.extract.links import EXTRACTORS
from heritrixpy.urls.parse import BadURL, is_http, normalize

MAX_TEXT = 2_000_000
_MAX_LABEL = 1000

_UNSEEN = frozenset({"script", "style", "template", "iframe", "noframes", "noembed", "title"})
_INLINE = frozenset(
    "a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q ruby s "  # noqa: SIM905
    "samp small span strike strong sub sup time tt u var wbr".split()
)
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x9f\ud800-\udfff\ufeff\ufffe]")


@dataclass
class Content:
    title: str = ""
    text: str = ""
    anchors: dict[str, str] = field(default_factory=dict)
    """The text of each link, by its target."""

    @property
    def is_cut(self) -> bool:
        return len(self.text) >= MAX_TEXT


class Unreadable(Exception):
    pass


def _tidy(text: str, most: int) -> str:
    return " ".join(_CONTROLS.sub("", text).split(maxsplit=most)[:most])[:most]


class _Reader:
    """An lxml parser target, for the reasons given in extract/html.py."""

    def __init__(self) -> None:
        self.title = ""
        self.base: str | None = None
        self.anchors: list[tuple[str, str]] = []
        self.pieces: list[str] = []
        self.data = self.pieces.append
        self._open: list[tuple[int, str | None]] = []
        self._in_svg = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) > MAX_DEPTH:
            raise RecursionError
        if tag not in _INLINE:
            self.pieces.append(" ")
            self._in_svg += tag == "svg"
            if tag == "img":
                self.pieces.append(attributes.get("alt", "") + " ")
            elif tag == "area" and "href" in attributes:
                self.anchors.append((attributes["href"], attributes.get("alt", "")))
            elif tag == "base" and self.base is None:
                self.base = attributes.get("href")
        self._open.append((len(self.pieces), attributes.get("href") if tag == "a" else None))

    def end(self, tag: str) -> None:
        start, href = self._open.pop() if self._open else (len(self.pieces), None)
        if href:
            self.anchors.append((href, "".join(self.pieces[start : start + _MAX_LABEL])))
        elif tag not in _INLINE:
            self._in_svg -= tag == "svg"
            if tag == "title" and not self.title and not self._in_svg:
                self.title = "".join(self.pieces[start:])
            if tag in _UNSEEN:
                del self.pieces[start:]
            self.pieces.append(" ")

    def close(self) -> None:
        pass


def _html(document: Document) -> Content:
    base = document.uri.url
    charset, markup = html_to_unicode(document.content_type, document.body, url=base)
    reader = _Reader()
    parser = etree.HTMLParser(  # type: ignore[call-overload]
        target=reader, encoding="utf-8", huge_tree=True
    )
    if markup.strip():
        with suppress(RecursionError):
            etree.fromstring(markup.encode(errors="replace"), parser)
    with suppress(BadURL):
        declared = normalize(reader.base or "", base, charset)
        base = declared if is_http(declared) else base

    labels: dict[str, str] = {}
    # A link to a whole page says more about it than one to a place in it.
    for href, words in sorted(reader.anchors, key=lambda anchor: "#" in anchor[0]):
        if not labels.get(reference := href.partition("#")[0]):
            labels[reference] = _tidy(words, _MAX_LABEL)
    anchors: dict[str, str] = {}
    for reference, label in labels.items():
        with suppress(BadURL):
            if label:
                anchors.setdefault(normalize(reference, base, charset), label)
    text = _tidy("".join(reader.pieces), MAX_TEXT)
    return Content(_tidy(reader.title, _MAX_LABEL), text, anchors)


def _pdf(document: Document) -> Content:
    import pypdfium2  # Slow to load, and many segments hold no PDF.

    texts, length = [], 0
    try:
        with pypdfium2.PdfDocument(document.body) as pdf:
            title = pdf.get_metadata_value("Title")
            for page in pdf:
                # PDFium marks a hyphen that only breaks a word across two lines.
                texts.append(page.get_textpage().get_text_bounded().replace("\x02", ""))
                page.close()
                if (length := length + len(texts[-1])) > MAX_TEXT:
                    break
    except pypdfium2.PdfiumError as error:
        raise Unreadable(str(error)) from None
    return Content(_tidy(title, _MAX_LABEL), _tidy(" ".join(texts), MAX_TEXT))


def read_content(document: Document) -> Content | None:
    """Reads HTML, PDF or plain text. Returns None for any other type."""
    if EXTRACTORS["pdf"].accepts(document):
        return _pdf(document)
    if EXTRACTORS["html"].accepts(document):
        return _html(document)
    if document.mime == "text/plain":
        text = html_to_unicode(document.content_type, document.body)[1]
        return Content(text=_tidy(text, MAX_TEXT))
    return None
