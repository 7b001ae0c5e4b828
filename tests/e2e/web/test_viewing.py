"""From the console's log and search to the archived page."""

import os
import socket
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from heritrixpy.urls.replay_address import DEFAULT_PORT
from heritrixpy.util.errors import CrawlError
from tests.support.commands import program, start_crawl, until
from tests.support.console import WebTwistd, request
from tests.support.nginx import listens
from tests.support.proxy import tunnel
from tests.support.replay import with_pywb
from tests.support.web import CLOSE, page, tree

ODD = "caf%C3%A9%20noir?q=%27a%27&b=[1]"
READABLE = {
    "http://a.test/caf%C3%A9%20noir?q=%c3%a9t%c3%a9": "http://a.test/café%20noir?q=été",
    "http://xn--bcher-kva.test:81/%E6%9D%B1%E4%BA%AC": "http://bücher.test:81/東京",
    "dns:xn--e1afmkfd.xn--p1ai": "dns:пример.рф",
    "http://a.test/%D7%A9%D7%9C%D7%95%D7%9D": "http://a.test/שלום",
}
MISLEADING = [
    "http://a.test/%E2%80%AEfdp.exe",  # A right-to-left override.
    "http://a.test/a%E2%80%8Bb%C2%A0c%E3%85%A4",  # Nothing to see.
    "http://a.test/a%E2%88%95b%EF%BC%8Fc%2F%25",  # Slashes and their like.
    "http://a.test/p%D0%B0ypal",  # One Cyrillic letter.
    "http://a.test/%D7%90/%D7%91",  # The two would change places.
    "http://a.test/caf%E9",
    "http://a.test/cafe%CC%81",
    "http://xn--pypal-4ve.test/",
    "http://xn--80ak6aa92e.test/",  # All Cyrillic, and like "apple".
    "http://xn--99999999999.test/",
]


