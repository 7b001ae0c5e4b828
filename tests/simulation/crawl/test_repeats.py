import itertools

import pytest

from heritrixpy.frontier.host import encode
from heritrixpy.job.directory import Job
from heritrixpy.model import CrawlURI, Facts, PageMarks
from heritrixpy.policy.traps.repeats import RepeatMemory
from heritrixpy.reports.registry import render
from heritrixpy.reports.why import why
from tests.support.output import check_sound
from tests.support.simulation import Web
from tests.support.web import page, redirect, response
from tests.support.wiki import FENCE, query_of, wiki, word

A = "http://a.example/"
SETTINGS = "politeness.delay-seconds=0", "robots.policy=ignore", "limits.max-documents=1500"


def beside_wiki(site):
    """The wiki shows that the host fences its tools, which makes the crawler strictest."""

    def both(target):
        if target == "/":
            return page("/w?title=Changes", "/shop")
        return wiki(target) if target.startswith("/w?") else site(target)

    return both


def web_of(site):
    return Web(lambda url: None if url.endswith("robots.txt") else site(url[len(A) - 1 :]), 0.05)


def crawl(path, site, *settings):
    web = web_of(site)
    assert web.crawl(path, A, *SETTINGS, *settings).progress.queued == 0, "it did not end"
    return [url[len(A) - 1 :] for url in web.urls]


def cuts(path):
    rows = [line.split() for line in render(path, "traps").splitlines()[1:]]
    return {row[4]: row[3] for row in rows if row[2] == "traps.repeat-pages"}


def revisions_in(fetched):
    return len({it for it in fetched if "&old=" in it})


@pytest.mark.parametrize(("articles", "most"), [(3, 160), (12, 450)])
def test_wiki_ends_with_every_revision(tmp_path, articles, most):
    fetched = crawl(tmp_path, lambda target: wiki(target, articles=articles))
    assert revisions_in(fetched) == articles * 25
    assert len(fetched) < most
    check_sound(tmp_path)


def test_wiki_that_marks_no_page_ends_too(tmp_path):
    fetched = crawl(tmp_path, lambda target: wiki(target, fence=""))
    assert revisions_in(fetched) == 75
    assert len(fetched) < 1000


def test_wiki_that_fences_every_page_keeps_its_revisions(tmp_path):
    def site(target):
        return response(wiki(target, fence="").partition(b"\r\n\r\n")[2] + FENCE.encode())

    fetched = crawl(tmp_path, site)
    assert revisions_in(fetched) == 75
    assert len(fetched) < 300


def test_cut_is_reported_explained_and_undone(tmp_path):
    fetched = crawl(tmp_path, wiki)
    example = next(url for pattern, url in cuts(tmp_path).items() if "title=login" in pattern)
    assert example[len(A) - 1 :] not in fetched
    answer = why(Job(tmp_path), example)
    assert (answer.verdict, answer.setting) == ("rejected", "traps.repeat-pages=0")
    assert "had nothing new" in answer.reason
    assert not answer.is_gap
    web = web_of(lambda target: page())
    web.crawl(tmp_path, answer.setting)
    assert example in web.urls
    assert why(Job(tmp_path), example).verdict == "captured"
    assert not cuts(tmp_path)


def test_higher_limit_lists_only_the_views_that_are_still_cut(tmp_path):
    def site(target):
        return wiki(target, fence="")

    crawl(tmp_path, site, "traps.facet-pages=5", "traps.repeat-pages=5")
    assert "*?title=login" in cuts(tmp_path)
    fetched = crawl(tmp_path, site, "traps.repeat-pages=200")
    assert list(cuts(tmp_path)) == ["*"]
    assert fetched
    assert cuts(tmp_path)["*"][len(A) - 1 :] not in fetched


def test_evidence_outlasts_a_run(tmp_path):
    """No run is long enough to gather the evidence by itself."""
    web = web_of(wiki)
    for documents in range(4, 200, 4):
        progress = web.crawl(tmp_path, A, *SETTINGS, f"limits.max-documents={documents}").progress
    assert progress.queued == 0
    assert revisions_in(web.urls) == 75
    assert len(web.urls) == len(set(web.urls))


