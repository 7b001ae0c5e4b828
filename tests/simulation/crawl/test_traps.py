import datetime
import itertools
import random
import re
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pytest

from heritrixpy.reports.registry import render
from tests.support.output import check_sound, gaps, log, statuses
from tests.support.simulation import Web
from tests.support.web import page, response

A = "http://a.example/"
QUICK = "politeness.delay-seconds=0", "limits.max-documents=5000", "scope.max-hops=9999"


def crawl(path, site, *settings):
    web = Web(lambda url: None if url.endswith("robots.txt") else site(url[len(A) - 1 :]), 0.05)
    progress = web.crawl(path, A, *QUICK, *settings).progress
    assert progress.queued == 0, "it did not end"
    traps = [line.split()[2] for line in render(path, "traps").splitlines()[1:]]
    return {url[len(A) - 1 :] for url in web.urls}, traps


def words(number):
    return "".join(chr(97 + int(digit)) for digit in str(number))


@pytest.mark.parametrize("form", ["/cal?y=%Y&m=%m&d=%d", "/events/%Y/%m/%d/", "/on?date=%Y-%m-%d"])
def test_endless_calendar_ends_and_its_events_are_kept(tmp_path, form):
    start = datetime.datetime(2026, 6, 1)

    def site(target):
        if target == "/" or "party" in target:
            return page(start.strftime(form))
        day = datetime.datetime.strptime(target, form)
        links = [(day + datetime.timedelta(step)).strftime(form) for step in (-1, 1)]
        away = (day - start).days
        events = [f"/party-{words(away)}"] if 0 < away <= 300 and away % 20 == 0 else []
        return page(*links, *events, text=f"{day:%d %B %Y}")

    fetched, traps = crawl(tmp_path, site)
    assert len([it for it in fetched if "party" in it]) == 15
    assert len(fetched) < 900
    assert traps == ["traps.calendar-pages"]


@pytest.mark.parametrize(
    "noise",
    [
        "Generated in 0.{number} seconds",
        '<script>settings = {{"csrfToken": "a{number}f"}}</script>',
        '<a href="/login?next={escaped}">',
    ],
)
def test_calendar_whose_empty_pages_are_never_quite_the_same(tmp_path, noise):
    chance = random.Random(0)

    def site(target):
        year = int(target[10:]) if target.startswith("/cal") else 1900
        text = noise.format(number=chance.randrange(10**6), escaped=quote(target, safe=""))
        return page() if "login" in target else page(f"/cal?year={min(year + 1, 2100)}", text=text)

    fetched, traps = crawl(tmp_path, site)
    assert "/cal?year=2000" not in fetched
    assert traps == ["traps.calendar-pages"]


def test_page_of_one_long_word_under_a_token(tmp_path):
    """In quadratic time it would take an hour."""
    pages = {"/": page("?s=0123456789ab")}
    fetched, _ = crawl(
        tmp_path,
        lambda it: pages.get(it) or page("?s=ba9876543210", "?s=0123456789ab", text="a" * 500_000),
    )
    assert "/?s=ba9876543210" in fetched


def test_dated_archive_with_content_is_no_calendar(tmp_path):
    days = [f"/news/{datetime.date(1890, 1, 1) + datetime.timedelta(n)}" for n in range(300)]

    def site(target):
        number = days.index(target) + 1 if target in days else 0
        return page(*days[number : number + 1], text=f"rate {1000 + number}")

    fetched, traps = crawl(tmp_path, site)
    assert fetched >= set(days)
    assert traps == []


@pytest.mark.parametrize("scan", ["/scans/{}.png", "/scan.php?date={}", "//cdn.example/{}0.png"])
def test_dated_pages_that_differ_only_in_a_picture_are_no_calendar(tmp_path, scan):
    days = [f"/strip/{datetime.date(1990, 1, 1) + datetime.timedelta(n)}" for n in range(100)]

    def site(target):
        if target not in days:
            return page(days[0]) if target == "/" else response(mime="image/png")
        return page(*days[days.index(target) + 1 :][:1], embeds=[scan.format(target[7:])])

    fetched, traps = crawl(tmp_path, site)
    assert fetched >= set(days)
    assert traps == []


def test_numbered_pages_that_look_alike_are_no_trap(tmp_path):
    def site(target):
        number = int("0" + re.sub(r"\D", "", target))
        return page(
            *(f"/item?id={n}&view=full" for n in (2 * number + 1, 2 * number + 2) if n < 2300)
        )

    fetched, traps = crawl(tmp_path, site)
    assert len(fetched) == 2301
    assert traps == []


