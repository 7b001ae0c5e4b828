"""Which pages are rendered, and how their requests go through the frontier."""

import json
from collections import Counter
from contextlib import closing
from hashlib import md5

import pytest
from twisted.internet.defer import Deferred, gatherResults

from heritrixpy.archive.s3 import S3Error
from heritrixpy.captures.replies import reply_from
from heritrixpy.frontier.interface import JOB_METADATA, Batch
from heritrixpy.frontier.store import Store
from heritrixpy.job.directory import RENDERS_BY_DEFAULT, Job
from heritrixpy.model import NO_SANDBOX, RENDER_CRASHED, RENDER_TIMEOUT, TOO_MANY_STEPS
from tests.support.browsers import PROSE, Browser, scripted
from tests.support.driver import A, B, Driver
from tests.support.inline import command
from tests.support.output import check_sound, gaps, log, records
from tests.support.recrawls import Changing, tagged
from tests.support.simulation import START, Web
from tests.support.web import page, redirect, response

FAST = "politeness.delay-seconds=0"
APP = response("", mime="text/javascript")


def data(text="{}", **headers):
    return response(text, mime="application/json", **headers)


def site(count, text=PROSE):
    """A seed without a script, and pages that all load the same one."""
    pages = {f"{A}{n}": scripted(text=text) for n in range(count)}
    pages |= {f"{A}{n}.json": data(str(n)) for n in range(count)}
    return pages | {A: page(*map(str, range(count))), f"{A}app.js": APP}


def one_page(script, **more):
    web = Web({A: scripted(), f"{A}app.js": APP} | {A + it: more[it] for it in more})
    return web, Browser(web, script)


async def loads_its_data(tab):
    await tab.get(f"{A}app.js", "script")
    await tab.get(f"{tab.url}.json")


def why(job, url):
    return json.loads(command("why", job, url, "--json").stdout)["browser"]


def renders(job):
    infos = [it for it in records(job, "resource") if it.url.startswith("urn:pageinfo:")]
    return [it.url.removeprefix("urn:pageinfo:") for it in infos]


def twice(web):
    return [url for url, count in Counter(web.urls).items() if count > 1]


def test_rendering_goes_on_while_it_finds_urls(tmp_path):
    web = Web(site(30))
    browser = Browser(web, loads_its_data)
    run = web.crawl(tmp_path, A, FAST)
    check_sound(tmp_path)
    assert {f"{A}{n}.json" for n in range(30)} <= set(web.urls)
    assert twice(web) == []
    assert (
        sorted(browser.opened) == sorted(renders(tmp_path)) == sorted(f"{A}{n}" for n in range(30))
    )
    assert (run.progress.rendered, run.progress.problems) == (30, [])
    assert log(tmp_path)[f"{A}7.json"][4:6] == ("LE", f"{A}7")
    assert "found 1 URL that plain" in why(tmp_path, f"{A}7")
    assert "has no script" in why(tmp_path, A)


@pytest.mark.parametrize(
    "mode, counts", [("auto", range(4, 10)), ("always", [200]), ("never", [0])]
)
def test_a_group_that_brings_nothing_is_only_sampled(tmp_path, mode, counts):
    async def adds_the_same(tab):
        await tab.get(f"{A}0.json")
        await tab.get(f"{A}count.gif?page={tab.url[-3:]}")
        tab.result.text = f"{PROSE}\n" + "Home, search, and a menu that is on every page. " * 3
        tab.result.links = {A: "L"}

    pages = site(200)
    web = Web(lambda url: pages.get(url) or ("gif" in url and data()))
    browser = Browser(web, adds_the_same)
    assert web.crawl(tmp_path, A, FAST, f"browser.mode={mode}").progress.problems == []
    assert len(browser.opened) in counts
    if mode == "auto":
        left = next(f"{A}{n}" for n in range(200) if f"{A}{n}" not in browser.opened)
        assert "200 pages load the same scripts, and the last" in why(tmp_path, left)


