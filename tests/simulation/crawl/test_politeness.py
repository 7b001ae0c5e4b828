import pytest

from tests.support.output import log, statuses
from tests.support.simulation import Web
from tests.support.web import page, redirect, response

A = "http://a.example/"
SITE = {A: page("1", "2"), A + "1": page(), A + "2": page()}


def robots(text):
    return {A + "robots.txt": response(text, mime="text/plain")}


@pytest.mark.parametrize(
    "latency, settings, pause",
    [
        (0.1, [], 1),
        (2, [], 8),
        (10, [], 20),
        (2, ["politeness.delay-seconds=0.5"], 0.5),
        (0.1, ['overrides."a.example".politeness.min-delay-seconds=7'], 7),
        (0.1, ['overrides."b.example".politeness.min-delay-seconds=7'], 1),
    ],
)
def test_host_rests_between_fetches(tmp_path, latency, settings, pause):
    web = Web(SITE, latency)
    web.crawl(tmp_path, A, *settings)
    assert web.gaps() == [pause] * 3


@pytest.mark.parametrize("asked, pause", [("10", 10), ("0", 1), ("abc", 1), ("86400", 300)])
def test_crawl_delay(tmp_path, asked, pause):
    web = Web(SITE | robots(f"User-agent: *\nCrawl-delay: {asked}"))
    web.ttl = 9999
    web.crawl(tmp_path, A)
    assert web.gaps() == [pause] * 3


def test_crawl_delay_counts_even_with_no_delay(tmp_path):
    web = Web(SITE | robots("User-agent: *\nCrawl-delay: 2"))
    web.crawl(tmp_path, A, "politeness.delay-seconds=0")
    assert web.gaps() == [2] * 3


def test_ports_and_schemes_of_a_host_share_its_pause(tmp_path):
    web = Web({})
    web.crawl(tmp_path, A, "https://a.example/", "http://a.example:81/")
    assert web.gaps() == [1] * 5


def test_pause_holds_across_a_restart(tmp_path):
    web = Web(SITE)
    run = web.start(tmp_path, A, "politeness.delay-seconds=20").until(lambda: len(web.asked) == 2)
    run.crawl.stop(grace=1)
    run.finish()
    web.crawl(tmp_path)
    assert web.gaps() == [20] * 3


def test_two_jobs_do_not_double_the_load(tmp_path):
    web = Web(SITE)
    runs = [web.start(tmp_path / name, A) for name in "xy"]
    for run in runs:
        run.finish()
    assert len(web.asked) == 8
    assert min(web.gaps()) >= 1


def test_caps_on_connections(tmp_path):
    seeds = [f"http://h{n}.example/" for n in range(12)]
    web = Web({})
    web.crawl(tmp_path / "all", *seeds, "network.max-connections=5")
    assert web.most_at_once() == 5

    web = Web({})
    web.zone = {f"h{n}.example": ["11.0.0.1"] for n in range(12)}
    web.crawl(tmp_path / "address", *seeds, "network.max-connections-per-address=2")
    assert web.most_at_once() == 2


@pytest.mark.parametrize(
    "headers, pause",
    [
        ({"Retry_After": "90"}, 90),
        (
            {
                "Date": "Fri, 01 Jan 2021 00:00:00 GMT",
                "Retry_After": "Fri, 01 Jan 2021 00:02:00 GMT",
            },
            120,
        ),
        ({"Retry_After": "999999"}, 3600),
        ({}, 2),
    ],
)
@pytest.mark.parametrize("status", [429, 503])
def test_a_refusal_pauses_the_whole_host(tmp_path, status, headers, pause):
    web = Web(SITE | {A + "1": [response(status=status, **headers), page()]})
    web.ttl = 9999
    web.crawl(tmp_path, A, "politeness.delay-seconds=0")
    assert web.urls[2:] == [A + "1", A + "2", A + "1"]
    assert web.gaps()[2] == pause
    assert (log(tmp_path)[A + "1"].status, log(tmp_path)[A + "1"].annotations) == ("200", "2t")


