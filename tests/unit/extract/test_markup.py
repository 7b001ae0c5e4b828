"""Links that only a browser's reading of the markup shows, and files as they are embedded."""

from unittest.mock import patch

import pytest
from selectolax.lexbor import SelectolaxError

from heritrixpy.extract import dom
from heritrixpy.extract.forms import fill
from heritrixpy.model import Destination, Embedding
from tests.support.links import ORIGIN, found


@pytest.mark.parametrize(
    "html, links",
    [
        (
            "<p data-big=/b.jpg data-x='c/d.webp?w=1' data-doc=e.pdf>",
            "X:/b.jpg X:/d/c/d.webp?w=1 X:/d/e.pdf",
        ),
        ("<p data-set='/a.png 1x, /b.png 2x' data-s='url(/c)'>", "X:/a.png X:/b.png E:/c"),
        (f"<table><tr data-href=/row/5 data-to={ORIGIN}/6>", "X:/row/5 X:/6"),
        ("<p data-f='/my files/a b.pdf'>", "X:/my%20files/a%20b.pdf"),
        ("<p data-url=https://b.example/story>", "L:https://b.example/story"),
        ("<p data-slot=/123/news data-delete-url=/rm/1 data-track=https://b.example/t>", ""),
        (
            "<p data-l='/a.jpg, /b.jpg' data-m=c.png|e.png>",
            "X:/a.jpg X:/b.jpg X:/d/c.png X:/d/e.png",
        ),
        ("<p data-l=/l_a.png,w_9/b.jpg>", "X:/l_a.png,w_9/b.jpg"),
        (
            "<p data-o=%7B%22v%22%3A%22%2Fm.mp4%22%7D data-t='See <img src=/a.png>'>",
            "X:/m.mp4 X:/a.png",
        ),
        ("<img ng-src=/a.png zoomfile=/b.png :src=c.png v-bind:src=e.png>", "X:/a.png X:/b.png"),
        ("<meta property=og:image:secure_url content=/a>", "L:/a"),
        ("<img src=/{id}.png><a href=/%7B%7Ba%7D%7D><a href=/%%B%%><a href=*|C|*>", ""),
        ("<img src=/{A1}.png><p data-x=a@2x.png data-y=me@b.org>", "E:/%7BA1%7D.png X:/d/a@2x.png"),
        ("<svg><base href=/no/ /></svg><base href=/b/><img src=a>", "E:/b/a"),
        (
            "<select onchange='location=this.value'><option value=0><option value=m/2></select>"
            "<select onchange='location=root+this.value'><option value=n/3>",
            "X:/d/m/2",
        ),
        ("<a href=/a?k={keyword}><a href=/%7Bb%7D>", "L:/a?k={keyword} L:/%7Bb%7D"),
        ("<p data-v=1.5 data-d=1/2/2020 data-t=text/html data-lib=Node.js data-q=.a.css>", ""),
        ("<p data-h=www.b.example/a.png data-u='/i/{id}.png' data-e=x%2Fa.png data-alt=a.jpg>", ""),
        ("""<p data-o='{"v": "\\/m.mp4"}'>""", "X:/m.mp4"),
        ("<my-player src=/v.mp4 poster=/p.jpg>", "X:/v.mp4 X:/p.jpg"),
        ("<select><option value=a.html><option value=/b/><option value=3.5>", "X:/d/a.html X:/b/"),
        ("<option value=Europe/Oslo><option value=//b.example/>", "L:http://b.example/"),
        ("<svg><feImage href=/a /><g mask='url(/b#m)' fill='url(#c)'/>", "E:/a E:/b"),
        ("<svg><textPath xlink:href=/a#p /><pattern href=/b /><use href=#c />", "E:/a E:/b"),
        ("<svg><image><set attributeName=href to=/a /></image>", "E:/a"),
        ("<svg><style><![CDATA[a{b:url(/a)}]]></style><script href=/b /></svg>", "E:/a E:/b"),
        ("<noscript><iframe src=/a></noscript>" * 5 + "<img src=/b>", "E:/a E:/b"),
        (
            "<table><a href=/a><tr><b><td><img src=/b></b></table></body><img src=/c>",
            "L:/a E:/b E:/c",
        ),
        ("<template><img src=/a><img src='/${b}'><template><img src=/c>", "E:/a E:/c"),
        ("<a href='/{{a}}'><p style='b:url(/{{c}})'><a href='/?q={\"d\":1}'>", "L:/?q={%22d%22:1}"),
        ("<b>" * 20_000 + "<a href=/deep>", "L:/deep"),
    ],
    ids=lambda value: value[:30],
)
def test_html(html, links):
    assert found(html) == links


@pytest.mark.parametrize(
    "row", ["<div><a href=/a>b</a>", "<UL><li style=b:url(/a)>", "<b id=1></x><img src=/a>"]
)
def test_a_page_that_never_ends_its_elements_is_flattened_and_keeps_its_links(row):
    page = "</div>" * 20_000 + row * 20_000 + "<a href=/end>"
    assert dom.nests_too_deep(page.encode())
    assert [link[2:] for link in found(page).split()] == ["/a", "/end"]
    assert not dom.parse(dom.flattened(page)).css("body > * > * > *")


