"""What a spider is told."""

import gzip
import socket
import threading

import pytest

from heritrixpy import Spider
from tests.support.spiders import QUICK, Recorder
from tests.support.web import CLOSE, Site, page, redirect, response

CAFE = '<title>\n Café  & "bar" </title><svg><title>icon</title></svg><h1>Menü</h1>'


@pytest.fixture(scope="module")
def tour():
    """One traversal of a site that has something of everything."""
    with Site({}) as other, Site({}) as site:
        outside = (other.url + "d/", "/elsewhere", "mailto:a@a.test")
        inside = ("cafe#top", "cafe", site.url + "d/data", "gone", "broken", "dropped", "moved")
        odd = ("away", "loop", "secret", "refresh", "http://[bad", "javascript:go()", "busy")
        site.pages = {
            "/robots.txt": response("User-agent: *\nDisallow: /d/secret", mime="text/plain"),
            "/d/": page(*inside, *outside, *odd, embeds=["logo"], text='<iframe src="frame">'),
            "/d/cafe": response(
                gzip.compress(CAFE.encode("latin-1")),
                mime="text/html; charset=latin1",
                Content_Encoding="gzip",
            ),
            "/d/data": response("1,2", mime="text/csv"),
            "/d/frame": page("./", "/elsewhere"),
            "/d/broken": response("sorry", 500),
            "/d/busy": response("later", 503),
            "/d/dropped": [CLOSE],
            "/d/moved": redirect("new"),
            "/d/new": response(),
            "/d/away": redirect(other.url + "far"),
            "/d/loop": redirect("loop"),
            "/d/refresh": page(text='<meta http-equiv="refresh" content="0; url=next">'),
            "/d/next": page(),
        }
        spider = Recorder(site.url + "d/", 0, settings=QUICK)
        spider.traverse()
    spider.site, spider.other = site, other
    return spider


def test_each_good_html_page_comes_once_and_after_its_parent(tour):
    assert tour.told("link") == [
        *[("", None), ("cafe", ""), ("frame", "")],
        *[("new", ""), ("next", "refresh"), ("refresh", "")],
    ]
    order = list(tour.pages_by_name)
    assert order[0] == ""
    assert order.index("refresh") < order.index("next")
    assert tour.threads == {threading.current_thread()}


def test_other_types_are_told_apart_and_images_are_only_listed(tour):
    assert tour.told("non-html") == [("data", "")]
    data = tour.pages_by_name["data"]
    assert (data.body, data.content_type, data.title) == (b"1,2", "text/csv", None)
    assert tour.pages_by_name[""].images == [tour.base_url + "logo"]
    assert "/d/logo" not in tour.site.targets


def test_external_link_is_told_for_each_page_and_never_fetched(tour):
    elsewhere = tour.site.url + "elsewhere"
    assert tour.told("external") == sorted(
        [
            *[(elsewhere, ""), (elsewhere, "frame"), ("mailto:a@a.test", "")],
            *[(tour.other.url + "d/", ""), (tour.other.url + "far", "")],
        ]
    )
    assert tour.other.requests == []
    assert "/elsewhere" not in tour.site.targets


def test_bad_links(tour):
    assert tour.told("bad") == [
        (it, "") for it in ("broken", "busy", "gone", "http://[bad", "loop")
    ]
    codes = [tour.pages_by_name[it].response_code for it in ("broken", "busy", "gone")]
    assert codes == [500, 503, 404]
    assert not tour.pages_by_name["gone"].is_valid
    assert tour.pages_by_name["http://[bad"] is None


def test_no_response_is_told_after_retries(tour):
    assert tour.told("io") == [("dropped", "")]
    assert tour.site.targets.count("/d/dropped") >= 3


def test_robots_txt_is_obeyed(tour):
    assert tour.site.targets[0] == "/robots.txt"
    assert "/d/secret" not in tour.site.targets


def test_page_info(tour, capsys):
    cafe = tour.pages_by_name["cafe"]
    assert (cafe.body, cafe.text) == (CAFE.encode("latin-1"), CAFE)
    assert (cafe.title, cafe.tree.findtext(".//h1")) == ('Café & "bar"', "Menü")
    assert (cafe.content_type, cafe.content_length) == ("text/html", len(CAFE))
    assert cafe.headers["Content-ENCODING"] == "gzip"
    assert cafe.is_valid
    assert tour.pages_by_name["frame"].links == [tour.base_url, tour.site.url + "elsewhere"]
    empty = tour.pages_by_name["new"]
    assert (empty.title, empty.links, empty.tree.tag) == (None, [], "html")
    cafe.dump()
    assert f"parent_url: {tour.base_url!r}\n" in capsys.readouterr().out


def test_server_that_is_not_there_is_given_up_with_the_default_settings():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        spider = Recorder(f"http://127.0.0.1:{deaf.getsockname()[1]}/", 0)
        spider.traverse()
    assert spider.calls == [("io", "", None)]


def test_server_that_dies_leaves_no_link_untold(serve):
    def answer(request):
        if request.target == "/":
            return page(*range(8))
        return None if request.target == "/robots.txt" else [CLOSE]

    site = serve(lambda request: answer(request) if len(site.requests) < 3 else [CLOSE])
    spider = Recorder(site.url, 0, settings=QUICK)
    spider.traverse()
    assert spider.told("io") == [(str(number), "") for number in range(8)]


def test_link_that_is_refused_on_one_page_can_be_taken_on_the_next(serve):
    class Choosy(Recorder):
        def should_follow(self, url, parent):
            return not url.endswith("never") and not (url.endswith("b") and parent == site.url)

    site = serve({"/": page("a", "b", "never", embeds=["logo"]), "/a": page("b"), "/b": page()})
    spider = Choosy(site.url, 0, embeds=True)
    spider.traverse()
    assert spider.told("link") == [("", None), ("a", ""), ("b", "a")]
    assert "/never" not in site.targets
    assert "/logo" in site.targets


@pytest.mark.parametrize("settings", [{}, {"scope.rules": []}])
def test_delay_is_kept_and_the_base_may_redirect(serve, settings):
    site = serve({"/old/": redirect("/new/"), "/new/": page("a"), "/new/a": page()})
    pages = list(Spider(site.url + "old/", delay=0.1, settings=settings).pages())
    new = site.url + "new/"
    assert [(it.url, it.parent_url) for it in pages] == [(new, None), (new + "a", new)]
    assert site.requests[-1].time - site.requests[0].time >= 0.1 * (len(site.requests) - 1)


@pytest.mark.parametrize("limit", ["fetch.max-bytes", "extract.max-bytes"])
def test_body_past_a_limit_is_marked(serve, limit):
    site = serve({"/": page("large"), "/large": response("x" * 5000, mime="text/csv")})
    spider = Recorder(site.url, 0, settings={limit: 3000})
    spider.traverse()
    small, large = spider.pages_by_name.values()
    assert (small.is_truncated, large.is_truncated, large.body) == (False, True, b"x" * 3000)
