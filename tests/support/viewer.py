"""ReplayWeb.page, from the unpacked npm package `replaywebpage` that $REPLAYWEBPAGE names."""

import os
import re
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.browser import chromium
from tests.support.commands import until
from tests.support.web import Site, response

_FIND_FRAME = """
    const find = root => root.querySelector("iframe") ?? [...root.querySelectorAll("*")]
        .map(it => it.shadowRoot && find(it.shadowRoot)).find(Boolean)
    return find(document)"""


def _in_ranges(content):
    def answer(request):
        if not (span := re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("range", ""))):
            whole = response(content, mime="application/zip", Accept_Ranges="bytes")
            return whole.removesuffix(content) if request.wire.startswith(b"HEAD") else whole
        first = int(span[1])
        part = content[first : int(span[2] or len(content)) + 1]
        place = f"bytes {first}-{first + len(part) - 1}/{len(content)}"
        return response(part, 206, "application/zip", Content_Range=place)

    return answer


@contextmanager
def viewing(wacz, url, time=""):
    """Gives a browser that is in the frame of the replayed page."""
    package = Path(os.environ.get("REPLAYWEBPAGE") or pytest.skip("REPLAYWEBPAGE is not set"))
    wanted = f'url="{url}" ts="{time}"'
    embed = f'<replay-web-page source="a.wacz" {wanted} embed="replayonly"></replay-web-page>'
    pages = {
        "/": response(f'<script src="ui.js"></script>{embed}'),
        "/ui.js": response((package / "ui.js").read_bytes(), mime="text/javascript"),
        "/replay/sw.js": response((package / "sw.js").read_bytes(), mime="text/javascript"),
        "/a.wacz": _in_ranges(wacz.read_bytes()),
    }
    with (
        Site(lambda request: _answer(pages, request)) as site,
        chromium(wacz.parent) as browser,
    ):
        browser.get(site.url)

        def has_entered():
            browser.switch_to.default_content()
            for _ in range(2):
                if not (frame := browser.execute_script(_FIND_FRAME)):
                    return False
                browser.switch_to.frame(frame)
            return browser.execute_script("return Boolean(window.wbinfo)")

        until(has_entered)
        yield browser


def _answer(pages, request):
    answer = pages.get(request.target.partition("?")[0])
    return answer(request) if callable(answer) else answer