def test_facets_end_and_paging_goes_on(tmp_path):
    def site(target):
        chosen = dict(parse_qsl(urlsplit(target).query))
        if target.startswith("/product"):
            return page()
        number = int(chosen.pop("page", 1))
        links = [
            f"/shop?{urlencode(chosen | {name: value})}" for name in "abcdefgh" for value in "xyz"
        ]
        if list(chosen) == ["a"] and number < 30:
            links += [f"/shop?a={chosen['a']}&page={number + 1}", f"/product/{chosen['a']}{number}"]
        return page(*links)

    fetched, traps = crawl(tmp_path, site)
    assert len([it for it in fetched if "product" in it]) == 87
    # 528 views with one or two filters, 200 with more, and the paging. There are millions.
    assert len(fetched) < 1000
    assert traps == ["traps.facet-pages"]


@pytest.mark.parametrize("name", ["year", "f[{}]"])
def test_facets_that_are_dates_or_numbered(tmp_path, name):
    def site(target):
        chosen = parse_qsl(urlsplit(target).query)
        others = [str(year) for year in range(2001, 2009) if str(year) not in target]
        narrower = [[*chosen, (name.format(len(chosen)), it)] for it in others]
        return page(*(f"/s?{urlencode(it)}" for it in narrower), text=target.encode().hex())

    fetched, traps = crawl(tmp_path, site)
    assert len(fetched) < 400
    assert traps == ["traps.facet-pages"]


@pytest.mark.parametrize("levels", [("fonds", "series", "item"), ("year", "month", "day")])
def test_hierarchy_in_a_query_is_no_trap(tmp_path, levels):
    def site(target):
        chosen = parse_qsl(urlsplit(target).query)
        below = [[*chosen, (name, n)] for name in levels[len(chosen) :][:1] for n in range(7)]
        return page(*(f"/aid?{urlencode(it)}" for it in below), text=target.encode().hex())

    fetched, traps = crawl(tmp_path, site)
    assert len(fetched) == 2 + 7 + 7**2 + 7**3
    assert traps == []


@pytest.mark.parametrize("form", ["/{}?visit={}", "/{}?x=1&k={}", "/s/{1}/{0}"])
def test_session_id_under_any_name(tmp_path, form):
    chance = random.Random(0)

    def site(target):
        name = (re.findall(r"/p(\d+)", target) or ["0"])[0]
        token = chance.randbytes(12).hex()
        others = ["p0", "p1", f"p{min(int(name) + 1, 40)}"]
        return page(*(form.format(it, token) for it in others), text=words(name))

    fetched, traps = crawl(tmp_path, site)
    assert len({re.findall(r"/p\d+", it)[0] for it in fetched if "/p" in it}) == 41
    assert len(fetched) < 100
    assert traps == ["traps.session-repeats"]


def test_long_ids_that_name_things_are_kept(tmp_path):
    ids = [random.Random(n).randbytes(16).hex() for n in range(200)]

    def site(target):
        number = ids.index(target[8:]) + 1 if target[8:] in ids else 0
        return page(*(f"/doc?id={it}" for it in ids[number : number + 2]), text=words(number))

    assert len(crawl(tmp_path, site)[0]) == 202


def test_soft_404_stops_breeding_and_look_alike_directories_are_crawled(tmp_path):
    real = {"/": page("one/", "two/", "lost/"), "/one/": page("file"), "/two/": page("file")}
    real |= {"/one/file": page(), "/two/file": page()}
    fetched, traps = crawl(
        tmp_path, lambda it: real.get(it) or page("a/", "b/", "c/d/", text=f"No {it}")
    )
    assert fetched >= set(real)
    assert len(fetched) < 40
    assert "traps.soft-404s" in traps


def test_soft_404_that_repeats_the_path_in_its_links(tmp_path):
    def site(target):
        return page("a/x", "b/y", "c/z", f"login?back={quote(target.partition('?')[0], safe='')}")

    fetched, traps = crawl(tmp_path, site, "scope.max-path-depth=8")
    assert len(fetched) < 60
    assert "traps.soft-404s" in traps


def test_real_tree_of_identical_listings_is_crawled(tmp_path):
    def site(target):
        if re.fullmatch(r"/([012]/){0,4}", target):
            return page(*(f"{n}/" for n in range(3) if len(target) < 9))
        return None

    fetched, traps = crawl(tmp_path, site)
    assert len([it for it in fetched if "no-such" not in it]) == 122
    assert traps == []


