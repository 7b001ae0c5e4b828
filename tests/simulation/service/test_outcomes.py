"""What counts as fetched, failed and a problem, wherever that is shown."""

import json
import sqlite3
from contextlib import closing
from urllib.parse import parse_qsl, urlencode

import pytest
from msgspec import msgpack
from msgspec.structs import replace

from heritrixpy.frontier import counts
from heritrixpy.job.paths import JobPaths
from heritrixpy.web.metrics import metrics
from tests.support.curating import Curating
from tests.support.driver import A, B, Driver, fan
from tests.support.output import log_lines
from tests.support.simulation import REFUSED, TIMED_OUT, Web, _Network
from tests.support.web import page, redirect, response

QUICK = ["politeness.delay-seconds=0", "retry.attempts=2", "retry.delay-seconds=1"]
FAILED = {
    **{f"{A}{name}": f"http-{name}" for name in ("403", "404", "429", "500")},
    f"{A}slow": "timeout",
    f"{A}big": "cut-short-length",
    "http://dead.example/": "connection-refused",
    "http://nameless.example/": "no-such-host",
}
SEEDS = (A, B, "http://dead.example/", "http://nameless.example/", "http://shut.example/")


class Cutting(_Network):
    async def fetch(self, request, address):
        got = await super().fetch(request, address)
        is_cut = request.url.endswith("big") and self._web.cuts
        return replace(got, truncated="length") if is_cut else got


class Troubled(Web):
    cuts = True

    def __init__(self):
        links = [
            "ok",
            "twin",
            "moved",
            "flaky",
            "403",
            "404",
            "429",
            "500",
            "slow",
            "big",
            "private/x",
        ]
        pages = {f"{A}{it}": response("no", it) for it in (403, 429, 500)} | {
            A: page(*links, embeds=["http://inner.example/x.png"]),
            f"{A}robots.txt": response("User-agent: *\nDisallow: /private/"),
            **{f"{A}{it}": page(text="the same " * 500) for it in ("ok", "twin")},
            f"{A}moved": redirect("ok"),
            f"{A}flaky": [response("busy", 503), page()],
            f"{A}slow": TIMED_OUT,
            f"{A}big": response("x" * 100, mime="text/plain"),
            B: page(),
            "http://dead.example/robots.txt": REFUSED,
            "http://shut.example/robots.txt": response("User-agent: *\nDisallow: /"),
        }
        super().__init__(pages, lambda url: 20 if "slow" in url else 5 if url == B else 0.1)
        self.zone |= {"nameless.example": [], "inner.example": ["10.0.0.1"]}

    def network(self, settings, scratch, room=None):
        return Cutting(self, settings)


@pytest.fixture
def ctl(tmp_path):
    ctl = Driver(tmp_path, Troubled())
    ctl.run("j", *SEEDS, set=[*QUICK, "dedup.within-crawl=true"])
    ctl("wait", "j")
    return ctl


def report(ctl, name):
    return json.loads(ctl("report", "j", name=name, format="json").text)


def logged(ctl, status, **more):
    found = ctl("crawl-log", "j", status=status, limit=1000, **more)
    assert (found.total, found.is_counted) == (len(found.lines), True)
    assert set(found.lines) <= set((ctl.home / "jobs/j/logs/crawl.log").read_text().splitlines())
    return [line.split()[3] for line in found.lines]


def hosts(ctl, **given):
    return {it.host.partition(".")[0]: it for it in ctl("hosts", "j", **given).hosts}


def gaps(ctl, job="j"):
    return {it.url: it.cause for it in ctl("gaps", job, limit=1000).gaps}


def problems(ctl, job="j"):
    return {it.cause: it.urls for it in ctl("stats", job).problems}


