"""sitemap and check-links."""

import json

import lxml.html
import pytest
from lxml import etree

from tests.support.inline import command
from tests.support.web import CLOSE, page, redirect, response

TITLE = '</a><script>alert("&")</script>'
QUICK = ("--delay=0", "--set=retry.delay-seconds=0.01")


@pytest.fixture
def site(serve):
    return serve(
        {
            "/": page("a?x=1&y=2", "data", "gone", "/moved", text="<title>Home</title>"),
            "/a?x=1&y=2": page("b", "gone", text=f"<title>{TITLE}</title>"),
            "/b": response("untitled", Last_Modified="Mon, 18 Jan 2027 08:00:00 GMT"),
            "/data": response("1,2", mime="text/csv"),
            "/moved": redirect("b"),
        }
    )


def test_sitemap_nests_pages_and_escapes_titles(site):
    done = command("sitemap", site.url, *QUICK)
    tree = lxml.html.fromstring(done.output)
    depths = {it.text: len(it.xpath("ancestor::li")) for it in tree.iter("a")}
    assert depths.pop(site.url + "b") in (2, 3)  # The redirect and the page race for it.
    assert depths == {"Home": 1, TITLE: 2}
    assert not tree.xpath("//script")
    assert f"Left out {site.url}gone: it answered 404\n" in done.stderr


def test_sitemap_xml(site):
    root = etree.fromstring(command("sitemap", "--xml", site.url, *QUICK).output)
    assert root.tag == "{http://www.sitemaps.org/schemas/sitemap/0.9}urlset"
    assert {it.findtext("{*}loc"): it.findtext("{*}lastmod") for it in root} == {
        site.url: None,
        site.url + "a?x=1&y=2": None,
        site.url + "b": "2027-01-18",
    }


def test_sitemap_of_nothing_says_why(serve):
    site = serve({"/robots.txt": response("User-agent: *\nDisallow: /", mime="text/plain")})
    done = command("sitemap", site.url, *QUICK, status=1)
    assert done.stdout == ""
    assert "robots.txt, line 2" in done.stderr


def test_check_links_lists_each_broken_link_with_every_page_that_holds_it(serve):
    links = (
        "a",
        "gone",
        "moved",
        "ring1",
        "self",
        "odd",
        "dropped",
        "http://[\x1b",
        "mailto:a@a.test",
    )
    site = serve(
        {
            "/": page(*links, text='<link rel="stylesheet" href="style">'),
            "/a": page("gone#end", "b", embeds=["logo"]),
            "/b": page(text='<meta http-equiv="refresh" content="0; url=stale">'),
            "/style": response("p { background: url(paper) }", mime="text/css"),
            "/moved": redirect("lost"),
            "/self": redirect("self"),
            "/odd": redirect("http://[bad"),
            "/dropped": [CLOSE],
            **{f"/ring{n}": redirect(f"ring{n % 3 + 1}") for n in (1, 2, 3)},
        }
    )
    said = command("check-links", "--json", site.url, *QUICK, status=1).stdout
    rows = json.loads(said.replace(site.url, "/"))
    broken = {it["url"]: (it["problem"], it["pages"]) for it in rows}
    assert broken.pop("/dropped")[1] == ["/"]
    assert broken == {
        "/gone": ("404", ["/", "/a"]),
        "/logo": ("404", ["/a"]),
        "/stale": ("404", ["/b"]),
        "/paper": ("404", ["/style"]),
        "/moved": ("404 at /lost", ["/"]),
        "/ring1": ("endless redirect", ["/"]),
        "/self": ("endless redirect", ["/"]),
        "/odd": ("bad redirect", ["/"]),
        "http://[\x1b": ("malformed", ["/"]),
    }


def test_check_links_as_text_and_on_a_sound_site(site):
    url = site.url
    done = command("check-links", url, *QUICK, status=1)
    assert done.stdout == f"{url}gone (404)\n    on {url}\n    on {url}a?x=1&y=2\n"
    site.pages["/gone"] = page()
    assert command("check-links", url, *QUICK).stdout == ""


@pytest.mark.parametrize("name", ["sitemap", "check-links"])
def test_wrong_usage(site, name):
    assert "cannot start" in command(name, "http://[bad", status=2).stderr
    assert "max-hops" in command(name, site.url, "--set=scope.max-hop=1", status=2).stderr


@pytest.mark.parametrize("name", ["sitemap", "check-links"])
def test_seed_marked_nofollow_fails_and_says_why(serve, name):
    nofollow = '<meta name="robots" content="nofollow">'
    site = serve({"/": page("a", text=nofollow), "/a": page()})
    said = command(name, site.url, *QUICK, status=1).stderr
    assert f"{site.url} led nowhere: {site.url}a is not followed" in said
    assert "robots.obey-meta" in said
    command(name, site.url, *QUICK, "--set=robots.obey-meta=false")


@pytest.mark.parametrize("name", ["sitemap", "check-links"])
def test_seed_with_one_link_that_is_not_followed_succeeds(serve, name):
    more = '<a rel="nofollow" href="b">b</a>'
    site = serve({"/": page("a", "x/" * 40, "http://outside.test/", text=more), "/a": page()})
    site.pages["/b"] = page()
    assert "led nowhere" not in command(name, site.url, *QUICK).stderr
