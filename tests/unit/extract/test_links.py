import gzip

import pytest

from tests.support.links import ORIGIN, found


@pytest.mark.parametrize(
    "html, links",
    [
        ('<A HREF=x#f><a href="x"><a href="#top"><img src=/i>', "L:/d/x E:/i"),
        ('<img SRCSET="/w=8,h=4/a.jpg 800w,/b.jpg 2x, data:a,b 3x">', "E:/w=8,h=4/a.jpg E:/b.jpg"),
        ('<a href="i.php"><base href="/forum/"><base href="/no/">', "L:/forum/i.php"),
        ("<meta http-equiv=Refresh content=\"0;url='/a'\">", "R:/a"),
        ('<meta http-equiv=refresh content="0; URL=\n/a">', "R:/a"),
        ('<style><!-- @import "a.css"; @import url( b.css ); --></style>', "E:/d/a.css E:/d/b.css"),
        (
            '<img data-src="/a.jpg" data-full-src="/b.jpg" data-lazy-srcset="/c.jpg 2x">',
            "E:/a.jpg E:/b.jpg E:/c.jpg",
        ),
        ('<a href="?a=1&amp;b=2&copy=3">', "L:/d/p?a=1&b=2&copy=3"),
        (
            '<p style="background: url(/b)"><link rel=stylesheet href=/s><link rel=next href=/n>',
            "E:/b E:/s L:/n",
        ),
        ("<iframe src=/f><a href=/in></iframe></html><a href=/after>", "E:/f L:/in L:/after"),
        ("<div>" * 3000 + "<a href=/deep>", "L:/deep"),
        ("<form action=/get></form><form method=POST action=/post></form>", "L:/get"),
        ("<a href=\"javascript:window.open('/w')\"><!-- <a href=/no> -->", "X:/w"),
        ("<script>i.src = '/i.png?a=1&#38;b=2'</script>", "X:/i.png?a=1&b=2"),
        (b"<meta charset=windows-1252><a href='/\xe9?q=\xe9'>", "L:/%C3%A9?q=%E9"),
        (b"<meta charset=shift_jis>\x81\x20\xff <a href=/on>", "L:/on"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_html(html, links):
    assert found(html) == links


@pytest.mark.parametrize("mime, links", [("text/xml", "L:/x"), ("", "L:/x"), ("text/plain", "")])
def test_xhtml_that_is_served_as_plain_xml(mime, links):
    page = '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><a href="/x"/></html>'
    assert found(page, mime) == links


def test_css():
    css = r'a { b: URL(\61.png); c: image-set("b.png" 1x); d: "no.png" } /* url(no) */'
    assert found(css, "text/css") == "E:/d/a.png E:/d/b.png"


def test_style_sheet_in_a_legacy_encoding():
    css = b'@charset "latin1"; a { b: url(/\xe9?\xe9) }'
    assert found(css, "text/css") == "E:/%C3%A9?%E9"
    assert found(b"\xef\xbb\xbfa { b: url(/\xc3\xa9) }", "text/css; charset=latin1") == "E:/%C3%A9"


def test_headers():
    link = '</s.css>; rel="preload", </n>; rel=next, <//cdn>; rel=preconnect'
    assert found("", status=301, location="/l\xc3\xa9", refresh="1; url=/r", link=link) == (
        "R:/l%C3%A9 R:/r E:/s.css L:/n"
    )


def test_script_guesses_are_cautious():
    noise = (
        'require("./ReactElement"); "gtm.start"; "11/10/2024"; "text/html"; "Node.js"; "/a/" + b;'
    )
    assert found(noise + 'x = base + "/y.png"', "text/javascript") == ""
    script = 'import a from "./m.js"; b = "img/c.png"'
    assert found(script, "text/javascript", hops="E", via=ORIGIN + "/") == "E:/d/m.js X:/img/c.png"
    data = r'{"a": "\/i.jpg", "b": "<a href=\"who/knows.html\"><img src=\"/j.png\">"}'
    assert found(data, "application/json") == "X:/j.png X:/i.jpg"


SITEMAP = (
    f"\n<?xml version='1.0'?><urlset><url><loc> <![CDATA[{ORIGIN}/a?b&c]]> </loc></url>".encode()
)


@pytest.mark.parametrize(
    "body, links",
    [
        (SITEMAP, "M:/a?b&c"),
        (gzip.compress(gzip.compress(SITEMAP)) + b"junk", "M:/a?b&c"),
        (gzip.compress(SITEMAP)[:-8] + bytes(8), "M:/a?b&c"),
        (gzip.compress(SITEMAP[:50]) + gzip.compress(SITEMAP[50:]), "M:/a?b&c"),
        (
            '<rss><item><link>/i?a&b</link><enclosure url="/e?a&amp;b"/></item></rss>',
            "L:/i?a&b E:/e?a&b",
        ),
        (
            '<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="/e"/></entry></feed>',
            "L:/e",
        ),
        (
            '<!DOCTYPE rss [<!ENTITY x SYSTEM "file:///etc/hostname">]><rss><link>/&x;</link></rss>',
            "L:/&x;",
        ),
    ],
    ids=range(7),
)
def test_sitemaps_and_feeds(body, links):
    assert found(body, "application/octet-stream") == links


@pytest.mark.parametrize(
    "body",
    [
        b"<br><b>Notice</b>: undefined index" + SITEMAP,
        SITEMAP.replace(b"?><", b"?><!--" + b"x" * 9000 + b"--><"),
        SITEMAP.decode().encode("utf-16"),
    ],
    ids=range(3),
)
def test_sitemap_whose_root_is_hard_to_see(body):
    assert found(body, "text/xml") == "M:/a?b&c"


def test_pdf():
    pdf = b"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]/Annots[4 0 R]>> endobj
4 0 obj <</Type/Annot/Subtype/Link/Rect[0 0 9 9]/A<</S/URI/URI(http://a.example/x)>>>> endobj
trailer <</Root 1 0 R>>"""
    assert found(pdf, "application/pdf") == "L:/x"
    assert found(pdf[:20], "application/pdf") == ""
