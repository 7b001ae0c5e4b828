"""Checking, patching, excluding and comparing through the service's operations."""

import os
from functools import cache
from io import BytesIO
from pathlib import Path

import msgspec
import pytest
from PIL import Image

from heritrixpy.cli.results import as_text
from heritrixpy.control.session import ControlSession, NotAllowed
from heritrixpy.job.paths import JobPaths
from heritrixpy.qa.check import checks_of
from heritrixpy.service.review import child
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.lock import Lock
from heritrixpy.util.progress import SILENT
from tests.support.browsers import Browser, scripted
from tests.support.curating import Curating, Outside, at, sheet
from tests.support.driver import A, B, fan
from tests.support.qa import showing_text
from tests.support.recrawls import Changing, tagged
from tests.support.web import page, redirect, response

C, D = "http://c.example/", "http://d.example/"
PLAIN = {"browser": "never", "delay": 0.0}


class Children(Outside):
    """Runs qa and the analyses in this process."""

    def __init__(self, web):
        super().__init__(web.clock, at("2026-03-02T09:00:00"))
        self.web, self.analysed = web, 0

    async def ask(self, module, request, answer_type):
        if module == child.__name__:
            self.analysed += 1
            request = msgspec.msgpack.decode(msgspec.msgpack.encode(request), type=child.Request)
            return child.answer(request)
        if module != "heritrixpy.cli.child":
            return await super().ask(module, request, answer_type)
        job, flags = Path(os.fsdecode(request[0])), request[1]
        try:
            async with checks_of(
                self.web, lambda *_: self.web.browser, [job], SILENT, b"--restart" in flags
            ) as (check,):
                await check.run(b"--all" in flags)
        except CrawlError as error:
            return 1, f"Checking\nheritrixpy: {error}\n"
        return 0, ""


class Reviewing(Curating):
    def __init__(self, home, pages, script=None):
        self.home, self.web = home, Changing(pages)
        self.outside = Children(self.web)
        Browser(self.web, showing_text(script))
        self.boot()

    def crawl(self, name, *urls, **given):
        self.run(name, *urls, **PLAIN | given)
        return self("wait", name)

    def check(self, name, **given):
        self("qa", name, **given)
        return self("review", name, wait=True)

    def verdicts(self, name, **given):
        return [(it.url, it.verdict) for it in self("review-seeds", name, **given).seeds]


@cache
def png(colour):
    Image.new("RGB", (800, 600), colour).save(out := BytesIO(), "PNG")
    return out.getvalue()


APP = {A: scripted(), f"{A}app.js": response("", mime="text/javascript"), B: page()}
APP |= {f"{A}{n}.json": response(str(n), mime="application/json") for n in range(3)}


async def loads_in_turn(tab):
    """A's page asks for each file only once it has the one before."""
    tab.result.screenshot = png("white")
    for n in range(3 * (tab.url == A)):
        if (await tab.get(f"{A}{n}.json")).status != 200:
            tab.result.text, tab.result.screenshot = "Loading", png("red")
            return


def test_a_job_is_checked_and_patched_until_nothing_is_gained(tmp_path):
    it = Reviewing(tmp_path, APP, loads_in_turn)
    it.crawl("j", B, A, C)
    status = it("review", "j")
    assert (status.state, status.results, status.cannot_check) == ("none", None, "")
    assert as_text(status, {}) == "It has not been checked"
    with pytest.raises(CrawlError, match="has not been checked"):
        it("review-seeds", "j")

    asked = len(it.web.asked)
    status = it.check("j")
    assert (status.state, status.caveats, len(it.web.asked)) == ("done", [], asked)
    assert it.verdicts("j") == [(C, "not-captured"), (A, "broken"), (B, "good")]
    assert it.verdicts("j", start=1, limit=1) == it.verdicts("j", verdict="broken")
    of_b = it("review-seeds", "j", text="B.example", verdict="broken")
    assert (of_b.total, of_b.verdicts["good"]) == (0, 1)
    worst, _ = it("review-pages", "j").pages
    assert (worst.url, worst.problem) == (A, "blank-page")
    assert [page.url for page in it("review-pages", "j", seed=B).pages] == [B]
    lacked = it("review-missing", "j", page=worst.id)
    assert (lacked.total, lacked.missing[0].url) == (1, f"{A}0.json")
    assert "browser.mode" in it("review-page", "j", id=worst.id).why_no_crawl_picture
    assert Image.open(BytesIO(it("review-picture", "j", id=worst.id).content)).size == (680, 510)
    with pytest.raises(CrawlError, match="no such picture"):
        it("review-picture", "j", id=worst.id, of_crawl=True)
    with pytest.raises(CrawlError, match="no page"):
        it("review-page", "j", id=99)

    status = it.check("j", patch=True)
    assert (status.state, status.caveats) == ("done", [])
    assert "in 3 rounds" in status.message
    assert it.verdicts("j") == [(C, "not-captured"), (A, "good"), (B, "good")]
    assert it("review-missing", "j").total == 0
    assert it("review-page", "j", id=worst.id).picture != worst.picture


