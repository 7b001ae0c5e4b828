import gzip
from itertools import groupby

import pytest

from heritrixpy.engine.loop import Ending
from heritrixpy.model import Failure
from heritrixpy.reports.registry import render
from heritrixpy.urls.parse import host_of
from tests.support.output import check_sound, log, log_lines, responses, statuses
from tests.support.simulation import REFUSED, START, TIMED_OUT, Web
from tests.support.web import page, redirect, response

A, B = "http://a.example/", "http://b.example/"
NO_DELAY = "politeness.delay-seconds=0"


def fan(size, root=A):
    return {root: page(*map(str, range(size)))} | {f"{root}{n}": page() for n in range(size)}


def test_breadth_first_with_embeds_and_redirects_first(tmp_path):
    web = Web({A: page("a", "b", "c", embeds=["e"]), A + "a": page("a1"), A + "b": redirect("r")})
    web.crawl(tmp_path, A, "politeness.delay-seconds=5")
    assert [url.removeprefix(A) for url in web.urls] == [
        "robots.txt",
        "",
        "e",
        "a",
        "b",
        "r",
        "c",
        "a1",
    ]
    assert (log(tmp_path)[A + "r"].hops, log(tmp_path)[A + "r"].via) == ("LR", A + "b")


def test_scope_takes_embeds_but_not_links_from_elsewhere(tmp_path):
    web = Web({A + "d/": page("../up", B + "link", "in", embeds=[B + "img"])})
    web.crawl(tmp_path, A + "d/")
    fetched = {url for url in web.urls if not url.endswith("robots.txt")}
    assert fetched == {A + "d/", A + "d/in", B + "img"}


def test_session_ids_are_one_url_and_letter_case_is_two(tmp_path):
    links = "p?PHPSESSID=" + "a" * 32, "p?PHPSESSID=" + "b" * 32, "About", "about"
    web = Web({A: page(*links)})
    web.crawl(tmp_path, A)
    assert web.urls[2:] == [A + links[0], A + "About", A + "about"]


def test_redirect_that_adds_a_session_id_is_followed_once(tmp_path):
    count = iter(range(99))
    web = Web(lambda url: None if "robots" in url else redirect(f"/;jsessionid={next(count) % 2}"))
    web.crawl(tmp_path, A)
    assert web.urls[1:] == [A, A + ";jsessionid=0", A + ";jsessionid=1"]


def test_seed_redirect_widens_the_scope_for_good(tmp_path):
    www = "https://www.a.example/"
    web = Web({A: redirect(www + "en/", 308), www + "en/": page("../fr/", "//sub.www.a.example/")})
    web.crawl(tmp_path, A, "limits.max-documents=1")
    web.crawl(tmp_path, "limits.max-documents=0")
    assert www + "fr/" in web.urls
    assert not any("sub." in url for url in web.urls)
    assert "www" not in (tmp_path / "seeds.txt").read_text()


def test_seed_redirect_to_a_top_level_domain_is_reported_and_takes_in_no_more(tmp_path):
    web = Web({A: redirect("https://fr/"), "https://fr/": page("in", "//other.fr/")})
    web.crawl(tmp_path, "a.example")
    assert "https://fr/in" in web.urls
    assert "other.fr" not in web.looked_up
    assert f"{A} https://fr/" in render(tmp_path, "seeds")


def test_sitemap_index_leads_to_sitemaps_whatever_their_names_say(tmp_path):
    def sitemap(root, *names):
        return f"<{root}>{''.join(f'<x><loc>{A}{it}</loc></x>' for it in names)}</{root}>".encode()

    pages = {
        A + "robots.txt": response(f"Sitemap: {A}index", mime="text/plain"),
        A + "index": response(sitemap("sitemapindex", "plain.xml.gz", "packed.xml"), mime="a/b"),
        A + "plain.xml.gz": response(sitemap("urlset", "1"), mime="application/gzip"),
        A + "packed.xml": response(gzip.compress(sitemap("urlset", "2")), mime="text/xml"),
    }
    web = Web(pages)
    web.crawl(tmp_path, A)
    assert {A + "1", A + "2"} <= set(web.urls)