ITEMS = {
    "short": lambda id: page(text=f"No. {id}"),
    "alike": lambda id: page(text=f"A brass button in good condition, {id % 3} holes"),
    "picture": lambda id: page(embeds=[f"/scan?n={id}"] * (id % 50 == 0)),
    "missing": lambda id: page(text=f"Lot {id}" if id > 250 else "No such lot"),
    "gone": lambda id: page(text=f"Lot {id}") if id > 250 else response("gone", 404),
}


@pytest.mark.parametrize("kind", ITEMS)
@pytest.mark.parametrize(
    ("form", "fence"),
    [("/item?id={}", ""), ("/item?id={}", FENCE), ("/shop?do=show&lang=en&id={}", FENCE)],
)
def test_catalogue_stays_whole(tmp_path, kind, form, fence):
    def site(target):
        query = query_of(target)
        if "id" in query:
            head, _, body = ITEMS[kind](int(query["id"])).partition(b"\r\n\r\n")
            return response(body + fence.encode(), int(head[9:12]))
        if target.startswith("/scan"):
            return response(target, mime="image/png")
        number = int(query.get("page", 0))
        items = [form.format(number * 100 + it) for it in range(100)]
        return page(*items, f"/shop?sort=name&page={min(number + 1, 2)}", text=fence)

    assert set(crawl(tmp_path, beside_wiki(site))) >= set(map(form.format, range(300)))


@pytest.mark.parametrize("fence", ["", FENCE])
@pytest.mark.parametrize("step", [1, 20])
def test_long_run_of_empty_pages_is_paged_through(tmp_path, fence, step):
    def site(target):
        at = int(query_of(target).get("at", 0))
        onward = f"/shop?list=all&at={at + step}" if at < 250 * step else "/last"
        return page() if target == "/last" else page(onward, text=f"{fence}<p>Nothing here</p>")

    assert "/last" in crawl(tmp_path, beside_wiki(site))


@pytest.mark.parametrize("fence", ["", FENCE])
def test_sample_revives_a_pattern_and_all_that_was_postponed(tmp_path, fence):
    """The first book is blank, and the second has the same page numbers."""

    def site(target):
        query = query_of(target)
        if "leaf" in query:
            is_blank = query["book"] == "2" or int(query["leaf"]) < 8
            return page(text=f"{fence}<p>{'' if is_blank else word(query['leaf']) * 2}</p>")
        if "book" in query:
            leaves = [f"{target}&leaf={it}" for it in range(2, 150)]
            return page(*leaves, text=f"{fence}<p>Volume {word(query['book'])}</p>")
        return page("/shop?book=2", "/shop?book=3")

    fetched = crawl(tmp_path, beside_wiki(site))
    assert len([it for it in fetched if "book=3&leaf" in it]) == 148


@pytest.mark.parametrize("leads_to_content", [True, False])
def test_long_list_deep_among_tools_is_judged_by_where_it_leads(tmp_path, leads_to_content):
    def site(target):
        query = query_of(target)
        if target.startswith("/note/"):
            return page(text=f"{FENCE * (not leads_to_content)}<p>On {target[6:] * 2}</p>")
        if "name" in query:
            return redirect(f"/note/{query['name']}")
        if "from" not in query:
            onward = {"/shop": "/tools?a=b&c=d"}.get(target, "/notes?list=all&from=0")
            return page(onward, text=f"{FENCE}<p>Tools {len(target)}</p>")
        at = int(query["from"])
        notes = [f"/go?name=x{word(at + it)}&do=open&via=list" for it in range(40)]
        return page(*notes, f"/notes?list=all&from={min(at + 40, 360)}", text=FENCE)

    notes = [it for it in crawl(tmp_path, beside_wiki(site)) if it.startswith("/note/")]
    assert len(notes) == 400 if leads_to_content else len(notes) < 20


def test_memory_of_a_host_is_bounded():
    memory, facts = RepeatMemory(), itertools.count(2**31)
    for number in range(600):
        url = f"{A}?a=b&{word(number)}=c"
        uri = CrawlURI(url, b"", "L", A + "?a=b", found_on=PageMarks.FENCED)
        memory.learn(uri, Facts([], [], list(itertools.islice(facts, 30))), True, False)
        memory.learn_redirect(uri, url + "d")
    assert len(encode(memory)) < 24_000
