import io
import itertools
import zlib
from types import SimpleNamespace

import pikepdf
import pytest

from heritrixpy.extract import pdf as extractor
from heritrixpy.extract.document import Document
from heritrixpy.extract.text import read_content
from heritrixpy.model import CrawlURI
from heritrixpy.settings.schema import ExtractSettings
from tests.support.documents import pdf, pdf_link, zipped
from tests.support.links import found
from tests.support.notes import notes

PDF = "application/pdf"
LINKED = pdf(pdf_link("/S/URI/URI(/x)"))


@pytest.mark.parametrize(
    "action, links",
    [
        ("/S/URI/URI(next.html#top)", "L:/d/next.html"),
        ("/S/URI/URI(/café)", "L:/caf%C3%A9"),
        ("/S/URI/URI<FEFF002F00E9>", "L:/%C3%A9"),
        ("/S/URI/URI(www.b.example/x)", "L:http://www.b.example/x"),
        ("/S/URI/URI(example.org)", "L:http://example.org/"),
        ("/S/URI/URI(b.example:81/x)", "L:http://b.example:81/x"),
        ("/S/URI/URI(url('http://a.example/fo'))", "L:/fo"),
        ("/S/URI/URI(data.zip)", "L:/d/data.zip"),
        ("/S/URI/URI(clerk@b.example)", ""),
        ("/S/URI/URI(file:///C:/x.pdf)", ""),
        ("/S/URI/URI(#page=2)", ""),
        ("/S/GoToR/F(../two.pdf)/D[0/Fit]", "L:/two.pdf"),
        ("/S/GoToR/F<</F(OLD.PDF)/UF(new name.pdf)>>", "L:/d/new%20name.pdf"),
        ("/S/GoToR/F<</FS/URL/F(http://a.example/r.pdf)>>", "L:/r.pdf"),
        ("/S/GoToR/F(/C/Reports/x.pdf)", ""),
        ("/S/GoToE/F(outer.pdf)", "L:/d/outer.pdf"),
        ("/S/Launch/F(sums.xls)", "L:/d/sums.xls"),
        (r"/S/Launch/Win<</F(sub\\a.doc)>>", "L:/d/sub/a.doc"),
        (r"/S/Launch/F(C:\\a.doc)", ""),
        ("/S/Launch/F(viewer.exe)", ""),
        ("/S/SubmitForm/F<</FS/URL/F(/post)>>", ""),
        ("/S/JavaScript/JS(app.launchURL('/j', true); getURL('/no' + id))", "L:/j"),
        ("/S/Rendition/R<</S/MR/C<</S/MCD/D<</FS/URL/F(/v.mp4)>>>>>>", "E:/v.mp4"),
        ("/S/GoTo/D[3 0 R/Fit]/Next[<</S/URI/URI(/1)/Next<</S/URI/URI(/2)>>>>]", "L:/1 L:/2"),
    ],
)
def test_action(action, links):
    assert found(pdf(pdf_link(action)), PDF) == links


def test_actions_of_bookmarks_buttons_and_the_document():
    bookmarks = """5 0 obj <</A<</S/URI/URI(/1)>>/First 6 0 R/Next 5 0 R>> endobj
        6 0 obj <</A<</S/GoToR/F(/2)>>/Next 5 0 R>> endobj"""
    button = "<</Subtype/Widget/AA<</U<</S/URI/URI(/3)>>>>>>"
    catalog = "/Outlines<</First 5 0 R>>/OpenAction<</S/URI/URI(/4)>>"
    catalog += "/Names<</JavaScript<</Names[(a)<</S/JavaScript/JS(getURL('/5'))>>]>>>>"
    links = found(pdf(button, catalog, objects=bookmarks), PDF)
    assert sorted(links.split()) == ["L:/1", "L:/2", "L:/3", "L:/4", "L:/5"]


