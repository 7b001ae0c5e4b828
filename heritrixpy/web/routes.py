"""The console's URLs, and the authentication that each one needs."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from heritrixpy.control.session import ControlSession
from heritrixpy.util.text import byte_size
from heritrixpy.web import api
from heritrixpy.web.keys import Keys
from heritrixpy.web.metrics import metrics
from heritrixpy.web.replies import Refusal, Reply, allow_only, as_json
from heritrixpy.web.site import WebRequest

MOST_BODY_BYTES = 64_000_000
_CODE_BYTES = 32
_STATIC = Path(__file__).with_name("static")
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}


def _static_files() -> dict[str, Reply]:
    """Reads them all at the start: no request opens a file, and an upgrade cannot mix versions."""
    files = {
        path.relative_to(_STATIC.parent).as_posix(): Reply(path.read_bytes(), _TYPES[path.suffix])
        for path in _STATIC.rglob("*")
        if path.suffix in _TYPES
    }
    files[""] = files.pop("static/index.html")
    return files


def _bearer(request: WebRequest) -> bytes:
    scheme, _, key = request.header("Authorization").partition(" ")
    return key.strip().encode("latin-1") if scheme.lower() == "bearer" else b""


def _is_cross_site(request: WebRequest) -> bool:
    """Browsers reveal a cross-site request in one of two headers. Other clients send neither."""
    if site := request.header("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = request.header("Origin")
    return bool(origin) and origin.partition("://")[2] != request.header("Host")


class ConsoleRoutes:
    def __init__(
        self, session: ControlSession, keys: Keys, store_logins: Callable[[], Awaitable[None]]
    ) -> None:
        self._session = session
        self._keys = keys
        self._store_logins = store_logins
        self._files = _static_files()

    def max_body_bytes(self, request: WebRequest) -> int:
        return MOST_BODY_BYTES if self._keys.admits(_bearer(request)) else 0

    async def answer(self, request: WebRequest) -> Reply:
        method, path = request.verb, request.segments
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
            raise self._unauthorized("send the header Authorization: Bearer TOKEN")
        if request.is_too_long:
            raise Refusal(
                413, f"a request holds at most {byte_size(MOST_BODY_BYTES)}; use heritrixctl"
            )
        if path[0] == "metrics":
            allow_only(["GET", "HEAD"], method)
            return metrics(await self._session.call("jobs", {}), request.header("Accept"))
        if path[0] != "api":
            allow_only(["POST"], method)
            if path[0] == "logout":
                self._keys.log_out(_bearer(request))
                await self._store_logins()
            elif len(code := request.body) == _CODE_BYTES:
                self._keys.expect_reload(_bearer(request), code)
            return as_json({})
        return await api.answer(self._session, method, path[1:], request.query, request.body)

    async def _log_in(self, secret: bytes) -> Reply:
        if not (login := self._keys.log_in(secret)):
            raise self._unauthorized(
                "that is not the token, or the link has been used or has expired"
            )
        with suppress(OSError):  # A full disk must not lock out the operator who comes to fix it.
            await self._store_logins()
        return as_json(login)

    def _unauthorized(self, message: str) -> Refusal:
        challenge = f'Bearer realm="heritrixpy", nonce="{self._keys.nonce}"'
        return Refusal(401, message, {"WWW-Authenticate": challenge})