def check_agreement(ctl, fetched, failed, refused):
    stats, rows = ctl("stats", "j"), hosts(ctl).values()
    figures = {it["figure"]: it["urls"] for it in report(ctl, "outcomes")}
    exposed = metrics([stats], "").body.decode().splitlines()

    def metric(name):
        return sum(float(it.split()[-1]) for it in exposed if it.startswith(f"heritrixpy_{name}{{"))

    assert {fetched} == {
        *(stats.documents, figures["fetched"], metric("documents_total")),
        *(len(logged(ctl, "fetched")), sum(it.fetched for it in rows)),
        report(ctl, "crawl")["succeeded"] - figures["robots-and-dns"],
    }
    assert {len(failed)} == {
        *(stats.failures, figures["failed"], metric("failed_urls")),
        sum(it.failures for it in rows),
    }
    assert sorted(logged(ctl, "failed")) == sorted(failed)
    for row in rows:
        assert len(logged(ctl, "failed", host=row.host)) == row.failures
    assert {len(failed) + refused} == {
        *(sum(problems(ctl).values()), figures["problems"], metric("problems_total")),
        *(len(logged(ctl, "problem")), stats.logged_problems),
    }
    assert len(logged(ctl, "no-response")) == stats.failed
    assert gaps(ctl) == {it["url"]: it["cause"] for it in report(ctl, "quality")}
    for url in {it.url for it in log_lines(ctl.home / "jobs/j") if not it.hops.endswith("P")}:
        answer = ctl("why", "j", url=url)
        assert (answer.verdict == "failed", answer.is_gap) == (url in failed, url in gaps(ctl)), url


def test_figures_reports_log_and_why_agree_before_and_after_a_patch(ctl):
    assert report(ctl, "crawl")["duplicate_urls"]
    check_agreement(ctl, 11, FAILED, refused=3)
    assert {url: ctl("why", "j", url=url).cause for url in FAILED} == FAILED
    assert FAILED.keys() - gaps(ctl).keys() == {f"{A}404"}

    ctl.web.cuts = False
    ctl.web.pages |= {f"{A}500": page(), "http://dead.example/": page()}
    del ctl.web.pages["http://dead.example/robots.txt"]
    ctl("patch", "j")
    ctl("wait", "j")
    check_agreement(ctl, 16, FAILED.keys() - {f"{A}500", f"{A}big", "http://dead.example/"}, 3)
    assert hosts(ctl)["dead"].outcome == "done"


def test_hosts_say_what_stopped_them_and_sort_by_time_and_failures(ctl):
    assert {name: (it.outcome, it.cause, it.setting) for name, it in hosts(ctl).items()} == {
        "a": ("done", "", ""),
        "b": ("done", "", ""),
        "dead": ("failed", "connection-refused", ""),
        "nameless": ("failed", "no-such-host", ""),
        "shut": ("refused", "robots-forbid", "robots.policy"),
        "inner": ("refused", "address-not-public", "network.allow"),
    }
    assert list(hosts(ctl, sort="seconds"))[:2] == ["a", "b"]
    assert hosts(ctl)["a"].seconds > 40, "two tries timed out"
    assert (hosts(ctl)["b"].seconds, hosts(ctl)["b"].mean) == (5.1, 2.55)
    assert list(hosts(ctl, sort="mean"))[:2] == ["b", "a"]
    assert list(hosts(ctl, sort="failures"))[:3] == ["a", "dead", "nameless"]
    assert list(hosts(ctl, sort="fetched", reverse=True))[-2:] == ["b", "a"]


def test_hosts_of_a_job_that_kept_no_counts_by_host(ctl):
    def figures():
        return {name: replace(it, seconds=0, mean=0) for name, it in hosts(ctl).items()}

    before = figures()
    kinds = counts.FAILURES, counts.REFUSED, counts.ROBOTS, counts.TIME, counts.HOSTS_COUNTED
    with closing(sqlite3.connect(JobPaths(ctl.home / "jobs/j").frontier)) as state, state:
        state.execute(f"DELETE FROM tallies WHERE kind IN {kinds}")
    assert (figures(), hosts(ctl)["b"].seconds) == (before, 5.1)
    ctl.web.pages[f"{A}500"] = page()
    ctl("patch", "j")
    ctl("wait", "j")
    check_agreement(ctl, 15, FAILED.keys() - {f"{A}500"}, refused=3)
    assert hosts(ctl)["b"].seconds == 5.1


def test_host_that_is_down_has_failed_and_its_queue_stays_a_gap_through_a_patch(tmp_path):
    ctl = Driver(tmp_path, Web(fan(9) | {B: page()}))
    ctl.run("j", A, B, set=["retry.outage-seconds=5", "politeness.delay-seconds=1"])
    ctl.until(lambda: f"{A}2" in ctl.web.urls)
    ctl.web.down.add(ctl.web.zone["a.example"][0])
    ctl("wait", "j")
    assert (hosts(ctl)["a"].outcome, hosts(ctl)["a"].cause) == ("failed", "connection-refused")
    left = gaps(ctl)
    ctl.web.down.clear()
    ctl("patch", "j")
    assert gaps(ctl) == left != {}
    assert ctl("wait", "j").problems == []


