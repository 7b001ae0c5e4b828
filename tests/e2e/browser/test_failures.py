"""Limits, crashes, and the lifetime of Chromium's processes and profile."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from twisted.internet.defer import CancelledError, Deferred, gatherResults

from heritrixpy.browser.find import find_chromium
from heritrixpy.model import (
    NO_BROWSER,
    NO_SANDBOX,
    RENDER_CRASHED,
    RENDER_OUT_OF_MEMORY,
    RENDER_TIMEOUT,
    TOO_MANY_REQUESTS,
)
from tests.support.commands import ROOT, until
from tests.support.rendering import (
    NEVER,
    Pages,
    Renderer,
    chromiums_of,
    installed_chromium,
    order,
    processes,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these read /proc")


def profile_of(chromiums):
    return Path(re.search(r"--user-data-dir=(\S+)/home/", " ".join(chromiums.values()))[1])


def test_hung_pages_end_and_cost_no_other_page_its_render(render):
    short = {"timeout_seconds": 2}
    work = [
        (short, {"/": "<script>for (;;);</script>"}, {}),
        (short, {"/": "<script>fetch('/never'); for (;;);</script>", "/never": NEVER}, {}),
        ({}, {"/": "<script src=/slow.js></script>Fine"}, {"/slow.js": 2}),
    ]

    def start():
        return gatherResults(
            Deferred.fromCoroutine(
                render.browser.render(order(settings=limits), Pages(render.reactor, pages, delays))
            )
            for limits, pages, delays in work
        )

    renderings = render.wait(start)
    assert [it.cause for it in renderings] == [RENDER_TIMEOUT, RENDER_TIMEOUT, ""]
    assert renderings[2].text == "Fine"


def test_too_many_requests(render):
    page = "<script>for (let n = 0; n < 500; n++) fetch('/' + n)</script>"
    got = render(page, TOO_MANY_REQUESTS, settings={"max_requests": 20})
    assert len(got.source.requests) == len(got.rendering.exchanges) == 20


@pytest.mark.parametrize("block", ["new Uint8Array(1e7).fill(1)", "new Array(1e6).fill(0.5)"])
def test_too_much_memory(reactor, wait, block):
    with Renderer(reactor, wait, installed_chromium(), max_memory_bytes=200_000_000) as render:
        script = f"const all = []; while (all.length < 150) all.push({block}); for (;;);"
        render(f"<script>{script}</script>", RENDER_OUT_OF_MEMORY)


@pytest.mark.parametrize("victim", ["--type=renderer", "--remote-debugging-pipe"])
def test_crash_is_a_cause_and_the_next_render_works(render, victim):
    def crash(request):
        for pid, command in chromiums_of(os.getpid()).items():
            if victim in command:
                os.kill(pid, signal.SIGKILL)

    page = "<a href=/found>x</a><script>setTimeout(fetch, 1000, '/crash')</script>"
    assert render({"/": page, "/crash": crash}, RENDER_CRASHED).links == {"/found": "L"}
    assert render("Fine").lines == ["Fine"]


@pytest.mark.parametrize("url", ["/", "file:///etc/passwd"])
def test_page_that_does_not_load_is_a_cause(render, url):
    assert render({"/": None}, RENDER_CRASHED, url=url).lines == []


@pytest.mark.parametrize("is_closed", [False, True])
def test_cancelling_or_closing_ends_the_wait_and_the_processes(reactor, wait, is_closed):
    others = chromiums_of(os.getpid())
    with Renderer(reactor, wait, installed_chromium()) as render:
        source = Pages(reactor, {"/": "<img src=/never>", "/never": NEVER})
        [running] = wait(lambda: [Deferred.fromCoroutine(render.browser.render(order(), source))])
        until(lambda: "/never" in source.asked)
        ours = {pid: it for pid, it in chromiums_of(os.getpid()).items() if pid not in others}
        wait(render.browser.close if is_closed else running.cancel)
        with pytest.raises(CancelledError):
            wait(lambda: running)
        assert source.cancelled == ["/never"]
        until(lambda: not ours.keys() & processes())
        assert not profile_of(ours).exists()


PARENT = """
from twisted.internet import defer, reactor
from heritrixpy.browser.chromium import Browser
from tests.support.rendering import NEVER, Pages, installed_chromium, order

pages = {"/": "<img src=/up><img src=/never>", "/up": lambda _: print(flush=True), "/never": NEVER}
browser = Browser(reactor, installed_chromium(), order().settings)
running = defer.Deferred.fromCoroutine(browser.render(order(), Pages(reactor, pages)))
reactor.run()
"""


def test_even_a_stopped_chromium_dies_with_its_parent(reactor, wait):
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE, cwd=ROOT) as it:
        try:
            it.stdout.readline()
            started = chromiums_of(it.pid)
            assert profile_of(started).exists()
            for pid in started:
                os.kill(pid, signal.SIGSTOP)
        finally:
            it.kill()
    until(lambda: not started.keys() & processes())
    with Renderer(reactor, wait, installed_chromium()) as render:
        render("The next run clears the profile.")
    assert not profile_of(started).exists()


@pytest.fixture
def script():
    """script(text) gives a program in a place where an unprivileged user can run it."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:

        def script(text):
            path = Path(folder, "chromium")
            path.write_text(f"#!/bin/sh\n{text}\n")
            for it in (path, path.parent):
                it.chmod(0o755)
            return str(path)

        yield script


@pytest.mark.parametrize(
    ("text", "cause", "detail"),
    [
        ("echo 'libnss3.so: not found' >&2", NO_BROWSER, "libnss3.so"),
        (
            'exec {} --disable-namespace-sandbox --disable-setuid-sandbox "$@"',
            NO_SANDBOX,
            "user namespaces",
        ),
        ('exec {} --no-sandbox "$@"', NO_SANDBOX, "remove that flag"),
    ],
)
def test_chromium_that_cannot_start_says_what_to_do(reactor, wait, script, text, cause, detail):
    with Renderer(reactor, wait, script(text.format(installed_chromium()))) as render:
        got = render("Page", cause)
    assert detail in got.rendering.detail
    assert "\n" not in got.rendering.detail
    assert got.asked == []


def test_finding_chromium(script, monkeypatch):
    path = script("")
    monkeypatch.setenv("PATH", str(Path(path).parent))
    assert find_chromium("") == find_chromium(path) == path
    assert find_chromium("/missing/chrome") == ""
    monkeypatch.setenv("PATH", "/missing")
    assert find_chromium("") == ""