@pytest.mark.parametrize("screenshots", ["seeds", "none"])
def test_a_page_has_the_crawls_picture_or_says_why_not(tmp_path, screenshots):
    async def paints(tab):
        tab.result.screenshot = png(colour) if tab.order.wants_screenshot else b""

    colour, it = "white", Reviewing(tmp_path, APP, paints)
    it.crawl("j", A, browser="always", set=[f"browser.screenshots={screenshots}"])
    colour = "black"
    it.check("j")
    found = it("review-page", "j", id=it("review-seeds", "j").seeds[0].page)
    if screenshots == "none":
        assert (found.crawl_picture, found.screenshot_match) == ("", None)
        assert "browser.screenshots" in found.why_no_crawl_picture
        return
    assert (found.problem, found.why_no_crawl_picture) == ("unlike-crawl", "")
    sides = [it("review-picture", "j", id=found.id, of_crawl=side) for side in (True, False)]
    corners = [Image.open(BytesIO(side.content)).getpixel((0, 0)) for side in sides]
    assert [red > 127 for red, *_ in corners] == [True, False]


def test_a_filter_takes_a_url_as_people_write_it(tmp_path):
    seeds = [f"{A}caf%C3%A9", "http://xn--bcher-kva.example/"]
    it = Reviewing(tmp_path, dict.fromkeys(seeds, page()))
    it.crawl("j", *seeds)
    it.check("j")
    for text, seed in [("CAFÉ", seeds[0]), ("caf%c3", seeds[0]), ("bücher", seeds[1])]:
        assert it.verdicts("j", text=text) == [(seed, "good")]
        assert [found.url for found in it("review-pages", "j", text=text).pages] == [seed]


def test_results_that_are_partial_a_sample_or_old_say_so(tmp_path):
    it = Reviewing(tmp_path, fan(60) | {B: page()})
    it.crawl("j", A)
    it("qa", "j", all=True)
    it.until(lambda: len(it.web.browser.opened) > 10)
    with pytest.raises(CrawlError, match="being checked already"):
        it("qa", "j")
    assert it("review", "j").results.opened > 0
    stopped = it("stop-qa", "j")
    assert stopped.state == "stopped"
    assert ["partial" in caveat for caveat in stopped.caveats] == [True]
    assert ["sample" in caveat for caveat in it.check("j").caveats] == [True]
    assert it.check("j", all=True).caveats == []

    it("import", "j", urls=[B], as_seeds=True)
    assert it("review", "j").caveats == ["the crawl is unfinished, with 1 URL queued"]
    it("start", "j")
    it("wait", "j")
    it.restart()
    assert ["old" in caveat for caveat in it("review", "j").caveats] == [True]

    JobPaths(tmp_path / "jobs/j").qa.write_bytes(b"damaged" * 1000)
    status = it.check("j")
    assert (status.state, status.results, "damaged" in status.unreadable) == ("failed", None, True)
    assert it.check("j", restart=True).results.verdicts["good"] == 2


def test_a_check_that_cannot_be_made_says_why(tmp_path):
    it = Reviewing(tmp_path, fan(30))
    it("add", name="j", urls=[A], browser="never")
    with pytest.raises(CrawlError, match="not been crawled"):
        it("qa", "j")
    it("start", "j")
    it.advance(5)
    with pytest.raises(CrawlError, match="can be patched once it has ended"):
        it("qa", "j", patch=True)
    assert "unfinished" in " ".join(it.check("j").caveats)
    with pytest.raises(CrawlError, match="no check"):
        it("stop-qa", "j")
    lock = Lock(JobPaths(tmp_path / "jobs/j").qa_lock, "")
    with pytest.raises(CrawlError, match="another process"):
        it("qa", "j")
    lock.release()
    it.web.browser = None
    assert "Chromium" in it("review", "j").cannot_check
    with pytest.raises(CrawlError, match="needs Chromium"):
        it("qa", "j")


def test_a_third_check_says_that_it_waits(tmp_path):
    it = Reviewing(tmp_path, fan(5))
    for name in "abc":
        it.crawl(name, A)
    assert ["Waiting" in it("qa", name).message for name in "abc"] == [False, False, True]
    assert it("review", "c", wait=True).state == "done"


