"""What a reader sees in a document: its title, its text and the words of its links."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from heritrixpy.extract import dom
from heritrixpy.extract.document import Document
from heritrixpy.extract.links import EXTRACTORS
from heritrixpy.extract.office.extractor import EXTRACTOR as OFFICE
from heritrixpy.extract.office.extractor import office_text
from heritrixpy.extract.pdf import from_header
from heritrixpy.extract.plain_text import plain_text
from heritrixpy.urls.parse import BadURL, normalize
from heritrixpy.urls.resolve import resolver
from heritrixpy.util.regexes import lazy_regex

MAX_TEXT = 2_000_000
_MAX_LABEL = 1000

_UNSEEN = dom.MARKUP_AS_TEXT | {"script", "style", "title"}
_NOSCRIPT = lazy_regex("<noscript", re.I)
_INLINE = frozenset(
    "a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q ruby s "  # noqa: SIM905
    "samp small span strike strong sub sup time tt u var wbr".split()
)
_CONTROLS = lazy_regex(r"[\x00-\x08\x0e-\x1b\x7f-\x9f\ud800-\udfff\ufeff\ufffe]")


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


def tidy_label(text: str) -> str:
    """Makes a title or a link's words one line."""
    words = " ".join(text.split())
    return words[:_MAX_LABEL] if words.isprintable() else _tidy(words, _MAX_LABEL)


class _Reader:
    def __init__(self) -> None:
        self.anchors: list[tuple[str, str]] = []
        self.pieces: list[str] = []

    def read(self, root: dom.Node | None) -> None:
        # A stack, not recursion: elements may nest without limit.
        opened: list[tuple[dom.Node, int]] = []
        node = root
        while node or opened:
            if not node:
                element, start = opened.pop()
                self._end(element, start)
                node = element.next if opened else None
            elif node.is_element_node:
                self._start(node)
                opened.append((node, len(self.pieces)))
                node = None if node.tag in _UNSEEN else node.first_child
            else:
                self.pieces.append(node.text_content or "")
                node = node.next

    def _start(self, element: dom.Node) -> None:
        if (tag := element.tag) not in _INLINE:
            self.pieces.append(" ")
        if tag == "img":
            self.pieces.append(dom.attribute(element, "alt"))
        elif tag == "area" and "href" in element.attrs:
            self.anchors.append((dom.attribute(element, "href"), dom.attribute(element, "alt")))
        elif tag == "noscript":  # Some sites give all their text to readers without scripts.
            markup = element.text(deep=False)
            self.read(dom.parse(_NOSCRIPT.sub("<div", markup)).body)

    def _end(self, element: dom.Node, start: int) -> None:
        if element.tag not in _INLINE:
            self.pieces.append(" ")
        elif element.tag == "a" and (href := dom.attribute(element, "href")):
            self.anchors.append((href, "".join(self.pieces[start : start + _MAX_LABEL])))


def _words_of(link: dom.Node) -> str:
    if not (child := link.first_child):
        return tidy_label(dom.attribute(link, "alt"))
    if not (child.next or child.first_child or child.is_element_node):
        return tidy_label(child.text_content or "")
    reader = _Reader()
    reader.read(link)
    return tidy_label("".join(reader.pieces))


def hyperlinks(document: Document, with_words: bool = True) -> Iterator[tuple[str, str]]:
    """Yields the URL and the words of each link that leaves a page, in order, repeats included."""
    tree = document.tree  # It sets the encoding.
    resolve = resolver(dom.base_of(tree, document.url, document.charset), document.charset)
    for part in document.trees():
        for link in part.css("a[href], area[href]"):
            reference = (link.attrs["href"] or "").partition("#")[0].strip()
            try:
                if reference:
                    yield resolve(reference), _words_of(link) if with_words else ""
            except BadURL:
                continue


def _html(document: Document) -> Content:
    tree, reader = document.tree, _Reader()
    for part in document.trees():
        reader.read(part.root)
    charset = document.charset
    base = dom.base_of(tree, document.url, charset)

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
    return Content(_tidy(dom.title_of(tree), _MAX_LABEL), text, anchors)


def _pdf(document: Document) -> Content:
    import pypdfium2  # Slow to load, and many segments hold no PDF.

    texts, length = [], 0
    try:
        with pypdfium2.PdfDocument(from_header(document.body)) as pdf:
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


def _office(document: Document) -> Content | None:
    # Twice the limit, since much of a table's text is white space.
    title, text = office_text(document, 2 * MAX_TEXT)
    if not text.strip() and "extract-unreadable" in document.notes:
        raise Unreadable("the office file is damaged, encrypted or cut short")
    content = Content(_tidy(title, _MAX_LABEL), _tidy(text, MAX_TEXT))
    return content if content.title or content.text else None


def read_content(document: Document) -> Content | None:
    """Reads HTML, PDF, office files, plain text, Markdown or JSON. None for any other type."""
    if EXTRACTORS["pdf"].accepts(document):
        return _pdf(document)
    if OFFICE.accepts(document):
        return _office(document)
    if document.is_html:
        return _html(document)
    if found := plain_text(document, 2 * MAX_TEXT):
        return Content(_tidy(found[0], _MAX_LABEL), _tidy(found[1], MAX_TEXT))
    return None
