"""Links in PDF files: the targets of actions, and the URLs that a reader finds in the text.

qpdf reads the actions, since PDFium shows only the first action of a link or a bookmark. PDFium
reads the text. Both are slow to load, and many crawls meet no PDF.
"""

import ctypes
import io
import logging
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from heritrixpy.extract.document import BuiltInExtractor, Document, Links
from heritrixpy.extract.targets import add_file_name, add_target, declared_base
from heritrixpy.model import Hop
from heritrixpy.util.regexes import lazy_regex

if TYPE_CHECKING:
    from pikepdf import Dictionary

_Step = TypeVar("_Step")

_HEADER = b"%PDF-"
# After stray bytes an object must follow the header, since a web page may just mention it.
_LATE_HEADER = lazy_regex(rb"%PDF-\d\.\d(?:\s|%[^\r\n]*+)*+\d++\s++\d++\s++obj")
_ENDS = (b"%%EOF", b"startxref", b"trailer")
_OBJECT = lazy_regex(rb" obj\b")
# The keys on the ways from the catalog to an action or a media file. /AA has one for each event.
_TOWARDS_ACTIONS = frozenset(
    {"/Pages", "/Kids", "/Annots", "/Outlines", "/First", "/Next", "/AcroForm", "/Fields"}
    | {"/OpenAction", "/A", "/PA", "/AA", "/R", "/C", "/Movie", "/Names", "/JavaScript"}
)
_OPEN_FILES = ("/GoToR", "/GoToE", "/Launch", "/Thread", "/ImportData")
_PROGRAMS = (".exe", ".bat", ".cmd")
_OPENED_BY_SCRIPT = lazy_regex(
    r"""\b(?:launchURL|getURL)\s*+\(\s*+(?:\{\s*+cURL\s*+:\s*+)?["']([^"'\s]++)["']\s*+[,)}]"""
)
# Some converters from XSL-FO copy its way of writing a URL.
_XSL_FO_URL = lazy_regex(r"""url\(["']?(.*?)["']?\)""")
_AFTER_URL = lazy_regex(r'["<>\xab\xbb\u2014\u2018-\u201f\u2026\u3001\u3002\uff08\uff09\uff0c]')
# qpdf also warns of what it repairs without loss, such as a wrong offset or length.
_LOST_OBJECTS = lazy_regex(
    "error decoding stream|object stream|EOF|not found in file|too many errors|limits error"
)

# Otherwise qpdf's remarks on damaged files go to the crawl's standard error.
logging.getLogger("pikepdf").addHandler(logging.NullHandler())


def _in_time(steps: Iterable[_Step], document: Document, deadline: float) -> Iterator[_Step]:
    for step in steps:
        if time.monotonic() > deadline:
            document.note("extract-timeout")
            return
        yield step


def _text(value: object) -> str:
    """A string or a stream as text. Producers write UTF-8 where the standard allows only ASCII."""
    import pikepdf

    if isinstance(value, pikepdf.Stream):
        value = pikepdf.String(value.read_bytes())
    if not isinstance(value, pikepdf.String):
        return ""
    try:
        return bytes(value).decode("utf-8-sig")
    except UnicodeDecodeError:
        return str(value)


def _file_name(specification: object) -> str:
    """The name in a file specification, or "" if the file is inside the PDF."""
    import pikepdf

    if not isinstance(specification, pikepdf.Dictionary):
        return _text(specification) if isinstance(specification, pikepdf.String) else ""
    names = (_text(specification.get(key)) for key in ("/UF", "/F", "/Unix", "/DOS"))
    return "" if "/EF" in specification else next(filter(None, names), "")


def _dictionaries(catalog: object) -> Iterator[tuple[str, "Dictionary"]]:
    """Each dictionary that may be an action, once, with the key that led to it."""
    import pikepdf

    pending: list[tuple[str, Any]] = [("", catalog)]
    seen = set()
    while pending:
        key, node = pending.pop()
        if not isinstance(node, pikepdf.Dictionary | pikepdf.Array) or node.objgen in seen:
            continue
        if node.is_indirect:
            seen.add(node.objgen)
        if isinstance(node, pikepdf.Array):
            pending += reversed([(key, it) for it in node])
        else:
            yield key, node
            keys = node.keys() if key == "/AA" else _TOWARDS_ACTIONS.intersection(node.keys())
            pending += [(it, node.get(it)) for it in sorted(keys, reverse=True) if it.isascii()]


def _add_action(key: str, action: "Dictionary", base: str, links: Links) -> None:
    kind = action.get("/S")
    if kind == "/JavaScript":
        for url in _OPENED_BY_SCRIPT.findall(_text(action.get("/JS"))):
            add_target(url.replace("\\/", "/"), links, "pdf")
    elif kind in _OPEN_FILES:
        name = _file_name(action.get("/F")) or _file_name(action.get("/Win"))
        if "://" in name or not name.lower().endswith(_PROGRAMS):
            add_file_name(name, links, "pdf")
    elif kind == "/MCD" or key == "/Movie":
        name = _file_name(action.get("/D" if kind == "/MCD" else "/F"))
        add_file_name(name, links, "pdf", Hop.EMBED)
    elif "/FS" in action:
        add_file_name(_file_name(action.get("/FS")), links, "pdf")
    elif "/URI" in action:
        target = _text(action.get("/URI"))
        wrapped = _XSL_FO_URL.fullmatch(target)
        add_target(wrapped[1] if wrapped else target, links, "pdf", base=base)


