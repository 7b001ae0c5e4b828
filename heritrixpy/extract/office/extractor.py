"""Tells an office file's container by its first bytes, since servers label these files loosely."""

import re

from heritrixpy.extract.document import BuiltInExtractor, Document, Links
from heritrixpy.extract.office.binary import add_binary_links
from heritrixpy.extract.office.binary_text import binary_text
from heritrixpy.extract.office.parts import FlatFile, read_part
from heritrixpy.extract.office.rtf import add_rtf_links
from heritrixpy.extract.office.rtf_text import rtf_text
from heritrixpy.extract.office.xml_text import flat_text, zipped_text
from heritrixpy.extract.office.zipped import add_zipped_links
from heritrixpy.urls.parse import path_of
from heritrixpy.util.regexes import lazy_regex

_ZIP, _COMPOUND, _RTF = b"PK\3\4", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", b"{\\rtf"
# A download script may print blank lines or a byte-order mark first.
_SIGNATURE = lazy_regex(
    rb"(?:\xef\xbb\xbf|\s)*+(%b)" % b"|".join(map(re.escape, (_ZIP, _COMPOUND, _RTF)))
)
_FLAT_FILE = lazy_regex(
    rb"(?:\xef\xbb\xbf)?\s*+(?:<\?xml\s[^>]*+>\s*+)?<(?:\?mso-application|office:document\s"
    rb"|w:wordDocument\s|(?:ss:)?Workbook\s[^>]*office:spreadsheet)"
)
# Other ZIP files are not read, so that a large one is no gap.
_FIRST_PART = lazy_regex(
    rb"PK\x03\x04.{26}(?:\[Content_Types]\.xml|(?:_rels|docProps|customXml|word|xl|ppt)/"
    rb"|mimetype(?!application/epub)|(?:content|styles|meta)\.xml|Configurations2/)",
    re.S,
)
_ZIPPED_TYPES = ("application/vnd.openxmlformats-", "application/vnd.oasis.opendocument.")
_ZIPPED_NAME = lazy_regex(r"\.(?:(?:do[ct]|xl[st]|p(?:pt|ps|ot))[xm]|o[dt][tspg])\Z", re.I)
_INSTALLERS = (".msi", ".msp")


def _accepts(document: Document) -> object:
    if _FLAT_FILE.match(document.start):
        return True
    is_labelled = document.mime.startswith(_ZIPPED_TYPES)
    if not (signature := _SIGNATURE.match(document.start)):
        # It is damaged, unless it is some other format under the wrong label.
        return is_labelled and (_ZIP in document.start or document.start.startswith(b"\0"))
    path = path_of(document.url)
    if signature[1] == _ZIP:
        first_part = _FIRST_PART.match(document.start, signature.start(1))
        return is_labelled or first_part or _ZIPPED_NAME.search(path)
    return not path.lower().endswith(_INSTALLERS)


def _extract(document: Document, links: Links) -> None:
    signature = _SIGNATURE.match(document.start)
    if _FLAT_FILE.match(document.start):
        is_whole = read_part(document.body.lstrip(), FlatFile(links))
    elif not signature or signature[1] == _ZIP:
        is_whole = add_zipped_links(document, links)
    else:
        add_links = add_rtf_links if signature[1] == _RTF else add_binary_links
        is_whole = add_links(document.body[signature.start(1) :], links)
    # A file that was cut at the limit looks damaged, but a higher limit would read it.
    if not is_whole and "extract-too-large" not in document.notes:
        document.note("extract-unreadable")


def office_text(document: Document, most: int) -> tuple[str, str]:
    """Returns the title, and text up to about `most` characters, of a file that is accepted."""
    signature = _SIGNATURE.match(document.start)
    if _FLAT_FILE.match(document.start):
        return flat_text(document, most)
    if not signature or signature[1] == _ZIP:
        return zipped_text(document, most)
    content = document.body[signature.start(1) :]
    if signature[1] == _RTF:
        return rtf_text(content, most)
    text, is_whole = binary_text(content, most)
    if not is_whole:
        document.note("extract-unreadable")
    return "", text


EXTRACTOR = BuiltInExtractor(_accepts, _extract)
