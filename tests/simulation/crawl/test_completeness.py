"""A crawl reaches all that it should, and says what it lacks. On the fake clock."""

import random

import pytest

from heritrixpy.engine.loop import Ending
from heritrixpy.job.directory import Changes, Job
from heritrixpy.job.status import read_progress
from heritrixpy.reports.why import why
from heritrixpy.util.errors import UsageError
from tests.support.output import check_sound, gaps, log, statuses
from tests.support.simulation import REFUSED, Web
from tests.support.web import page, redirect, response

A = "http://a.example/"
QUICK = "politeness.delay-seconds=0"
NOFOLLOW = "<meta name=robots content=noindex,nofollow>"


def site(answer):
    return Web(lambda url: None if url.endswith("robots.txt") else answer(url[len(A) :]), 0.01)


def words(number):
    return "".join(chr(97 + int(digit)) for digit in str(number))


def causes(progress):
    return {it.cause: it.urls for it in progress.problems}


@pytest.mark.parametrize(
    "length, content",
    [
        (40, lambda n: {}),
        (400, lambda n: {"text": words(n)}),
        (400, lambda n: {"text": f"Entry {n * 37}"}),
        (400, lambda n: {"embeds": [f"/page/{n}.png"]}),
    ],
)
def test_list_with_only_next_links_is_followed_to_its_end(tmp_path, length, content):
    def answer(name):
        if name.endswith(".png"):
            return response(mime="image/png")
        number = int(name.removeprefix("page/") or 0)
        return page(*[f"/page/{number + 1}"] * (number < length), **content(number))

    web = site(answer)
    assert not web.crawl(tmp_path, A, QUICK).progress.problems
    assert f"{A}page/{length}" in web.urls


@pytest.mark.parametrize(
    "links, text, most",
    [
        (lambda n: [f"/n/{n + 1}"], lambda n: f"Page {n} of {n + 5}", 40),
        (lambda n: [f"/n/{n + 1}", f"/login?back=/n/{n}"], lambda n: "", 80),
        (lambda n: [f"/n/{n + 1}"], words, 80),
    ],
)
def test_endless_chain_ends_and_is_a_gap(tmp_path, links, text, most):
    def answer(name):
        number = 0 if "login" in name else int(name.removeprefix("n/") or 0)
        return page() if "login" in name else page(*links(number), text=text(number))

    web = site(answer)
    progress = web.crawl(tmp_path, A, QUICK, "traps.chain-pages=10").progress
    assert 30 < len(web.urls) < most
    assert causes(progress) == {"traps.chain-pages": 1}
    assert [it[:2] for it in gaps(tmp_path)] == [("not-followed", "traps.chain-pages")]


def test_hop_limit_that_is_set_is_kept_exactly(tmp_path):
    web = site(lambda name: page(f"/{int(name or 0) + 1}"))
    web.crawl(tmp_path, A, QUICK, "scope.max-hops=50", "traps.chain-pages=10")
    assert web.urls[-1] == f"{A}50"


@pytest.mark.parametrize("status", [408, 500, 502, 504, 522])
@pytest.mark.parametrize("where", [A, f"{A}section"])
def test_passing_error_is_tried_again(tmp_path, status, where):
    pages = {A: page("section"), f"{A}section": page("behind"), f"{A}behind": page()}
    web = Web(pages | {where: [response("oops", status), pages[where]]})
    assert not web.crawl(tmp_path, A).progress.problems
    assert log(tmp_path)[where].annotations == "2t"
    assert f"{A}behind" in web.urls
    check_sound(tmp_path)


def test_server_that_errs_on_every_page_has_them_archived(tmp_path):
    seeds = [f"{A}{n}" for n in range(60)]
    run = site(lambda name: response("oops", 500)).crawl(tmp_path, *seeds)
    assert (run.ending, causes(run.progress)) == (Ending.FINISHED, {"http-500": 60})


@pytest.mark.parametrize(
    "failure, cause", [(REFUSED, "connection-refused"), (response("slow down", 429), "http-429")]
)
def test_host_that_is_set_aside_leaves_gaps(tmp_path, failure, cause):
    names = [f"p{n}" for n in range(30)]
    web = site(lambda name: page(*names) if len(web.asked) == 2 else failure)
    run = web.crawl(tmp_path, A)
    assert run.ending == Ending.SET_ASIDE
    assert causes(run.progress)[f"set-aside:{cause}"] == run.progress.queued > 0
    assert read_progress(tmp_path).problems == run.progress.problems
    assert {url for _, _, url in gaps(tmp_path)} == {A + name for name in names}

    assert not site(lambda name: page()).crawl(tmp_path).progress.queued
    assert not [it for it in gaps(tmp_path) if it[0] == "unfetched"]


