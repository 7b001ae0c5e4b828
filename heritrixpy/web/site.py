"""Every request to the console's port: its guards, and where it goes."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

from twisted.internet.defer import Deferred
from twisted.logger import Logger
from twisted.web.resource import Resource
from twisted.web.server import NOT_DONE_YET, Request, Site

from heritrixpy.control.session import ControlSession
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.text import byte_size
from heritrixpy.util.threads import Reactor
from heritrixpy.web import api
from heritrixpy.web.keys import Keys
from heritrixpy.web.metrics import metrics
from heritrixpy.web.replies import Refusal, Reply, allow_only, as_json

MOST_BODY_BYTES = 64_000_000
_IDLE_SECONDS = 60
_CODE_BYTES = 32
_STATIC = Path(__file__).with_name("static")
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
    "Server": "heritrixpy",
}
_log = Logger(namespace="heritrixpy")
_Store = Callable[[], Awaitable[None]]


def _static_files() -> dict[str, Reply]:
    """All are read at the start, so no request names a path, and an upgrade mixes nothing."""
    files = {
        path.relative_to(_STATIC.parent).as_posix(): Reply(path.read_bytes(), _TYPES[path.suffix])
        for path in _STATIC.rglob("*")
        if path.suffix in _TYPES
    }
    files[""] = files.pop("static/index.html")
    return files


def _header(request: Any, name: str) -> str:
    value: bytes = request.getHeader(name.encode()) or b""
    return value.decode("latin-1")


def _bearer(request: Any) -> bytes:
    scheme, _, key = _header(request, "Authorization").partition(" ")
    return key.strip().encode("latin-1") if scheme.lower() == "bearer" else b""


def _is_cross_site(request: Any) -> bool:
    """A browser says so in one of two headers. Other clients send neither."""
    if site := _header(request, "Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = _header(request, "Origin")
    return bool(origin) and origin.partition("://")[2] != _header(request, "Host")


class _Request(Request):
    """Twisted would store a body of any size, from anyone, before it asks us."""

    is_too_long = False

    def gotLength(self, length: int | None) -> None:
        self.content = BytesIO()
        channel: Any = self.channel
        self._room = MOST_BODY_BYTES if channel.site.keys.admits(_bearer(self)) else 0

    def handleContentChunk(self, data: bytes) -> None:
        self._room -= len(data)
        self.is_too_long = self._room < 0
        if self.content and not self.is_too_long:
            self.content.write(data)


class _Root(Resource):
    isLeaf = True

    def __init__(
        self, session: ControlSession, keys: Keys, store: _Store, is_ours: Callable[[str], bool]
    ) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._session = session
        self._keys = keys
        self._store_logins = store
        self._is_ours = is_ours
        self._files = _static_files()
        self.unanswered = 0

    def render(self, request: Any) -> int:
        Deferred.fromCoroutine(self._serve(request))
        return NOT_DONE_YET

    async def _serve(self, request: Any) -> None:
        """An operation runs to its end even if the client has left."""
        gone: list[object] = []
        request.notifyFinish().addErrback(gone.append)
        self.unanswered += 1
        try:
            reply = await self._answer(request)
        except Refusal as refusal:
            reply = refusal.reply
        except CrawlError as error:
            reply = Refusal(503, str(error)).reply
        except Exception:
            _log.failure("A request to the console failed")
            reply = Refusal(500, "that failed; the service's log says why").reply
        self.unanswered -= 1
        if not gone:
            request.setResponseCode(reply.status)
            about = {"Content-Type": reply.type, "Content-Length": str(len(reply.body))}
            for name, value in (_HEADERS | about | reply.headers).items():
                request.setHeader(name, value)
            request.write(reply.body)
            request.finish()

    async def _answer(self, request: Any) -> Reply:
        method = request.method.decode("latin-1")
        path = [part.decode(errors="replace") for part in request.postpath if part]
        if not self._is_ours(_header(request, "Host")):
            raise Refusal(403, "ask for localhost, an address, or a name in the certificate")
        if file := self._files.get("/".join(path)):
            allow_only(["GET", "HEAD"], method)
            return file
        if _is_cross_site(request):
            raise Refusal(403, "another site's pages cannot use the console")
        if path == ["login"]:
            allow_only(["POST"], method)
            return await self._log_in(_bearer(request))
        if path[0] not in ("api", "metrics", "logout", "reload"):
            raise Refusal(404, "there is only /, /api and /metrics")
        if not self._keys.admits(_bearer(request)):
            raise self._unknown("send the header Authorization: Bearer TOKEN")
        if request.is_too_long:
            raise Refusal(
                413, f"a request holds at most {byte_size(MOST_BODY_BYTES)}; use heritrixctl"
            )
        if path[0] == "metrics":
            allow_only(["GET", "HEAD"], method)
            return metrics(await self._session.call("jobs", {}), _header(request, "Accept"))
        if path[0] != "api":
            allow_only(["POST"], method)
            if path[0] == "logout":
                self._keys.log_out(_bearer(request))
                await self._store_logins()
            elif len(code := request.content.getvalue()) == _CODE_BYTES:
                self._keys.expect_reload(_bearer(request), code)
            return as_json({})
        query = request.uri.partition(b"?")[2]
        return await api.answer(self._session, method, path[1:], query, request.content.getvalue())

    async def _log_in(self, secret: bytes) -> Reply:
        if not (login := self._keys.log_in(secret)):
            raise self._unknown("that is not the token, or the link has been used or has expired")
        with suppress(OSError):  # A full disk must not lock out whoever has come to see to it.
            await self._store_logins()
        return as_json(login)

    def _unknown(self, message: str) -> Refusal:
        challenge = f'Bearer realm="heritrixpy", nonce="{self._keys.nonce}"'
        return Refusal(401, message, {"WWW-Authenticate": challenge})


class ConsoleSite(Site):
    noisy = False
    displayTracebacks = False

    def __init__(
        self,
        reactor: Reactor,
        session: ControlSession,
        keys: Keys,
        store: _Store,
        is_ours: Callable[[str], bool],
    ) -> None:
        self._root = _Root(session, keys, store, is_ours)
        super().__init__(  # type: ignore[no-untyped-call]
            self._root,
            _Request,
            timeout=_IDLE_SECONDS,
            reactor=reactor,
            parsePOSTFormSubmission=False,
        )
        self.keys = keys

    def is_answering(self) -> bool:
        return self._root.unanswered > 0

    def log(self, request: object) -> None:
        """An open console asks every second, which would drown the service's log."""
