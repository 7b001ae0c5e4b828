"""Sessions stay secret and alive, and one that ends is noticed. On the fake clock."""

import pytest

from heritrixpy.engine.loop import Ending
from heritrixpy.extract.sign_in import is_sign_out
from heritrixpy.http.masking import without_secrets
from heritrixpy.job.directory import Changes, Job
from heritrixpy.model import Capture
from heritrixpy.seeds.parse import parse_lines
from heritrixpy.util.errors import UsageError
from tests.support.output import check_sound, gaps, log, records, responses
from tests.support.simulation import Web
from tests.support.web import page, redirect, response

SITE = "https://a.example"
FORM = f'login.sites={{site="{SITE}", form="/login", fields={{name="me", word="s3cret"}}}}'
LOGIN_PAGE = "<form method=post action=/login><input name=name><input type=password name=word>"
LONG = "The committee met and talked. " * 60


def web_of(answer):
    """`answer` is a function of the URL and of the request's bytes."""
    web = Web(lambda url: None if url.endswith((".txt", ".ico")) else answer(url, _wire(web, url)))
    return web


def _wire(web, url):
    return next(it.wire for it in reversed(web.asked) if it.url == url)


def cookie(domain, value, expires=0):
    return f"{domain}\tFALSE\t/\tFALSE\t{expires}\tid\t{value}\n".encode()


def give_cookies(path, content, *seeds):
    job = Job(path)
    job.lock()
    try:
        return job.change(Changes(seeds=parse_lines(seeds, ""), cookies=content))
    finally:
        job.unlock()


def archived(job):
    return b"".join(record.block for record in records(job))


def test_session_of_a_basic_login_is_masked_on_the_whole_site(tmp_path):
    def answer(url, wire):
        if url.endswith("/staff/") and b"Authorization" not in wire:
            return response("who?", 401, WWW_Authenticate="Basic realm=x")
        links = "<a href=/staff/></a><a href=/public></a>"
        renewed = f"id=session-number-{len(web.asked)}"
        return response(links, Set_Cookie=f"{renewed}; Path=/", X_Session=renewed)

    web = web_of(answer)
    web.crawl(tmp_path, f"{SITE}/", f'login.sites={{site="{SITE}/staff", user="a", password="b"}}')
    assert b"id=session-number" in _wire(web, f"{SITE}/public")
    assert b"session-number" not in archived(tmp_path)
    assert b"Set-Cookie: id=********; Path=/\r\n" in responses(tmp_path)[f"{SITE}/public"].block
    check_sound(tmp_path)


def test_site_without_a_login_is_archived_as_sent(tmp_path):
    sent = response("x", Set_Cookie="consent=yes-to-all-of-it")
    Web({f"{SITE}/": sent}).crawl(tmp_path, f"{SITE}/")
    assert responses(tmp_path)[f"{SITE}/"].block == sent


@pytest.mark.parametrize(
    "line",
    [
        b"set-cookie:a=SECRET",
        b"Set-Cookie : SECRET; x",
        b"Set-Cookie: a=\r\n SECRET; x",
        b"Set-Cookie: a=b; Path=/, sid=SECRET",
        b'Set-Cookie: sid="x;SECRET"',
        b"X-Auth-Token: SECRET",
        b"Authorization: Bearer SECRET",
    ],
)
def test_every_spelling_of_a_cookie_is_masked(line):
    head = b"HTTP/1.1 200 OK\r\n" + line + b"\r\nA: b\r\n\r\n"
    masked = without_secrets(Capture(200, 0, 0, "", b"", head=head, interim=head), [])
    assert b"SECRET" not in masked.head + masked.interim
    assert masked.head.endswith(b"\r\nA: b\r\n\r\n")


def test_secret_header_goes_to_the_seeds_hosts_alone(tmp_path):
    embeds = ["//b.example/i", "//c.example/i", "http://a.example/i", "//a.example:444/i", "/i"]
    web = web_of(lambda url, wire: page(embeds=embeds) if url == f"{SITE}/" else page())
    web.crawl(
        tmp_path,
        f"{SITE}/",
        'fetch.headers=["X-Api-Key: k3y-1", "Accept-Language: da", "X-Crawl: named"]',
        "fetch.public-headers=x-crawl",
        'overrides."c.example".fetch.headers=["X-Api-Key: k3y-2"]',
    )

    def hosts(text):
        return {it.url.rpartition("/")[0] for it in web.asked if text in it.wire}

    assert (hosts(b"k3y-1"), hosts(b"k3y-2")) == ({SITE}, {"https://c.example"})
    assert hosts(b"Language: da") == hosts(b"named") > {SITE, "https://b.example"}
    assert b"k3y" not in archived(tmp_path)
    assert b"Accept-Language: da" in archived(tmp_path)
    assert (tmp_path / "job.toml").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("is_copied_by_hand", [False, True])
