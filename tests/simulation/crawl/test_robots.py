"""Large robots.txt files, and rules that an earlier release stored."""

import sqlite3
from contextlib import closing
from itertools import pairwise

import pytest
from msgspec import msgpack
from twisted.internet import task

from heritrixpy.engine import robots_cache
from heritrixpy.frontier.robots import ROBOTS_METADATA
from heritrixpy.frontier.store import Store
from heritrixpy.job.directory import Job
from heritrixpy.reports.why import why
from heritrixpy.util.errors import DamagedState
from tests.support.simulation import Web
from tests.support.web import page, response

A = "http://a.example/"
HOSTS = [f"http://h{number}.example/" for number in range(6)]


def large_sites():
    pages = {}
    for number, root in enumerate(HOSTS):
        rules = "".join(f"Disallow: /{number}/{it}/\n" for it in range(500))
        pages[root + "robots.txt"] = response("User-agent: *\n" + rules, mime="text/plain")
        pages[root] = page(*(f"/{it}/7/" for it in range(len(HOSTS))))
    return Web(pages)


@pytest.mark.parametrize("commit_seconds", [0.05, 60])
def test_rules_that_memory_has_no_room_for_are_obeyed(tmp_path, monkeypatch, commit_seconds):
    monkeypatch.setattr(robots_cache, "_ALLOWANCE", 20_000)
    web = large_sites()
    run = web.start(tmp_path, *HOSTS, f"engine.commit-seconds={commit_seconds}")
    run.until(lambda: HOSTS[-1] in web.urls)
    cache = run.crawl.context.robots
    assert 0 < len(cache._large) <= 2
    run.finish()
    assert not cache._large
    assert not cache._uncommitted
    for number, root in enumerate(HOSTS):
        asked = [it for it in range(len(HOSTS)) if f"{root}{it}/7/" in web.urls]
        assert asked == [it for it in range(len(HOSTS)) if it != number]
        assert web.urls.count(root + "robots.txt") == 1
        reason = why(Job(tmp_path), f"{root}{number}/7/").reason
        assert reason == f"robots.txt, line 9: Disallow: /{number}/7/"


def test_crawl_goes_on_after_waiting_for_the_parser(tmp_path, monkeypatch):
    monkeypatch.setattr(robots_cache, "_MOST_UNPARSED", 1)
    web, parsing = large_sites(), []

    def slowly(work, *arguments):
        parsing.append(web.clock.seconds())
        return task.deferLater(web.clock, 5, work, *arguments)

    run = web.start(tmp_path, *HOSTS, "network.max-connections=1")
    run.crawl.context.robots._thread = slowly
    run.finish()
    assert all(later - earlier >= 5 for earlier, later in pairwise(parsing))
    assert set(HOSTS) <= set(web.urls)


def test_rules_that_cannot_be_read_end_the_run_and_lose_no_url(tmp_path, monkeypatch):
    web = Web({A: page("1")})
    web.crawl(tmp_path, A, "limits.max-documents=1")
    read = Store.metadata

    def failing(store, kind, names=None):
        if kind == ROBOTS_METADATA:
            raise DamagedState("unreadable")
        return read(store, kind, names)

    with monkeypatch.context() as patched:
        patched.setattr(Store, "metadata", failing)
        with pytest.raises(DamagedState):
            web.crawl(tmp_path, "limits.max-documents=0")
    web.crawl(tmp_path)
    assert web.urls.count(A + "1") == 1


def test_rules_that_an_earlier_parser_read_are_fetched_again(tmp_path, monkeypatch):
    rules = response("User-agent: *\nDisallow: /a".encode("utf-16"), mime="text/plain")
    web = Web({A: page("a", "b"), A + "robots.txt": rules})
    with monkeypatch.context() as patched:
        patched.setattr("heritrixpy.policy.robots.EDITION", 1)
        patched.setattr("heritrixpy.policy.robots._WIDE_ENCODINGS", {})
        web.crawl(tmp_path, A, "limits.max-documents=1")
    web.asked.clear()
    web.crawl(tmp_path, "limits.max-documents=0")
    assert set(web.urls) - {A + "favicon.ico"} == {A + "robots.txt", A + "b"}


def test_unpacked_rules_of_an_earlier_release_are_obeyed(tmp_path):
    web = Web({A: page("a/1.gif", "a/open.gif", "%FF", "b")})
    web.crawl(tmp_path, A, "limits.max-documents=1")
    rules = [
        [["/a/open.gif"], False, True, 4, "/a/open.gif"],
        [["/a/", ".gif"], True, False, 3, "/a/*.gif$"],
        [["/%FF"], False, False, 2, "/\ufffd"],
    ]
    stored = msgpack.encode({A[:-1]: [rules, 0.0, False]})
    with closing(sqlite3.connect(Job(tmp_path).paths.frontier)) as database, database:
        database.execute("UPDATE notes SET value = ? WHERE kind = 'robots'", [stored])
    web.asked.clear()
    web.crawl(tmp_path, "limits.max-documents=0")
    assert set(web.urls) - {A + "favicon.ico"} == {A + "a/open.gif", A + "b"}
    assert why(Job(tmp_path), A + "a/1.gif").reason == "robots.txt, line 3: Disallow: /a/*.gif$"
