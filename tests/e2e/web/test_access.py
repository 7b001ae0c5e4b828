"""Who gets an answer from the console's port."""

import hmac
import socket
import ssl
import stat
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from heritrixpy.web.console import MOST_CONNECTIONS
from heritrixpy.web.routes import MOST_BODY_BYTES
from tests.support.certificates import self_signed
from tests.support.commands import BIN, crawl, run, start_crawl, until
from tests.support.console import WebTwistd, request
from tests.support.service import Twistd, answers, heritrixctl
from tests.support.web import Site, tree


@pytest.fixture(scope="module")
def twistd(tmp_path_factory):
    with Site({}) as site, WebTwistd(tmp_path_factory.mktemp("access") / "home") as twistd:
        twistd.call("add", name="unmentioned", urls=[site.url])
        yield twistd


def test_nothing_about_a_job_shows_without_login(twistd):
    paths = ["/api", "/metrics", "/api/jobs/unmentioned", "/api/jobs/other"]
    paths += [f"/api/jobs/unmentioned/{it['name']}" for it in twistd.api("")]
    for key in (None, "wrong", twistd.token[:-1], "99999999999.00", "é"):
        for path in paths:
            for body in (None, {}):
                answer = twistd.http(path, body, key=key)
                assert answer.status == 401
                assert b"unmentioned" not in answer.body
    assert answer.headers["WWW-Authenticate"].startswith("Bearer")
    assert twistd.http(f"/api/jobs?token={twistd.token}", key=None).status == 401
    assert [it["state"] for it in twistd.api("jobs")] == ["created"]


def test_link_logs_in_once(twistd):
    link = twistd.ctl("console").stdout.strip()
    origin, _, code = link.partition("/#code=")
    assert origin == twistd.origin
    assert twistd.token not in link
    assert twistd.http("/api/jobs", key=code).status == 401
    issued = twistd.http("/login", "", key=code).json["pass"]
    assert twistd.http("/api/jobs", key=issued).status == 200
    assert twistd.http("/login", "", key=code).status == 401
    assert twistd.http("/login", "", key=issued).status == 401
    assert twistd.http("/login", "").status == 200


def renewed(login, nonce):
    proof = hmac.digest(login["pass"].encode(), nonce.encode(), "sha256").hex()
    return f"{login['pass'].partition('.')[0]}.{proof}"


def test_logging_out_ends_a_login_for_good_and_a_restart_ends_a_ticket(tmp_path):
    with WebTwistd(tmp_path / "home") as twistd:

        def statuses(*passes):
            return [twistd.http("/api/jobs", key=it).status for it in passes]

        kept, ended = (twistd.http("/login", "").json for _ in range(2))
        assert twistd.http("/logout", "", key=ended["ticket"]).status == 200
        assert statuses(*kept.values(), *ended.values()) == [200, 200, 401, 401]
        twistd.kill()
        twistd.start()
        nonce = twistd.http("/api", key=None).headers["WWW-Authenticate"].split('"')[-2]
        assert statuses(kept["ticket"], *ended.values()) == [401] * 3
        assert statuses(renewed(kept, nonce), renewed(ended, nonce)) == [200, 401]


def test_pass_that_an_earlier_release_left_in_a_browser_is_refused(twistd):
    expiry = int(time.time()) + 86400
    proof = hmac.digest(twistd.token.encode(), b"console %d" % expiry, "sha256").hex()
    assert twistd.http("/api/jobs", key=f"{expiry}.{proof}").status == 401


def test_changes_need_post(twistd):
    changes = {it["name"] for it in twistd.api("") if "GET" not in it["methods"]}
    assert changes >= {"add", "start", "stop", "set", "delete", "import", "shutdown", "console"}
    for name in changes:
        for method in ("GET", "HEAD", "PUT", "OPTIONS"):
            answer = twistd.http(f"/api/jobs/unmentioned/{name}", method=method)
            assert (answer.status, answer.headers["Allow"]) == (405, "POST")


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.invalid"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
    ],
)
def test_another_site_is_refused_even_with_the_token(twistd, headers):
    for path in ("/api/jobs/unmentioned/delete", "/login"):
        answer = twistd.http(path, {}, **headers)
        assert answer.status == 403
        assert not [name for name in answer.headers if name.lower().startswith("access-control")]
    assert twistd.http("/api/jobs/unmentioned", {}, Origin=twistd.origin).status == 200


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((it, 200) for it in ("localhost:9000", "LocalHost.", "127.0.0.1", "[::1]:8080")),
        *((it, 403) for it in ("rebound.invalid", "localhost.invalid", "127.0.0.1.invalid", "")),
    ],
)
def test_a_name_that_was_pointed_at_us_is_refused(twistd, host, status):
    assert [twistd.http(path, Host=host).status for path in ("/", "/api/jobs")] == [status] * 2