def test_urls_past_a_limit_are_gaps(tmp_path):
    site(lambda name: page("a", "b")).crawl(tmp_path, A, "limits.max-documents=2")
    assert gaps(tmp_path) == [("unfetched", "limits.max-documents", f"{A}b")]


def test_gap_stays_until_it_is_fetched(tmp_path):
    web = Web({A: page("a"), f"{A}a": response("no", 403)})
    web.crawl(tmp_path, A)
    login = f'login.sites={{site="{A}", headers=["X-Key: secret"]}}'
    assert web.crawl(tmp_path, login, "limits.max-documents=1").progress.queued == 1
    assert gaps(tmp_path) == [("failed", "http-403", f"{A}a")]
    assert causes(read_progress(tmp_path)) == {"http-403": 1}

    web.pages[f"{A}a"] = page()
    assert not web.crawl(tmp_path, "limits.max-documents=0").progress.problems
    assert gaps(tmp_path) == []


def stories(form):
    ids = tokens(12)
    urls = [A + form.format(it) for it in ids]
    pages = {url: page(*urls[n + 1 : n + 2], text=f"Story {n}") for n, url in enumerate(urls)}
    return urls, Web(pages | {A: page(urls[0])})


@pytest.mark.parametrize("form", ["story?sid={}", "story?cfid={}", "read?x=1&SID={}"])
def test_id_that_looks_like_a_session_is_not_merged(tmp_path, form):
    urls, web = stories(form)
    web.crawl(tmp_path, A)
    assert set(urls) < set(web.urls)


def tokens(count):
    return [random.Random(n).randbytes(16).hex() for n in range(count)]


@pytest.mark.parametrize(
    "content",
    [
        lambda token, n: {"embeds": [f"/image?sid={token}"]},
        lambda token, n: {"text": f"MS-1900-{n:06}"},
    ],
)
def test_pages_that_differ_in_little_are_no_session(tmp_path, content):
    ids = tokens(30)
    pages = {
        f"{A}photo?sid={it}": page(*(f"?sid={it}" for it in ids[n + 1 : n + 2]), **content(it, n))
        for n, it in enumerate(ids)
    }
    web = Web(pages | {A: page(f"photo?sid={ids[0]}")})
    web.crawl(tmp_path, A, QUICK)
    assert set(pages) < set(web.urls)


def test_ids_beside_a_real_session_are_kept_and_a_merge_can_be_undone(tmp_path):
    ids, fresh, merged = tokens(30), iter(tokens(999)[30:]), []

    def answer(name):
        if name.startswith("list"):
            return page(*(f"/story?sid={it}" for it in ids))
        if name.startswith("wait"):  # The list comes once the forum's session is known.
            return page("/list" if name == "wait/9" else f"/wait/{int(name[5:]) + 1}")
        if name.startswith("story") or len(merged) >= 12:
            return page()
        merged.append(f"{A}forum?sid={next(fresh)}")
        return page(merged[-1], "/wait/1")

    web = site(answer)
    web.crawl(tmp_path, A, QUICK)
    assert sum("/story" in url for url in web.urls) == 30
    assert merged[-1] not in web.urls
    answered = why(Job(tmp_path), merged[-1])
    assert (answered.verdict, answered.setting) == ("rejected", "traps.session-repeats=0")
    last = merged[-1]
    web.crawl(tmp_path, answered.setting)
    assert last in web.urls


def test_link_that_a_limit_on_paths_cuts_is_a_gap(tmp_path):
    Web({A: page("/a/a/a/x", "/b", "//b.example/a/a/a/x")}).crawl(tmp_path, A)
    assert gaps(tmp_path) == [("not-followed", "scope.max-repetitions", f"{A}a/a/a/x")]


def test_resumed_job_keeps_its_keys(tmp_path):
    urls, web = stories("story?sid={}")
    web.pages[urls[0]] = page("later", urls[0])
    web.pages[f"{A}later"] = page(urls[0])
    web.crawl(tmp_path, A, "frontier.canonicalize=strip-session-ids", "limits.max-documents=2")
    (tmp_path / "job.toml").write_text("format-version = 1\n")  # As when that was the default.
    assert why(Job(tmp_path), urls[0]).verdict == "captured"
    web.crawl(tmp_path)
    assert (web.urls.count(urls[0]), web.urls[-1]) == (1, f"{A}later")
    assert "canonicalize" not in (tmp_path / "job.toml").read_text()


