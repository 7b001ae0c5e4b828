"""The workbooks of LibreOffice and of older releases of Excel."""

import io
import zipfile
from pathlib import Path

import pytest

from heritrixpy.seeds.parse import parse_file
from heritrixpy.seeds.workbooks import read_sheets
from heritrixpy.util.errors import UsageError

SPACES = " ".join(
    f'xmlns:{short}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for short, name in {"o": "office", "t": "table", "x": "text", "s": "style"}.items()
)


def ods(tables):
    hidden = '<s:style s:name="h"><s:table-properties t:display="false"/></s:style>'
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as package:
        package.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        root = f'<o:document-content {SPACES} xmlns:l="http://www.w3.org/1999/xlink">'
        package.writestr("content.xml", f"{root}{hidden}{tables}</o:document-content>")
    return content.getvalue()


def row(*cells, times=1):
    return f'<t:table-row t:number-rows-repeated="{times}">{"".join(cells)}</t:table-row>'


def cell(text, times=1, more=""):
    inner = f"{more}<x:p>{text}</x:p>" if text else ""
    return f'<t:table-cell t:number-columns-repeated="{times}">{inner}</t:table-cell>'


def test_xls():
    content = (Path(__file__).parent / "sites.xls").read_bytes()
    assert read_sheets(content, "f")[0].rows[1] == (
        2,
        ["Café", "http://town.test/", "2", "2024-05-06"],
    )
    found = parse_file(content, "f")
    assert found.lines() == ["http://town.test/", "http://library.test"]
    assert found.problems[1] == "f, sheet Drafts, row 1: the whole sheet is hidden: Drafts"


def test_ods():
    comment = "<o:annotation><x:p>http://comment.test/</x:p></o:annotation>"
    rows = [
        row(cell("", 2), cell("http://a.test/", more=comment), cell("", 16000)),
        row(cell(""), times=5),
        row(cell("Old<x:s/>Town", 2), cell('<x:a l:href="http://b.test/">B</x:a>'), times=2),
        row(cell("", 16384), times=1_000_000),
    ]
    hidden = f'<t:table t:name="H" t:style-name="h">{row(cell("c.test"))}</t:table>'
    shown, other = read_sheets(ods(f'<t:table t:name="S">{"".join(rows)}</t:table>{hidden}'), "f")
    linked = ["Old Town", "Old Town", "http://b.test/"]
    assert shown == ("S", False, [(1, ["", "", "http://a.test/"]), (7, linked), (8, linked)])
    assert other.is_hidden


def test_a_small_ods_cannot_fill_the_memory():
    with pytest.raises(UsageError, match="damaged"):
        read_sheets(ods(f"<t:table>{row(cell('a', 16384), times=1_000_000)}</t:table>"), "f")