def test_only_its_own_files_are_served_and_under_a_strict_policy(twistd):
    page = twistd.http("/", key=None)
    assert page.headers.get_content_type() == "text/html"
    for answer in (page, twistd.http("/api/jobs"), twistd.http("/nothing")):
        policy = answer.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert answer.headers["X-Content-Type-Options"] == "nosniff"
    for path in ("/static/../site.py", "/static/%2e%2e/site.py", "/token", "/jobs/unmentioned"):
        assert twistd.http(path).status == 404


def test_body_has_a_limit(twistd):
    answer = twistd.http("/api/jobs", b" " * (MOST_BODY_BYTES + 1))
    assert answer.status == 413
    assert "heritrixctl" in answer.json["error"]


def test_idle_connections_make_way(twistd):
    address = ("127.0.0.1", urlsplit(twistd.origin).port)
    with ExitStack() as stack:
        first = stack.enter_context(socket.create_connection(address, 30))
        for number in range(MOST_CONNECTIONS):
            stack.enter_context(socket.create_connection(address, 30))
            if number % 32 == 0:  # The backlog is short.
                twistd.api("")
        assert twistd.api("jobs")
        with pytest.raises(ConnectionResetError):
            first.recv(1)


@pytest.mark.parametrize("endpoint", ["tcp:0", "tcp:0:interface=0.0.0.0"])
def test_tls_is_required_off_loopback(tmp_path, endpoint):
    command = [BIN / "twistd", "-n", "heritrixpy", "--home", "home", "--web", endpoint]
    done = run(*command, status=1, cwd=tmp_path)
    assert "use TLS" in done.stdout + done.stderr
    assert not (tmp_path / "home").exists()


def test_tls_admits_the_names_in_its_certificate(tmp_path):
    pem = self_signed(tmp_path, "crawler.invalid")
    trust = ssl.create_default_context(cafile=pem)
    trust.check_hostname = False
    with WebTwistd(tmp_path / "home", f"ssl:0:privateKey={pem}:interface=127.0.0.1") as twistd:
        assert twistd.origin.startswith("https://crawler.invalid:")
        twistd.origin = twistd.origin.replace("crawler.invalid", "127.0.0.1")
        assert twistd.http("/api/jobs", tls=trust, Host="crawler.invalid").json == []
        assert twistd.http("/api/jobs", tls=trust, Host="other.invalid").status == 403


def test_without_web_there_is_no_link(tmp_path):
    with Twistd(tmp_path / "home") as twistd:
        assert "--web 8080" in twistd.ctl("console", status=1).stderr


def test_foreground_crawl_has_a_console(tmp_path, serve):
    site, job = serve(tree(5000)), tmp_path / "j"
    with start_crawl(job, site.url, "--web", 0, "--delay", 1) as process:
        try:
            link = next(line for line in process.stderr if "console" in line).split()[-1]
            origin, _, code = link.partition("/#code=")
            issued = request(origin, "/login", code, "").json["pass"]
            token = (job / "token").read_text().strip()
            assert stat.S_IMODE((job / "token").stat().st_mode) == 0o600
            assert [it["name"] for it in request(origin, "/api/jobs", token).json] == ["j"]
            taken = crawl(tmp_path / "k", site.url, "--web", urlsplit(origin).port, status=1)
            assert "cannot listen" in taken.stderr
            until(lambda: answers(job))
            assert heritrixctl(job, "console").stdout.startswith(origin)
            assert request(origin, "/api/jobs/j/stop", issued, "").json["state"] == "stopped"
            assert process.wait(60) == 0
        finally:
            process.kill()
