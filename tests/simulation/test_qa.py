"""What qa finds, which pages it opens, and how its findings become gaps and are patched."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from itertools import count
from unittest.mock import Mock

import pytest

from heritrixpy.archive.s3 import S3Error
from heritrixpy.job.collection import RunInfo
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import read_progress
from heritrixpy.qa.check import distinct_jobs
from heritrixpy.qa.report import html_report
from heritrixpy.qa.results import has_results
from heritrixpy.util.errors import CrawlError
from tests.support.browsers import Browser, scripted
from tests.support.collections import as_collection
from tests.support.driver import A, B, Driver
from tests.support.inline import command
from tests.support.output import check_sound, gaps
from tests.support.qa import check, showing_text
from tests.support.recrawls import Changing, tagged
from tests.support.released import EMBED, SEED, unpack
from tests.support.simulation import REFUSED, Web
from tests.support.web import page, redirect, response

FAST, NEVER = "politeness.delay-seconds=0", "browser.mode=never"
APP = {f"{A}app.js": response("", mime="text/javascript")}


def data(text="{}", **headers):
    return response(text, mime="application/json", **headers)


def site(count):
    pages = {f"{A}{n}": scripted() for n in range(count)}
    pages |= {f"{A}{n}.json": data(str(n)) for n in range(count)}
    return pages | {A: page(*map(str, range(count)))} | APP


async def loads_its_data(tab):
    if tab.url != A:
        await tab.get(f"{A}app.js", "script")
        await tab.get(f"{tab.url}.json")


def asking(*urls, **how):
    async def script(tab):
        for url in urls:
            await tab.get(url, **how)

    return script


def crawled(job, pages, *arguments):
    web = Web(pages)
    web.crawl(job, A, FAST, NEVER, *arguments)
    return web


def problems(job):
    return {it.cause: it.urls for it in read_progress(job).problems}


def why(job, url):
    return json.loads(command("why", job, url, "--json").stdout)


def test_the_sample_goes_on_while_pages_lack_new_urls(tmp_path):
    web = crawled(tmp_path, site(40))
    found = check(web, tmp_path, script=loads_its_data)
    assert found.missing == {f"{A}{n}.json": "not-archived" for n in range(40)}
    assert (found.summary.needed, found.summary.held, found.summary.share) == (82, 42, 0.5121)
    assert found.seeds[A].verdict == "incomplete"
    assert problems(tmp_path) == {"not-archived": 40}
    assert check(web, tmp_path, script=loads_its_data).opened == []


def test_like_pages_are_sampled_and_all_takes_the_rest(tmp_path):
    plain = {f"{A}p{n}": page() for n in range(30)}
    web = crawled(tmp_path, site(30) | plain | {A: page(*map(str, range(30)), *plain)})

    async def tracks(tab):
        await tab.get(f"{B}pixel?page={tab.url}", "image")

    found = check(web, tmp_path, script=tracks)
    assert (found.summary.opened, found.summary.pages) == (1 + 3 + 11, 61)
    assert "the check opened 15 of its 61 pages" in found.seeds[A].reasons
    assert b"% in a sample" in b"".join(html_report([tmp_path]))
    rest = check(web, tmp_path, takes_all=True)
    assert sorted(found.opened + rest.opened) == sorted(
        [A, *plain, *(f"{A}{n}" for n in range(30))]
    )


def test_a_stopped_check_goes_on_where_it_was(tmp_path):
    web = crawled(tmp_path, site(20), "browser.tabs=1")
    stopped = check(web, tmp_path, script=loads_its_data, stop_after=8)
    assert (stopped.summary.opened, stopped.summary.checked) == (7, "")
    rest = check(web, tmp_path, script=loads_its_data)
    assert len(rest.opened) == 21 - 7
    assert len(rest.missing) == 20
    assert rest.summary.checked


def test_findings_are_gaps_everywhere_until_they_are_patched(tmp_path):
    web, job = Web(site(3) | {f"{B}font": data()}), tmp_path / "jobs/j"
    ctl = Driver(tmp_path, web)
    ctl.run("j", A, set=[FAST, NEVER])
    ctl("wait", "j")

    async def script(tab):
        if tab.url == f"{A}1":
            await tab.get(f"{B}font", "font")
            await tab.get(f"{A}1.json", method="POST", body=b"q=1", content_type="text/plain")
        elif tab.url == f"{A}2":
            await tab.get(f"{A}2.json", "media", range=(1, None))

    check(web, job, script=script)
    worst_first = [(f"{A}1.json", f"{A}1"), (f"{B}font", f"{A}1"), (f"{A}2.json", f"{A}2")]
    rows = json.loads(command("report", job, "quality", "--json").stdout)
    assert [(it["url"], it["page"]) for it in rows] == worst_first
    first = ctl("gaps", "j", limit=2)
    listed = first.gaps + ctl("gaps", "j", limit=2, cursor=first.cursor).gaps
    assert [it.url for it in listed] == [url for url, _ in worst_first]
    assert [(it.cause, it.urls) for it in ctl("stats", "j").problems] == [("not-archived", 3)]
    answer = why(job, f"{B}font")
    assert (answer["is_gap"], answer["via"]) == (True, f"{A}1")

    assert ctl("patch", "j").count == 3
    assert {kind for kind, *_ in gaps(job)} == {"unanswered"}
    assert ctl("wait", "j").problems == gaps(job) == []
    assert not why(job, f"{B}font")["is_gap"]
    assert [it.wire[-3:] for it in web.asked if it.wire.startswith(b"POST")] == [b"q=1"]
    again = check(web, job, script=script)
    assert (sorted(again.opened), again.summary.share) == ([f"{A}1", f"{A}2"], 1)
    assert again.seeds[A].verdict == "good"

    ctl("delete", "j")
    assert not has_results(job)


def test_what_replay_would_answer_is_no_gap(tmp_path):
    held = [
        f"{A}a.png?w=1&h=2",
        f"{A}caf%C3%A9~.png",
        f"{A}gone.png",
        f"{A}d.json",
        f"{A}p?callback=a1",
    ]
    pages = {url: data("a1(1)") for url in held if "gone" not in url} | {A: page(embeds=held)}
    web, replies = crawled(tmp_path, pages), []

    async def script(tab):
        now = int(tab.order.time * 1000)
        for url in (
            *("a.png?h=2&w=1", "caf%c3%a9%7E.png", "gone.png", "d.json?_=7&utm_source=x"),
            *(
                f"d.json?t={now}",
                "d.json?r=0.1234567890123",
                "d.json;jsessionid=1",
                "d.json?page=2",
            ),
        ):
            await tab.get(A + url)
        await tab.get("https://www.a.example/d.json")
        await tab.get(f"{A}d.json?since={now - 600_000}")
        replies.append(await tab.get(f"{A}p?callback=b2", "script"))
        for url in ("D.json", "d.json?rand=7"):
            replies.append(await tab.get(A + url, headers={"origin": "null"}))

    missing = sorted(check(web, tmp_path, script=script).missing)
    assert [it.removeprefix(A).partition("=")[0] for it in missing] == [
        *("D.json", "d.json?page", "d.json?rand", "d.json?since")
    ]
    assert replies[0].body == b"b2(1)"
    assert (replies[1].status, replies[1].headers["access-control-allow-origin"]) == (404, "null")


def test_the_crawls_own_gaps_are_missing_but_are_listed_once(tmp_path):
    pages = {
        A: page("secret/linked", embeds=["secret/a.png", "ad.png", "down.png"]),
        f"{A}robots.txt": response("User-agent: *\nDisallow: /secret", mime="text/plain"),
        f"{A}down.png": response(status=500),
        f"{A}ad2.png": data(),
    }
    web = crawled(tmp_path, pages, 'scope.exclude=["/ad"]')
    names = ("secret/a.png", "secret/linked", "secret/new", "ad.png", "ad2.png", "down.png")
    script = asking(*(A + it for it in names))
    found = check(web, tmp_path, script=script, patch=True)
    causes = [*["robots-forbid"] * 3, *["scope.exclude"] * 2, "http-500"]
    assert found.missing == {A + it: cause for it, cause in zip(names, causes, strict=True)}
    assert found.summary.ruled_out == 5
    wanted = [it for it in found.missing.items() if it[1] != "scope.exclude"]
    assert sorted((url, cause) for _, cause, url in gaps(tmp_path)) == sorted(wanted)
    assert problems(tmp_path) == {"robots-forbid": 3, "http-500": 1}
    assert not [url for url in web.urls if "secret" in url or "/ad" in url]

    web.crawl(tmp_path, "scope.exclude=[]")
    assert f"{A}ad2.png" not in check(web, tmp_path, script=script, patch=True).missing


def test_what_is_excluded_is_missing_but_lowers_no_verdict(tmp_path):
    web = crawled(tmp_path, {A: page(embeds=["ad.png"])}, 'scope.exclude=["/ad"]')
    found = check(web, tmp_path, script=asking(f"{A}ad.png", f"{A}ad2.png"))
    assert (found.seeds[A].verdict, found.summary.incomplete_pages) == ("good", 0)
    assert "its pages ask for 2 URLs that you excluded" in found.seeds[A].reasons
    assert (found.pages[A].missing, found.pages[A].excluded, found.summary.held) == (2, 2, 1)


def test_patching_follows_links_and_routes_that_only_scripts_make(tmp_path):
    pages = {A: scripted(), f"{A}more": scripted(), f"{A}more.json": data("1")} | APP
    web = crawled(tmp_path, pages | {f"{A}route.json": data("2"), f"{A}big.png": data("3")})

    async def script(tab):
        if tab.url == A:
            tab.result.links = {f"{A}more": "L", B: "L", f"{A}big.png": "E"}
            tab.result.routes = ["#/", "#/route"]
        else:
            await tab.get(tab.url.replace("#/", "") + ".json")

    assert check(web, tmp_path, script=script).missing == {
        f"{A}more": "script-link",
        f"{A}big.png": "not-archived",
        f"{A}route.json": "not-archived",
    }
    found = check(web, tmp_path, script=script, patch=True)
    assert (found.summary.share, sorted(found.pages)) == (1, [A, f"{A}#/route", f"{A}more"])
    assert f"{A}more.json" in web.urls
    assert B not in web.urls
    check_sound(tmp_path)


def test_patching_ends_although_a_url_is_new_each_time(tmp_path):
    web, numbers = crawled(tmp_path, lambda url: scripted() if url == A else data()), count()

    async def script(tab):
        await tab.get(f"{A}app.js", "script")
        await tab.get(f"{A}ping/{next(numbers)}")

    assert len(check(web, tmp_path, script=script, patch=True).missing) <= 1
    assert len([it for it in web.urls if "ping" in it]) <= 2


def test_each_seed_gets_a_verdict(tmp_path):
    names = ("down", "gone", "blank", "moved", "jumps", "file", "unlucky")
    down, gone, blank, moved, jumps, file, unlucky = seeds = [
        f"http://{it}.example/" for it in names
    ]
    pages = {down: REFUSED, blank: scripted(), moved: redirect(A), jumps: page()}
    pages |= {A: page("empty", "dead"), f"{A}empty": page()}
    pages |= {file: data(), unlucky: page("x"), f"{unlucky}x": response(status=500)}
    web = Web(pages)
    web.crawl(tmp_path, *seeds, FAST, NEVER)

    async def script(tab):
        if tab.url in (blank, jumps, f"{A}empty"):
            tab.result.text = ""
            tab.result.links = {A: "R"} if tab.url == jumps else {}

    found = check(web, tmp_path, script=script).seeds
    assert [(url, it.verdict) for url, it in found.items()] == [
        *((down, "not-captured"), (gone, "not-captured"), (blank, "broken")),
        *((unlucky, "incomplete"), (file, "good"), (jumps, "good"), (moved, "good")),
    ]
    assert "http-404" in found[gone].reasons[0]
    assert found[jumps].reasons[0] == found[moved].reasons[0] == f"it redirects to {A}"
    assert gaps(tmp_path)[0] == ("broken-page", "blank-page", blank)
    assert why(tmp_path, blank)["is_gap"]
    assert "the site itself left blank or did not find: 1" in found[moved].reasons[1]
    assert not why(tmp_path, f"{A}empty")["is_gap"]


def test_a_page_is_compared_with_the_crawls_render(tmp_path):
    web = Web({A: scripted("1"), f"{A}1": scripted()} | APP)
    Browser(web, showing_text(None))
    web.crawl(tmp_path, A, FAST)

    async def script(tab):
        if tab.url != A:
            tab.result.text = tab.result.text[:100]

    pages = check(web, tmp_path, script=script).pages
    assert (pages[A].text_match, pages[A].problem) == (1, "")
    assert (pages[f"{A}1"].text_match, pages[f"{A}1"].problem) == (0.414, "unlike-crawl")


def test_a_recrawl_is_answered_from_the_earlier_job_while_that_is_there(tmp_path, monkeypatch):
    old, new = (tmp_path / f"jobs/c-2027010{day}000000" for day in (1, 2))
    web = Changing({url: tagged(it) for url, it in ({A: scripted()} | APP).items()})
    web.crawl(old, A, FAST, NEVER)
    web.next_day().crawl(new, A, FAST, NEVER, f'dedup.since="{old}"')
    assert web.conditional == {A, *APP}

    async def meets_an_outage(tab):
        with monkeypatch.context() as patch:
            patch.setattr("heritrixpy.qa.archive.is_present", Mock(side_effect=S3Error("down")))
            assert not await tab.get(*APP)

    with pytest.raises(S3Error):
        check(web, new, script=meets_an_outage)
    assert check(web, new, script=asking(*APP)).summary.held == 2
    shutil.rmtree(old / "warcs")
    found = check(web, new, script=asking(*APP))
    assert found.missing == dict.fromkeys([A, *APP], "archive-unreadable")
    assert found.seeds[A].verdict == "not-captured"
    assert distinct_jobs([as_collection([old, new], RunInfo("c", 1)), new]) == [new]
    monkeypatch.setattr("os.access", lambda _, mode, **__: mode != os.W_OK)
    assert "read-only" in command("qa", new, status=1).stderr


def test_several_jobs_answer_each_others_pages(tmp_path):
    one, other, moved, end = tmp_path / "one", tmp_path / "other", f"{A}moved", f"{B}end"
    pages = {A: page(), B: page("end"), end: page(), moved: redirect(end)}
    web = crawled(one, pages, moved, 'scope.exclude=["/end"]')
    web.crawl(other, B, FAST)

    async def script(tab):
        await tab.get(f"{B}data" if tab.url == end else B)

    found = check(web, one, other, script=script)
    assert found.missing == {}
    assert f"such as {B}data" in found.seeds[moved].reasons[1]
    assert check(web, one, script=asking(B)).missing == {B: "not-archived"}


def test_a_running_job_is_checked_as_of_its_commits(tmp_path):
    web = Web(site(12))
    ctl, job = Driver(tmp_path, web), tmp_path / "jobs/j"
    ctl.run("j", A, set=[NEVER, "politeness.delay-seconds=100"])
    ctl.until(lambda: len(web.asked) == 5)
    ctl.advance(5)
    early = check(web, job, script=loads_its_data)
    assert 1 < early.summary.pages < 13
    now = ctl("stats", "j")
    assert (now.state, now.problems[0].urls) == ("running", early.summary.pages - 1)
    ctl("checkpoint", "j")
    ctl("wait", "j")
    assert len(check(web, job, script=loads_its_data).opened) == 13 - early.summary.pages

    ctl("start", "j", checkpoint="latest")
    ctl("wait", "j")
    assert not has_results(job)


def test_a_job_of_the_first_release_is_checked_and_not_migrated(tmp_path):
    job = unpack("job", tmp_path)
    state = {
        it: it.read_bytes() for it in job.glob("state/frontier.sqlite*") if "shm" not in it.name
    }
    found = check(Web({}), job, script=asking(EMBED, f"{SEED}new"), takes_all=True)
    assert found.summary.opened == 6
    assert found.missing == {EMBED: "scope.exclude", f"{SEED}new": "not-archived"}
    assert gaps(job)[0] == ("unanswered", "not-archived", f"{SEED}new")
    assert {it: it.read_bytes() for it in state} == state


def test_patching_follows_a_seed_that_a_script_redirects(tmp_path):
    web = crawled(tmp_path, {A: scripted(), B: page("more"), f"{B}more": page()})

    async def script(tab):
        tab.result.links = {B: "R"} if tab.url == A else {}

    found = check(web, tmp_path, script=script, patch=True)
    assert sorted(found.pages) == [A, B, f"{B}more"]
    assert found.seeds[A].page == found.pages[B].id


@pytest.mark.parametrize("fault", ["damaged", "later"])
def test_an_unreadable_store_is_a_problem_until_a_restart(tmp_path, fault):
    web = crawled(tmp_path, {A: page()})
    check(web, tmp_path)
    with closing(sqlite3.connect(store := JobPaths(tmp_path).qa)) as connection:
        connection.execute("PRAGMA user_version = 99")
    if fault == "damaged":
        store.write_bytes(b"x" * 5000)
    assert problems(tmp_path) == {"qa-unreadable": 1}
    assert [cause for _, cause, _ in gaps(tmp_path)] == ["qa-unreadable"]
    with pytest.raises(CrawlError, match=r"--restart|use the release"):
        check(web, tmp_path)
    web.crawl(tmp_path)
    assert check(web, tmp_path, restart=True).opened == [A]
    assert problems(tmp_path) == {}


def test_the_report_keeps_crawled_text_as_text_and_is_bounded(tmp_path):
    web = crawled(tmp_path, site(1))

    async def script(tab):
        tab.result.title = tab.result.text = "<script>alert(1)</script>\x1b\ud800"
        tab.result.errors = ["<img src=x>"]
        for n in range(600):
            await tab.get(f"{A}missing/{n}")

    check(web, tmp_path, script=script)
    report = b"".join(html_report([tmp_path])).decode()
    assert "&lt;script&gt;alert(1)" in report
    assert not any(it in report for it in ("<script", "<img src=x", "\x1b"))
    assert "the worst 500 of 600" in report
