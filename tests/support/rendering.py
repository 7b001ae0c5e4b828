"""Rendering small sites in the real Chromium, with a dictionary as the source."""

import mimetypes
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from twisted.internet.defer import Deferred
from twisted.internet.task import deferLater

from heritrixpy.browser.chromium import Browser
from heritrixpy.browser.find import find_chromium
from heritrixpy.browser.messages import PageOrder, Reply
from heritrixpy.settings.schema import BrowserSettings

ORIGIN = "https://site.test"
NEVER = object()
"""As a page: the source does not answer."""


def installed_chromium():
    found = find_chromium(os.environ.get("HERITRIXPY_TEST_CHROMIUM", ""))
    return found or pytest.skip("chromium is not installed")


class Pages:
    """A source. `pages` maps a path to text, a Reply, or a function of the request."""

    def __init__(self, reactor, pages, delays=()):
        self.reactor, self.pages, self.delays = reactor, pages, dict(delays)
        self.requests, self.cancelled = [], []

    async def __call__(self, request):
        self.requests.append(request)
        path = urlsplit(request.spec.url).path
        answer = self.pages.get(path, Reply(404, {}, b""))
        if path in self.delays:
            await deferLater(self.reactor, self.delays[path])
        if answer is NEVER:
            await Deferred(lambda _: self.cancelled.append(path))
        answer = answer(request) if callable(answer) else answer
        if isinstance(answer, str):
            mime = mimetypes.guess_type(path)[0] or "text/html"
            text = f"<!doctype html>{answer}" if mime == "text/html" else answer
            return Reply(200, {"content-type": f"{mime}; charset=utf-8"}, text.encode())
        return answer

    @property
    def asked(self):
        """Each request's target, with its method unless that is GET."""
        specs = [it.spec for it in self.requests if not it.spec.url.endswith("/favicon.ico")]
        return [f"{it.method} {short(it.url)}".removeprefix("GET ") for it in specs]


def short(url):
    return url.removeprefix(ORIGIN)


def order(url="/", settings=(), **fields):
    url = ORIGIN + url if url.startswith("/") else url
    limits = {"timeout_seconds": 200} | dict(settings)
    return PageOrder(url, BrowserSettings(**limits), "tester/1", **fields)


class Rendered:
    def __init__(self, rendering, source):
        self.rendering, self.source, self.asked = rendering, source, source.asked
        self.links = {short(url): hop for url, hop in rendering.links.items()}
        self.lines = rendering.text.splitlines()


class Renderer:
    def __init__(self, reactor, wait, program, **settings):
        self.reactor, self.wait = reactor, wait
        self.browser = Browser(reactor, program, BrowserSettings(**settings))

    def __call__(self, pages, cause="", delays=(), **fields):
        """Renders `pages`, or the one page that it is, and checks the cause."""
        source = Pages(self.reactor, pages if isinstance(pages, dict) else {"/": pages}, delays)
        rendering = self.wait(self.browser.render, order(**fields), source)
        assert rendering.cause == cause, rendering.detail
        return Rendered(rendering, source)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.wait(self.browser.close)


def processes():
    """By id, the parent and the session of each process that is no zombie."""
    found = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            path = Path("/proc", pid, "stat")
            state, parent, _, session = path.read_text().rpartition(") ")[2].split()[:4]
            if state != "Z":
                found[int(pid)] = int(parent), int(session)
    return found


def chromiums_of(parent):
    """By id, the command line of each process of the Chromiums that `parent` has started."""
    running, found = processes(), {}
    for pid, (_, session) in running.items():
        with suppress(OSError):
            leader = Path(f"/proc/{session}/cmdline").read_text()
            if running.get(session, (0,))[0] == parent and "--remote-debugging-pipe" in leader:
                found[pid] = Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ")
    return found