def test_text_alone_keeps_a_group_rendering(tmp_path):
    async def writes(tab):
        tab.result.text = f"Manuscript number{tab.url[len(A) :]}"

    web = Web(site(20, text=""))
    Browser(web, writes)
    web.crawl(tmp_path, A, FAST)
    texts = {it.url: it.block for it in records(tmp_path, "resource")}
    assert all(texts[f"urn:text:{A}{n}"] == b"Manuscript number%d" % n for n in range(20))


def test_pages_with_other_scripts_are_judged_apart(tmp_path):
    async def only_the_map_loads(tab):
        if tab.url == f"{A}40":
            await loads_its_data(tab)

    web = Web(site(60) | {f"{A}40": scripted(script="/map.js")})
    Browser(web, only_the_map_loads)
    web.crawl(tmp_path, A, FAST)
    assert f"{A}40.json" in web.urls


def test_the_mode_can_differ_by_host(tmp_path):
    web = Web({A: scripted(), B: scripted()})
    browser = Browser(web)
    web.crawl(tmp_path, A, B, 'overrides."b.example".browser.mode=never')
    assert browser.opened == [A]


def test_a_pages_requests_obey_every_rule(tmp_path):
    replies = {}

    async def asks(tab):
        urls = [A + it for it in ("open", "private", "cut", "open#part")]
        urls += ["http://inside.example/", "http://dead.example/", "file:///etc/passwd"]
        asked = gatherResults([Deferred.fromCoroutine(tab.get(it)) for it in urls])
        replies.update(zip(urls, await asked, strict=True))

    rules = response("User-agent: *\nDisallow: /private", mime="text/plain")
    web, _ = one_page(asks, open=data("yes"), private=data(), cut=data(), **{"robots.txt": rules})
    web.zone = {"inside.example": ["10.0.0.1"], "dead.example": []}
    web.crawl(tmp_path, A, "scope.exclude=cut")
    assert {url: it.body for url, it in replies.items() if it} == {
        f"{A}open": b"yes",
        f"{A}open#part": b"yes",
    }
    assert set(web.urls) == {A + it for it in ("robots.txt", "", "app.js", "favicon.ico", "open")}
    assert min(web.gaps()) >= 1
    assert {(cause, url) for kind, cause, url in gaps(tmp_path) if kind == "missing-embed"} == {
        ("robots-forbid", f"{A}private"),
        ("address-not-public", "http://inside.example/"),
        ("no-such-host", "http://dead.example/"),
    }


def test_a_pages_requests_go_through_the_proxy(tmp_path):
    web = Web(site(3))
    Browser(web, loads_its_data)
    web.crawl(tmp_path, A, "network.proxy=proxy.example:3128")
    sent = {it.url: it.wire for it in web.asked}
    for url in (f"{A}{n}.json" for n in range(3)):
        assert sent[url].startswith(f"GET {url} ".encode())


def test_slow_renders_hold_up_no_other_host(tmp_path):
    plain = {f"{B}{n}": page() for n in range(20)} | {B: page(*map(str, range(20)))}
    alone, beside = Web(plain), Web(site(30) | plain)
    Browser(beside, loads_its_data, seconds=30)
    alone.crawl(tmp_path / "alone", B)
    assert beside.crawl(tmp_path / "beside", A, B).progress.rendered == 30
    assert beside.gaps(B) == alone.gaps(B)


def test_a_request_goes_before_its_hosts_links(tmp_path):
    async def asks_for_the_last_link(tab):
        await tab.get(f"{A}299")

    web = Web({A: scripted(*range(300))} | {f"{A}{n}": page() for n in range(300)})
    Browser(web, asks_for_the_last_link)
    web.crawl(tmp_path, A)
    check_sound(tmp_path)
    assert web.urls.index(f"{A}299") < 12
    assert twice(web) == []


def test_posts_are_one_request_for_each_body(tmp_path):
    async def posts(tab):
        for body in (b'{"page":1}', b'{"page":2}', b'{"page":1}'):
            headers = {"x-client": "7", "if-none-match": "x", "host": "evil.example"}
            await tab.get(f"{A}api", "fetch", headers, method="POST", body=body, content_type="a/b")

    web, _ = one_page(posts, api=data())
    web.crawl(tmp_path, A)
    sent = [it.block for it in records(tmp_path, "request") if it.url == f"{A}api"]
    assert [it.rpartition(b"\r\n")[2] for it in sent] == [b'{"page":1}', b'{"page":2}']
    assert b"X-Client: 7\r\n" in sent[0]
    assert b"If-None" not in sent[0]
    assert b"evil" not in sent[0]


