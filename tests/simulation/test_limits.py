"""Past a limit the capture is archived, annotated and counted. Below it, time is linear."""

import gzip
import tracemalloc
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heritrixpy.extract import css
from heritrixpy.http.response import ResponseParser
from heritrixpy.policy import robots
from tests.support.output import check_sound, log, responses
from tests.support.simulation import Web
from tests.support.web import page, response
from tests.unit.extract.test_links import ORIGIN, found

START = ORIGIN + "/"
FIRST = b"<link rel=icon href=data:,><a href=/first>"
SITEMAP = b"<urlset><url><loc>/first</loc></url>"


@pytest.mark.parametrize(
    "answer, annotation",
    [
        (
            response(gzip.compress(FIRST + bytes(10**6)), Content_Encoding="gzip"),
            "extract-too-large",
        ),
        (response(gzip.compress(SITEMAP + b" " * 10**6), mime="a/gzip"), "extract-too-large"),
        (response(FIRST + b"<b '>" * 10_001 + b"<a href=/no>"), "extract-too-deep"),
        (response(FIRST + b"<iframe>" * 9 + b"<a href=/no>"), "extract-too-deep"),
        (response(FIRST + b"".join(b"<a href=x:%d>" % n for n in range(5000))), "dol:4998"),
        (response(FIRST + b"<a href=/%s>" % (b"x" * 8192)), "url-too-long"),
        (
            response(gzip.compress(FIRST * 99, 0)[:999], Content_Encoding="gzip"),
            "extract-unreadable",
        ),
        (response(gzip.compress(SITEMAP * 9, 0)[:99], mime="a/gzip"), "extract-unreadable"),
    ],
    ids=range(8),
)
def test_past_a_limit(tmp_path, answer, annotation):
    web = Web({START: answer})
    run = web.crawl(tmp_path, START, "extract.max-bytes=200000", "extract.max-links=3")
    counts = {problem.cause: problem.urls for problem in run.progress.problems}
    assert counts == {annotation.replace("dol:4998", "too-many-links"): 1, "http-404": 1}
    assert log(tmp_path)[START].annotations == annotation
    assert responses(tmp_path)[START].block == answer
    assert web.urls[2:] == [START + "first"]


@pytest.mark.parametrize("layers, annotation", [(3, "-"), (4, "extract-too-deep")])
@pytest.mark.parametrize("is_declared", [True, False])
def test_layers_of_compression(tmp_path, layers, annotation, is_declared):
    body = SITEMAP
    for _ in range(layers):
        body = gzip.compress(body)
    coding = ", ".join(["gzip"] * layers * is_declared)
    web = Web({START: response(body, mime="a/b", Content_Encoding=coding)})
    web.crawl(tmp_path, START)
    assert log(tmp_path)[START].annotations == annotation
    assert START + "first" in web.urls or layers > 3


def test_robots_txt_past_its_limits(tmp_path):
    text = "User-agent: *\nCrawl-delay: 86400\nDisallow: /a\n" + "#" * robots.MAX_BYTES
    web = Web({START + "robots.txt": response(text + "\nDisallow: /b"), START: page("a", "b")})
    web.crawl(tmp_path, START)
    notes = log(tmp_path)[START + "robots.txt"].annotations
    assert (notes, web.urls[2:]) == ("robots-too-large,crawl-delay-capped:86400", [START + "b"])
    check_sound(tmp_path)


def test_long_urls_are_whole_and_data_urls_are_no_links():
    long = "/" + "x" * 3000
    assert found(f'<img src="data:,{"A" * 11_000_000}" data-src="{long}.png">') == f"E:{long}.png"


def test_lazy_attributes_can_be_chosen(tmp_path):
    web = Web({START: response(FIRST + b"<img data-src=/usual.png zoom-1=/own.png>")})
    web.crawl(tmp_path, START, "extract.lazy-attributes=zoom-*")
    assert web.urls[2:] == [START + "own.png", START + "first"]


def test_import_chain_is_followed_to_a_set_depth(tmp_path):
    def answer(url):
        if url.endswith(".css"):
            return response(f'@import "{len(url)}/s.css";', mime="text/css")
        return url == START and response('<link rel=stylesheet href="//cdn.example/s.css">')

    web = Web(answer)
    web.crawl(tmp_path, START, "scope.max-trans-hops=3")
    sheets = [url.removeprefix("http://cdn.example") for url in web.urls if ".css" in url]
    assert sheets == ["/s.css", "/24/s.css", "/24/27/s.css"]


def test_sitemap_of_the_largest_size():
    entries = b"".join(b"<url><loc>\n /%d </loc></url>" % n for n in range(50_000))
    assert (
        found(gzip.compress(b"<urlset>" + entries, 1), "application/x-gzip").count("M:") == 50_000
    )


def test_large_style_sheet_takes_little_memory():
    sheet = ".a { color: red; margin: 0 1px }\n" * 30_000 + "b { c: url(/d) }"
    tracemalloc.start()
    try:
        assert found(sheet, "text/css") == "E:/d"
        assert tracemalloc.get_traced_memory()[1] < 5 * len(sheet)
    finally:
        tracemalloc.stop()


CSS = [
    *(*"{}\\;\n ", "/*", "*/", '"}N"', "'\\'}'", '@import "N";'),
    *("url(N)", "URL( N} )", "url(/*N)", "url(N\\))", 'url("N}")', 'image-set("N" 1x)'),
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(CSS), max_size=12))
def test_reading_css_by_rules_loses_no_link(pieces):
    sheet = "".join(piece.replace("N", f"n{number}") for number, piece in enumerate(pieces))
    with patch.object(css, "add_css_links", css._add_links):
        whole = found(sheet, "text/css")
    assert set(whole.split()) <= set(found(sheet, "text/css").split())


# Each of these is done in well under a second. In quadratic time it would take an hour.


@pytest.mark.parametrize(
    "mime, start, unit, end",
    [
        ("text/html", "<i data-src='", ".", "{'>"),
        ("text/html", "<i srcset='a", ", ", "'>"),
        ("text/html", "<meta http-equiv=refresh content='1", " ", "'>"),
        *(
            ("text/html", "", unit, "")
            for unit in ("<", "<a ", "<!--", '<a x="', "<script>", "<svg ")
        ),
        *(("text/css", "\\a", unit, "") for unit in ("url(", "/* ")),
        *(("text/xml", "<urlset>", unit, "") for unit in ("<![CDATA[", "&#a")),
    ],
)
def test_hostile_document(mime, start, unit, end):
    found(start + unit * (2_000_000 // len(unit)) + end, mime)
    assert found("<a href=/next>") == "L:/next"


def test_hostile_head():
    parser = ResponseParser()
    parser.feed(b"HTTP/1.1 200 OK\nA: b\n" + b" c\n" * 340_000 + b"\n")
    assert len(parser.headers["a"]) == 680_001


def test_hostile_robots_txt():
    assert robots.parse(b"User-agent: *\nCrawl-delay: " + b"1" * 10**6 + b"x", "a").crawl_delay == 0
    rules = robots.parse(b"User-agent: *\n" + b"Disallow: /*ab\n" * 2000, "a")
    assert rules.forbidding("/" + "a" * 2000) is None
    assert "too many wildcards" in rules.forbidding("/" + "a" * 8000).text