def test_linked_robots_txt_is_logged_once_and_its_sitemap_is_read(tmp_path):
    web = Web(
        {
            A: page("robots.txt"),
            A + "robots.txt": response(f"Sitemap: {A}map.xml", mime="text/plain"),
            A + "map.xml": response(
                f"<urlset><url><loc>{A}lone</loc></url></urlset>", mime="text/xml"
            ),
        }
    )
    web.crawl(tmp_path, A)
    check_sound(tmp_path)
    assert log(tmp_path)[A + "lone"].hops == "PMM"


def test_failed_url_is_retried_with_back_off(tmp_path):
    web = Web({A: [TIMED_OUT, TIMED_OUT, page("x")], A + "x": TIMED_OUT})
    web.crawl(tmp_path, A, NO_DELAY)
    assert web.gaps()[1:3] == [2, 4]
    assert web.urls.count(A + "x") == 4
    assert log(tmp_path)[A].annotations == "3t"
    assert (statuses(tmp_path)[A + "x"], log(tmp_path)[A + "x"].annotations) == (-4, "4t,timeout")
    assert (tmp_path / "logs/local-errors.log").read_text().count("no response") == 6


def test_dead_hosts_do_not_hold_a_small_crawl(tmp_path):
    embeds = [f"http://{host}.example/{n}" for host in ("b", "c") for n in range(200)]
    web = Web(lambda url: page(embeds=embeds) if url.startswith(A) else REFUSED)
    web.zone["c.example"] = []
    run = web.crawl(tmp_path, A)
    assert web.clock.seconds() - START < 30
    found = statuses(tmp_path)
    assert (found[B + "robots.txt"], found[B + "199"]) == (-2, -61)
    assert (found["dns:c.example"], found["http://c.example/199"]) == (-1, -6)
    counts = {problem.cause: problem.urls for problem in run.progress.problems}
    assert counts == {"connection-refused": 200, "no-such-host": 200}
    check_sound(tmp_path)


@pytest.mark.parametrize("outage, captured", [(300, 51), (5000, 1)])
def test_host_that_goes_down_is_waited_for_and_then_keeps_its_queue(tmp_path, outage, captured):
    web = Web(fan(50))
    run = web.start(tmp_path, A).until(lambda: len(web.asked) == 2 and web.asked[1].ended)
    web.down.add(web.asked[0].address)
    web.clock.callLater(outage, web.down.clear)
    assert run.finish().progress.documents == captured
    assert web.clock.seconds() - START < 800
    web.down.clear()
    progress = web.crawl(tmp_path).progress
    assert (progress.documents, progress.failed) == (51, 0)


@pytest.mark.parametrize("broken", [TIMED_OUT, response(status=503)])
def test_run_of_broken_urls_does_not_cost_the_good_ones(tmp_path, broken):
    web = Web(fan(60) | {f"{A}{n}": broken for n in range(20)})
    progress = web.crawl(tmp_path, A).progress
    assert list(statuses(tmp_path).values()).count(200) == 41
    assert (progress.queued, progress.problems[0].urls) == (0, 20)
    assert web.clock.seconds() - START < 800
    check_sound(tmp_path)


def test_time_between_runs_is_no_outage(tmp_path):
    web = Web(
        fan(9)
        | {A + "0": [REFUSED, page()], A + "1": [REFUSED, page()], A + "2": [REFUSED, page()]}
    )
    run = web.start(tmp_path, A).until(lambda: len(web.asked) == 4)
    run.crawl.stop(grace=1)
    run.finish()
    web.clock.advance(9000)
    assert web.crawl(tmp_path).progress.documents == 10


@pytest.mark.parametrize("robots", [None, response(status=503, Retry_After=3600)])
def test_endless_retry_after_is_waited_out_once(tmp_path, robots):
    later = response(status=503, Retry_After=3600)
    pages = {A: page(embeds=[f"{B}{n}" for n in range(10)]), B + "robots.txt": robots}
    web = Web(pages | {f"{B}{n}": later for n in range(10)})
    web.crawl(tmp_path, A)
    assert 3600 <= web.clock.seconds() - START < 3700
    assert [gap for gap in web.gaps(B) if gap > 60] == [pytest.approx(3600, abs=5)]
    check_sound(tmp_path)