def test_the_present_time_makes_no_new_request_but_an_earlier_one_does(tmp_path):
    async def polls(tab):
        for step in range(5):
            await tab.get(f"{A}api?_={int(web.clock.seconds() * 1000) + 5000 * step}")
            await tab.get(f"{A}api?before={START - 100 - step}")
        tab.result.links = {f"{A}?t={int(web.clock.seconds())}": "L"}

    web = Web(lambda url: data() if "api" in url else scripted())
    Browser(web, polls)
    web.crawl(tmp_path, A, "browser.mode=always")
    assert Counter(url.partition("?")[2][:2] for url in web.urls if "?" in url) == {
        "_=": 1,
        "be": 5,
        "t=": 1,
    }


def test_replies_are_decoded_and_ranges_are_cut_from_one_capture(tmp_path):
    replies = []

    async def plays(tab):
        for wanted in [(0, None), (6, 7), (99, None)]:
            replies.append(await tab.get(f"{A}film", "media", range=wanted))
        replies.append(await tab.get(f"{A}old"))

    film = response("0123456789", mime="video/mp4", Set_Cookie="a=b")
    web, _ = one_page(plays, film=film, old=redirect("/film"))
    web.crawl(tmp_path, A)
    assert [(it.status, it.headers.get("content-range"), it.body) for it in replies] == [
        (206, "bytes 0-9/10", b"0123456789"),
        (206, "bytes 6-7/10", b"67"),
        (416, "bytes */10", b""),
        (302, None, b""),
    ]
    assert "set-cookie" not in replies[0].headers
    assert twice(web) == []


def test_live_links_are_judged_and_routes_are_rendered_once(tmp_path):
    async def links(tab):
        tab.result.text = f"The text of route{tab.url[-1]}"
        tab.result.routes = ["#/a", "#/b"] + (["#/c"] if tab.url.endswith("b") else [])
        tab.result.links = {f"{A}live": "L", B: "L", f"{B}big.png": "E"}

    web, browser = one_page(links, live=page())
    web.crawl(tmp_path, A)
    assert (
        sorted(browser.opened) == sorted(renders(tmp_path)) == [A, f"{A}#/a", f"{A}#/b", f"{A}#/c"]
    )
    assert {f"{A}live", f"{B}big.png"} <= set(web.urls)
    assert B not in web.urls
    assert why(tmp_path, f"{A}#/c").startswith("rendered")


def test_endless_routes_end_as_a_gap(tmp_path):
    async def goes_on(tab):
        tab.result.text = f"Month{len(browser.opened)}"
        tab.result.routes = [f"#/{len(browser.opened)}"]

    web, browser = one_page(goes_on)
    web.crawl(tmp_path, A, "browser.max-routes=8")
    assert gaps(tmp_path) == [("not-rendered", "render-too-many-routes", f"{A}#/8")]


def test_a_seed_that_a_script_sends_elsewhere_takes_that_site_in(tmp_path):
    async def leaves(tab):
        tab.result.links = {B: "R"}

    web = Web({A: scripted(text=""), B: page("about")})
    Browser(web, leaves)
    web.crawl(tmp_path, A)
    assert f"{B}about" in web.urls


def test_without_a_browser_built_pages_are_gaps_until_there_is_one(tmp_path):
    web = Web(site(3, text="") | {f"{A}0": scripted()})
    (problem,) = web.crawl(tmp_path, A, FAST).progress.problems
    assert (problem.cause, problem.urls) == ("no-browser", 2)
    assert "install Chromium" in problem.advice
    assert gaps(tmp_path) == [("not-rendered", "no-browser", f"{A}{n}") for n in (1, 2)]

    Browser(web, loads_its_data)
    assert web.crawl(tmp_path).progress.problems == []
    assert gaps(tmp_path) == []
    assert {f"{A}{n}.json" for n in range(3)} <= set(web.urls)


