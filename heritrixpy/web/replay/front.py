"""The server that visitors use. It has the start pages, and passes the rest on to pywb.

pywb checks no Host header, and sets its content security policy on only some responses.
"""

import re
import socket
import string
from contextlib import closing, nullcontext
from email.message import Message
from functools import partial
from http.client import HTTPConnection
from urllib.parse import parse_qsl, quote, unquote, urlencode

from heritrixpy.http.recorded_request import MAX_BODY_BYTES
from heritrixpy.replay.pywb import LIST_PASS, LOOPBACK, PASS, WORKER, Pywb
from heritrixpy.replay.views import USUAL_SECONDS, View, Views
from heritrixpy.urls.replay_address import replay_name
from heritrixpy.util.text import byte_size
from heritrixpy.web.names import AllowedHosts
from heritrixpy.web.replay import pages
from heritrixpy.web.replay.handler import Exchange
from heritrixpy.web.replay.listening import is_local
from heritrixpy.web.replay.source import Source

HEADERS = [
    # pywb's own, less WebSockets. On the outer page it also keeps the frame from leaving.
    (
        "Content-Security-Policy",
        "default-src 'unsafe-eval' 'unsafe-inline' 'self' data: blob: mediastream:; "
        "form-action 'self'",
    ),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("X-DNS-Prefetch-Control", "off"),
]
_CORRECTIONS = {
    # The service worker gives archived pages a policy of its own, which lets these reach any host.
    WORKER: (b" ws: wss:", b""),
    # The frame would be opened without the fragment, and so at the home of a site with #/ routes.
    "/static/loadWabac.js": (b"load_url(this.url,", b"load_url(this.url + location.hash,"),
}
"""What is replaced in pywb's scripts."""
_OF_ONE_HOP = {
    "connection",
    "keep-alive",
    "transfer-encoding",
    "content-length",
    "upgrade",
    "expect",
}
_NOT_PASSED_ON = _OF_ONE_HOP | {"range", "cookie", PASS.lower()}
_FRAMED = re.compile(r"^(/[^/]+/)(?:(\d+)/|(?=[a-z]+:/))")
_BEFORE_URL = re.compile(r"/[^/]{1,255}/\d{0,20}([a-z]{2}_)/")
_FIRST_INDEX_SECONDS = 20
_BLOCK = 256 * 1024
# A browser leaves these as they are, but for the three that could end a string or a tag.
_PLAIN = "".join(set(string.punctuation) - set('"<>'))