@pytest.mark.parametrize("failure", [Failure(-1, "dns-timeout"), Failure(-2, "connect-timeout")])
def test_new_hosts_wait_while_the_network_is_down(tmp_path, failure):
    web = Web({A: page(embeds=[B + "x"]), B + "x": page()})
    run = web.start(tmp_path, A).until(lambda: len(web.asked) == 2 and web.asked[1].ended)
    zone, pages = web.zone, web.pages
    if failure.status == -1:
        web.zone = dict.fromkeys(("a.example", "b.example"), failure)
    else:
        web.pages = lambda url: failure
    run.advance(400)
    web.zone, web.pages = zone, pages
    assert (run.finish().progress.documents, run.progress.failed) == (2, 0)


def test_cookie_gate_is_passed_and_a_plain_loop_is_reported(tmp_path):
    gate = response(status=302, Location="/", Set_Cookie="ok=1")
    web = Web({A: [redirect("gate"), page("in")], A + "gate": gate, B: redirect(B)})
    progress = web.crawl(tmp_path, A, B).progress
    assert A + "in" in web.urls
    assert web.urls.count(B) == 1
    assert [(it.cause, it.example) for it in progress.problems if "loop" in it.cause] == [
        ("redirect-loop", B)
    ]
    assert progress.seeds_fetched == 1


@pytest.mark.parametrize("cookie", [{"Set_Cookie": "ok=1"}, {}])
@pytest.mark.parametrize("opens", [True, False])
def test_long_chain_of_redirects_that_comes_back(tmp_path, cookie, opens):
    pages = {A: page("p"), A + "p": [redirect(B + "sso"), *[page("in")] * opens]}
    pages |= {B + "sso": redirect(B + "check"), B + "check": redirect(A + "token")}
    web = Web(pages | {A + "token": response(status=302, Location="p", **cookie)})
    causes = [problem.cause for problem in web.crawl(tmp_path, A).progress.problems]
    is_passed = opens and bool(cookie)
    assert (A + "in" in web.urls, "redirect-loop" in causes) == (is_passed, not is_passed)
    assert web.urls.count(A + "p") == 1 + bool(cookie)
    assert log(tmp_path)[A + "token"].annotations == "redirects-back"


def test_site_that_redirects_every_path_to_its_front_page(tmp_path):
    web = Web(lambda url: redirect(B) if url.startswith(A) else fan(1, B).get(url))
    web.crawl(tmp_path, A, 'overrides."a.example".politeness.delay-seconds=20')
    assert B + "0" in web.urls


def test_next_address_is_tried(tmp_path):
    web = Web(fan(2))
    web.zone["a.example"], web.down = ["11.0.0.1", "11.0.0.2"], {"11.0.0.1"}
    web.crawl(tmp_path, A)
    assert [asked.address for asked in web.asked] == ["11.0.0.1"] + ["11.0.0.2"] * 4


def test_name_is_kept_for_its_ttl_and_archived_when_it_changes(tmp_path):
    web = Web(fan(9))
    web.ttl = 35
    web.clock.callLater(60, web.zone.update, {"a.example": ["11.9.9.9"]})
    web.crawl(tmp_path, A, "politeness.delay-seconds=10")
    assert len(web.looked_up) == 3
    assert [line.url for line in log_lines(tmp_path)].count("dns:a.example") == 2
    assert web.asked[-1].address == "11.9.9.9"


def test_name_that_fails_once_is_tried_again(tmp_path):
    web = Web(fan(0))
    web.zone["a.example"] = Failure(-1, "dns-timeout")
    web.clock.callLater(1, web.zone.clear)
    assert web.crawl(tmp_path, A).progress.documents == 1