@pytest.mark.parametrize(
    "operation, given, said",
    [
        ("set", {"changes": [r"scope.exclude=/1\d$"]}, "scope.exclude"),
        ("set", {"changes": ["scope.deny=a.example"]}, "scope.deny"),
        ("import", {"urls": [f"-{A}1"], "as_seeds": True}, "starts with -"),
        ("delete-queued", {"pattern": r"/1\d$"}, "the operator"),
    ],
)
def test_what_the_operator_rules_out_is_no_problem(tmp_path, operation, given, said):
    pages = fan(20) | {f"{A}5": page(embeds=["155"] * (operation == "import"))}
    ctl = Driver(tmp_path, Web(pages))
    ctl.run("j", A, set=["politeness.delay-seconds=10"])
    ctl.until(lambda: f"{A}0" in ctl.web.urls)
    ctl(operation, "j", **given)
    assert not ctl("queued", "j", pattern="/15$"), "it does not wait for its turn"
    stats = ctl("wait", "j")
    assert (stats.problems, stats.failures, gaps(ctl), logged(ctl, "problem")) == ([], 0, {}, [])
    assert stats.left_out >= 10
    answer = ctl("why", "j", url=f"{A}15")
    assert (answer.verdict, answer.is_gap, answer.cause) == ("rejected", False, "")
    assert said in answer.reason


def test_interrupted_url_is_no_problem(tmp_path):
    ctl = Driver(tmp_path, Web(fan(2), lambda url: 99 if url.endswith("1") else 0.1))
    ctl.run("j", A)
    ctl.until(lambda: f"{A}1" in ctl.web.urls)
    ctl("interrupt", "j", host="a.example")
    assert (ctl("wait", "j").problems, gaps(ctl)) == ([], {})
    assert "interrupted" in ctl("why", "j", url=f"{A}1").reason


@pytest.mark.parametrize(
    "limit",
    [
        *("limits.max-documents=3", "limits.max-bytes=900", "limits.max-seconds=5"),
        *("limits.max-new-bytes=900", "limits.max-host-documents=3", "limits.max-host-bytes=900"),
    ],
)
def test_what_a_limit_leaves_is_a_problem_and_why_names_it(tmp_path, limit):
    ctl, setting = Driver(tmp_path, Web(fan(20))), limit.partition("=")[0]
    ctl.run("j", A, set=[limit, "politeness.delay-seconds=1"])
    queued = ctl("wait", "j").queued
    assert problems(ctl) == {setting: queued} == {setting: len(gaps(ctl))}
    assert ctl("stats", "j").logged_problems == len(logged(ctl, "problem")) == 0
    answer = ctl("why", "j", url=f"{A}19")
    assert (answer.verdict, answer.setting, answer.is_gap) == ("queued", setting, True)
    assert setting in hosts(ctl)["a"].waiting_for
    if "-host-" not in limit:
        assert setting in ctl("patch", "j").warnings[0]
    ctl("delete-queued", "j", pattern="/19$")
    assert problems(ctl) == {setting: queued - 1}
    ctl("set", "j", changes=[f"{setting}=0"])
    ctl("patch", "j")
    assert (ctl("wait", "j").queued, problems(ctl)) == (0, {})


def test_lower_hop_limit_leaves_gaps_and_a_higher_one_fills_them(tmp_path):
    ctl = Driver(tmp_path, Web(fan(5)))
    ctl.run("j", A, set=["politeness.delay-seconds=10"])
    ctl.until(lambda: ctl.web.urls[-1:] == [A])
    ctl.advance(3)
    ctl("set", "j", changes=["scope.max-hops=0"])
    assert (ctl("wait", "j").trapped, problems(ctl)) == (5, {"scope.max-hops": 5})
    assert len(gaps(ctl)) == 5
    ctl("set", "j", changes=["scope.max-hops=1"])
    ctl("start", "j")
    assert (ctl("wait", "j").trapped, problems(ctl), gaps(ctl)) == (0, {}, {})