def test_a_patch_names_the_limit_that_holds_it_up(tmp_path):
    it = Reviewing(tmp_path, APP, loads_in_turn)
    it.crawl("j", A, set=["limits.max-documents=2"])
    status = it.check("j", patch=True)
    assert (status.state, "limits.max-documents" in status.message) == ("failed", True)


@pytest.mark.parametrize("how", ["stop-qa", "stop"])
def test_stopping_a_patch_leaves_its_urls_queued(tmp_path, how):
    async def loads_many(tab):
        for n in range(30):
            await tab.get(f"{A}{n}.json")

    it = Reviewing(tmp_path, APP, loads_many)
    it.crawl("j", A, delay=5.0)
    it("qa", "j", patch=True)
    it.until(lambda: it.web.asked[-1].url.endswith(".json"))
    it(how, "j")
    status = it("review", "j", wait=True)
    assert (status.state, it("stats", "j").state) == ("stopped", "stopped")
    assert "unfinished" in " ".join(status.caveats)
    assert it.check("j", patch=True).caveats == []


def test_a_patched_run_is_indexed_and_reported_once(tmp_path):
    it = Reviewing(tmp_path, APP, loads_in_turn)
    it.add(A, browser="never", set=["notify.webhook=http://hook.example/"])
    run = it.run_now()
    it.advance(5)
    assert ("1 broken" in run.checks.qa, len(it.outside.posted)) == (True, 1)

    assert it.check(run.name, patch=True).state == "done"
    patched = it("wait-collection", name="c")
    it.advance(5)
    assert (patched.name, patched.documents) == (run.name, run.documents + 3)
    assert (patched.checks.qa.endswith("seeds: 1 good"), patched.checks.verify) == (True, "passed")
    assert len(it.outside.posted) == 2

    later = it("run-collection", name="c").job
    with pytest.raises(CrawlError, match="is under way"):
        it("qa", run.name, patch=True)
    it.until(lambda: it("review", later).other_check)
    assert it.check(later, patch=True).state == "done"
    assert it("wait-collection", name="c").checks.qa.endswith("seeds: 1 good")
    log = it("crawl-log", later, text="0.json").lines
    assert [run.name in line for line in log] == [True]  # A revisit of what the patch fetched.


def test_a_read_only_token_gets_no_picture_and_starts_nothing(tmp_path):
    it = Reviewing(tmp_path, APP, loads_in_turn)
    it.crawl("j", A)
    it.check("j")
    session = ControlSession.read_only(it.service, lambda: True)
    assert it.finish(session.call("review-seeds", {"job": "j"})).total == 1
    for name in ("review-picture", "qa", "stop-qa", "exclude", "preview-exclude", "differences"):
        with pytest.raises(NotAllowed):
            it.finish(session.call(name, {"job": "j"}))


def calendar(root):
    days = [f"cal/{n}" for n in range(1, 41)]
    pages = {root + it: page(text=it) for it in days} | {f"{root}cal/logo.png": response("png")}
    return pages | {root: page(*days, "about", embeds=["cal/logo.png"]), f"{root}about": page()}


def test_an_exclusion_drops_what_its_preview_has_said(tmp_path):
    pages = calendar(A) | calendar(B) | {C: redirect(f"{C}cal/"), f"{C}cal/": page()}
    it = Reviewing(tmp_path, pages)
    own_list = "overrides.\"b.example\".scope.exclude=['/x']"
    it.run("j", A, B, C, f"{A}cal/40", delay=1.0, set=["scope.exclude=a{1,2}z", own_list])
    it.advance(10)
    it("pause", "j")
    preview = it("preview-exclude", "j", pattern="/cal/", examples=100)
    fetched = {asked.url for asked in it.web.asked}
    assert preview.queued.urls == len(preview.queued.examples) > 20
    assert set(preview.captured.examples) == {
        url for url in fetched - {f"{A}cal/40"} if "/cal/" in url and not url.startswith(B)
    }
    assert preview.seeds.examples == [f"{A}cal/40"]
    assert preview.embeds.examples == [f"{A}cal/logo.png"]
    assert preview.seed_redirects.examples == [f"{C}cal/"]
    assert (preview.spared.urls, preview.collection, preview.is_listed) == (41, "", False)
    assert it("get", "j", keys=["scope.exclude"]) == {"scope.exclude": ["a{1,2}z"]}

    for _ in range(2):
        it("exclude", "j", pattern="/cal/")
    assert it("patterns", "j").exclusions == ["a{1,2}z", "/cal/"]
    it("resume", "j")
    it("wait", "j")
    assert set(pages) - {asked.url for asked in it.web.asked} == set(preview.queued.examples)


