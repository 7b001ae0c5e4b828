"""`heritrixpy replay` with the real pywb. Every site's server is off, or must not be asked."""

import gzip
import json
import os
import random
import signal
import socket

import brotli
import pytest
import zstandard

from tests.support.browser import chromium
from tests.support.commands import crawl, program, until
from tests.support.console import request
from tests.support.inline import command
from tests.support.nginx import listens
from tests.support.recrawls import A, Changing, chunked, tagged
from tests.support.replay import Replay, entries, pywb_under, warc_record
from tests.support.simulation import Web
from tests.support.streams import DASH, mpd, video
from tests.support.web import Site, page, redirect, response

TEXT = b"<html><p>The reading room opens at nine.</p><a href='/elsewhere'>x</a></html>"
CODED = {
    "gzip": gzip.compress(TEXT),
    "br": brotli.compress(TEXT),
    "zstd": zstandard.compress(TEXT),
    "gzip,zstd": zstandard.compress(gzip.compress(TEXT)),
}
FILM = random.Random(1).randbytes(1_500_000)
ODD = ["Case", "case", "caf%C3%A9%20x?b=1&a=%26", "q?a='b'&c=%22d%5C", "a|b[1]^", "100%25%23"]
MANIFEST = mpd(video("", f"<BaseURL>{A}film</BaseURL>"))
PAGES = {
    A: page(*CODED, *ODD, "film", "chunks", "tagged", "old", "dir", "cookie", "v.mpd"),
    A + "v.mpd": response(MANIFEST, mime=DASH),
    **{
        A + name: response(body, Content_Encoding=name, Content_Digest="sha-256=:x:")
        for name, body in CODED.items()
    },
    A + "film": response(FILM, mime="video/mp4"),
    A + "chunks": chunked("0123456789"),
    A + "tagged": tagged(response("unchanged")),
    A + "old": b"<p>HTTP/0.9",
    A + "dir": redirect("/dir/"),
    A + "dir/": response("listing"),
    A + "cookie": response("x", Set_Cookie="a=b", Access_Control_Allow_Origin="*"),
}
HTML = {"Accept": "text/html"}


def _part(first, last):
    head = f"HTTP/1.1 206 Partial\r\nContent-Range: bytes {first}-{last}/1000\r\n\r\n"
    return warc_record("response", "http://c.test/v", head.encode() + FILM[first : last + 1])


def _lists():
    """Each URL has the time of its record's date."""
    urls = [f"http://e.test/list?page={page}&t=1799055000123" for page in (1, 2)]
    return b"".join(warc_record("response", it, response(it, mime="text/plain")) for it in urls)


@pytest.fixture(scope="module")
def live():
    with Site(lambda request: response("live")) as site:
        yield site


@pytest.fixture(scope="module")
def replay(tmp_path_factory, live):
    """A recrawl whose originals are in a job that is not named, an ARC job, and a loose file."""
    root = tmp_path_factory.mktemp("replay")
    web = Changing(lambda url: PAGES.get(url) or response(f"at {url}", mime="text/plain"))
    web.crawl(root / "january", A)
    web.clock.advance(86400)
    web.crawl(root / "Musée d'été", A, f"dedup.since={root / 'january'}")
    Web({"http://b.test/": response("in ARC")}).crawl(
        root / "arc", "http://b.test/", "archive.format=arc"
    )
    ftp = warc_record("resource", "ftp://d.test/a.txt", b"by FTP", "text/plain")
    (root / "loose.warc").write_bytes(_part(0, 99) + _part(100, 199) + ftp + _lists())
    paths = root / "Musée d'été", root / "arc", root / "loose.warc"
    with Replay(root / "cache", *paths, http_proxy=live.origin, HTTP_PROXY=live.origin) as it:
        it.root = root
        yield it
        _, port = pywb_under(it.process.pid)
        it.process.kill()
        until(lambda: not listens(port))  # pywb does not outlive even this.
    assert not live.requests


def test_the_link_leads_to_the_seeds_and_those_to_the_pages(replay):
    assert replay.link.startswith("http://127.0.0.1:")
    assert replay.name == "Musee-d-ete"
    start = replay.get("").body.decode()
    assert start == request(replay.origin, "/").body.decode()
    link = start.partition('<li><a href="')[2].partition('"')[0]
    assert link.endswith(f"/{A}")
    assert b"replay_iframe" in request(replay.origin, link, **HTML).body
    assert b'href="film"' in request(replay.origin, link).body
    as_typed = request(replay.origin, link.replace(replay.name, "Mus%C3%A9e%20d'%C3%A9t%C3%A9"))
    assert as_typed.headers["Location"] == link


@pytest.mark.parametrize("coding", CODED)
def test_a_compressed_page_is_readable_in_every_form(replay, coding):
    plain = replay.get(f"2099id_/{A}{coding}")
    assert (plain.body, plain.headers["Content-Length"]) == (TEXT, str(len(TEXT)))
    assert not {"Content-Encoding", "Content-Digest"} & set(plain.headers)
    for form in ("2099/", "2099mp_/", ""):
        got = replay.get(f"{form}{A}{coding}", Accept_Encoding="gzip, br, zstd")
        assert b"The reading room opens" in got.body
        assert f"mp_/{A}elsewhere".encode() in got.body