@pytest.mark.parametrize(
    "pages, settings, advice",
    [
        ({"d/": page("a", text=NOFOLLOW)}, [], "robots.obey-meta=false"),
        ({"robots.txt": response("User-agent: *\nDisallow: /")}, [], "robots.policy=ignore"),
        ({"d/": response("who?", 401)}, [], "login.sites"),
        ({"d/": response("<h1>Members</h1>Please log in.")}, [], "login.sites"),
        (
            {"d/": redirect("/login"), "login": response("<form><input type=password>")},
            [],
            "login.sites",
        ),
        ({}, [], "spelling"),
        ({"d/": redirect("/new/"), "new/": page()}, ["scope.exclude=new"], "scope.exclude"),
        (
            {"d/": redirect("/new/"), "new/": page("more")},
            ["scope.seed-redirects=false"],
            f"add {A}new/ to scope.include",
        ),
        ({"d/": page("http://news.a.example/d/x")}, [], "scope.include"),
    ],
)
def test_seed_that_leads_nowhere_says_why(tmp_path, pages, settings, advice):
    web = Web({A + name: answer for name, answer in pages.items()})
    progress = web.crawl(tmp_path, f"{A}d/", *settings).progress
    (dead_end,) = progress.dead_ends
    assert advice in dead_end.advice
    assert progress.problems
    assert gaps(tmp_path)


def test_denied_seed_says_why_it_leads_nowhere_but_is_no_problem(tmp_path):
    progress = Web({A: page()}).crawl(tmp_path, A, "scope.deny=a.example").progress
    (dead_end,) = progress.dead_ends
    assert "scope.deny" in dead_end.advice
    assert (progress.problems, progress.left_out, progress.seeds_fetched) == ([], 1, 0)
    assert not gaps(tmp_path)


def test_site_of_one_page_is_complete(tmp_path):
    progress = Web({A: page("/", "http://b.example/", text=NOFOLLOW)}).crawl(tmp_path, A).progress
    assert (progress.problems, progress.dead_ends) == ([], [])


def test_nofollow_link_is_no_gap_once_another_page_has_it(tmp_path):
    pages = {"": page("shy", "open"), "shy": page("x", text=NOFOLLOW), "open": page("x")}
    assert not site(lambda name: pages.get(name, page())).crawl(tmp_path, A).progress.problems


def test_wider_scope_takes_a_url_first_seen_on_a_nofollow_page(tmp_path):
    pages = {
        "d/": page("shy", "open"),
        "d/shy": page("/out/both", "/out/shy", text=NOFOLLOW),
        "d/open": page("/out/both"),
    }
    web = site(lambda name: pages.get(name, page()))
    web.crawl(tmp_path, f"{A}d/")
    web.crawl(tmp_path, f"scope.include={A}out/")
    assert [url for url in web.urls if "/out/" in url] == [f"{A}out/both"]


def test_seed_on_a_denied_host_gets_no_request(tmp_path):
    web = Web(lambda url: page())
    web.crawl(tmp_path, A, "http://www.b.example/", "scope.deny=b.example")
    assert "b.example" not in "".join(web.urls + web.looked_up)
    assert statuses(tmp_path)["http://www.b.example/"] == -5000


def test_exclusion_line_of_the_seeds(tmp_path):
    web = site(lambda name: page("/calendar/1", "/news", embeds=["/calendar/x.png"]))
    web.crawl(tmp_path, A, "-http://(example,a,)/calendar/")
    assert web.urls == [f"{A}robots.txt", A, f"{A}news"]
    assert why(Job(tmp_path), f"{A}calendar/1").setting == "seeds.txt"


def test_slip_in_job_toml_refuses_a_new_job_and_is_told_of_a_begun_one(tmp_path):
    slip = 'format-version = 1\nscope.include = ["http://(example,org,"]\n'
    Web({A: page()}).crawl(tmp_path / "begun", A)
    (tmp_path / "new").mkdir()
    for name in ("new", "begun"):
        (tmp_path / name / "job.toml").write_text(slip)
    with pytest.raises(UsageError, match=r"http://\(org,example,"):
        Job(tmp_path / "new").check(Changes())
    job = Job(tmp_path / "begun")
    job.lock()
    (notice,) = job.change(Changes())
    job.unlock()
    assert "http://(org,example," in notice


def test_example_of_a_problem_is_one_that_remains(tmp_path):
    web = Web({A: page("a", "b"), f"{A}a": response("no", 403), f"{A}b": response("no", 403)})
    web.crawl(tmp_path, A)
    web.pages[f"{A}a"] = page()
    (problem,) = web.crawl(
        tmp_path, f'login.sites={{site="{A}", headers=["X: 1"]}}'
    ).progress.problems
    assert (problem.urls, problem.example) == (1, f"{A}b")
