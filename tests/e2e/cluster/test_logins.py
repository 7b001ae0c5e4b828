"""A cluster's logins stay on its nodes, and every node must have them."""

import subprocess

import pytest

from tests.support.commands import crawl, program
from tests.support.output import gaps, statuses
from tests.support.web import page, response


@pytest.fixture
def site(serve):
    def answer(request):
        if request.target == "/robots.txt":
            return None
        if "x-key" not in request.headers:
            return response("who?", 401)
        return (
            response("<a href=/a>", Set_Cookie="id=renewed-session")
            if request.target == "/"
            else page()
        )

    return serve(answer)


def login(site):
    return {"login__sites": f'{{site="{site.url}", headers=["X-Key: the-key"]}}'}


def test_no_session_is_in_redis_and_a_node_without_the_login_is_refused(site, redis, tmp_path):
    crawl(
        tmp_path / "one", site.url, "--redis", redis.url(), limits__max_documents=1, **login(site)
    )
    dump = tmp_path / "dump.rdb"
    cli = [program("redis-cli"), "-u", redis.url()]
    subprocess.run([*cli, "config", "set", "rdbcompression", "no"], check=True, capture_output=True)
    subprocess.run([*cli, "--rdb", dump], check=True, capture_output=True)
    assert site.url.encode() in dump.read_bytes()
    assert b"renewed-session" not in dump.read_bytes()

    refused = crawl(tmp_path / "two", "--redis", redis.url(), status=2)
    assert "this node has no login" in refused.stderr
    crawl(tmp_path / "one", limits__max_documents=0)
    assert site.requests[-1].headers["cookie"] == "id=renewed-session"


def test_node_with_the_login_fetches_what_another_was_refused(site, redis, tmp_path):
    crawl(tmp_path / "one", site.url, "--redis", redis.url())
    assert gaps(tmp_path / "one") == [("failed", "http-401", site.url)]
    summary = crawl(tmp_path / "two", "--redis", redis.url(), **login(site)).stdout
    assert statuses(tmp_path / "two")[f"{site.url}a"] == 200
    assert "http-401" not in summary
    assert gaps(tmp_path / "two") == []


def test_secret_header_is_not_shared(site, redis, tmp_path):
    given = site.url, "--redis", redis.url()
    refused = crawl(tmp_path, *given, fetch__headers="X-Key: the-key", status=2)
    assert "login.sites" in refused.stderr


def test_queue_that_is_set_aside_is_listed(serve, redis, tmp_path):
    site = serve({"/": page("/a")})
    done = crawl(tmp_path, site.url, "--redis", redis.url(), limits__max_host_documents=1)
    assert "limits.max-host-documents" in done.stdout
    assert gaps(tmp_path) == [("unfetched", "limits.max-host-documents", f"{site.url}a")]