def test_why_names_the_setting_that_cut_or_refused(ctl):
    named = {
        f"{A}big": "fetch.max-bytes",
        f"{A}slow": "fetch.idle-timeout-seconds",
        f"{A}403": "login.sites",
        "http://inner.example/x.png": "network.allow",
        f"{A}500": "",
    }
    assert {url: ctl("why", "j", url=url).setting for url in named} == named


def test_raised_limit_on_facets_lets_only_so_many_more_in(tmp_path):
    def site(url):
        chosen = dict(parse_qsl(url.partition("?")[2]))
        views = (f"/?{urlencode(chosen | {name: it})}" for name in "abcd" for it in "xy")
        return None if url.endswith(".txt") else page(*views)

    ctl = Driver(tmp_path, Web(site))
    ctl.run("j", A, set=[*QUICK, "traps.facet-pages=10", "traps.repeat-pages=0"])
    before = ctl("wait", "j")
    ctl("set", "j", changes=["traps.facet-pages=15"])
    ctl("start", "j")
    assert ctl("wait", "j").documents == before.documents + 5
    ctl("set", "j", changes=["traps.facet-pages=0"])
    ctl("start", "j")
    assert (ctl("wait", "j").trapped, ctl("top", "j", kind="trap")) == (0, [])


def mended(ctl):
    ctl.web.pages[f"{A}1"] = page()


@pytest.mark.parametrize("state", ["finished", "stopped", "paused", "queued"])
def test_patch_fetches_the_gaps_which_stay_listed_until_then(tmp_path, state):
    ctl = Driver(tmp_path, Web(fan(30) | fan(30, B) | {f"{A}1": response("no", 403)}))
    ctl.run("j", A, set=["politeness.delay-seconds=1"])
    ctl.advance(10)
    ctl({"stopped": "stop", "paused": "pause"}.get(state, "wait"), "j")
    if state == "queued":
        ctl("set", "service", changes=["max-running=1"])
        ctl.run("other", B)
    mended(ctl)
    done = ctl("patch", "j")
    assert (done.count, bool(done.warnings)) == (1, state in ("paused", "queued"))
    assert (gaps(ctl)[f"{A}1"], problems(ctl)) == ("http-403", {"http-403": 1})
    assert ctl("why", "j", url=f"{A}1").is_gap
    if state == "paused":
        assert ctl("stats", "j").state == "paused"
        ctl("resume", "j")
    assert (ctl("wait", "j").problems, gaps(ctl)) == ([], {})
    assert ctl("patch", "j").count == 0
    assert ctl("stats", "j").state == "finished"


def test_start_after_patch_changes_nothing(tmp_path):
    ctl = Driver(tmp_path, Web(fan(2) | {f"{A}1": response("no", 403)}))
    ctl("add", name="j", urls=[A])
    assert (ctl("patch", "j").count, ctl("stats", "j").state) == (0, "created")
    ctl("start", "j")
    ctl("wait", "j")
    mended(ctl)
    ctl("patch", "j")
    ctl("start", "j")
    assert (ctl("wait", "j").problems, ctl.web.urls.count(f"{A}1")) == ([], 2)


@pytest.mark.parametrize("restarts", [False, True])
def test_patched_run_waits_for_its_collections_present_run(tmp_path, restarts):
    ctl = Curating(tmp_path, Web(fan(9) | {f"{A}1": response("no", 403)}, latency=1))
    ctl.add(A)
    first = ctl.run_now().name
    mended(ctl)
    ctl("run-collection", name="c")
    ctl.advance(2)
    assert "present run" in ctl("patch", first).warnings[0]
    assert gaps(ctl, first) == {f"{A}1": "http-403"}
    if restarts:
        ctl.restart()
    ctl("wait-collection", name="c")
    assert (gaps(ctl, first), ctl("stats", first).state) == ({}, "finished")
    assert ctl.web.most_at_once() == 1


def calendar(url):
    year = int(url.partition("=")[2] or 1900)
    return None if url.endswith(".txt") else page(f"/cal?year={min(year + 1, 2030)}")


def steps(url):
    number = int(url[len(A) :].strip("robts.x") or 0)
    return None if url.endswith(".txt") else page(str(min(number + 1, 9)), text=f"step {number}")