def test_only_the_crawled_sites_cookies_are_kept_and_sent(tmp_path, is_copied_by_hand):
    export = cookie("a.example", "ours") + cookie("bank.example", "money") + b"odd\tline\n"
    export += cookie("mail.a.example", "money")
    notices = give_cookies(tmp_path, export, f"{SITE}/")
    assert notices == ["Kept the cookies of a.example, and left out 2 of other hosts"]
    assert b"money" not in (tmp_path / "cookies.txt").read_bytes()
    if is_copied_by_hand:
        (tmp_path / "cookies.txt").write_bytes(export)
    web = web_of(lambda url, wire: page(embeds=["//bank.example/balance", "//mail.a.example/"]))
    web.crawl(tmp_path)
    assert b"id=ours" in _wire(web, f"{SITE}/")
    assert b"Cookie" not in _wire(web, "https://bank.example/balance")
    assert b"Cookie" not in _wire(web, "https://mail.a.example/")
    assert not [it for it in (tmp_path / "state").glob("*.sqlite*") if b"money" in it.read_bytes()]


@pytest.mark.parametrize(
    "export, message",
    [
        (cookie("a.example", "x", 1000) + cookie("b.example", "y"), "a.example has expired"),
        (cookie("b.example", "y"), "no cookie of a site"),
    ],
)
def test_cookies_that_cannot_log_in_are_refused(tmp_path, export, message):
    with pytest.raises(UsageError, match=message):
        give_cookies(tmp_path, export, f"{SITE}/")


@pytest.mark.parametrize(
    "target, expected",
    [
        ("/user.php?action=sign-out", True),
        ("/wp-login.php?action=logout&_wpnonce=1", True),
        ("/index.php?title=Special:UserLogout", True),
        ("/users/sign_out", True),
        ("/Account/LogOff.aspx", True),
        ("/session/destroy", True),
        ("/?logout=1", True),
        ("/help/how-to-sign-out", False),
        ("/catalog-outlet", False),
        ("/blog/outdoors", False),
        ("/site-logout", True),
        ("/logout/4f9c0a77", True),
        ("/equipment/sign-out/cameras", False),
        ("/buergerservice/abmeldung", False),
        ("/forms/sign-off", False),
    ],
)
def test_sign_out_urls(target, expected):
    assert is_sign_out(SITE + target) is expected


class Club:
    """Its session ends at its sign-out link, or after `lasts` pages."""

    def __init__(self, barred, lasts=99, sign_out='<a href="/u.php?a=3">Sign out</a>'):
        self.barred, self.lasts, self.sign_out = barred, lasts, sign_out
        self.session, self.left = 1, lasts

    def log_in(self):
        self.session, self.left = self.session + 1, self.lasts
        return cookie("a.example", f"s{self.session}")

    def __call__(self, url, wire):
        name = url.removeprefix(SITE)
        if name.startswith("/login"):
            if wire.startswith(b"POST"):
                self.log_in()
                return response("welcome", Set_Cookie=f"id=s{self.session}")
            return response(LOGIN_PAGE)
        if name in ("/u.php?a=3", "/logout"):
            self.left = 0
        if self.left <= 0 or b"id=s%d" % self.session not in wire:
            return self.barred
        self.left -= 1
        return page(*"abcdef", text=f"{self.sign_out} members only {LONG}")


BARRED = {
    "prompt": response("<p>Please sign in</p>"),
    "form": response(LOGIN_PAGE),
    "redirect": redirect("/login?next=x"),
    "401": response("who?", 401),
    "teaser": response(f"<a href=/login>Log in</a>{LONG}"),
    "403": response("no", 403),
    "home": redirect("/welcome"),
    "refresh": response('<meta http-equiv=refresh content="0;url=/login">'),
    "script": response('<script>location = "/login"</script>'),
    "long-form": response(f"<title>Log in</title>{LOGIN_PAGE}{LONG}"),
    "menu-and-form": response(f"<a href=/a></a><a href=/b></a><a href=/c></a>{LOGIN_PAGE}"),
    "hidden-link": response("<a hidden href=/logout></a><h1>Please sign in</h1>"),
    "expired": response("<a hidden href=/logout></a>Your session has expired."),
}
DISGUISED = {"unknown-language": response("<p>Vain jäsenille</p>")}


def members_pages(job):
    return {it.url[-1] for it in records(job, "response") if b"members only" in it.block}


@pytest.mark.parametrize(
    "link",
    [
        '<a href="/u.php?a=3">Sign out</a>',
        '<a href="/u.php?a=3"><img alt="Abmelden"></a>',
        '<a href="/u.php?a=3">Log out alice</a>',
        '<a href="/u.php?a=3">Not Alice? Sign out</a>',
        '<a href="/u.php?a=3">Sign out of Town Archive</a>',
        '<a href="/u.php?a=3"><i class="fa fa-sign-out"></i></a>',
        '<a href="/u.php?a=3"><img src="data:,/logout.gif"></a>',
        "<a href=/logout></a>",
        "<form action=/logout></form>",
    ],
)
def test_sign_out_link_is_not_followed(tmp_path, link):
    club = Club(BARRED["prompt"], sign_out=link)
    give_cookies(tmp_path, club.log_in(), f"{SITE}/")
    web = web_of(club)
    progress = web.crawl(tmp_path).progress
    assert (progress.problems, len(progress.sign_out_links)) == ([], 1)
    assert (len(web.urls), members_pages(tmp_path)) == (8, set("/abcdef"))


