"""Search and the batch commands, on jobs that a simulated browser has rendered."""

import json

import pytest

from heritrixpy.captures.pages import Pages
from tests.support.browsers import Browser, scripted
from tests.support.driver import A
from tests.support.inline import command
from tests.support.simulation import Web


async def app(tab):
    name = tab.url.rpartition("/")[2] or "home"
    tab.result.title, tab.result.text = f"Shelf {name}", f"marmalade\n{name}"
    tab.result.routes = ["#/", "#/maps"] if tab.url == A else []
    tab.result.links = {f"{A}one": "L", f"{A}two": "L"} if tab.url == A else {}


@pytest.fixture
def web():
    web = Web({A + it: scripted() for it in ("", "one", "two")})
    Browser(web, app)
    return web


def hits(path, query):
    found = json.loads(command("search", path, query, "--json").stdout)["hits"]
    return sorted((it["url"].removeprefix(A), it["title"]) for it in found if it["boost"])


EVERY_PAGE = [
    ("", "Shelf home"),
    ("#/maps", "Shelf maps"),
    ("one", "Shelf one"),
    ("two", "Shelf two"),
]


def test_search_finds_rendered_text_and_routes(web, tmp_path):
    web.crawl(tmp_path, A)
    assert hits(tmp_path, "marmalade") == EVERY_PAGE
    assert hits(tmp_path, '"marmalade maps"') == [("#/maps", "Shelf maps")]
    assert len(hits(tmp_path, "manuscript")) == 3  # It is in the markup, but was not shown.


def test_a_page_that_is_rendered_after_it_was_indexed(tmp_path):
    web = Web({A: scripted(text=""), f"{A}one": scripted(), f"{A}two": scripted()})
    web.crawl(tmp_path, A)  # There is no browser yet.
    assert hits(tmp_path, "marmalade") == []
    Browser(web, app)
    web.crawl(tmp_path)
    assert hits(tmp_path, "marmalade") == EVERY_PAGE
    assert "pages" not in command("search", tmp_path, "marmalade").stderr


def test_pages_with_the_same_markup_are_no_duplicates(web, tmp_path):
    job, index = tmp_path / "job", tmp_path / "index"
    web.crawl(job, A)
    command("batch", "updatedb", tmp_path / "crawldb", job)
    command("batch", "index", index, tmp_path / "crawldb", job, job)
    command("batch", "dedup", index)
    assert hits(index, "marmalade") == EVERY_PAGE


@pytest.mark.parametrize("robots, links", [("all", [f"{A}one", f"{A}two"]), ("nofollow", [])])
def test_parse_has_the_links_that_only_a_render_found(tmp_path, robots, links):
    web = Web({A: scripted(X_Robots_Tag=robots)})
    Browser(web, app)
    web.crawl(tmp_path, A)
    command("batch", "parse", tmp_path)
    with Pages.reading(tmp_path) as pages:
        assert [it for it in pages.get(A).outlinks if "." not in it.removeprefix(A)] == links


def test_a_merged_segment_keeps_the_renders(web, tmp_path):
    web.crawl(tmp_path / "job", A)
    command("batch", "mergesegs", tmp_path / "merged", tmp_path / "job")
    (merged,) = (tmp_path / "merged").iterdir()
    command("verify", merged)
    found = json.loads(command("search", merged, "marmalade", "--json").stdout)["hits"]
    assert sorted((it["url"].removeprefix(A), it["title"]) for it in found) == EVERY_PAGE