def test_a_sandbox_that_cannot_start_is_tried_once_a_run(tmp_path):
    async def fails(tab):
        tab.result.cause, tab.result.detail = NO_SANDBOX, "no user namespaces"

    web = Web(site(20, text=""))
    browser = Browser(web, fails)
    (problem,) = web.crawl(tmp_path, A, FAST).progress.problems
    assert (problem.cause, problem.urls, problem.detail) == (NO_SANDBOX, 20, "no user namespaces")
    assert len(browser.opened) <= 3
    browser.script = loads_its_data
    assert web.crawl(tmp_path).progress.problems == []


@pytest.mark.parametrize(
    "cause, tries", [(RENDER_CRASHED, 2), (RENDER_TIMEOUT, 2), (TOO_MANY_STEPS, 1)]
)
def test_a_failed_render_is_a_gap_that_patch_fills(tmp_path, cause, tries):
    async def fails(tab):
        tab.result.cause = cause

    web, browser = one_page(fails)
    driver = Driver(tmp_path, web)
    driver.run("j", A)
    driver.until(lambda: driver.service.jobs()[0].state == "finished")
    assert len(browser.opened) == tries
    assert [(it.gap, it.cause, it.url) for it in driver("gaps", "j").gaps] == [
        ("not-rendered", cause, A)
    ]
    assert cause in driver("why", "j", url=A).browser
    browser.script = None
    driver("patch", "j")
    driver("start", "j")
    driver.advance(20)
    stats = driver("stats", "j")
    assert (stats.state, stats.problems, stats.rendered) == ("finished", [], 1)


def test_a_page_whose_script_cannot_be_read_back_is_a_gap(tmp_path, monkeypatch):
    def unless_on_s3(captures, capture, wanted):
        if capture.url.endswith(".js"):
            raise S3Error("S3 cannot be reached")
        return reply_from(captures, capture, wanted)

    monkeypatch.setattr("heritrixpy.process.renderer.reply_from", unless_on_s3)
    web, browser = one_page(lambda tab: tab.get(f"{A}app.js", "script"))
    (problem,) = web.crawl(tmp_path, A, FAST).progress.problems
    assert (problem.cause, browser.opened) == (RENDER_CRASHED, [A, A])
    assert problem.detail.endswith("could not be read back: S3 cannot be reached")


@pytest.mark.parametrize("hangs", [False, True])
def test_a_renderer_that_dies_or_hangs_costs_a_second_try(tmp_path, hangs):
    async def fails_once(tab):
        if len(browser.opened) == 1:
            if not hangs:
                web.clock.callLater(0, browser.kill_renderer)
            await Deferred()

    web, browser = one_page(fails_once)
    assert web.crawl(tmp_path, A).progress.problems == []
    assert (browser.opened, renders(tmp_path)) == ([A, A], [A])


def test_a_page_that_waits_for_a_slow_host_gives_up_its_tab(tmp_path):
    slow = "http://slow.example/"

    async def asks(tab):
        await tab.get(f"{slow}data" if tab.url == A else f"{B}data")

    pages = {A: scripted(), B: page("late"), f"{B}late": scripted(), f"{slow}data": data()}
    web = Web(pages, lambda url: {f"{slow}data": 200, B: 10}.get(url, 0.1))
    browser = Browser(web, asks)
    web.crawl(tmp_path, A, B, "browser.tabs=1", "politeness.delay-seconds=1")
    assert browser.opened == [A, f"{B}late", A]
    assert renders(tmp_path) == [f"{B}late", A]
    assert twice(web) == []


def test_a_host_at_its_limit_does_not_keep_a_page_open(tmp_path):
    async def asks(tab):
        for number in range(5):
            await tab.get(f"{A}{number}.json")

    web = Web(site(5) | {A: scripted()})
    Browser(web, asks)
    assert web.crawl(tmp_path, A, "limits.max-host-documents=4").ending.startswith("Finished - Inc")
    assert "4 of its 6 requests failed" in why(tmp_path, A)
    web.crawl(tmp_path, "limits.max-host-documents=0")
    assert "failed" not in why(tmp_path, A)


