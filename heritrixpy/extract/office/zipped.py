"""Links in Office Open XML (docx, xlsx, pptx) and OpenDocument files: XML parts in a ZIP file."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable
from typing import IO

from heritrixpy.extract.document import Document, Links
from heritrixpy.extract.office import parts
from heritrixpy.util.regexes import lazy_regex

DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError)
# The name of a part, what it must contain to be worth parsing, and its reader. Relationships come
# before the text, which may use up extract.max-bytes.
_PARTS: list[tuple[str, bytes, Callable[[Links], parts.Reader]]] = [
    (r"docProps/app\.xml", rb"HyperlinkBase", parts.Properties),
    (r".*\.rels", rb"External", parts.Relationships),
    (r"word/.*\.xml", rb"instrText|fldSimple", parts.WordText),
    (r"xl/worksheets/.*\.xml", rb"HYPERLINK|[Hh]yperlink\(", parts.Sheet),
    (r"(?:.*/)?(?:content|styles)\.xml", rb"href|HYPERLINK", parts.OpenDocument),
]
# Opening a part takes time even if it is empty.
_LEAST_PART_BYTES = 500
_OPENS_AS_UTF8_XML = lazy_regex(rb"(?:\xef\xbb\xbf)?\s*+<[^\0]")


def open_part(package: zipfile.ZipFile, part: zipfile.ZipInfo) -> IO[bytes]:
    # Neither format allows other methods, and zipfile does not bound what they unpack to.
    if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile
    return package.open(part)


def add_zipped_links(document: Document, links: Links) -> bool:
    """Returns whether the file is undamaged. Its parts share extract.max-bytes."""
    try:
        package = zipfile.ZipFile(io.BytesIO(document.body))
    except DAMAGE:
        return False
    left, is_undamaged = document.settings.max_bytes, True
    for name, mark, reader in _PARTS:
        is_wanted = re.compile(name, re.I).fullmatch
        for part in package.infolist():
            if not is_wanted(part.filename.replace("\\", "/")):
                continue
            # Parts can overlap in the file, so what is read counts as well as what comes of it.
            size = max(part.file_size, part.compress_size, _LEAST_PART_BYTES)
            if size > left:
                document.note("extract-too-large")
                continue
            left -= size
            try:
                with open_part(package, part) as stream:
                    content = stream.read(size + 1)
            except DAMAGE:
                is_undamaged = False
                continue
            if content and (re.search(mark, content) or not _OPENS_AS_UTF8_XML.match(content)):
                is_undamaged &= parts.read_part(content, reader(links))
    return is_undamaged
