"""Past a limit the capture is archived, annotated and counted."""

import gzip

import pytest

from heritrixpy.policy import robots
from tests.support.links import ORIGIN
from tests.support.output import check_sound, log, responses
from tests.support.simulation import Web
from tests.support.web import page, response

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
        (response(FIRST + b"<iframe>" * 9 + b"<a href=/no>"), "extract-too-deep"),
        (response(FIRST + b"".join(b"<a href=x:%d>" % n for n in range(5000))), "dol:4998"),
        (response(FIRST + b"<a href=/%s>" % (b"x" * 8192)), "url-too-long"),
        (
            response(gzip.compress(FIRST * 99, 0)[:999], Content_Encoding="gzip"),
            "extract-unreadable",
        ),
        (response(gzip.compress(SITEMAP * 9, 0)[:99], mime="a/gzip"), "extract-unreadable"),
    ],
    ids=range(7),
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
    body = SITEMAP + b"</urlset>"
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


def test_lazy_attributes_can_be_chosen(tmp_path):
    web = Web({START: response(FIRST + b"<img data-src=/usual.png zoom-1=/own.png>")})
    web.crawl(tmp_path, START, "extract.lazy-attributes=zoom-*", "extract.guess=false")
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