class Front:
    def __init__(self, listener: socket.socket, views: Views, pywb: Pywb, source: Source) -> None:
        """Only on loopback is the Host header checked. A public server may have any name."""
        self._hosts = AllowedHosts() if is_local(listener) else None
        self._views, self._pywb, self._source = views, pywb, source

    def answer(self, exchange: Exchange) -> None:
        if self._hosts and not self._hosts.admit(exchange.headers.get("Host", "")):
            return exchange.refuse(403, "ask for localhost or an address")
        if not exchange.path.startswith("/"):
            return exchange.refuse(400, "this is not a proxy; ask for /NAME/TIMESTAMP/URL")
        target = quote(exchange.path, _PLAIN, encoding="latin-1")
        path, _, query = target.partition("?")
        name, slash, rest = path[1:].partition("/")
        if not name:
            return self._show_home(exchange, query)
        if not (view := self._views.view(name)):
            if view := self._views.view(replay_name(unquote(name))) if name != "static" else None:
                return _redirect(exchange, f"/{view.name}{target[1 + len(name) :]}")
            if name == "static" or "Referer" in exchange.headers:
                return self._pass_on(exchange, target)  # pywb leads a stray path back by that.
            return _show(exchange, 404, pages.unknown_name(unquote(name)))
        if not slash:
            return _redirect(exchange, f"/{name}/")
        if not rest:
            return self._show_seeds(exchange, view, query)
        if self._is_ready(exchange, view, _FIRST_INDEX_SECONDS):
            self._pywb.add_name(name)
            if "html" not in exchange.headers.get("Accept", ""):
                # Such a client, as curl is, would get only the page that frames the capture.
                target = _FRAMED.sub(lambda it: f"{it[1]}{it[2] or ''}mp_/", target)
            if rest == "cdx":
                target = f"{path}?{query}&{LIST_PASS}={self._source.list_pass}"
            is_timemap = rest.startswith("timemap/")
            with self._source.giving_timemap(name) if is_timemap else nullcontext():
                self._pass_on(exchange, target, view if view.is_behind else None)
        return None

    def _is_ready(self, exchange: Exchange, view: View, seconds: float) -> bool:
        """Replies if it is not, since a page that is not yet indexed must not seem missing."""
        view.refresh(USUAL_SECONDS if view.is_indexed else seconds)
        if view.failure and not view.is_indexed:
            exchange.refuse(503, view.failure)
        elif not view.is_indexed:
            _show_progress(exchange, view)
        return view.is_indexed

    def _show_home(self, exchange: Exchange, query: str) -> None:
        if self._views.only:
            return self._show_seeds(exchange, self._views.only, query)
        after = dict(parse_qsl(query)).get("after", "")
        return _show(exchange, 200, pages.names(self._views.names(after)))

    def _show_seeds(self, exchange: Exchange, view: View, query: str) -> None:
        given = dict(parse_qsl(query))
        if url := given.get("url", "").strip():
            _redirect(exchange, _look_up(view.name, url))
        elif self._is_ready(exchange, view, USUAL_SECONDS):
            _show(exchange, 200, pages.seeds(view, given.get("after", ""), not self._views.only))

    def _pass_on(self, exchange: Exchange, target: str, behind: View | None = None) -> None:
        """`behind` is a view whose index may not yet have the capture."""
        asked = exchange.headers
        length = asked.get("Content-Length", "0")
        if "Transfer-Encoding" in asked or not (length.isascii() and length.isdigit()):
            return exchange.refuse(411, "give the body's Content-Length")
        if len(length) > 12 or int(length) > MAX_BODY_BYTES:
            return exchange.refuse(
                413, f"no capture has a body of over {byte_size(MAX_BODY_BYTES)}"
            )
        headers = {name: it for name, it in asked.items() if name.lower() not in _NOT_PASSED_ON}
        if public := asked.get("X-Forwarded-Host"):  # pywb makes its links from the Host header.
            headers = {name: it for name, it in headers.items() if name.lower() != "host"}
            headers["Host"] = public.partition(",")[0]
        headers[PASS] = self._source.pass_for(
            asked.get("Range", ""), _prefix(target, asked), _is_direct(target, asked)
        )
        if "Range" in asked:  # The source cuts the range, and pywb must not rewrite that part.
            headers["X-Pywb-Requested-With"] = "XMLHttpRequest"
        with closing(HTTPConnection(LOOPBACK, self._pywb.port, exchange.timeout)) as connection:
            body = exchange.rfile.read(int(length))
            connection.request(exchange.command, target, body or None, headers)
            got = connection.getresponse()
            if behind and got.status == 404 and "Memento-Datetime" not in got.headers:
                return _show_progress(exchange, behind)
            kept = [it for it in got.getheaders() if _is_kept(it[0].lower())]
            if exchange.command == "GET" and (change := _CORRECTIONS.get(target.partition("?")[0])):
                script = got.read().replace(*change)
                return exchange.reply(got.status, kept, [script], len(script))
            declared = got.headers["Content-Length"]
            is_dash = got.headers.get_content_type() == "application/dash+xml"
            if is_dash and not declared:  # pywb has cut it down, and ffmpeg 5 needs its length.
                manifest = got.read()
                return exchange.reply(got.status, kept, [manifest], len(manifest))
            pieces = iter(partial(got.read1, _BLOCK), b"")
            return exchange.reply(got.status, kept, pieces, int(declared) if declared else None)


def _prefix(target: str, asked: Message) -> str | None:
    """What goes before the URLs in a stream's manifest. None asks for the archived bytes."""
    found = _BEFORE_URL.match(target)
    if not found or found[1] == "id_":
        return None
    if found[1] == "ir_" or "Referer" in asked:  # In a browser, pywb's scripts redirect requests.
        return ""
    scheme = "https" if asked.get("X-Forwarded-Proto") == "https" else "http"
    host = asked.get("X-Forwarded-Host", asked.get("Host", "")).partition(",")[0]
    return f"{scheme}://{quote(host[:300], ':[]')}{found[0]}"


def _is_direct(target: str, asked: Message) -> bool:
    """Whether a visitor has named the URL and its time. A page's requests have the page's time."""
    if not (found := _BEFORE_URL.match(target)):
        return False
    # The service worker names the page in a header of its own. A frame's is the page around it.
    page = asked.get("X-Proxy-Referer") or asked.get("Referer")
    if page and found[1] != "id_":
        return unquote(page).endswith(unquote(target[found.end() :]))
    return found[1] in ("id_", "mp_")


def _look_up(name: str, url: str) -> str:
    """The address of pywb's calendar for a URL, or of its list for one that ends in *."""
    if url.endswith("*"):
        return f"/{name}/*?{urlencode({'url': url[:-1], 'matchType': 'prefix'})}"
    return f"/{name}/*/{quote(url, _PLAIN)}"


def _is_kept(header: str) -> bool:
    """pywb lets browsers keep a CDX answer for a day, and a running job outdates it sooner."""
    return header not in _OF_ONE_HOP and header != "cache-control"


def _redirect(exchange: Exchange, target: str) -> None:
    exchange.close_connection = True  # The request's body may be unread.
    exchange.reply(307, [("Location", target)], [], 0)


def _show_progress(exchange: Exchange, view: View) -> None:
    _show(exchange, 503, pages.indexing(view), ("Retry-After", "2"), ("Refresh", "2"))


def _show(exchange: Exchange, status: int, page: bytes, *more: tuple[str, str]) -> None:
    exchange.close_connection |= exchange.command != "GET"
    headers = [
        ("Content-Type", "text/html; charset=utf-8"),
        ("Content-Security-Policy", pages.POLICY),
        ("Cache-Control", "no-store"),
    ]
    exchange.reply(status, [*headers, *more], [page], len(page))
