"""The scope as people mean it: www., redirects to a profile, nested embeds and sitemaps."""

import gzip

import pytest

from heritrixpy.job.directory import Job
from heritrixpy.reports.why import why
from tests.support import scope_sites
from tests.support.scope_sites import WWW, A, B, index, sheet, sitemap, text
from tests.support.simulation import Web
from tests.support.web import page, redirect, response

QUICK = "politeness.delay-seconds=0"


def fetched(tmp_path, pages, *arguments):
    web = Web(pages)
    web.crawl(tmp_path, *arguments, QUICK)
    urls = [url for url in web.urls if not url.endswith(("/robots.txt", "/favicon.ico"))]
    assert len(urls) == len(set(urls))
    return set(urls)


@pytest.mark.parametrize("own, other", [(A, WWW), (WWW, A)])
def test_seed_covers_its_host_with_and_without_www(tmp_path, own, other):
    pages = {
        own + "d/": page(*(other + it for it in ("d/1", "d/old/1", "e")), "//sub.a.example/d/"),
        other + "d/1": page("2"),
    }
    urls = fetched(tmp_path, pages, own + "d/", f"-{own}d/old/")
    assert urls == {own + "d/", other + "d/1", other + "d/2"}


def test_other_name_can_be_excluded_and_brings_no_subdomains(tmp_path):
    pages = {A: page(WWW + "1"), "http://www.b.example/": page(B + "1", "//sub.b.example/")}
    urls = fetched(tmp_path, pages, A, "-www.a.example", "www.b.example")
    assert urls == {*pages, B + "1"}


@pytest.mark.parametrize(
    "seed, chain, inside, outside",
    [
        (A, ["choir"], ["choir/photos", "choir?tab=2"], ["choirs", "other", ""]),
        (A, ["the.choir"], ["the.choir/1"], ["other"]),
        (A, ["groups/choir?ref=a"], ["groups/choir/1"], ["groups/other"]),
        (A, ["@choir/videos"], ["@choir/about"], ["@other"]),
        (A, ["profile.php?id=12"], ["profile.php?id=12&tab=2"], ["profile.php?id=123", "other"]),
        (A, ["choir", "choir/"], ["choir/1"], ["other"]),
        (A, ["choir", "signin.php"], ["choir/1"], ["other"]),
        (A, ["choir", "?next=choir"], ["choir/1"], ["other"]),
        (A + "choir", ["choir"], ["choir/1"], ["other"]),
        ("http://choir.b.example/", ["choir/posts"], ["choir/1"], ["other"]),
        (B + "choir/", ["choir"], ["choir/1"], ["other"]),
        (A, ["?user=choir"], ["?user=choir&tab=2"], ["?user=other", "other"]),
        ("http://choir.pl/", ["choir.pl"], ["choir.pl/1"], ["other"]),
        ("http://choir.test/", ["choir.html"], ["choir.html?page=2"], ["other.html"]),
        ("http://b.choir.test/", ["choir"], ["choir/1"], ["other"]),
        *((A, [name], [f"{name}/1"], ["other"]) for name in ("st.marys", "st_anne", "fc-koln")),
        (A, ["watch?v=abc"], ["watch?v=abc&t=1"], ["watch?v=def"]),
        (B + "choir/", ["login/?next=x", ""], ["choir/1"], ["other"]),
        (B + "choir/", ["?next=/choir/"], ["choir/1"], ["other"]),
        # These sites have moved.
        (A, ["login/?next=/", ""], ["other"], []),
        (A, [""], ["other"], []),
        (A, ["home"], ["other"], []),
        (A, ["en-gb"], ["other"], []),
        (A, ["index.php?page=1"], ["other"], []),
        (A, ["wiki/Main_Page"], ["wiki/other"], ["other"]),
        (A, ["town/news.html"], ["town/other"], ["other"]),
        (A + "town/news", ["town/news"], ["town/other"], ["other"]),
        ("http://b.test/", ["residents"], ["other"], []),
    ],
)
def test_seed_that_redirects_takes_in_a_profile_or_a_moved_site(
    tmp_path, seed, chain, inside, outside
):
    chain, inside, outside = ([B + it for it in each] for each in (chain, inside, outside))
    pages = dict(zip([seed, *chain], [*map(redirect, chain), page(*inside, *outside)], strict=True))
    assert fetched(tmp_path, pages, seed) == {seed, *chain, *inside}


