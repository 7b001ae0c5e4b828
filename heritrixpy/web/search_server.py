"""`batch server`: the search page at /, and its results as JSON at /api/search."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from twisted.logger import Logger
from twisted.python.failure import Failure
from twisted.web.resource import Resource
from twisted.web.server import NOT_DONE_YET, Request, Site

from heritrixpy.search.find import Results, search
from heritrixpy.search.query import BadQuery
from heritrixpy.util.errors import CrawlError, explain
from heritrixpy.util.threads import Offload
from heritrixpy.web.search_page import POLICY, render

API = b"/api/search"

_MOST_AT_ONCE = 100
_IDLE_SECONDS = 60
_LITERAL_HOST = re.compile(rb"(?:localhost|[\d.]+|\[[\da-f:.]+\])(?::\d+)?", re.I)
_log = Logger()

_Answer = tuple[int, str, bytes]


def _whole_number(given: dict[str, str], name: str, default: int, most: int) -> int:
    text = given.get(name) or str(default)
    if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) > most:
        raise BadQuery(f"{name} must be a whole number up to {most:,}")
    return int(text)


class _Search(Resource):
    isLeaf = True

    def __init__(self, paths: Sequence[Path], thread: Offload, is_local: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._paths = paths
        self._thread = thread
        self._is_local = is_local

    def render_GET(self, request: Any) -> bytes | int:
        request.setHeader("Content-Security-Policy", POLICY)
        request.setHeader("X-Content-Type-Options", "nosniff")
        request.setHeader("Referrer-Policy", "no-referrer")
        # Any web page could point a name of its own at loopback, and then read the results.
        if self._is_local and not _LITERAL_HOST.fullmatch(request.getHeader(b"host") or b"::"):
            return _begun(request, (403, "text/plain", b"Ask for localhost, or for the address.\n"))
        if request.path not in (b"/", API):
            return _begun(request, (404, "text/plain", b"There is only / and /api/search.\n"))
        given = dict(parse_qsl(request.uri.partition(b"?")[2].decode(errors="replace")))
        gone: list[object] = []
        request.notifyFinish().addErrback(gone.append)

        def send(answer: _Answer) -> None:
            if not gone:
                request.write(_begun(request, answer))
                request.finish()

        def broken(failure: Failure) -> _Answer:
            _log.failure("A search failed", failure)
            return 500, "text/plain", b"The search failed; the server's output says why.\n"

        answering = self._thread(self._answer, given, request.path == API)
        answering.addErrback(broken).addCallback(send)
        return NOT_DONE_YET

    def _answer(self, given: dict[str, str], as_json: bool) -> _Answer:
        query, status, limit = given.get("q", ""), 200, 10
        outcome: Results | str | None = None
        try:
            limit = _whole_number(given, "limit", limit, _MOST_AT_ONCE)
            if query.strip() or as_json:
                outcome = search(self._paths, query, _whole_number(given, "start", 0, 10**6), limit)
        except (CrawlError, OSError) as error:
            status, outcome = 400 if isinstance(error, BadQuery) else 503, explain(error)
        if not as_json:
            return status, "text/html", render(query, outcome, limit)
        content = outcome if isinstance(outcome, Results) else {"error": outcome}
        return status, "application/json", msgspec.json.encode(content)


def _begun(request: Any, answer: _Answer) -> bytes:
    status, kind, body = answer
    request.setResponseCode(status)
    request.setHeader("Content-Type", f"{kind}; charset=utf-8")
    request.setHeader("Content-Length", str(len(body)))
    return body


class _WithoutBody(Request):
    def handleContentChunk(self, data: bytes) -> None:
        """No request here has a body, and Twisted would store one of any size."""


def search_site(paths: Sequence[Path], thread: Offload, is_local: bool) -> Site:
    site = Site(_Search(paths, thread, is_local), _WithoutBody, timeout=_IDLE_SECONDS)
    site.displayTracebacks = False
    return site