def test_from_the_log_and_a_search_to_the_archived_page(
    tmp_path, serve, browser, operator, monkeypatch
):
    programs = tmp_path / "bin"
    programs.mkdir()
    wayback = program("wayback")
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}/usr/bin{os.pathsep}/bin")
    other = serve({"/": page()}, "127.0.0.20")
    pages = {"/": page(ODD, "/lost", "/404", embeds=[other.url]), f"/{ODD}": page(text="zebra")}
    site = serve(pages | {"/lost": [CLOSE]}, "127.0.0.2")
    with WebTwistd(tmp_path / "home") as twistd:
        options = {"delay": 0, "set": ["retry.attempts=1"], "allow_network": ["127.0.0.0/8"]}
        twistd.call("add", name="static", urls=[site.url], start=True, **options)
        stats = twistd.call("wait", job="static")
        assert stats.failures == 2
        figures = {"fetched": stats.documents, "failed": 2, "problem": 2, "no-response": 1}
        for status, number in figures.items():
            assert twistd.call("crawl-log", job="static", status=status).total == number
        browser.get(twistd.link())
        operator.sees("static")
        shown = browser.execute_script(
            "return import('/static/lib/readable.js').then(it => arguments[0].map(it.readableUrl))",
            [*READABLE, *MISLEADING],
        )
        assert shown == [*READABLE.values(), *MISLEADING]

        browser.get(f"{twistd.origin}/#/jobs/static/log?host=127.0.0.2")
        operator.sees("5 matching lines")
        operator.sees("/lost", "table")
        assert "127.0.0.20" not in browser.one("table").text
        assert len(browser.all("a.archived")) == 4  # Not the URL that got no response.
        operator.types(text="CAFÉ noir")
        operator.sees("1 matching line")
        operator.waits(lambda: len(browser.all("tbody tr")) == 1)
        operator.sees("café%20noir", "table")

        operator.presses("View")
        operator.sees("install pywb", "dialog")
        (programs / "wayback").write_text("#!/bin/sh\necho it is broken; exit 1")
        (programs / "wayback").chmod(0o755)
        operator.presses("Look again")
        operator.sees("no password", "dialog")
        operator.presses("Start replay")
        operator.sees("it is broken", "dialog")
        assert twistd.call("replay-state").url == ""
        assert ["409" in it for it in browser.errors()] == [True]

        (programs / "wayback").unlink()
        (programs / "wayback").symlink_to(wayback)
        with socket.socket() as holder:
            with suppress(OSError):  # Then something else has the usual port.
                holder.bind(("127.0.0.1", DEFAULT_PORT))
                holder.listen()
            operator.presses("Start replay")
            operator.sees("Replay is on")
        # Whether the page opens at once depends on how long pywb took.
        operator.waits(lambda: browser.window_handles[1:] or "has started" in browser.page_source)
        if not browser.window_handles[1:]:
            operator.presses("Open the page")
        (line,) = twistd.call("crawl-log", job="static", text="noir").lines
        time = line.split()[8][:14]
        typed = f"{site.url}café noir?q='a'&b=[1]"
        address = twistd.ctl("replay", "static", typed, "--time", time).stdout.strip()
        replay = urlsplit(address)
        assert address == f"http://127.0.0.1:{replay.port}/_static/{time}/{site.url}{ODD}"
        assert replay.port not in (DEFAULT_PORT, urlsplit(twistd.origin).port)
        with operator.in_new_tab():
            operator.waits(lambda: browser.current_url == address)
            held = "return [opener, document.referrer, sessionStorage['heritrixpy.reload']]"
            assert browser.execute_script(held) == [None, "", None]
            operator.waits(lambda: "zebra" in operator.framed_text())
        browser.errors()  # Those of pywb's page.

        operator.presses("Search")
        operator.types(query="zebra\n")
        link = operator.waits(lambda: browser.one(".hits a.archived"))
        assert link.get_attribute("href") == address
        assert link.get_attribute("rel") == "noopener noreferrer"
        operator.presses("Stop replay")
        operator.waits(lambda: browser.one(".hits a.archived").get_attribute("aria-haspopup"))
        until(lambda: not listens(replay.port))
        with pytest.raises(CrawlError, match="replay is off"):
            twistd.call("replay", job="static")
        with pytest.raises(CrawlError, match="choose another with --port"):
            twistd.call("start-replay", port=urlsplit(twistd.origin).port)

        twistd.call("start-replay", port=0)
        twistd.call("add-collection", name="c", urls=[other.url], paused=True, **options)
        twistd.call("run-collection", name="c", test=True)
        (run,) = until(lambda: list(twistd.home.glob("jobs/c-*")))

        def status_in(name):
            address = twistd.call("replay", job=name, url=other.url).url
            return request(address, urlsplit(address).path).status

        until(lambda: twistd.call("stats", job=run.name).documents)
        until(lambda: status_in(run.name) == 200)
        assert status_in("c") == 404  # A test run is not in its collection until it is kept.

        with tunnel(urlsplit(twistd.origin).port) as port:
            browser.get(f"http://localhost:{port}/#{twistd.link().partition('#')[2]}")
            operator.sees("static")
            browser.get(f"http://localhost:{port}/#/jobs/static/log")
            operator.presses("View")
            operator.sees("is forwarded", "dialog")
            assert browser.errors() == []
            browser.get("about:blank")


def test_a_single_crawl_replays_itself(tmp_path, serve, monkeypatch):
    monkeypatch.setenv("PATH", with_pywb()["PATH"])
    for name in ("XDG_CACHE_HOME", "TMPDIR"):
        monkeypatch.setenv(name, str(tmp_path))
    site, job = serve(tree(5000)), tmp_path / "Musée"
    with start_crawl(job, site.url, "--web", 0, "--delay", 0.5) as process:
        try:
            link = next(line for line in process.stderr if "console" in line).split()[-1]
            origin, token = link.partition("/#")[0], (job / "token").read_text().strip()
            assert request(origin, "/api/start-replay", token, {"port": 0}).status == 200
            asked = {"job": job.name, "url": site.url}
            address = request(origin, "/api/replay", token, asked).json["url"]
            until(lambda: b"page 0" in request(address, urlsplit(address).path).body)
            request(origin, "/api/stop", token, {"job": job.name})
            assert process.wait(60) == 0
            assert not listens(urlsplit(address).port)
        finally:
            process.kill()