@pytest.mark.parametrize(
    "base, links",
    [("http://a.example/b/i.html", "L:/b/x L:/d/f"), ("file:///C:/", "L:/d/x L:/d/f")],
)
def test_base_is_for_uri_actions_alone(base, links):
    annotations = pdf_link("/S/URI/URI(x)") + pdf_link("/S/GoToR/F(f)")
    assert sorted(found(pdf(annotations, f"/URI<</Base({base})>>"), PDF).split()) == sorted(
        links.split()
    )


def test_urls_in_the_text():
    text = "See http://a.example/1; (www.b.example/2), http://a.example/3_(c). Or me@b.example."
    assert found(pdf(text=text), PDF) == "L:/1 L:http://www.b.example/2 L:/3_(c)"


def test_text_that_shows_the_start_of_its_link_is_no_url():
    link = "<</Subtype/Link/Rect[10 45 90 60]/A<</S/URI/URI(http://a.example/long/path)>>>>"
    assert found(pdf(link, text="http://a.example/lo"), PDF) == "L:/long/path"


@pytest.mark.parametrize("mime", [PDF, "text/html", "application/x-download", ""])
@pytest.mark.parametrize("stray", [b"", b"\xef\xbb\xbf\r\n", b"<b>Notice</b>: " + b"x" * 1500])
def test_stray_bytes_and_wrong_types(stray, mime):
    assert found(stray + LINKED, mime) == "L:/x"
    assert notes(stray + LINKED, mime) == []


def test_text_after_stray_bytes_is_read_for_search():
    body, uri = b"x" * 1500 + pdf(text="Minutes"), CrawlURI("http://a.example/p", b"", "L")
    document = Document(uri, 200, {}, lambda most: body[:most], ExtractSettings())
    assert read_content(document).text == "Minutes"


def test_other_files_with_a_pdf_header():
    assert notes("<p>A PDF starts with %PDF-1.7 and a comment", "text/html") == []
    assert found(zipped({"a.pdf": LINKED}, method=0), "application/zip") == ""


def _saved(**options):
    file = io.BytesIO()
    with pikepdf.open(io.BytesIO(LINKED)) as document:
        document.save(file, object_stream_mode=pikepdf.ObjectStreamMode.generate, **options)
    return file.getvalue()


def test_file_that_takes_too_long_keeps_its_first_links(monkeypatch):
    monkeypatch.setattr(extractor, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    slow = pdf(pdf_link("/S/URI/URI(/x)") * 50, text="http://a.example/text")
    assert (found(slow, PDF), notes(slow, PDF)) == ("L:/x", ["extract-timeout"])


@pytest.mark.skipif(pikepdf.__version__.startswith("9."), reason="it unpacks the whole stream")
def test_stream_that_unpacks_past_the_limit_is_a_gap():
    packed = zlib.compress(b" " * 500_000).hex()
    script = f"""5 0 obj <</Filter[/ASCIIHexDecode/FlateDecode]/Length {len(packed)}>> stream
{packed}\nendstream endobj"""
    file = pdf(pdf_link("/S/JavaScript/JS 5 0 R"), objects=script)
    assert (notes(file, PDF), notes(file, PDF, max_bytes=100_000)) == ([], ["extract-unreadable"])


def test_encryption():
    assert found(_saved(encryption=pikepdf.Encryption(owner="o")), PDF) == "L:/x"
    assert notes(_saved(encryption=pikepdf.Encryption(user="u")), PDF) == ["extract-unreadable"]


def test_file_that_is_cut_short_is_a_gap():
    cut = LINKED[: LINKED.index(b"endstream")]
    assert found(cut, PDF) == "L:/x"
    assert notes(cut, PDF) == notes(_saved()[:-200], PDF) == ["extract-unreadable"]
    assert notes(_saved() + b"9 0 obj <</Subtype/Link", PDF) == ["extract-unreadable"]
    assert notes(_saved() + b"<p>A footer", PDF) == []
    assert notes(LINKED, PDF, max_bytes=99) == ["extract-too-large"]
