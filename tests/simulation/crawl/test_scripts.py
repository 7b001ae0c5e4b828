"""Crawls of sites whose scripts name files: their bases, and when guessing stops."""

import re

import pytest

from tests.support.simulation import Web
from tests.support.web import page, response

A = "http://a.example"


def crawl(path, site, seed="/"):
    web = Web(lambda url: site(url.removeprefix(A)), 0.05)
    assert web.crawl(path, A + seed, "politeness.delay-seconds=0").progress.queued == 0
    return {url.removeprefix(A) for url in web.urls} - {"/robots.txt", "/favicon.ico"}


def script(source):
    return response(source, mime="text/javascript")


def pictures(directory, count):
    return "show(" + ",".join(f'"{directory}/{n}.png"' for n in range(count)) + ")"


def count(fetched, part):
    return sum(part in target for target in fetched)


def test_base_and_import_map_reach_through_redirects_and_imports(tmp_path):
    site = {
        "/": response(
            """<base href="/app/"><script type=importmap>{"imports": {"ui/": "/lib/ui/"}}</script>
            <script type=module src="/latest.js"></script>"""
        ),
        "/latest.js": response("", 302, location="/v2/main.js"),
        "/v2/main.js": script('import "./list.js"'),
        "/v2/list.js": script('import "ui/grid.js"; fetch("data/all.json")'),
        "/app/data/all.json": response('[{"image": "i/1.png"}]', mime="application/json"),
        "/lib/ui/grid.js": script(""),
        "/app/i/1.png": page(),
    }
    assert {it for it in crawl(tmp_path, site.get) if "sitemap" not in it} == set(site)


def test_seed_that_redirects_by_script_brings_the_new_directory(tmp_path):
    site = {"/a/": response("<script>location.href = '/b/'</script>"), "/b/": page("more")}
    assert "/b/more" in crawl(tmp_path, site.get, "/a/")


@pytest.mark.parametrize("is_inline", [False, True])
def test_one_script_that_is_wrong_does_not_silence_another(tmp_path, is_inline):
    wrong, right = "old." + pictures("/wrong", 100), pictures("/right", 100)
    tags = f"<script>{wrong}</script><script>{right}</script>"
    site = {
        "/": response(tags) if is_inline else page(embeds=["1.js", "2.js"]),
        "/1.js": script(wrong),
        "/2.js": script(right),
    }
    fetched = crawl(tmp_path, lambda it: page() if "/right/" in it else site.get(it))
    assert count(fetched, "/right/") == 100
    assert 20 <= count(fetched, "/wrong/") < 25


@pytest.mark.parametrize("are_alike, most", [(True, 65), (False, 305)])
def test_inline_scripts_of_many_pages_share_an_allowance(tmp_path, are_alike, most):
    def site(target):
        if target == "/":
            return page(*(f"/p{n}" for n in range(60)), "/last")
        if number := re.fullmatch(r"/p(\d+)", target):
            name = "" if are_alike else "".join(chr(97 + int(it)) for it in number[1])
            return response(f"<script>{name}{pictures(f'/wrong/{number[1]}', 10)}</script>")
        if target == "/last":
            return page(embeds=["/app.js"])
        return script(pictures("/late", 3)) if target == "/app.js" else None

    fetched = crawl(tmp_path, site)
    assert 20 < count(fetched, "/wrong/") < most
    assert count(fetched, "/late/") == 3
