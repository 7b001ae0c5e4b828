"""`heritrixpy login` in a visible Chromium, and a crawl of an app that keeps a bearer token."""

import json
import os
import signal
import subprocess

import pytest

from heritrixpy.job.directory import Job
from tests.support.commands import BIN, crawl, heritrixpy, program
from tests.support.output import public_bytes, responses
from tests.support.web import Site, redirect, response

TOKEN, TAB, SESSION = "b3arer-0f-the-app-77", "t4b-0nly-value-123456", "s3ssion-0f-the-app-55"
CSRF, PROVIDER = "csrf-0f-the-app-3311", "pr0vider-0wn-value-99"

SIGN_IN = f"""<script>
localStorage.auth = JSON.stringify({{user: "ada", accessToken: "{TOKEN}"}});
localStorage.draft = "x";
localStorage.removeItem("draft");
sessionStorage.tab = "{TAB}";
fetch("/signed-in").then(answer => {{
  if (answer.status != 205) return;
  localStorage.last = "written as the window closes";
  window.close();
}});
</script>"""
APP = """
const auth = JSON.parse(localStorage.auth ?? "null");
if (!auth) location = "/login";
else (async () => {
  const headers = {Authorization: `Bearer ${auth.accessToken}`};
  const notes = await fetch(`/api/notes?tab=${sessionStorage.tab}`, {headers});
  headers["X-CSRF"] = document.cookie.match(/csrf=([^;]*)/)[1];
  const body = JSON.stringify({as: auth.accessToken});
  const more = await fetch("/api/search", {method: "POST", headers, body});
  const names = document.cookie.replace(/=[^;]*/g, "");
  document.body.append(`${await notes.text()} ${await more.text()} [${names}]`);
  fetch("/api/logout", {headers});
})();
"""


@pytest.fixture(scope="module")
def display():
    program("chromium")
    number, written = os.pipe()
    server = subprocess.Popen(
        [program("Xvfb"), "-displayfd", str(written), "-nolisten", "tcp", "-noreset"],
        pass_fds=[written],
        stderr=subprocess.DEVNULL,
    )
    os.close(written)
    with open(number) as file:
        yield os.environ | {"DISPLAY": f":{file.readline().strip()}", "WAYLAND_DISPLAY": ""}
    server.terminate()
    server.wait()


@pytest.fixture
def app():
    def api(text, *needed):
        def answer(request):
            lines = f"Bearer {TOKEN}", f"sid={SESSION}", *needed
            is_known = all(it.encode() in request.wire for it in lines)
            return response(text * is_known, 200 if is_known else 401, "text/plain")

        return answer

    with Site({}) as site, Site({}, "127.0.0.2") as provider:
        provider.pages["/"] = response(
            f"<script>localStorage.own = '{PROVIDER}'; location.replace('{site.url}back')</script>",
            Set_Cookie=f"own={PROVIDER}",
        )
        site.pages |= {
            "/": response('<body><script src="/app.js"></script>'),
            "/app.js": response(APP, mime="text/javascript"),
            "/login": redirect(provider.url),
            "/back": response(SIGN_IN, Set_Cookie=f"sid={SESSION}; HttpOnly"),
            "/signed-in": response(status=205, Set_Cookie=f"csrf={CSRF}"),
            f"/api/notes?tab={TAB}": api("Private notes"),
            "/api/search": api("and results", f"X-Csrf: {CSRF}", f'{{"as":"{TOKEN}"}}'),
        }
        yield site


@pytest.fixture
def start_login(display, tmp_path):
    """Chromium uses a proxy for all but loopback, so its own requests end at this one."""

    def start(url):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [BIN / "heritrixpy", "login", url, f"--set=network.proxy={proxy.origin}"]
        started.append(subprocess.Popen(command, env=display, cwd=tmp_path, text=True, **pipes))
        return started[-1]

    started = []
    with Site({}) as proxy:
        yield start
        for it in started:
            with it:
                it.terminate()


def test_login_and_then_crawl(tmp_path, start_login, app):
    said = "".join(start_login(f"{app.url}login").communicate(timeout=100))
    job = tmp_path / "crawl-127.0.0.1"
    assert "Kept 2 cookies and 3 stored items of 127.0.0.1" in said
    assert (job / "cookies.txt").stat().st_mode & 0o777 == 0o600
    assert PROVIDER not in (job / "cookies.txt").read_text()
    assert {it.name: it.http_only for it in Job(job).cookies()} == {"sid": True, "csrf": False}

    assert "/" not in app.targets
    app.requests.clear()
    crawled = heritrixpy(
        "crawl", app.url, "--delay=0", "--workers=1", "--set=network.proxy=", cwd=tmp_path
    )
    heritrixpy("wacz", job, "-o", job / "all.wacz")
    assert responses(job)[f"{app.url}api/notes?tab=********"].block.endswith(b"Private notes")
    assert "/api/logout" not in app.targets
    public = public_bytes(job) + f"{said}{crawled}".encode()
    assert b"Private notes and results [csrf]" in public
    assert [it for it in (TOKEN, TAB, SESSION, CSRF) if it.encode() in public] == []


def test_enter_ends_it_and_other_logins_stay(tmp_path, start_login, app):
    job = tmp_path / "crawl-127.0.0.1"
    job.mkdir()
    lines = "example.org\tFALSE\t/\tFALSE\t0\tother\t1", "127.0.0.1\tFALSE\t/\tFALSE\t0\told\t1"
    (job / "cookies.txt").write_text("\n".join(lines))
    login = start_login(f"{app.url}back")

    def press_enter(request):
        login.stdin.write("\n")
        login.stdin.flush()
        return response()

    app.pages["/signed-in"] = press_enter
    assert login.wait(100) == 0
    assert sorted(it.name for it in Job(job).cookies()) == ["other", "sid"]
    (storage,) = Job(job).storage()
    assert json.loads(storage.local[app.origin]["auth"])["accessToken"] == TOKEN


def test_ctrl_c_keeps_nothing(tmp_path, start_login, app):
    login = start_login(f"{app.url}back")
    app.pages["/signed-in"] = lambda _: login.send_signal(signal.SIGINT)
    assert login.wait(100) == 130
    assert list(tmp_path.iterdir()) == []


def test_scripts_read_the_cookies_of_a_site_without_a_login(tmp_path):
    program("chromium")
    script = """fetch("/more").then(() => fetch("/saw/" + document.cookie.split("; ").sort()))"""
    pages = {
        "/": response(
            f"<script>{script}</script>", Set_Cookie="first=1\r\nSet-Cookie: h=2; HttpOnly"
        ),
        "/more": response(mime="text/plain", Set_Cookie="second=2"),
    }
    with Site(pages) as site:
        crawl(tmp_path, site.url, "--workers=1")
    assert "/saw/first=1,second=2" in site.targets