@pytest.mark.parametrize(
    "address", ["127.0.0.1", "10.1.2.3", "169.254.1.1", "::ffff:10.0.0.1", "fd00::1"]
)
def test_address_that_is_not_public_is_refused_until_allowed(tmp_path, address):
    web = Web({A: page(embeds=[B + "x"]), B + "x": page()})
    web.zone["b.example"] = [address]
    (problem,) = web.crawl(tmp_path, A).progress.problems
    assert "--allow-network" in problem.detail
    assert statuses(tmp_path)[B + "x"] == -5002
    assert not any(url.startswith(B) for url in web.urls)

    network = problem.detail.split("--allow-network ")[1].split()[0]
    assert web.crawl(tmp_path, f"network.allow={network}").progress.problems == []
    assert statuses(tmp_path)[B + "x"] == 200


def test_redirects_and_robots_cannot_lead_to_a_private_address(tmp_path):
    inner = "http://10.0.0.1/"
    web = Web({A: redirect(inner), B + "robots.txt": redirect(inner + "robots.txt")})
    web.crawl(tmp_path, A, B)
    assert not any(url.startswith(inner) for url in web.urls)
    assert (statuses(tmp_path)[inner], statuses(tmp_path)[B]) == (-5002, -61)


def test_job_that_fetched_no_seed_starts_over(tmp_path):
    web = Web(lambda url: REFUSED)
    assert web.crawl(tmp_path, A).progress.seeds_fetched == 0
    web.pages = fan(1)
    progress = web.crawl(tmp_path).progress
    assert (progress.documents, progress.problems) == (2, [])


def test_document_limit_is_exact_and_can_be_raised(tmp_path):
    web = Web(fan(20) | fan(20, B))
    run = web.crawl(tmp_path, A, B, NO_DELAY, "limits.max-documents=7")
    assert (run.ending, run.progress.documents, len(web.asked)) == (Ending.DOCUMENTS, 7, 9)
    assert web.crawl(tmp_path).progress.documents == 7
    assert web.crawl(tmp_path, "limits.max-documents=").progress.documents == 42
    check_sound(tmp_path)


def test_byte_and_time_limits(tmp_path):
    run = Web(fan(50)).crawl(tmp_path / "bytes", A, "limits.max-bytes=2000")
    assert run.ending == Ending.BYTES
    assert 2000 <= run.progress.bytes < 2200
    run = Web(fan(50)).crawl(tmp_path / "time", A, "limits.max-seconds=10")
    assert run.ending == Ending.TIME
    assert 10 <= run.progress.seconds < 12


def test_hop_limit(tmp_path):
    web = Web(lambda url: page(url + "x"))
    web.crawl(tmp_path, A, "scope.max-hops=3")
    assert web.urls[-1] == A + "xxx"
    web.crawl(tmp_path, "scope.max-hops=5")
    assert web.urls[-1] == A + "xxxxx"


def test_host_budget_retires_its_queue(tmp_path):
    web = Web(fan(10) | fan(10, B))
    budget = 'overrides."a.example".limits.max-host-documents='
    progress = web.crawl(tmp_path, A, B, NO_DELAY, budget + "4").progress
    assert (progress.documents, progress.queued, progress.retired) == (15, 7, 7)
    assert web.crawl(tmp_path, budget + "9").progress.documents == 20


def test_queued_urls_meet_a_narrower_scope(tmp_path):
    web = Web(fan(3))
    web.crawl(tmp_path, A, "limits.max-documents=1")
    web.crawl(tmp_path, "limits.max-documents=0", "scope.exclude=/1$")
    assert [statuses(tmp_path)[f"{A}{n}"] for n in range(3)] == [200, -5000, 200]
    web.crawl(tmp_path, "scope.exclude=")
    assert statuses(tmp_path)[A + "1"] == 200


def test_hosts_take_turns_when_there_are_too_many(tmp_path):
    web = Web(fan(20) | fan(20, B))
    web.crawl(tmp_path, A, B, "frontier.active-hosts=1", "frontier.host-turn=5")
    assert web.urls.index(B + "0") < web.urls.index(A + "19")
    assert web.most_at_once() == 1
    assert len(web.asked) == 44


def test_hosts_that_wait_for_room_are_served_in_runs_and_none_for_ever(tmp_path):
    roots = [A, B, "http://c.example/"]
    web = Web({url: it for root in roots for url, it in fan(100, root).items()})
    web.crawl(tmp_path, *roots, NO_DELAY, "network.max-connections=1")
    assert len(web.urls) == 306
    assert len(list(groupby(web.urls, host_of))) < 40
    where = web.urls.index
    assert max(where(root + "20") for root in roots) < min(where(root + "80") for root in roots)