def test_forbidden_url_is_logged_with_the_line_that_forbids_it(tmp_path):
    web = Web(SITE | robots("User-agent: *\nDisallow: /1"))
    run = web.crawl(tmp_path, A)
    assert A + "1" not in web.urls
    assert statuses(tmp_path)[A + "1"] == -9998
    assert run.progress.problems[0].detail == "robots.txt, line 2: Disallow: /1"


def test_robots_can_be_ignored(tmp_path):
    web = Web(SITE | robots("User-agent: *\nDisallow: /\nCrawl-delay: 9"))
    web.crawl(tmp_path, A, "robots.policy=ignore")
    assert web.gaps() == [1] * 3


@pytest.mark.parametrize("status", [202, 429, 500, 503])
def test_unreachable_robots_holds_the_host(tmp_path, status):
    web = Web(SITE | {A + "robots.txt": [response(status=status)] * 2 + [response("")]})
    web.crawl(tmp_path / "recovers", A)
    assert web.urls[:4] == [A + "robots.txt"] * 3 + [A]

    web = Web(SITE | {A + "robots.txt": response(status=status)})
    web.crawl(tmp_path / "stays", A)
    assert statuses(tmp_path / "stays") == {"dns:a.example": 1, A + "robots.txt": status, A: -61}

    web.crawl(tmp_path / "allowed", A, "robots.unreachable=allow")
    assert statuses(tmp_path / "allowed")[A + "2"] == 200


def test_robots_redirects_apply_to_the_first_host_only(tmp_path):
    b = "http://b.example/"
    hops = {f"{b}r{n}": redirect(f"r{n + 1}") for n in range(4)}
    rules = {
        A + "robots.txt": redirect(b + "r0"),
        b + "r4": response("User-agent: *\nDisallow: /1"),
    }
    web = Web(SITE | hops | rules | {b + "1": page()})
    web.crawl(tmp_path, A, b + "1")
    assert (statuses(tmp_path)[A + "1"], statuses(tmp_path)[b + "1"]) == (-9998, 200)
    assert min(web.gaps("b.example")) >= 1


def test_robots_redirect_stops_at_an_exclusion(tmp_path):
    web = Web(SITE | {A + "robots.txt": redirect("http://b.example/logout")})
    web.crawl(tmp_path, A, "scope.exclude=logout")
    assert set(web.urls) == {A + "robots.txt"}
    assert statuses(tmp_path)[A] == -61


def test_robots_redirect_loop_ends(tmp_path):
    web = Web(SITE | {A + "robots.txt": redirect("/x"), A + "x": redirect("/robots.txt")})
    web.crawl(tmp_path, A)
    assert statuses(tmp_path)[A + "2"] == 200


def test_robots_is_fetched_again_when_it_is_old(tmp_path):
    web = Web(SITE | {A + "robots.txt": [response(""), response("User-agent: *\nDisallow: /2")]})
    web.crawl(tmp_path, A, "politeness.delay-seconds=10", "robots.validity-seconds=15")
    assert web.urls == [A + "robots.txt", A, A + "1", A + "robots.txt"]
    assert statuses(tmp_path)[A + "2"] == -9998


def test_nofollow_keeps_embeds(tmp_path):
    html = '<meta name="ROBOTS" content="noindex, NoFollow"><a href="1"></a><img src="2">'
    Web(SITE | {A: response(html)}).crawl(tmp_path, A)
    assert A + "1" not in log(tmp_path)
    assert A + "2" in log(tmp_path)


def test_user_agent_carries_the_contact(tmp_path):
    web = Web(SITE)
    web.crawl(tmp_path, A, "operator.contact=crawl@library.example")
    assert b" +crawl@library.example)\r\nFrom: crawl@library.example\r\n" in web.asked[0].wire
