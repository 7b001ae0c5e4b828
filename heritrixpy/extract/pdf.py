"""Link annotations in PDF files."""

import ctypes
from collections.abc import Iterator
from typing import Any

from heritrixpy.extract.document import BuiltInExtractor, Document, Links
from heritrixpy.model import Hop


def _uris(pdfium: Any, pdf: Any, page: Any) -> Iterator[str]:
    position, link = ctypes.c_int(0), pdfium.FPDF_LINK()
    while pdfium.FPDFLink_Enumerate(page, ctypes.byref(position), ctypes.byref(link)):
        action = pdfium.FPDFLink_GetAction(link)
        if action and pdfium.FPDFAction_GetType(action) == pdfium.PDFACTION_URI:
            size = pdfium.FPDFAction_GetURIPath(pdf, action, None, 0)
            uri = ctypes.create_string_buffer(size)
            pdfium.FPDFAction_GetURIPath(pdf, action, uri, size)
            yield uri.value.decode(errors="replace")


def _accepts(document: Document) -> bool:
    return document.start.startswith(b"%PDF-") or document.mime == "application/pdf"


def _extract(document: Document, links: Links) -> None:
    import pypdfium2  # Slow to load, and many crawls meet no PDF.

    try:
        with pypdfium2.PdfDocument(document.body) as pdf:
            for page in pdf:
                for uri in _uris(pypdfium2.raw, pdf, page):
                    links.add(uri, Hop.LINK, "pdf")
                page.close()
    except pypdfium2.PdfiumError:
        document.note("extract-unreadable")


EXTRACTOR = BuiltInExtractor(_accepts, _extract)
