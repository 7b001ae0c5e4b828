import io
import struct
import tracemalloc
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.documents import compound, docx, relationships, zipped
from tests.support.growth import in_linear_time
from tests.support.links import found
from tests.support.notes import notes

BYTES = "application/octet-stream"
UNREADABLE = ["extract-unreadable"]
LINKED = docx(("hyperlink", "/x"))


@pytest.mark.parametrize(
    "kind, target, links",
    [
        ("hyperlink", "http://a.example/?a&amp;b#c", "L:/?a&b"),
        ("hyperlink", "sub\\annex.docx", "L:/d/sub/annex.docx"),
        ("hyperlink", "www.b.example", "L:http://www.b.example/"),
        ("image", "http://a.example/i.png", "E:/i.png"),
        ("oleObject", "sums.xlsx!Sheet1!R1C1", "L:/d/sums.xlsx"),
        ("image", "NULL", ""),
        ("attachedTemplate", "Normal.dotm", ""),
        ("externalLinkPath", "/home/ann/sums.xlsx", ""),
        *(
            ("hyperlink", local, "")
            for local in ("file:///C:/a", "C:\\a", "\\\\server\\a", "../../C:/a", "/Users/ann/a")
        ),
    ],
)
def test_relationship(kind, target, links):
    assert found(docx((kind, target)), BYTES) == links


@pytest.mark.parametrize("mime", ["application/zip", "application/msword", "text/plain", ""])
def test_the_label_does_not_matter(mime):
    assert found(LINKED, mime) == found(b"\r\n" + LINKED, mime) == "L:/x"


def test_other_parts_and_the_base():
    parts = {
        "ppt/slides/_rels/slide1.xml.rels": relationships(("hyperlink", "x")).encode("utf-16"),
        "docProps/app.xml": "<P><HyperlinkBase>http://a.example/b/</HyperlinkBase></P>",
    }
    assert found(zipped(parts), BYTES) == "L:/b/x"


def _field(*pieces):
    runs = "".join(f"<w:r><w:instrText>{it}</w:instrText></w:r>" for it in pieces)
    return f'<w:fldChar w:fldCharType="begin"/>{runs}<w:fldChar w:fldCharType="end"/>'


@pytest.mark.parametrize(
    "body, links",
    [
        (_field(" HYPER", 'LINK "/a', '?b&amp;c" \\o "tip"') + _field("PAGE"), "L:/a?b&c"),
        (_field('HYPERLINK \\l "_Toc1"'), ""),
        (_field('hyperlink \\o "tip" \\n /bare'), "L:/bare"),
        (_field('INCLUDEPICTURE \\d "/i.png" \\* MERGEFORMAT'), "E:/i.png"),
        (_field('INCLUDEPICTURE "\\\\\\\\server\\\\i.png"'), ""),
        ('<w:fldSimple w:instr="HYPERLINK &quot;/s&quot;"/>', "L:/s"),
        ('<w:t>HYPERLINK "/prose" instrText</w:t>', ""),
    ],
)
def test_field(body, links):
    assert found(docx(body=body), BYTES) == links


def test_workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["a", '=IF(A1,Hyperlink("/f","b"))', '=HYPERLINK("/no/"&A1)'])
    book.active["A1"].hyperlink = "http://a.example/cell"
    book.save(file)
    assert found(file.getvalue(), BYTES) == "L:/cell L:/f"