def test_summary_names_the_setting_if_a_profile_may_be_a_site_that_moved(tmp_path):
    web = Web({A: redirect(B + "residents"), B + "residents": page("/residents/1", "/bins")})
    web.pages |= {B + "residents/1": page(), B + "bins": page()}
    progress = web.crawl(tmp_path, A).progress
    (problem,) = progress.problems
    assert problem.example == B + "bins"
    assert f"add {B} to scope.include" in problem.advice
    assert not progress.dead_ends
    assert not web.crawl(tmp_path, f"scope.include={B}").progress.problems
    assert B + "bins" in web.urls


def test_seed_index_of_any_name_gets_a_sitemap_that_robots_txt_names_too(tmp_path):
    seed = A + "m/list.php?x=1"
    web = Web({seed: index(A + "a.xml"), A + "a.xml": sitemap(A + "1")})
    web.pages[A + "robots.txt"] = text(f"Sitemap: {A}a.xml")
    web.crawl(tmp_path, seed)
    assert web.urls.count(A + "1") == 1


def test_member_with_a_host_of_its_own_gets_all_of_it(tmp_path):
    own = "http://a.blogs.test/"
    pages = {A: redirect(own + "news"), own + "news": page("/1", "//other.blogs.test/")}
    assert fetched(tmp_path, pages, A) == {*pages, own + "1"}


def test_script_that_redirects_to_a_profile_counts_as_a_redirect(tmp_path):
    pages = {
        A: response(f'<script>location.href = "{B}choir"</script>'),
        B + "choir": page("/other", "/choir/1"),
    }
    assert fetched(tmp_path, pages, A) == {*pages, B + "choir/1"}


def test_profile_comes_without_the_sitemaps_of_its_platform(tmp_path):
    pages = {
        A: response('<meta http-equiv="refresh" content="0; url=//b.example/choir">'),
        B + "robots.txt": text(f"Sitemap: {B}all.xml"),
        B + "choir": page("/other", "//www.b.example/choir/1"),
    }
    assert fetched(tmp_path, pages, A) == {A, B + "choir", "http://www.b.example/choir/1"}
    assert why(Job(tmp_path), B + "all.xml").verdict == "rejected"
    assert fetched(tmp_path, pages, "scope.max-hops=50") == set()


def test_included_directory_of_another_host_gets_the_sitemaps_of_that_host(tmp_path):
    pages = {
        A: page(B + "d/news"),
        B + "robots.txt": text(f"Sitemap: {B}all.xml"),
        B + "all.xml": sitemap(B + "d/orphan", B + "other"),
    }
    urls = fetched(tmp_path, pages, A, f"scope.include={B}d/")
    assert urls == {A, B + "d/news", B + "all.xml", B + "d/orphan"}


def test_embeds_are_fetched_however_deep_they_nest(tmp_path):
    sheets = {f"{B}{depth}.css": sheet(f"{depth + 1}.css") for depth in range(40)}
    pages = {A: page(embeds=[B + "0.css"]), **sheets}
    assert fetched(tmp_path / "all", pages, A) == {*pages, B + "40.css"}
    assert len(fetched(tmp_path / "some", pages, A, "scope.max-trans-hops=3")) == 4


@pytest.mark.parametrize("root", [A, B])
@pytest.mark.parametrize("branches, most", [("a", 101), ("ab", 300)])
def test_endless_nesting_ends_as_a_gap(tmp_path, monkeypatch, root, branches, most):
    monkeypatch.setattr("heritrixpy.process.nesting._ALLOWANCE", 200 if branches == "a" else 50)

    def pages(url):
        if url.endswith(".css"):
            return sheet(*(url.replace(".css", f"{it}.css") for it in branches))
        return page(embeds=[root + "s.css"]) if url == A else None

    urls = fetched(tmp_path, pages, A)
    assert 100 < len(urls) <= most
    answer = why(Job(tmp_path), max(urls, key=len).replace(".css", "a.css"))
    assert answer.setting.startswith("scope.max-trans-hops=")
    assert fetched(tmp_path, pages, "scope.max-redirects=9") == set()


