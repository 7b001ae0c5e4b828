"""The console's URLs, and the authentication that each one needs."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from heritrixpy.control.session import ControlSession
from heritrixpy.service.home import Service
from heritrixpy.service.tokens import REALM, USER
from heritrixpy.util.text import byte_size
from heritrixpy.web import api
from heritrixpy.web.access import Access, access_of, credentials
from heritrixpy.web.downloads import download
from heritrixpy.web.engine.jobdir import MOST_UPLOAD_BYTES
from heritrixpy.web.engine.marshal import XML
from heritrixpy.web.engine.routes import Engine
from heritrixpy.web.keys import Keys
from heritrixpy.web.metrics import metrics
from heritrixpy.web.replies import Refusal, Reply, allow_only, as_json
from heritrixpy.web.site import WebRequest
from heritrixpy.web.wasapi.routes import Wasapi

MOST_BODY_BYTES = 64_000_000
_MOST_QUERY_BYTES = 16_000
_CODE_BYTES = 32
_STATIC = Path(__file__).with_name("static")
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}


# Plain text, since WASAPI clients take any JSON for a list of files.
_ASK_FOR_BASIC = Reply(
    b"Log in as admin with a token as the password, or send Authorization: Token TOKEN\n",
    "text/plain",
    401,
    {"WWW-Authenticate": 'Basic realm="heritrixpy"'},
)


def _static_files() -> dict[str, Reply]:
    """Reads them all at the start: no request opens a file, and an upgrade cannot mix versions."""
    files = {
        path.relative_to(_STATIC.parent).as_posix(): Reply(path.read_bytes(), _TYPES[path.suffix])
        for path in _STATIC.rglob("*")
        if path.suffix in _TYPES
    }
    files[""] = files.pop("static/index.html")
    return files


def _is_cross_site(request: WebRequest) -> bool:
    """Browsers reveal a cross-site request in one of three headers. Other clients send none.

    A page on another port of this host counts too, since a browser would log it in.
    """
    if site := request.header("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = request.header("Origin") or request.header("Referer")
    return bool(origin) and origin.partition("://")[2].partition("/")[0] != request.header("Host")


class ConsoleRoutes:
    def __init__(
        self,
        service: Service,
        keys: Keys,
        store_logins: Callable[[], Awaitable[None]],
        wasapi: Wasapi,
        engine: Engine,
    ) -> None:
        self._service = service
        self._wasapi = wasapi
        self._engine = engine
        self._keys = keys
        self._store_logins = store_logins
        self._files = _static_files()

    def max_body_bytes(self, request: WebRequest) -> int:
        """It also gives a request that uploads a file its place for the body."""
        if self._access(request) != Access.FULL or _is_cross_site(request):
            return _MOST_QUERY_BYTES
        request.upload = self._engine.upload_for(request)
        return MOST_UPLOAD_BYTES if request.upload else MOST_BODY_BYTES

    def _access(self, request: WebRequest) -> Access:
        return access_of(request, self._keys, self._service.tokens)

    async def answer(self, request: WebRequest) -> Reply:
        method, path = request.verb, request.segments
        if not path and request.header("Accept") == XML:
            return Reply(b"", XML, 307, {"Location": "/engine"})
        if file := self._files.get("/".join(path)):
            allow_only(["GET", "HEAD"], method)
            return file
        if _is_cross_site(request):
            raise Refusal(403, "another site's pages cannot use the console")
        if path[0] == "download":
            return await self._download(request)
        access, (user, secret) = self._access(request), credentials(request)

        def is_allowed() -> bool:
            return self._access(request) == access

        session = ControlSession(self._service, None)
        if access != Access.FULL:
            session = ControlSession.read_only(self._service, is_allowed)
        if path[0] == "engine":
            if access == Access.NONE:
                return self._ask_for_digest(request)
            return await self._engine.answer(request, session, is_allowed)
        if path[0] == "wasapi":
            if access == Access.NONE:
                return _ASK_FOR_BASIC
            return await self._wasapi.answer(request, is_allowed)
        if path == ["login"]:
            allow_only(["POST"], method)
            return await self._log_in(secret if user == USER else b"")
        if path[0] not in ("api", "metrics", "logout", "reload"):
            raise Refusal(404, "there is only /, /api, /engine, /metrics and /wasapi")
        if access == Access.NONE:
            raise self._unauthorized("send the header Authorization: Bearer TOKEN")
        if session.is_read_only and (request.is_too_long or path[0] in ("logout", "reload")):
            raise Refusal(403, "this token is read-only")
        if request.is_too_long:
            most = byte_size(MOST_BODY_BYTES)
            raise Refusal(
                413, f"a request holds at most {most}; send it in parts, or by heritrixctl"
            )
        if path[0] == "metrics":
            allow_only(["GET", "HEAD"], method)
            return metrics(await session.call("jobs", {}), request.header("Accept"))
        if path[0] != "api":
            allow_only(["POST"], method)
            if path[0] == "logout":
                self._keys.log_out(secret)
                await self._store_logins()
            elif len(code := request.body) == _CODE_BYTES:
                self._keys.expect_reload(secret, code)
            return as_json({})
        return await api.answer(session, method, path[1:], request.query, request.body)

    async def _download(self, request: WebRequest) -> Reply:
        """A browser saves a large file only from a link, so the link holds the permission."""
        allow_only(["GET", "HEAD"], request.verb)
        service = self._service
        if not (found := service.packer.file_for("/".join(request.segments))):
            raise Refusal(404, "this link has expired; ask for the WACZ again")
        file, size = found
        return await download(
            request, file.name, size, lambda: open(file, "rb"), service.pool, lambda: True
        )

    async def _log_in(self, secret: bytes) -> Reply:
        if not (login := self._keys.log_in(secret)):
            raise self._unauthorized(
                "that is not the token, or the link has been used or has expired"
            )
        with suppress(OSError):  # A full disk must not lock out the operator who comes to fix it.
            await self._store_logins()
        return as_json(login)

    def _ask_for_digest(self, request: WebRequest) -> Reply:
        digest = self._keys.digest.challenge(bool(request.proof and request.proof.is_stale))
        headers = {"WWW-Authenticate": [digest, f'Basic realm="{REALM}"']}
        return Reply(b"Log in as admin, with a token as the password\n", "text/plain", 401, headers)

    def _unauthorized(self, message: str) -> Refusal:
        challenge = f'Bearer realm="heritrixpy", nonce="{self._keys.nonce}"'
        return Refusal(401, message, {"WWW-Authenticate": challenge})