def test_open_document():
    content = """<d xmlns:x="http://a.example/ns"><a x:href="../near.odt"/><a x:href="#mark"/>
        <image x:href="Pictures/1.png"/><object x:href="./Object 1"/><image x:href="../../i.png"/>
        <cell x:formula='of:=HYPERLINK("/shown/"&amp;[.A1])' x:string-value="http://a.example/s"/>
        </d>"""
    parts = {"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content}
    assert found(zipped(parts, zipfile.ZIP_STORED), BYTES) == "L:/d/near.odt E:/i.png L:/s"
    assert found(zipped(parts), BYTES) == "L:/d/near.odt E:/i.png L:/s"
    assert notes(zipped(parts | {"content.xml": b"\x93encrypted"})) == UNREADABLE


@pytest.mark.parametrize(
    "file, links",
    [
        (
            '<office:document xmlns:office="a:b"><a href="../x"/><image href="i.png"/>'
            "</office:document>",
            "L:/x E:/d/i.png",
        ),
        (
            '<?mso-application progid="Word.Document"?><w:d xmlns:w="a:b"><w:hlink w:dest="/x"/>'
            f"{relationships(('hyperlink', '/r'))}{_field('HYPERLINK /f')}</w:d>",
            "L:/x L:/r L:/f",
        ),
        (
            '<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"><Cell HRef="/x"/>'
            """<Cell Formula='=HYPERLINK("/f")'/></Workbook>""",
            "L:/x L:/f",
        ),
    ],
    ids=range(3),
)
def test_file_saved_as_xml(file, links):
    file = '<?xml version="1.0"?>\n' + file
    assert (found(file, "application/vnd.ms-excel"), notes(file)) == (links, [])
    assert notes(file[:-3]) == UNREADABLE


def test_rich_text():
    rtf = (
        r"{\rtf1\ansicpg1251{\field{\*\fldinst{\b HYPERLINK }{"
        '"/a\r\n'
        r"\'e6\u233?"
        r'"}}{\fldrslt x}}{\field{\*\fldinst HYPERLINK \\l "mark"}}}'
    )
    assert found(rtf, "application/msword") == "L:/a%D0%B6%C3%A9"
    assert (notes(rtf), notes(rtf[:-3])) == ([], UNREADABLE)


def _counted(text):
    return struct.pack("<I", 2 * len(text)) + text.encode("utf-16-le")


FIELD = '\x13 HYPERLINK "/x" \x01\x14words\x15'
MONIKER = bytes.fromhex("e0c9ea79f9bace118c8200aa004ba90b") + _counted("/x\0more")
SLIDE_LINK = b"\0\0\xd3\x0f\4\0\0\0\1\0\0\0\0\0\xba\x0f%b\x10\0\xba\x0f%b"
STREAMS = [
    ("WordDocument", bytes(32) + FIELD.encode()),
    ("WordDocument", bytes(32) + FIELD.encode("utf-16-le")),
    ("Workbook", bytes(32) + MONIKER),
    ("Workbook", b"\x17\x12\0http://a.example/x\x17\1\0t\x42\2\x67\1\x17\x09\0http://no"),
    ("Workbook", b"\x17\2\0/x\x42\1\x67\1\x44\0\0\0\0\x17\5\0label\x42\2\x67\1"),
    ("Workbook", b"\x17\2\1/\0x\0\x44\0\0\0\0\x42\2\x67\1"),
    ("PowerPoint Document", SLIDE_LINK % (_counted("name"), _counted("/x"))),
]


@pytest.mark.parametrize("name, stream", STREAMS, ids=range(len(STREAMS)))
def test_binary_formats(name, stream):
    file = compound(name, stream)
    assert (found(file, BYTES), notes(file)) == ("L:/x", [])
    assert (found(file[:-1000], BYTES), notes(file[:-1000])) == ("L:/x", UNREADABLE)


@pytest.mark.parametrize(
    "file",
    [
        LINKED[:-30],
        LINKED.replace(b"PK\3\4", b"PK\3\5").replace(b"PK\3\5", b"PK\3\4", 1),
        docx(body="<w:instrText>"),
        zipped({"word/document.xml": "<a/>"}, zipfile.ZIP_BZIP2),
        compound("EncryptedPackage", b""),
        compound("WordDocument", b"\xff" * 32),
        compound("Workbook", b"")[:1100],
    ],
    ids=range(7),
)
def test_file_that_cannot_be_read_is_a_gap(file):
    assert notes(file) == UNREADABLE


def test_other_zip_files_are_not_read():
    assert notes(zipped({"data.csv": "1,2"}), max_bytes=50) == []


def test_zip_bomb_is_a_gap_and_costs_little():
    bomb = docx(
        ("hyperlink", "/x"), more={f"word/{n}.xml": "<a>" + " " * 900_000 for n in range(40)}
    )
    tracemalloc.start()
    try:
        assert notes(bomb, max_bytes=1_000_000) == ["extract-too-large"]
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_entity_bomb_is_a_gap():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    part = f'<!DOCTYPE a [<!ENTITY e0 "instrText">{entities}]><a>&e10;</a>'
    assert notes(docx(more={"word/a.xml": part})) == UNREADABLE


@given(st.sampled_from([LINKED, compound(*STREAMS[2])]), st.data())
def test_damage_is_never_an_error(file, data):
    damaged = bytearray(file)
    for _ in range(4):
        damaged[data.draw(st.integers(8, min(len(file), 1400) - 1))] = data.draw(
            st.integers(0, 255)
        )
    assert set(notes(bytes(damaged))) <= {"extract-unreadable", "extract-too-large"}


@pytest.mark.parametrize("unit", [r"\fldinst ", r"\'e9", "\\", r"\\o "])
def test_hostile_rich_text(unit):
    in_linear_time(lambda count: found(r"{\rtf1\fldinst HYPERLINK " + unit * count, BYTES), 50_000)