def test_a_page_is_rendered_again_only_when_what_it_lacked_gets_another_try(tmp_path):
    async def follows(tab):
        if await tab.get(f"{A}0.json"):
            await tab.get(f"{A}1.json")

    web = Web(site(2) | {A: scripted()})
    browser = Browser(web, follows)
    web.crawl(tmp_path, A, "scope.exclude=0.json")
    web.crawl(tmp_path, "politeness.delay-seconds=2")
    assert browser.opened == [A]
    assert web.crawl(tmp_path, "scope.exclude=").progress.rendered == 1
    assert f"{A}1.json" in web.urls


def test_pages_left_in_the_render_queue_are_gaps(tmp_path):
    web = Web(site(30))
    Browser(web, loads_its_data, seconds=10)
    run = web.crawl(tmp_path, A, FAST, "limits.max-seconds=25")
    left = [url for kind, _, url in gaps(tmp_path) if kind == "not-rendered"]
    assert run.ending == "Finished - Timelimit hit"
    assert len(left) == 30 - run.progress.rendered > 0
    assert [it.urls for it in run.progress.problems] == [len(left)]


@pytest.mark.parametrize("seconds", [1.5, 2.2, 3.1, 4.4, 6])
def test_a_crash_repeats_no_record_and_loses_no_page(tmp_path, seconds):
    web = Web(site(30))
    Browser(web, loads_its_data)
    run = web.start(tmp_path, A, "politeness.delay-seconds=0.01").advance(seconds)
    run.crawl.loop.fail(OSError("the power has failed"))
    with pytest.raises(OSError, match="power"):
        run.finish()
    assert web.crawl(tmp_path).progress.rendered == 30
    check_sound(tmp_path)
    assert sorted(renders(tmp_path)) == sorted(f"{A}{n}" for n in range(30))
    assert {f"{A}{n}.json" for n in range(30)} <= set(log(tmp_path))


def test_a_checkpoint_holds_the_pages_that_wait_for_a_render(tmp_path):
    web = Web(site(30))
    browser = Browser(web, loads_its_data, seconds=10)
    ctl = Driver(tmp_path, web)
    ctl.run("j", A, set=[FAST])
    ctl.advance(25)
    ctl("checkpoint", "j")
    done = set(renders(tmp_path / "jobs/j"))
    assert 0 < len(done) < 30
    ctl("wait", "j")
    browser.opened.clear()
    ctl("start", "j", checkpoint="1")
    ctl("wait", "j")
    assert sorted(browser.opened) == sorted({f"{A}{n}" for n in range(30)} - done)


def test_a_job_from_before_the_browser_goes_on_without_it(tmp_path):
    web = Web(site(5))
    browser = Browser(web, loads_its_data)
    web.crawl(tmp_path, A, "limits.max-documents=1")
    with closing(Store(Job(tmp_path).paths.frontier, writable=True)) as store:
        store.commit(Batch(now=0, metadata={(JOB_METADATA, RENDERS_BY_DEFAULT): b""}))
    web.crawl(tmp_path, "limits.max-documents=3")
    assert (browser.opened, gaps(tmp_path)[0][0]) == ([], "unfetched")
    web.crawl(tmp_path, "limits.max-documents=0", "browser.mode=auto")
    assert browser.opened


@pytest.mark.parametrize("first_mode", ["auto", "never"])
def test_a_recrawl_renders_pages_that_have_not_changed(tmp_path, first_mode):
    web = Changing({url: tagged(it) for url, it in site(4).items()})
    replies = []

    async def reads(tab):
        replies.append((await tab.get(f"{tab.url}.json")).body)

    Browser(web, reads)
    web.crawl(tmp_path / "old", A, f"browser.mode={first_mode}")
    web.next_day({f"{A}2.json": data("changed")})
    replies.clear()
    web.crawl(tmp_path / "new", A, f"dedup.since={tmp_path / 'old'}")
    assert log(tmp_path / "new")[f"{A}2"].status == "304"
    assert sorted(replies) == [b"0", b"1", b"3", b"changed"]