def test_each_kind_of_capture_has_its_own_body(replay):
    expected = {A + it: f"at {A}{it}" for it in ODD[:3] + ODD[5:]} | {
        A + "q?a=%27b%27&c=%22d%5C": f"at {A}q?a=%27b%27&c=%22d%5C",
        A + "a|b[1]%5E": f"at {A}a|b[1]%5E",
        A + "tagged": "unchanged",
        A + "chunks": "0123456789" * 100,
        A + "old": "<p>HTTP/0.9",
        A + "dir/": "listing",
        "http://b.test/": "in ARC",
        "ftp://d.test/a.txt": "by FTP",
    }
    assert {url: replay.get(f"2099id_/{url}").body.decode() for url in expected} == expected
    assert replay.get(f"2099id_/{A}film").body == FILM
    assert replay.get(f"2099mp_/{A}dir").headers["Location"].endswith(f"mp_/{A}dir/")
    assert replay.get(f"2099id_/{A}tagged?_=123").body == b"unchanged"
    assert replay.get(f"2099id_/{A}film", method="HEAD").headers["Content-Length"] == "1500000"


def test_the_present_time_in_a_query_is_ignored_and_no_other_value(replay):
    def get(query):
        return replay.get(f"20270104093000mp_/http://e.test/list?{query}")

    assert get("page=2&t=1799055007999").body == b"http://e.test/list?page=2&t=1799055000123"
    assert get("page=3&t=1799055007999").status == 404
    assert get("page=2&t=1500000000000").status == 404


@pytest.mark.parametrize(
    ("url", "wanted", "sent", "body"),
    [
        (A + "film", "1400000-1400009", "1400000-1400009/1500000", FILM[1400000:1400010]),
        (A + "film", "1499998-9999999", "1499998-1499999/1500000", FILM[-2:]),
        (A + "chunks", "-3", "997-999/1000", b"789"),
        (A + "zstd", "0-8", f"0-8/{len(TEXT)}", TEXT[:9]),
        ("http://c.test/v", "0-", "0-99/1000", FILM[:100]),
        ("http://c.test/v", "110-119", "110-119/1000", FILM[110:120]),
    ],
    ids=["inside", "past the end", "suffix", "of a page", "first part", "second part"],
)
def test_a_range_is_cut_from_the_whole_or_from_the_part_that_has_it(
    replay, url, wanted, sent, body
):
    got = replay.get(f"2099mp_/{url}", Range=f"bytes={wanted}")
    assert (got.status, got.headers["Content-Range"], got.body) == (206, f"bytes {sent}", body)


def test_only_a_player_outside_a_browser_gets_a_manifest_with_links_into_replay(replay):
    got = replay.get(f"2099/{A}v.mpd", Range="bytes=0-")
    assert f">{replay.link}2099mp_/{A}film<".encode() in got.body
    assert got.headers["Content-Length"] == str(len(got.body))
    assert f">{A}film<".encode() in replay.get(f"2099mp_/{A}v.mpd", Referer=replay.link).body
    assert replay.get(f"2099id_/{A}v.mpd").body == MANIFEST.encode()


def test_the_cdx_server_and_memento_answer(replay):
    def lines(query):
        return list(map(json.loads, replay.get(f"cdx?output=json&{query}").body.splitlines()))

    ours = entries(command("cdxj", replay.root / "Musée d'été", "-o-").stdout)
    expected = sorted((*it[:2], *it[2].values()) for it in ours)
    for query in ("url=a.test/*", "url=a.test&matchType=host", "url=*.a.test"):
        assert sorted(tuple(it.values())[:9] for it in lines(query)) == expected
    assert [it["url"] for it in lines("url=a.test/*&filter==status:302")] == [A + "dir"]
    (line,) = lines(f"url={A}tagged")
    timemap = replay.get(f"timemap/link/{A}tagged").body.decode()
    assert f"{replay.link}{line['timestamp']}mp_/{A}tagged" in timemap
    got = replay.get(A + "tagged", Accept_Datetime="Mon, 01 Jan 2001 00:00:00 GMT")
    assert got.headers["Memento-Datetime"] in timemap


def test_behind_a_reverse_proxy_the_links_have_its_name(replay):
    got = replay.get(f"2099mp_/{A}", X_Forwarded_Host="archive.test", X_Forwarded_Proto="https")
    assert f"<https://archive.test/{replay.name}/timemap/link/{A}>" in got.headers["Link"]


def test_nothing_is_fetched_from_the_live_web(replay, live):
    paths = [f"/{replay.name}/{it}" for it in ("2099id_/", "record/", "2099vi_/", "")]
    for path in [*paths, "/live/", "/live/id_/", "/$live/", "/proxy-fetch/"]:
        assert request(replay.origin, path + live.url).status == 404
    assert request(replay.origin, live.url).status == 400
    assert not live.requests