CASES = [(it, link) for it in BARRED for link in (True, False)] + [(it, True) for it in DISGUISED]


def club_of(kind, has_link):
    return Club((BARRED | DISGUISED)[kind], 4, **({} if has_link else {"sign_out": ""}))


@pytest.mark.parametrize("kind, has_link", CASES)
def test_form_logs_in_again_when_the_session_ends(tmp_path, kind, has_link):
    assert not web_of(club_of(kind, has_link)).crawl(tmp_path, f"{SITE}/", FORM).progress.problems
    assert members_pages(tmp_path) == set("/abcdef")
    check_sound(tmp_path)


@pytest.mark.parametrize("kind, has_link", CASES)
def test_cookies_that_lapse_set_the_host_aside_until_there_are_new_ones(tmp_path, kind, has_link):
    club = club_of(kind, has_link)
    give_cookies(tmp_path, club.log_in(), f"{SITE}/")
    run = web_of(club).crawl(tmp_path)
    (problem,) = run.progress.problems
    assert (run.ending, problem.cause) == (Ending.SET_ASIDE, "set-aside:logged-out")
    assert gaps(tmp_path) == [("unfetched", "logged-out", f"{SITE}/{it}") for it in "def"]

    give_cookies(tmp_path, club.log_in())
    assert not web_of(club).crawl(tmp_path).progress.problems
    assert members_pages(tmp_path) == set("/abcdef")
    check_sound(tmp_path)


def test_page_taken_while_logged_out_is_a_gap_that_new_cookies_fill(tmp_path):
    club = Club(BARRED["prompt"])
    give_cookies(tmp_path, cookie("a.example", "stale"), f"{SITE}/")
    web_of(club).crawl(tmp_path)
    assert gaps(tmp_path) == [("failed", "logged-out", f"{SITE}/")]
    give_cookies(tmp_path, club.log_in())
    assert not web_of(club).crawl(tmp_path).progress.problems
    assert members_pages(tmp_path) == set("/abcdef")


def test_page_for_another_account_does_not_end_the_crawl(tmp_path):
    club = Club(None)
    give_cookies(tmp_path, club.log_in(), f"{SITE}/")
    web = web_of(lambda url, wire: BARRED["prompt"] if url.endswith("/b") else club(url, wire))
    web.crawl(tmp_path)
    assert members_pages(tmp_path) == set("/acdef")
    assert log(tmp_path)[f"{SITE}/b"].annotations == "login-required"
    assert gaps(tmp_path) == [("failed", "login-required", f"{SITE}/b")]


def test_login_that_is_added_later_fetches_the_seed_again(tmp_path):
    club = Club(BARRED["redirect"])
    assert web_of(club).crawl(tmp_path, f"{SITE}/").progress.dead_ends
    web_of(club).crawl(tmp_path, FORM)
    assert members_pages(tmp_path) == set("/abcdef")
    assert gaps(tmp_path) == []


def test_cookies_that_never_sign_in_are_a_problem(tmp_path):
    give_cookies(tmp_path, cookie("a.example", "stale"), f"{SITE}/")
    web = web_of(lambda url, wire: page(*"abcd", "/login", text=LONG))
    assert [it.cause for it in web.crawl(tmp_path).progress.problems] == ["logged-out"]


@pytest.mark.parametrize(
    "text", ["Please sign in at the front desk.", "Visitors must sign in at reception."]
)
@pytest.mark.parametrize("has_cookies", [False, True])
def test_words_about_signing_in_are_no_demand(tmp_path, text, has_cookies):
    if has_cookies:
        give_cookies(tmp_path, cookie("a.example", "ours"), f"{SITE}/")
    web = web_of(lambda url, wire: page("a", "/kurse/anmeldung", text=text))
    assert not web.crawl(tmp_path, f"{SITE}/").progress.problems


def test_key_in_a_header_has_no_sign_out(tmp_path):
    web = web_of(lambda url, wire: page("/wiki/Logout"))
    web.crawl(tmp_path, f"{SITE}/", "fetch.headers=X-Crawl-Id: spring-harvest")
    assert f"{SITE}/wiki/Logout" in web.urls


def test_session_in_a_url_is_a_problem_but_no_gap(tmp_path):
    give_cookies(tmp_path, cookie("a.example", "4f9c0a77" * 4), f"{SITE}/")
    web = web_of(lambda url, wire: page("/a;jsessionid=" + "4f9c0a77" * 4))
    assert [it.cause for it in web.crawl(tmp_path).progress.problems] == ["session-exposed"]
    assert gaps(tmp_path) == []


def test_seed_that_moves_to_a_site_without_the_login_says_so(tmp_path):
    give_cookies(tmp_path, cookie("a.example", "ours"), f"{SITE}/")
    web = web_of(lambda url, wire: redirect("https://new.example/") if SITE in url else page())
    web.crawl(tmp_path)
    assert gaps(tmp_path) == [("failed", "login-elsewhere", "https://new.example/")]