@pytest.mark.parametrize("first, later", [("cms/", "tiles/"), ("tiles/", "cms/")])
def test_soft_404s_and_a_real_tree_on_one_host(tmp_path, first, later):
    def site(target):
        if target.startswith("/cms/"):
            return page("a/", "b/", "c/")
        if re.fullmatch(r"/tiles/([012]/){0,4}", target):
            return page(*(f"{n}/" for n in range(3) if len(target) < 15))
        steps = {"/": page(first, "1"), "/9": page(later)}
        return (steps | {f"/{n}": page(str(n + 1)) for n in range(1, 9)}).get(target)

    fetched, traps = crawl(tmp_path, site, "scope.max-path-depth=9")
    assert len([it for it in fetched if "tiles" in it and "no-such" not in it]) == 121
    assert len([it for it in fetched if "cms" in it]) < 60
    assert "traps.soft-404s" in traps


def test_repeating_path_is_reported(tmp_path):
    assert crawl(tmp_path, lambda target: page("www.b.example/x/y/"), "traps.soft-404s=false")[
        1
    ] == ["scope.max-repetitions"]


def test_pages_past_the_hop_limit_are_reported(tmp_path):
    def site(url):
        if "robots" in url:
            return None
        number = int(url[len(A) :] or 0)
        return page(str(number + 1), *["/", "//b.example/"] * (number == 20))

    assert Web(site).crawl(tmp_path, A, "scope.max-hops=20").progress.trapped == 1
    assert gaps(tmp_path) == [("not-followed", "scope.max-hops", f"{A}21")]
    assert render(tmp_path, "traps").splitlines()[1:] == [f"1 a.example scope.max-hops {A}21 -"]


def test_turning_a_trap_off_takes_up_what_it_cut(tmp_path):
    def site(target):
        year = int("0" + re.sub(r"\D", "", target)) or 1900
        return page(f"/cal?year={min(year + 1, 2100)}")

    assert "/cal?year=2100" not in crawl(tmp_path, site)[0]
    assert "/cal?year=2100" in crawl(tmp_path, site, "traps.calendar-pages=0")[0]


def test_guessing_stops_where_it_fails_but_real_links_are_followed(tmp_path):
    script = response(";".join(f'"/g/{n}.png"' for n in range(300)), mime="text/javascript")
    pages = {
        "/": page("early", embeds=["s.js"]),
        "/s.js": script,
        "/early": page("g/299.png", "late"),
    }
    pages["/late"] = page("g/298.png")
    fetched, traps = crawl(tmp_path, pages.get)
    assert 20 <= len([it for it in fetched if "/g/" in it]) < 30
    assert traps == ["traps.failed-guesses"]
    assert {"/g/299.png", "/g/298.png"} <= fetched
    check_sound(tmp_path)


def test_guessing_goes_on_where_it_mostly_works(tmp_path):
    script = response(";".join(f'"/g/{n}.png"' for n in range(300)), mime="text/javascript")
    answers = itertools.cycle([page(), None])
    pages = {"/": page(embeds=["s.js"]), "/s.js": script}
    assert len(crawl(tmp_path, lambda it: pages.get(it) or next(answers))[0]) == 303


@pytest.mark.parametrize(
    "answer",
    [
        response("<title>Just a moment...</title><a href=/pass>"),
        response('<meta http-equiv=refresh content="0;/pass">', cf_mitigated="challenge"),
        response("<script>window._cf_chl_opt={}</script>", 403),
        response("<script>awsWafCookieDomainList=[]</script>", 202),
    ],
    ids=range(4),
)
def test_bot_challenge_is_reported_and_not_passed(tmp_path, answer):
    progress = Web({A: answer}).crawl(tmp_path, A).progress
    assert (progress.seeds_fetched, progress.problems[0].cause) == (0, "bot-challenge")
    assert log(tmp_path)[A].annotations == "bot-challenge"
    assert A + "pass" not in statuses(tmp_path)
    assert "NOTCRAWLED" in render(tmp_path, "seeds")
    check_sound(tmp_path)


def test_article_about_challenges_is_none(tmp_path):
    html = "<title>Just a moment... of your time</title><code>_cf_chl_opt</code>"
    assert Web({A: response(html)}).crawl(tmp_path, A).progress.seeds_fetched == 1
