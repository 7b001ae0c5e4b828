"""Links in Office Open XML (docx, xlsx, pptx) and OpenDocument files: XML parts in a ZIP file."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Mapping

from lxml import etree

from heritrixpy.extract.document import Document, Links
from heritrixpy.extract.office.fields import add_field, add_formula
from heritrixpy.extract.targets import add_file_name, add_target, declared_base
from heritrixpy.model import Hop

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError)
# Templates and mail-merge sources are left out: a reader of the document sees neither.
_FILE_RELATIONS = {
    **dict.fromkeys(("image", "audio", "video", "media", "frame"), Hop.EMBED),
    **dict.fromkeys(("externalLinkPath", "oleObject", "subDocument"), Hop.LINK),
}
_OPEN_DOCUMENT_HOPS = {
    **dict.fromkeys(("a", "area-rectangle", "area-circle", "area-polygon", "button"), Hop.LINK),
    **dict.fromkeys(("event-listener", "section-source", "table-source", "object"), Hop.LINK),
    **dict.fromkeys(("image", "background-image", "fill-image", "floating-frame"), Hop.EMBED),
    **dict.fromkeys(("plugin", "sound"), Hop.EMBED),
}
_OUTSIDE_PACKAGE = re.compile(r"\.\./|/|[a-zA-Z][\w+.-]*+:")


class _Reader:
    """An lxml parser target for one part, which gives its subclasses names without namespaces."""

    def __init__(self, links: Links) -> None:
        self.links = links
        self._text: list[str] = []
        self.data = self._text.append

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._text.clear()
        if attributes:
            named = {name.rpartition("}")[2]: value for name, value in attributes.items()}
            self.opened(tag.rpartition("}")[2], named)

    def end(self, tag: str) -> None:
        self.closed(tag.rpartition("}")[2], "".join(self._text))
        self._text.clear()

    def close(self) -> None:
        pass

    def opened(self, tag: str, attributes: dict[str, str]) -> None:
        pass

    def closed(self, tag: str, text: str) -> None:
        pass


class _Relationships(_Reader):
    def opened(self, tag: str, attributes: dict[str, str]) -> None:
        kind, target = attributes.get("Type", "").rpartition("/")[2], attributes.get("Target", "")
        # Office writes NULL for a link that it has lost.
        if attributes.get("TargetMode") != "External" or target == "NULL":
            return
        if kind == "hyperlink":
            add_target(target, self.links, kind)
        elif hop := _FILE_RELATIONS.get(kind):
            name = target.partition("!")[0] if kind == "oleObject" else target
            add_file_name(name, self.links, kind, hop)


class _Properties(_Reader):
    def closed(self, tag: str, text: str) -> None:
        if tag == "HyperlinkBase":
            self.links.base = declared_base(text, self.links.base)


class _WordText(_Reader):
    """A field's instruction is split over runs wherever it was edited, and may hold fields."""

    def __init__(self, links: Links) -> None:
        super().__init__(links)
        self._fields: list[list[str]] = [[]]

    def opened(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "fldSimple":
            add_field(attributes.get("instr", ""), self.links)
        elif attributes.get("fldCharType") == "begin":
            self._fields.append([])
        elif attributes.get("fldCharType") == "end" and len(self._fields) > 1:
            add_field("".join(self._fields.pop()), self.links)

    def closed(self, tag: str, text: str) -> None:
        if tag == "instrText":
            self._fields[-1].append(text)

    def close(self) -> None:
        for pieces in self._fields:
            add_field("".join(pieces), self.links)


class _Sheet(_Reader):
    _formula = _result = ""

    def closed(self, tag: str, text: str) -> None:
        if tag == "f":
            self._formula = text
        elif tag == "v":
            self._result = text
        elif tag == "c":
            if self._formula:
                add_formula(self._formula, self._result, self.links)
            self._formula = self._result = ""


class _OpenDocument(_Reader):
    def opened(self, tag: str, attributes: dict[str, str]) -> None:
        if "formula" in attributes:
            add_formula(attributes["formula"], attributes.get("string-value", ""), self.links)
        target, hop = attributes.get("href", ""), _OPEN_DOCUMENT_HOPS.get(tag)
        # The package counts as a directory, so ../ leads to the files beside the document.
        if hop and (tag == "a" or _OUTSIDE_PACKAGE.match(target)):
            add_target(target.removeprefix("../"), self.links, f"{tag}/@href", hop)


# The name of a part, what it must contain to be worth parsing, and its reader. Relationships come
# before the text, which may use up extract.max-bytes.
_PARTS: list[tuple[str, bytes, Callable[[Links], _Reader]]] = [
    (r"docProps/app\.xml", rb"HyperlinkBase", _Properties),
    (r".*\.rels", rb"External", _Relationships),
    (r"word/.*\.xml", rb"instrText|fldSimple", _WordText),
    (r"xl/worksheets/.*\.xml", rb"HYPERLINK|[Hh]yperlink\(", _Sheet),
    (r"(?:.*/)?(?:content|styles)\.xml", rb"href|HYPERLINK", _OpenDocument),
]
_OPENS_AS_UTF8_XML = re.compile(rb"(?:\xef\xbb\xbf)?\s*+<[^\0]")


def _unpacked(package: zipfile.ZipFile, part: zipfile.ZipInfo, most: int) -> bytes:
    # Neither format allows other methods, and zipfile does not bound what they unpack to.
    if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile
    with package.open(part) as stream:
        return stream.read(most)


def _parse(content: bytes, reader: _Reader) -> bool:
    """Returns whether the part is well-formed. The links before any damage are kept."""
    parser = etree.XMLParser(  # type: ignore[call-overload]
        target=reader, resolve_entities="internal", huge_tree=True
    )
    try:
        etree.fromstring(content, parser)
    except etree.XMLSyntaxError:
        return False
    return True


def add_zipped_links(document: Document, links: Links) -> bool:
    """Returns whether the file is undamaged. Its parts share extract.max-bytes."""
    try:
        package = zipfile.ZipFile(io.BytesIO(document.body))
    except _DAMAGE:
        return False
    left, is_undamaged = document.settings.max_bytes, True
    for name, mark, reader in _PARTS:
        is_wanted = re.compile(name, re.I).fullmatch
        for part in package.infolist():
            if not is_wanted(part.filename.replace("\\", "/")):
                continue
            # Parts can overlap in the file, so what is read counts as well as what comes of it.
            size = max(part.file_size, part.compress_size)
            if size > left:
                document.note("extract-too-large")
                continue
            left -= size
            try:
                content = _unpacked(package, part, size + 1)
            except _DAMAGE:
                is_undamaged = False
                continue
            if content and (re.search(mark, content) or not _OPENS_AS_UTF8_XML.match(content)):
                is_undamaged &= _parse(content, reader(links))
    return is_undamaged
