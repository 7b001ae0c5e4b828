"""Readers for the XML of office files, which is either in several zipped parts or in one file."""

from collections.abc import Mapping

from lxml import etree

from heritrixpy.extract.document import Links
from heritrixpy.extract.office.fields import add_field, add_formula
from heritrixpy.extract.targets import add_file_name, add_target, declared_base
from heritrixpy.model import Hop
from heritrixpy.util.regexes import lazy_regex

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
_OUTSIDE_PACKAGE = lazy_regex(r"\.\./|/|[a-zA-Z][\w+.-]*+:")


class Reader:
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


def _add_relationship(attributes: dict[str, str], links: Links) -> None:
    kind, target = attributes.get("Type", "").rpartition("/")[2], attributes.get("Target", "")
    # Office writes NULL for a link that it has lost.
    if attributes.get("TargetMode") != "External" or target == "NULL":
        return
    if kind == "hyperlink":
        add_target(target, links, kind)
    elif hop := _FILE_RELATIONS.get(kind):
        name = target.partition("!")[0] if kind == "oleObject" else target
        add_file_name(name, links, kind, hop)


class Relationships(Reader):
    def opened(self, tag: str, attributes: dict[str, str]) -> None:
        _add_relationship(attributes, self.links)


class Properties(Reader):
    def closed(self, tag: str, text: str) -> None:
        if tag == "HyperlinkBase":
            self.links.base = declared_base(text, self.links.base)


class WordText(Reader):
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


class Sheet(Reader):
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


class OpenDocument(Reader):
    def opened(self, tag: str, attributes: dict[str, str]) -> None:
        if "formula" in attributes:
            add_formula(attributes["formula"], attributes.get("string-value", ""), self.links)
        target, hop = attributes.get("href", ""), _OPEN_DOCUMENT_HOPS.get(tag)
        # The package counts as a directory, so ../ leads to the files beside the document.
        if hop and (tag == "a" or _OUTSIDE_PACKAGE.match(target)):
            add_target(target.removeprefix("../"), self.links, f"{tag}/@href", hop)


class FlatFile(WordText):
    """A document that was saved as XML: flat OpenDocument, or by Word or Excel."""

    def opened(self, tag: str, attributes: dict[str, str]) -> None:
        super().opened(tag, attributes)
        _add_relationship(attributes, self.links)
        if formula := attributes.get("formula") or attributes.get("Formula"):
            add_formula(formula, attributes.get("string-value", ""), self.links)
        if "href" in attributes and (hop := _OPEN_DOCUMENT_HOPS.get(tag)):
            add_target(attributes["href"], self.links, f"{tag}/@href", hop)
        elif target := attributes.get("dest" if tag == "hlink" else "HRef"):
            add_target(target, self.links, "hyperlink")


def read_part(content: bytes, reader: Reader) -> bool:
    """Returns whether the part is well-formed. The links before any damage are kept."""
    parser = etree.XMLParser(  # type: ignore[call-overload]
        target=reader, resolve_entities="internal", huge_tree=True
    )
    try:
        etree.fromstring(content, parser)
    except etree.XMLSyntaxError:
        return False
    return True
