"""The cells of .xlsx, .xls and .ods files. Each reader is slow to load, and most lists are text."""

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import datetime
from itertools import product
from typing import Any, NamedTuple

_LINK_FORMULA = re.compile(r'(?:of:)?=\s*HYPERLINK\(\s*"([^"]+)"\s*[,;)]', re.I)
_MOST_REPEATED_CELLS = 1_000_000
_TABLE, _TEXT, _STYLE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{it}:1.0}}" for it in ("table", "text", "style")
)
_HREF = "{http://www.w3.org/1999/xlink}href"


class Cell(NamedTuple):
    row: int
    column: int
    """Both count from 1."""
    shown: str
    link: str


class CellSheet(NamedTuple):
    name: str
    is_hidden: bool
    cells: list[Cell]
    """In the order of reading. Empty ones may be left out."""


def _as_shown(value: object) -> str:
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value).strip()


def _formula_link(formula: str) -> str:
    return link[1] if (link := _LINK_FORMULA.match(formula)) else ""


def xlsx_sheets(content: bytes) -> Iterator[CellSheet]:
    from openpyxl import load_workbook

    # Only the full reader knows links, and it gives either formulas or their results.
    formulas, results = load_workbook(io.BytesIO(content)), None
    for sheet in formulas.worksheets:
        cells = []
        # iter_rows would make every empty cell up to the last one that was ever formatted.
        for (row, column), cell in sorted(sheet._cells.items()):
            value, link = cell.value, (cell.hyperlink and cell.hyperlink.target) or ""
            if cell.data_type == "f":
                results = results or load_workbook(io.BytesIO(content), data_only=True)
                result, link = (
                    results[sheet.title].cell(row, column),
                    _formula_link(str(value)) or link,
                )
                # One that was never calculated stands for itself, so that its row is reported.
                if result.value is not None or result.data_type != "n":
                    value = result.value
            cells.append(Cell(row, column, _as_shown(value), link))
        yield CellSheet(sheet.title, sheet.sheet_state != "visible", cells)


def xls_sheets(content: bytes) -> Iterator[CellSheet]:
    import xlrd

    def shown(cell: Any) -> str:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return _as_shown(xlrd.xldate_as_datetime(cell.value, book.datemode))
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return _as_shown(xlrd.error_text_from_code.get(cell.value))
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return str(bool(cell.value))
        return f"{cell.value:.15g}" if cell.ctype == xlrd.XL_CELL_NUMBER else _as_shown(cell.value)

    book = xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), ragged_rows=True)
    for sheet in book.sheets():
        links = {place: it.url_or_path for place, it in sheet.hyperlink_map.items()}
        cells = [
            Cell(row + 1, column + 1, shown(cell), _as_shown(links.get((row, column))))
            for row in range(sheet.nrows)
            for column, cell in enumerate(sheet.row(row))
        ]
        yield CellSheet(sheet.name, bool(sheet.visibility), cells)


def _ods_text(element: Any) -> str:
    breaks = {f"{_TEXT}s": " ", f"{_TEXT}tab": " ", f"{_TEXT}line-break": "\n"}
    inner = (breaks.get(it.tag, "") + _ods_text(it) + (it.tail or "") for it in element)
    return "".join([element.text or "", *inner])


def _ods_cells(table: Any) -> Iterator[Cell]:
    """Rows or cells that are alike are stored once, with a count. A sheet ends in empty ones."""
    row, repeated = 1, 0
    for element in table.iter(f"{_TABLE}table-row"):
        rows, column = int(element.get(f"{_TABLE}number-rows-repeated", 1)), 1
        filled: list[tuple[int, str, str]] = []
        for cell in element:
            columns = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            paragraphs = [it for it in cell if it.tag == f"{_TEXT}p"]  # But not its comment.
            if shown := "\n".join(map(_ods_text, paragraphs)).strip():
                links = (each.get(_HREF, "") for it in paragraphs for each in it.iter(f"{_TEXT}a"))
                link = next(links, "") or _formula_link(cell.get(f"{_TABLE}formula", ""))
                repeated += abs(rows * columns - 1)
                if repeated > _MOST_REPEATED_CELLS:
                    raise ValueError("too many repeated cells")
                filled += [(column + n, shown, link) for n in range(columns)]
            column += columns
        if filled:
            yield from (Cell(number, *it) for number, it in product(range(row, row + rows), filled))
        row += rows


def ods_sheets(content: bytes) -> Iterator[CellSheet]:
    from lxml import etree

    with zipfile.ZipFile(io.BytesIO(content)) as package:
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True)
        document = etree.fromstring(package.read("content.xml"), parser)
    hidden = {
        style.get(f"{_STYLE}name")
        for style in document.iter(f"{_STYLE}style")
        if any(it.get(f"{_TABLE}display") == "false" for it in style)
    }
    for table in document.iter(f"{_TABLE}table"):
        is_hidden = table.get(f"{_TABLE}style-name") in hidden
        yield CellSheet(table.get(f"{_TABLE}name", ""), is_hidden, list(_ods_cells(table)))