def test_a_long_page_that_ends_its_elements_is_not_flattened():
    assert not dom.nests_too_deep(b"<div><ul><li>a<li><b>b</b></ul></div>" * 20_000)


def test_an_empty_script_in_xhtml_ends_where_it_begins():
    page = "<html><script src='/a/b.js'/><title/><body><a href='/c'/></body></html>"
    assert found(page, "application/xhtml+xml") == "E:/a/b.js L:/c"


@pytest.mark.parametrize("mime", ["image/svg+xml", "text/plain", "text/xml", ""])
def test_svg_file(mime):
    svg = """<?xml version="1.0"?><?xml-stylesheet href="/a.css"?>
    <!DOCTYPE svg [<!ENTITY dir "/in">]>
    <s:svg xmlns:s="http://www.w3.org/2000/svg" xmlns:l="http://www.w3.org/1999/xlink">
    <s:feImage l:href="&dir;/b?c&amp;d"/><s:g style="fill:url(/e#f)" marker-end="url(/g#h)"/>
    <s:style>@import "/i";</s:style><s:a l:href="/j"/>
    <s:foreignObject><img xmlns="http://www.w3.org/1999/xhtml" src="/k"/></s:foreignObject>
    </s:svg>"""
    assert found(svg, mime) == "E:/a.css E:/in/b?c&d E:/e E:/g E:/i L:/j E:/k"


@pytest.mark.parametrize(
    "body, mime, links",
    [
        (b"a{b:url(/\xe6)}", "text/html", "E:/%D0%B6"),
        (b"a{b:url(/\xe6)}", "text/css; charset=latin1", "E:/%C3%A6"),
        (b'@charset "latin1";a{b:url(/\xe6)}', "", "E:/%C3%A6"),
        (b"<!-- a{b:url(/c)} -->", "text/html", "E:/c"),
        (b"<!-- Not found --><a href=/home>url(/no)</a>", "text/html", "L:/home"),
    ],
)
def test_style_sheet_as_it_is_embedded(body, mime, links):
    assert found(body, mime, hops="E", embedding=Embedding(Destination.STYLE, "cp1251")) == links


@pytest.mark.parametrize("hops, links", [("", "E:/d/i"), ("LR", "E:/d/i"), ("LE", ""), ("P", "")])
def test_error_page_has_embeds_if_a_visitor_sees_it(hops, links):
    assert found("<img src=i><a href=l>", status=404, hops=hops) == links


@pytest.mark.parametrize("hops, links", [("LE", "E:/d/i"), ("RER", "E:/d/i"), ("LEE", "")])
def test_error_page_in_a_frame_has_embeds_unless_it_nests(hops, links):
    frame = Embedding(Destination.FRAME, "")
    assert found("<img src=i>", status=404, hops=hops, embedding=frame) == links


def test_an_option_may_be_only_a_query():
    (link,) = found("<option value=?year=2020><option value=?><p data-q=?a=b>").split()
    assert link.startswith("X:/d/")
    assert link.endswith("?year=2020")


def test_a_parser_that_runs_out_of_memory_says_so():
    with patch.object(dom, "Tree", side_effect=SelectolaxError), pytest.raises(MemoryError):
        dom.parse("<p>")


def test_outside_a_worker_a_tree_grows_no_faster_than_its_markup():
    markup = "".join(f"<p><b id={number}></p>" for number in range(2000))
    assert len(dom.parse_start(markup).css("*")) < 5000
    assert len(dom.parse_start("<br>" * 100_000).css("br")) == 30_000


def test_a_form_between_table_rows_has_the_controls_that_follow():
    page = b"<table><form action=/in><tr><td><input name=t value=1><input type=password name=p>"
    assert fill(page, "text/html", ORIGIN + "/", {"p": "x"}) == (ORIGIN + "/in", b"t=1&p=x")


@pytest.mark.parametrize(
    "item",
    [
        "<tr><td background=/{0}.png><a href=/{0}>x</a>",
        "<p><script>x = '<p><b>'</script><!-- <li><img src=/no> --><img src=/{0}.png><a href=/{0}>",
    ],
)
def test_a_page_that_is_parsed_in_parts_has_the_same_links(monkeypatch, item):
    markup = "<base href=/d/><table>" + "".join(map(item.format, range(40))) + "<a href=last>"
    whole = found(markup)
    monkeypatch.setattr(dom, "PART_SIZE", 130)
    assert len(list(dom.parts(markup))) > 10
    assert sorted(found(markup).split()) == sorted(whole.split())
    assert len(whole.split()) == 81


def test_fonts_that_are_left_open_are_not_copied_into_every_paragraph():
    page = "".join(f"<p><FONT color=#{number:06}>a" for number in range(2500)) + "<img src=/a>"
    assert dom.nests_too_deep(page.encode())
    assert len(dom.parse(dom.flattened(page)).css("*")) < 6000
    assert found(page) == "E:/a"
    assert not dom.nests_too_deep(b"<p><font size=1>a</font>" * 2500)