@pytest.mark.parametrize("pattern", ["", " ", "(", "/one/,/two/", "a b", "a\nb", "/café"])
def test_a_pattern_that_cannot_work_is_refused(tmp_path, pattern):
    it = Reviewing(tmp_path, {})
    it("add", name="j", urls=[A])
    for operation in ("preview-exclude", "exclude"):
        with pytest.raises(UsageError):
            it(operation, "j", pattern=pattern)
    assert it("patterns", "j").exclusions == []


@pytest.mark.parametrize("pattern", [r"[0-9]+", r"\bcaf%C3%A9\.\"'=", "true", "12", "\x7f?x"])
def test_a_pattern_is_stored_as_typed(tmp_path, pattern):
    it = Reviewing(tmp_path, {})
    it("add", name="j", urls=[A])
    it("exclude", "j", pattern=pattern)
    assert it("patterns", "j").exclusions == [pattern]


@pytest.mark.parametrize("this_run_only", [False, True])
def test_a_runs_exclusion_holds_for_later_runs(tmp_path, this_run_only):
    it = Reviewing(tmp_path, calendar(A))
    it.add(A, qa="off", set=["scope.exclude=/about"])
    run = it.run_now().name
    days = it("patterns", run).patterns[0]
    assert (days.pattern, days.urls) == ("a.example/cal/{n}", 40)
    preview = it("preview-exclude", run, pattern=days.exclude)
    assert (preview.captured.urls, len(preview.captured.examples)) == (40, 5)
    assert preview.collection == "c"
    it("exclude", run, pattern=days.exclude, this_run_only=this_run_only)
    assert it.run_now().documents == it("stats", run).documents - 40 * (not this_run_only)


def test_a_recrawl_is_compared_with_its_earlier_job(tmp_path):
    pages = APP | fan(8, C) | {D: page()}
    it = Reviewing(tmp_path, pages, loads_in_turn)
    it.crawl("old", A, B, C, D)
    it.check("old", patch=True)
    assert it("differences", "old").old == ""
    pages |= {C: response("", 403), B: page("new"), f"{B}new": page()}
    it.crawl("new", since="old")

    found = it("differences", "new")
    rows = [(row.name, row.change, row.worse) for row in found.rows]
    assert (found.old, rows[0], rows[-1]) == ("old", (C, "failing", True), (B, "changed", False))
    assert found.counts["seed"].unchanged == 1
    assert it("differences", "new", kind="host").rows[0].name == "c.example"
    analysed, urls = it.outside.analysed, it("differences", "new", kind="url")
    assert (urls.rows[0].name, urls.rows[-1].name) == (C, f"{B}new")
    assert it("differences", "new", kind="url", start=2, limit=3).rows == urls.rows[2:5]
    assert it.outside.analysed == analysed

    it.check("new", patch=True)
    assert it("differences", "new", made=found.made) == found
    assert it("differences", "new").counts["seed"].unchanged == 2

    it.crawl("other", B)
    assert it("differences", "new", old="other", made=found.made).old == "other"
    with pytest.raises(UsageError, match="itself"):
        it("differences", "new", old="new")


def test_each_seed_of_a_run_is_compared_with_the_last_run_that_had_it(tmp_path):
    async def shows_an_error(tab):
        if tab.url == C:
            tab.result.text = "Something went wrong"

    pages = fan(3) | fan(3, B) | {C: page()}
    it = Reviewing(tmp_path, pages)
    seeds = sheet("url,frequency", f"{A},daily", f"{B},weekly", f"{C},daily")
    it.add(seeds=[seeds], schedule="daily", browser="never")
    first = it.run_now().name
    assert it("differences", first).old == ""
    it.go_to("2026-03-03T00:00:01")
    second = it.runs()[-1].name
    pages[B], it.web.browser.script = response("", 403), showing_text(shows_an_error)
    found = it("differences", it.run_now().name)
    assert found.old == second
    rows = [(row.name, row.change, row.against) for row in found.rows]
    assert rows == [(B, "failing", first), (C, "broken", second)]


def test_a_script_that_has_not_changed_is_no_page_of_a_later_run(tmp_path):
    script = response('fetch("/0.json")', mime="text/javascript")
    it = Reviewing(tmp_path, {url: tagged(x) for url, x in (APP | {f"{A}app.js": script}).items()})
    it.add(A)
    for _ in range(3):
        it.web.browser.opened.clear()
        run = it.run_now()
        assert set(it.web.browser.opened) == {A}
        assert [page.url for page in it("review-pages", run.name).pages] == [A]
    assert f"{A}app.js" in it.web.conditional