def _read_actions(document: Document, content: bytes, links: Links, deadline: float) -> bool:
    """Returns whether every object on the way could be read."""
    import pikepdf

    most = min(document.settings.max_bytes, 2**32 - 1)
    # pikepdf 9, which Macs have, lacks these limits. The worker's own then stops a huge stream.
    if set_limits := getattr(pikepdf.settings, "set_qpdf_limits", None):
        filters = "flate", "png", "run_length", "tiff"
        set_limits(**{f"{name}_max_memory": most for name in filters})
    try:
        with pikepdf.open(io.BytesIO(content), inherit_page_attributes=False) as pdf:
            pdf.get_warnings()
            uri = pdf.Root.get("/URI")
            declared = _text(uri.get("/Base")) if isinstance(uri, pikepdf.Dictionary) else ""
            base = declared_base(declared, links.base)
            for key, action in _in_time(_dictionaries(pdf.Root), document, deadline):
                _add_action(key, action, base, links)
            return not any(_LOST_OBJECTS.search(str(it)) for it in pdf.get_warnings())
    except (
        pikepdf.PdfError,
        pikepdf.PasswordError,
        getattr(pikepdf, "PikepdfError", pikepdf.DataDecodingError),
        ValueError,
    ):
        return False


def _urls_in_text(page: Any) -> Iterator[str]:
    from pypdfium2 import raw

    text = page.get_textpage()  # It needs a name, or it would be freed while `found` points to it.
    found = raw.FPDFLink_LoadWebLinks(text)
    try:
        for index in range(raw.FPDFLink_CountWebLinks(found)):
            size = raw.FPDFLink_GetURL(found, index, None, 0)
            units = (ctypes.c_ushort * size)()
            raw.FPDFLink_GetURL(found, index, units, size)
            url = _without_punctuation(bytes(units)[:-2].decode("utf-16-le", "replace"))
            # The text of a link may be wrapped or shortened, and a click goes to the link's target.
            target = _target_over(page, found, index).partition("://")[2]
            if not url.startswith("mailto:") and not target.startswith(_start_of(url)):
                yield url
    finally:
        raw.FPDFLink_CloseWebLinks(found)


def _without_punctuation(url: str) -> str:
    """PDFium keeps most of a sentence's punctuation, and drops a bracket that ends the URL."""
    url = _AFTER_URL.split(url, maxsplit=1)[0].rstrip(".,;:!?'")
    return url + ")" * (url.count("(") > url.count(")"))


def _start_of(url: str) -> str:
    return url.partition("://")[2].partition("...")[0].rstrip("-")


def _target_over(page: Any, found: Any, index: int) -> str:
    """The URI of the link annotation that covers a URL in the text, if one does."""
    from pypdfium2 import raw

    left, top, right, bottom = sides = [ctypes.c_double() for _ in range(4)]
    raw.FPDFLink_GetRect(found, index, 0, *sides)
    middle = (left.value + right.value) / 2, (top.value + bottom.value) / 2
    action = raw.FPDFLink_GetAction(raw.FPDFLink_GetLinkAtPoint(page, *middle))
    uri = ctypes.create_string_buffer(raw.FPDFAction_GetURIPath(page.pdf, action, None, 0))
    raw.FPDFAction_GetURIPath(page.pdf, action, uri, len(uri))
    return uri.value.decode(errors="replace")


def _read_text(document: Document, content: bytes, links: Links, deadline: float) -> bool:
    """Returns whether the pages that there was time for could be read."""
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(content) as pdf:
            for page in _in_time(pdf, document, deadline):
                for url in _urls_in_text(page):
                    links.add(url, Hop.LINK, "pdf/text")
                page.close()
    except pypdfium2.PdfiumError:
        return False
    return True


def _accepts(document: Document) -> object:
    start = document.start
    if document.mime == "application/pdf" or start.startswith(_HEADER):
        return start
    # A ZIP file may hold a PDF uncompressed.
    return _HEADER in start and not start.startswith(b"PK\3\4") and _LATE_HEADER.search(start)


def _is_cut_short(content: bytes) -> bool:
    """Such a file may still open, as its first page or as it was before an update."""
    return bool(_OBJECT.search(content, max(0, *map(content.rfind, _ENDS))))


def from_header(body: bytes) -> bytes:
    """Offsets count from the header, whatever a download script has printed before it."""
    return body[max(body.find(_HEADER), 0) :]


def _extract(document: Document, links: Links) -> None:
    # Stop early, since a worker that runs out of time loses all the links that it has found.
    deadline = time.monotonic() + document.settings.timeout_seconds / 2
    content = from_header(document.body)
    is_whole = _read_actions(document, content, links, deadline)
    is_whole &= _read_text(document, content, links, deadline)
    if (not is_whole or _is_cut_short(content)) and "extract-too-large" not in document.notes:
        document.note("extract-unreadable")


EXTRACTOR = BuiltInExtractor(_accepts, _extract)