def chain(url):
    return None if url.endswith(".txt") else page(f"/p{min(int(url[len(A) + 1 :] or 0) + 1, 50)}")


def deeper(name):
    def site(url):
        depth = url.count("/") - 3
        return None if url.endswith(".txt") else page(*[name(depth)] * (depth < 7), text=url)

    return site


def redirects(url):
    number = int(url[len(A) :].strip("robts.x") or 0)
    return None if url.endswith(".txt") else redirect(str(number + 1)) if number < 7 else page()


@pytest.mark.parametrize(
    "site, setting, values",
    [
        (calendar, "traps.calendar-pages", (10, 30, 500)),
        (chain, "traps.chain-pages", (5, 15, 500)),
        (steps, "scope.max-hops", (2, 5, 20)),
        (deeper(lambda _: "x/"), "scope.max-repetitions", (2, 4, 20)),
        (deeper("d{}/".format), "scope.max-path-depth", (2, 4, 20)),
        (redirects, "scope.max-redirects", (2, 4, 20)),
    ],
)
def test_only_what_is_still_cut_is_a_trap(tmp_path, site, setting, values):
    ctl, examples = Driver(tmp_path, Web(site)), []
    ctl("add", name="j", urls=[A], set=[*QUICK, "traps.soft-404s=false"])
    for value in values:
        ctl("set", "j", changes=[f"{setting}={value}"])
        ctl("start", "j")
        stats, listed = ctl("wait", "j"), ctl("top", "j", kind="trap")
        assert [it.urls for it in listed] == [it["links"] for it in report(ctl, "traps")]
        assert stats.trapped == sum(it.urls for it in listed) == (value != values[-1])
        assert all(it in ctl.web.urls for it in examples)
        examples += [it.example for it in listed]
    assert len(set(examples)) == 2
    assert problems(ctl) == {}


def sessions(url):
    """It has three pages, under eight session ids."""
    turn = int(url.partition("=")[2][-1:] or 0)
    token = f"3f9a1c77be04d2a6c85e{min(turn + 1, 8)}"
    links = (f"/{it}?visit={token}" for it in "abc")
    return None if url.endswith(".txt") else page(*links, text=url.partition("?")[0])


def guesses(url):
    script = response(";".join(f'"/g/{n}.png"' for n in range(40)), mime="text/javascript")
    return {A: page(embeds=["s.js"]), f"{A}s.js": script}.get(url)


def any_path(url):
    return None if url.endswith(".txt") else page(*["a/", "b/"] * (url.count("/") < 7))


@pytest.mark.parametrize(
    "site, setting, values",
    [
        (sessions, "traps.session-repeats", (2, 6, 500)),
        (guesses, "traps.failed-guesses", (5, 10, 500)),
        (any_path, "traps.soft-404s", ("true", "false")),
    ],
)
def test_each_wider_setting_fetches_more_until_no_trap_is_listed(tmp_path, site, setting, values):
    ctl, fetched = Driver(tmp_path, Web(site)), 0
    ctl("add", name="j", urls=[A], set=[*QUICK, "scope.max-repetitions=9"])
    for value in values:
        ctl("set", "j", changes=[f"{setting}={value}"])
        ctl("start", "j")
        stats, listed = ctl("wait", "j"), ctl("top", "j", kind="trap")
        assert [it.name.split()[1] for it in listed] == [setting] * (value != values[-1])
        assert stats.trapped == sum(it.urls for it in listed)
        assert stats.documents > fetched
        fetched = stats.documents


def test_trap_that_is_then_excluded_is_no_longer_listed(tmp_path):
    ctl = Driver(tmp_path, Web(steps))
    ctl.run("j", A, set=["scope.max-hops=2"])
    assert ctl("wait", "j").trapped == 1
    ctl("set", "j", changes=["scope.exclude=/3"])
    ctl("start", "j")
    assert (ctl("wait", "j").trapped, problems(ctl), gaps(ctl)) == (0, {}, {})
    assert ctl("why", "j", url=f"{A}3").setting == "scope.exclude"