def test_many_pages_may_each_have_deep_embeds(tmp_path, monkeypatch):
    monkeypatch.setattr("heritrixpy.process.nesting._ALLOWANCE", 0)
    pages = {A: page(*"abcdefgh")}
    for name in "abcdefgh":
        pages[A + name] = page(embeds=[f"{B}{name}0.css"], text=name)
        pages |= {f"{B}{name}{it}.css": sheet(f"{name}{it + 1}.css") for it in range(6)}
    assert fetched(tmp_path, pages, A) > set(pages)


def test_deep_embeds_need_no_pages_in_the_same_run(tmp_path, monkeypatch):
    """A node of a cluster is in the same position if it has none but the last host."""
    monkeypatch.setattr("heritrixpy.process.nesting._ALLOWANCE", 3)
    pages = {A: page(embeds=["1.css"]), A + "1.css": sheet("2.css")}
    pages[A + "2.css"] = sheet(*(f"{B}{name}0.css" for name in "abc"))
    pages |= {f"{B}{name}{n}.css": sheet(f"{name}{n + 1}.css") for name in "abc" for n in range(4)}
    web = Web(pages)
    web.crawl(tmp_path, A, "limits.max-documents=4")
    web.crawl(tmp_path, "limits.max-documents=0")
    assert set(web.urls) >= {*pages, B + "a4.css", B + "b4.css", B + "c4.css"}


@pytest.mark.parametrize("place", [A, B])
@pytest.mark.parametrize("moved_to", ["", A + "index.php?robots", "http://c.example/rules"])
def test_sitemaps_are_read_wherever_they_are_and_their_pages_judged(tmp_path, place, moved_to):
    rules = text("User-agent: *", "Disallow: /d/closed", f"Sitemap: {place}index")
    pages = {
        A + "d/": page(),
        moved_to: rules,
        A + "robots.txt": redirect(moved_to) if moved_to else rules,
        place + "index": index(place + "part"),
        place + "part": sitemap(A + "d/orphan", A + "d/closed", A + "other", B + "page"),
    }
    wanted = {A + "d/", place + "index", place + "part", A + "d/orphan"}
    assert fetched(tmp_path, pages, A + "d/") - {moved_to} == wanted


def test_sitemaps_of_a_host_that_only_serves_embeds_are_not_read(tmp_path):
    pages = {A: page(embeds=[B + "x.png"]), B + "robots.txt": text(f"Sitemap: {B}map.xml")}
    assert fetched(tmp_path, pages, A) == {A, B + "x.png"}


@pytest.mark.parametrize("setting", ["scope.max-trans-hops=0", "scope.deny=b.example"])
def test_sitemap_on_a_host_that_is_ruled_out_is_not_read(tmp_path, setting):
    pages = {A: page(), A + "robots.txt": text(f"Sitemap: {B}map.xml")}
    assert fetched(tmp_path, pages, A, setting) == {A}


LISTED = A + "1", B + "news/2"


@pytest.mark.parametrize(
    "name, answer",
    [
        ("pages.xml", sitemap(*LISTED)),
        ("index.xml", index(B + "maps/part.xml")),
        ("mislabelled.xml", sitemap(B + "maps/part.xml")),
        ("moved.xml", redirect(B + "maps/part.xml")),
        ("sitemap.txt", text(*LISTED)),
        ("urls.gz", response(gzip.compress("\n".join(LISTED).encode()), mime="application/gzip")),
    ],
)
def test_sitemap_as_the_seed_means_the_pages_that_it_lists(tmp_path, name, answer):
    seed, part = f"{B}maps/{name}", B + "maps/part.xml"
    pages = {
        seed: answer,
        part: sitemap(*LISTED),
        B + "robots.txt": text(f"Sitemap: {part}"),
        A + "1": page("unlisted", embeds=["x.png"]),
    }
    assert fetched(tmp_path, pages, seed) - {part} == {seed, *LISTED, A + "x.png"}


def test_scope_is_the_same_when_the_job_stops_after_every_page(tmp_path):
    web = Web(scope_sites.PAGES)
    for documents in range(1, len(scope_sites.WANTED) + 8):
        web.crawl(tmp_path, *scope_sites.SEEDS, f"limits.max-documents={documents}")
    assert scope_sites.documents(web.urls) == sorted(scope_sites.WANTED)
    for url in scope_sites.OUTSIDE:
        assert why(Job(tmp_path), url).reason == "it is under no seed, nor under scope.include"