def test_another_site_cannot_read_the_archive(replay):
    assert replay.get(f"2099id_/{A}", Host="rebound.test").status == 403
    headers = replay.get(f"2099id_/{A}cookie").headers
    assert "Set-Cookie" not in headers
    assert "Access-Control-Allow-Origin" not in headers
    assert "'self'" in headers["Content-Security-Policy"]
    _, port = pywb_under(replay.process.pid)
    assert request(f"http://127.0.0.1:{port}", f"/{replay.name}/2099id_/{A}cookie").status == 503
    for listing in (f"cdx?url={A}*", f"timemap/json/{A}cookie"):
        assert b")/cookie" in replay.get(listing).body
        direct = request(f"http://127.0.0.1:{port}", f"/{replay.name}/{listing}")
        assert b")/" not in direct.body  # As in each line's key.
    marked = replay.get("2099/http://%22marker%22@a.test/", **HTML)
    assert b'"marker"' not in marked.body


MODULE = """
import {word} from "./word.js"
const posts = [1, 2].map(n => fetch("/api", {method: "POST", body: new URLSearchParams({n})}))
const answers = await Promise.all(posts.map(async it => (await it).text()))
const part = await (await fetch("/film", {headers: {range: "bytes=2-4"}})).text()
window.worker = new Worker("/worker.js")
document.querySelector("p").textContent = [word, ...answers, part].join(" ")
"""
WORKER = """onmessage = ({data}) => {
  try { new WebSocket(data).onerror = () => postMessage("") } catch { postMessage("") }
}"""


def test_chromium_reads_a_script_built_page_with_its_server_off(tmp_path, live):
    program("chromium")
    markup = b'<!doctype html><link rel="icon" href="data:,"><p></p>'
    markup += b'<script type="module" src="/app.js"></script>'
    script = {"mime": "text/javascript"}
    pages = {
        "/": response(zstandard.compress(markup), Content_Encoding="zstd"),
        "/app.js": response(brotli.compress(MODULE.encode()), **script, Content_Encoding="br"),
        "/word.js": response('export const word = "marmalade"', **script),
        "/api": lambda it: response(f"shelf-{it.wire[-1:].decode()}", mime="text/plain"),
        "/worker.js": response(WORKER, **script),
        "/film": response("0123456789", mime="application/octet-stream"),
    }
    with Site(pages) as site:
        crawl(tmp_path / "job", site.url, "--browser=always")
    with Replay(tmp_path, tmp_path / "job") as replay, chromium(tmp_path) as browser:
        browser.get(replay.link)
        browser.one("li a").click()
        until(lambda: browser.all("iframe"))
        browser.switch_to.frame(0)
        shown = until(lambda: browser.execute_script("return document.body?.innerText.trim()"))
        assert shown == "marmalade shelf-1 shelf-2 234"

        # A page of the archive that asks for what was not captured reaches no server.
        browser.execute_async_script(
            """const [url, done] = arguments, image = new Image
            image.src = url + "image"
            try { new WebSocket(url.replace("http", "ws") + "socket") } catch {}
            new WebSocketStream(url.replace("http", "ws") + "stream").opened.catch(() => {})
            navigator.sendBeacon(url + "beacon")
            worker.postMessage(url.replace("http", "ws") + "worker")
            worker.onmessage = () => fetch(url + "fetch").finally(() => {
              location.href = url + "page"
              setTimeout(done)
            })""",
            live.url,
        )
        browser.switch_to.default_content()
        browser.get(replay.link)
        assert browser.texts("li > a") == [site.url]

        # A search hit, a bookmark or a reload may name a route.
        browser.get(browser.one("li a").get_attribute("href") + "#/maps")
        browser.switch_to.frame(0)
        until(lambda: browser.execute_script("return document.body?.innerText.trim()"))
        assert browser.execute_script("return location.hash") == "#/maps"
    assert not live.targets


def test_the_command_fails_when_pywb_ends(replay, tmp_path):
    with Replay(tmp_path, replay.root / "arc") as it:
        pid, port = pywb_under(it.process.pid)
        os.kill(pid, signal.SIGKILL)
        until(lambda: not listens(port))
        assert it.process.wait(30) == 1
        assert "pywb has stopped (killed by signal 9)" in it.process.stderr.read()


def test_what_keeps_it_from_starting_is_one_line(replay, tmp_path, monkeypatch):
    def error(*arguments, status=1):
        (line,) = command("replay", *arguments, status=status).stderr.splitlines()
        return line

    job, wayback = replay.root / "arc", tmp_path / "wayback"
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert error(job).endswith("pipx install pywb")
    wayback.write_text("#!/bin/sh\necho Traceback; echo \"No module named 'gevent'\"; exit 1")
    wayback.chmod(0o755)
    assert error(job, "--port=0").endswith(
        "(No module named 'gevent'); run: pipx install --force pywb"
    )
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert error(job, f"--port={port}").endswith("already in use; choose another with --port")
    assert "does not exist" in error(tmp_path / "none", status=2)
    assert "not an IP address" in error(job, "--bind=a b", status=2)