def test_hosts_and_seeds_are_found_as_people_write_them(tmp_path):
    ctl = Driver(tmp_path, Web(lambda url: page()))
    urls = ["http://bücher.example/Café%20noir", "http://bücher.example.org/", B, f"{B[:-1]}2/"]
    ctl("add", name="j", urls=urls)
    for _ in ("not started", "finished"):
        texts = ("café", "CAFÉ NOIR", "caf%c3", "BÜCHER", "xn--bch", "thé", "")
        assert [ctl("seeds", "j", text=it).total for it in texts] == [1, 1, 1, 2, 2, 0, 4]
        ctl("start", "j")
        ctl("wait", "j")
    texts = ("Bücher.example", "bücher.example.o", "xn--bcher-kva", "B.example", "büro")
    assert [ctl("hosts", "j", text=it).total for it in texts] == [2, 1, 2, 2, 0]


def test_seed_with_one_endless_link_has_still_led_somewhere(tmp_path):
    ctl = Driver(tmp_path, Web({A: page("ok", "x/x/x/x/x/"), f"{A}ok": page()}))
    ctl.run("j", A)
    assert (ctl("wait", "j").dead_ends, problems(ctl)) == ([], {"scope.max-repetitions": 1})


def test_excluded_embeds_are_no_gaps_but_are_listed(tmp_path):
    pages = {A: page("1", "link.css", embeds=["early.png", "queued.css"])}
    pages |= {f"{A}1": page(embeds=["a.css", "b.css"]), f"{A}early.png": page()}
    pages |= {f"{A}{it}.css": page() for it in ("a", "b", "link", "queued")}
    ctl = Driver(tmp_path, Web(pages))
    ctl.run("j", A, set=["politeness.delay-seconds=100"])
    ctl.until(lambda: A in ctl.web.urls)
    ctl.advance(3)
    ctl("set", "j", changes=[r"scope.exclude=\.css$"])
    assert (ctl("wait", "j").excluded_embeds, problems(ctl), gaps(ctl)) == (3, {}, {})
    listed, cursor = {}, ""
    for _ in range(4):
        found = ctl("gaps", "j", excluded=True, limit=1, cursor=cursor)
        listed, cursor = listed | {it.url: it.cause for it in found.gaps}, found.cursor
    expected = {f"{A}{it}.css": "scope.exclude" for it in ("a", "b", "queued")}
    assert (listed, cursor) == (expected, "")
    ctl("set", "j", changes=["scope.exclude=[]"])
    ctl("start", "j")
    assert (ctl("wait", "j").excluded_embeds, ctl("gaps", "j", excluded=True).gaps) == (0, [])


def test_only_a_new_exclusion_costs_a_pass_over_the_queues(tmp_path, monkeypatch):
    async def drop_rejected(*_):
        passes.append(1)

    ctl, passes = Driver(tmp_path, Web(fan(9))), []
    monkeypatch.setattr("heritrixpy.engine.updater.drop_rejected", drop_rejected)
    ctl.run("j", A, set=["limits.max-documents=1"])
    ctl("wait", "j")
    with closing(sqlite3.connect(JobPaths(ctl.home / "jobs/j").frontier)) as state, state:
        state.execute("DELETE FROM notes WHERE name = 'bounds'")  # As an earlier release left it.
    for change in ("limits.max-documents=2", "scope.max-hops=50", f"scope.include={B}"):
        ctl("set", "j", changes=[change])
        ctl("start", "j")
        ctl("wait", "j")
    assert not passes
    ctl("set", "j", changes=["scope.exclude=/8"])
    ctl("start", "j")
    ctl("wait", "j")
    assert passes == [1]


def test_problems_that_an_earlier_release_counted_are_read_as_they_count_now(tmp_path):
    ctl = Driver(tmp_path, Web(fan(9) | {f"{A}0": page(embeds=["a.css"])}))
    ctl.run("j", A, set=["limits.max-documents=3", "scope.exclude=css"])
    now = ctl("wait", "j")
    embed = {"cause": "scope.exclude", "urls": 1, "example": f"{A}a.css", "detail": ""}
    with closing(sqlite3.connect(JobPaths(ctl.home / "jobs/j").frontier)) as state, state:
        census = msgpack.encode({"problems": [embed]})
        assert state.execute("UPDATE notes SET value = ? WHERE name = 'census'", [census]).rowcount
    assert (now.excluded_embeds, problems(ctl)) == (1, {"limits.max-documents": 7})
    assert ctl("stats", "j") == now
