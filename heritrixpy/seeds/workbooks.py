"""Reads the rows of a workbook, and recognizes other files that are not text."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import NamedTuple

from heritrixpy.seeds.cells import CellSheet, ods_sheets, xls_sheets, xlsx_sheets
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import byte_size, decode

START_BYTES = 4096
"""Enough of a file to tell what it is."""

_ZIP = b"PK\3\4"
_OLE = b"\xd0\xcf\x11\xe0"
_ODS = b"application/vnd.oasis.opendocument.spreadsheet"
_MOST_UNPACKED_BYTES = 100_000_000
_SAVE_AS = "save the list as .xlsx, CSV or UTF-8 text"
_OTHER_FORMATS = {
    rb"%PDF-": f"a PDF; {_SAVE_AS}",
    rb"\{\\rtf": f"rich text (RTF); {_SAVE_AS}",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed; unpack it first",
    rb"(?:\xef\xbb\xbf)?\s*<(?i:!doctype|html|table|\?xml)\b": f"a web page or XML; {_SAVE_AS}",
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")


class Linked(str):
    """The target of a cell's link."""

    shown: str
    """The cell's own text, which is often the site's title."""


class Sheet(NamedTuple):
    name: str
    is_hidden: bool
    rows: list[tuple[int, list[str]]]
    """The number and the cells of each row that is not empty."""


def is_workbook(start: bytes, name: str) -> bool:
    """Whether a file is a workbook or text. Raises UsageError if it is neither."""
    for signature, advice in _OTHER_FORMATS.items():
        if re.match(signature, start[:START_BYTES], re.S):
            raise UsageError(f"{name} is {advice}")
    if start.startswith((_ZIP, _OLE)):
        return True
    text = decode(start[:START_BYTES])
    if len(_CONTROL.findall(text)) > 2 + len(text) // 50:
        raise UsageError(f"{name} is not readable as text; {_SAVE_AS}")
    return False


def read_sheets(content: bytes, name: str) -> list[Sheet]:
    is_old = content.startswith(_OLE)
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
            return list(map(_in_rows, xls_sheets(content) if is_old else _packed(content, name)))
    except UsageError:
        raise
    except Exception:  # The readers pass on whatever their ZIP and XML readers raise.
        kind = "a damaged workbook or ZIP file"
        if is_old:
            kind = "a .doc, a damaged .xls or a password-protected Office file"
        raise UsageError(f"{name} is {kind}; {_SAVE_AS}") from None


def _packed(content: bytes, name: str) -> Iterator[CellSheet]:
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        parts, size = package.namelist(), sum(it.file_size for it in package.infolist())
        if size > _MOST_UNPACKED_BYTES:
            unpacked = byte_size(size)
            raise UsageError(f"{name} unpacks to {unpacked}, which is too much; save it as CSV")
        if "xl/workbook.xml" in parts:
            return xlsx_sheets(content)
        if "mimetype" in parts and package.read("mimetype").startswith(_ODS):
            return ods_sheets(content)
    kinds = {
        "word/document.xml": "a Word document",
        "mimetype": "an OpenDocument file but no spreadsheet",
    }
    kind = next((it for part, it in kinds.items() if part in parts), "a ZIP file but no workbook")
    raise UsageError(f"{name} is {kind}; {_SAVE_AS}")


def _in_rows(sheet: CellSheet) -> Sheet:
    rows: dict[int, list[str]] = {}
    for row, column, shown, link in sheet.cells:
        is_web = link.lower().startswith(("http://", "https://"))
        if text := _text_or_link(shown, link) if is_web else shown:
            cells = rows.setdefault(row, [])
            cells += [""] * (column - 1 - len(cells)) + [text]
    width = max(map(len, rows.values()), default=0)
    padded = [(row, cells + [""] * (width - len(cells))) for row, cells in rows.items()]
    return Sheet(sheet.name, sheet.is_hidden, padded)


def _text_or_link(shown: str, link: str) -> str:
    """A cell's text or its link. A shown URL wins, since editing the text keeps the old link."""
    is_cut_short = shown.endswith(("...", "\u2026"))
    is_url = re.match(r"[+-]?(?:https?|ftp)://", shown, re.I) and not is_cut_short
    is_its_host = shown.lower() == link.partition("://")[2].removesuffix("/").lower()
    if is_url or is_its_host:
        return shown
    target = Linked(link)
    target.shown = shown
    return target