@pytest.mark.parametrize(
    "script, has_browser", [(loads_its_data, True), (None, True), (None, False)]
)
def test_after_a_render_with_real_requests_one_wrong_guess_ends_guessing(
    tmp_path, script, has_browser
):
    code = 'var a = ["/img/x.png", "/img/y.png", "/img/z.png", "/docs/plan.pdf"]'
    pages = {f"{A}app.js": response(code, mime="text/javascript")}
    web = Web(site(2) | pages)
    if has_browser:
        Browser(web, script)
    web.crawl(tmp_path, A, FAST)
    assert f"{A}docs/plan.pdf" in web.urls
    assert sum("/img/" in url for url in web.urls) == (1 if script else 3)


def test_right_guesses_are_still_followed_after_a_render(tmp_path):
    library = "x = [" + ", ".join(f'"/emoji/{n}.png"' for n in range(30)) + "]"
    own = f"{PROSE}<script>var b = ['/i18n/de.json', '/img/hover.png']</script>"
    pages = {f"{A}app.js": response(library, mime="text/javascript"), f"{A}1": scripted(text=own)}
    web = Web(site(2) | pages | {f"{A}i18n/de.json": data(), f"{A}img/hover.png": data()})
    Browser(web, loads_its_data)
    web.crawl(tmp_path, A)
    assert {f"{A}i18n/de.json", f"{A}img/hover.png"} <= set(web.urls)
    assert sum("emoji" in url for url in web.urls) < 10


@pytest.mark.parametrize(
    "mark", ["<div data-g></div>", "<div data-g=7></div>", "<div id=map></div>"]
)
def test_a_few_pages_with_more_for_their_scripts_to_do_are_rendered(tmp_path, mark):
    special = [f"{A}{n}" for n in (11, 22, 33, 39)]

    async def fills(tab):
        if tab.url in special:
            await loads_its_data(tab)

    web = Web(site(40) | dict.fromkeys(special, scripted(text=f"{PROSE}</p>{mark}")))
    Browser(web, fills)
    progress = web.crawl(tmp_path, A, FAST).progress
    assert {f"{url}.json" for url in special} <= set(web.urls)
    assert (progress.scripted, progress.rendered) == (40, 7)


def test_a_url_that_a_script_asks_for_in_another_way_is_fetched_that_way_once(tmp_path):
    replies = []

    def answer(url):
        wire = next(it.wire for it in reversed(web.asked) if it.url == url)
        if url == f"{B}api":
            return data(Access_Control_Allow_Origin=A[:-1]) if b"Origin" in wire else data()
        return data("mine") if b"json" in wire else scripted(text=f'<img src="{B}api">')

    async def asks(tab):
        for _ in range(2 if tab.url == A else 0):
            replies.append(await tab.get(A, headers={"accept": "application/json"}))
            replies.append(await tab.get(f"{B}api", headers={"origin": A[:-1]}))

    web = Web(answer)
    Browser(web, asks)
    web.crawl(tmp_path, A)
    assert [it.body for it in replies[::2]] == [b"mine"] * 2
    assert [it.headers["access-control-allow-origin"] for it in replies[1::2]] == [A[:-1]] * 2
    assert (web.urls.count(A), web.urls.count(f"{B}api")) == (2, 2)


@pytest.mark.parametrize("mode", ["auto", "always"])
@pytest.mark.parametrize(
    "onward, trap",
    [
        (lambda n, url: [f"{A}calendar?year={2000 + n}"], "traps.calendar-pages"),
        (lambda n, url: [f"{A}list/{n}"], "traps.chain-pages"),
        (lambda n, url: [f"{A}?s={md5(b'%d' % n).hexdigest()}"], "traps.session-repeats"),
    ],
)
def test_links_that_scripts_make_without_end_are_cut(tmp_path, mode, onward, trap):
    async def goes_on(tab):
        tab.result.text = "Nothing is listed here"
        tab.result.links = dict.fromkeys([A, *onward(len(browser.opened), tab.url)], "L")

    web = Web(lambda url: APP if url.endswith((".js", ".txt")) else scripted(text=""))
    browser = Browser(web, goes_on)
    limits = "traps.calendar-pages=5", "traps.chain-pages=5", "limits.max-documents=60"
    assert web.crawl(tmp_path, A, FAST, f"browser.mode={mode}", *limits).ending == "Finished"
    assert trap in command("report", tmp_path, "traps").stdout