def test_the_reactor_gets_a_turn_in_a_burst_of_requests_and_none_is_delayed(tmp_path):
    web, before_the_turn = Web({}), []
    look_up = web.look_up

    def watched(host, leaves_names):
        if not web.looked_up:
            web.clock.callLater(0, lambda: before_the_turn.extend(web.looked_up))
        return look_up(host)

    web.look_up = watched
    seeds = [f"http://{number}.example/" for number in range(80)]
    web.crawl(tmp_path, *seeds, NO_DELAY)
    assert len(before_the_turn) == 32
    assert len(web.asked) == 160
    assert web.most_at_once() == 80


def test_hosts_that_wait_for_room_do_not_hoard_urls(tmp_path, monkeypatch):
    monkeypatch.setattr("heritrixpy.engine.visit._SPARE_URLS", 120)
    roots = [f"http://{number}.example/" for number in range(40)]
    web = Web({url: it for root in roots for url, it in fan(100, root).items()}, latency=0.05)
    run, held = web.start(tmp_path, *roots, NO_DELAY, "network.max-connections=4"), []
    for _ in range(40):
        held.append(sum(it.in_window for it in run.advance(1).crawl.loop.visits.values()))
    assert 40 * 4 < max(held) < 600
    assert run.finish().progress.documents == 40 * 101


def test_cookies_outlast_a_restart_and_stay_on_their_site(tmp_path):
    html = f'<link rel=icon href=x><img src="{B}y"><img src="//www.a.example/z">'
    web = Web({A: response(html, Set_Cookie="id=7; Domain=a.example")})
    web.crawl(tmp_path, A, "limits.max-documents=1")
    web.crawl(tmp_path, "limits.max-documents=0")
    with_cookie = {asked.url for asked in web.asked if b"Cookie: id=7" in asked.wire}
    assert with_cookie == {A + "x", "http://www.a.example/z", "http://www.a.example/robots.txt"}


def test_slow_workers_slow_the_fetching(tmp_path):
    big = response("x" * 400_000, mime="text/plain")
    web = Web(lambda url: page(*map(str, range(100))) if url == A else big, latency=0.001)
    web.processing_seconds = 1
    run = web.start(tmp_path, A, NO_DELAY, "engine.workers=1").advance(20)
    assert 10 < len(web.asked) - run.crawl.crawl_stats.progress().succeeded < 30
    assert run.finish().progress.documents == 101


@pytest.mark.parametrize("mishap, note", [("die", "worker-died"), ("hang", "extract-timeout")])
def test_document_that_fells_a_worker_is_archived_without_links(tmp_path, mishap, note):
    web = Web(fan(9) | {A + "4": page("hidden")}, latency=0.001)
    web.mishap = lambda task: (
        mishap if task.uri.url == A + "4" and not task.skip_extraction_reason else None
    )
    web.crawl(tmp_path, A, NO_DELAY)
    check_sound(tmp_path)
    assert {
        line.url: line.annotations for line in log_lines(tmp_path) if line.annotations != "-"
    } == {A + "4": note}
    assert A + "4" in responses(tmp_path)
    assert A + "hidden" not in web.urls


def test_document_that_fells_every_worker_is_an_outcome(tmp_path):
    web = Web(fan(3))
    web.mishap = lambda task: "die" if task.uri.url == A + "1" else None
    assert web.crawl(tmp_path, A).progress.failures == 1
    assert [statuses(tmp_path)[f"{A}{n}"] for n in range(3)] == [200, -7000, 200]


def test_archive_rules_log_but_do_not_write(tmp_path):
    rule = '{rule = "fetch-status", statuses = [404], decision = "reject"}'
    Web({A: page("gone")}).crawl(tmp_path, A, f"archive.rules={rule}")
    assert log(tmp_path)[A + "gone"].annotations == "unwritten:archive.rules[0]"
    assert set(responses(tmp_path)) == {"dns:a.example", A}
