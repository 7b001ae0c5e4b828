"""The HTTP server under the console and the search page: Host check, limits and headers."""

from collections.abc import Awaitable, Callable
from contextlib import closing, nullcontext
from io import BytesIO
from typing import Any

from twisted.internet.defer import Deferred
from twisted.logger import Logger
from twisted.python.failure import Failure
from twisted.web.resource import Resource
from twisted.web.server import NOT_DONE_YET, Request, Site

from heritrixpy.util.errors import CrawlError
from heritrixpy.util.threads import Reactor
from heritrixpy.web.digest import Proof
from heritrixpy.web.names import AllowedHosts
from heritrixpy.web.replies import Refusal, Reply
from heritrixpy.web.streams import Sender
from heritrixpy.web.uploads import Upload

_IDLE_SECONDS = 60
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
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


class WebRequest(Request):
    """A request whose body is limited. Twisted would store one of any size, from anyone."""

    channel: Any
    content: BytesIO
    is_too_long = is_whole = False
    proof: Proof | None = None
    upload: Upload | None = None
    """Takes the body in place of `content`."""

    @property
    def verb(self) -> str:
        return self.method.decode("latin-1")

    @property
    def segments(self) -> list[str]:
        return [part.decode(errors="replace") for part in self.postpath or () if part]

    @property
    def query(self) -> bytes:
        return self.uri.partition(b"?")[2]

    @property
    def body(self) -> bytes:
        return self.content.getvalue()

    def header(self, name: str) -> str:
        return (self.getHeader(name.encode()) or b"").decode("latin-1")

    def gotLength(self, length: int | None) -> None:
        self.content = BytesIO()
        # Twisted gives a request these only once its body has come.
        self.method, self.uri = self.channel._command, self.channel._path
        self._room = self.channel.site.max_body_bytes(self)

    def handleContentChunk(self, data: bytes) -> None:
        self._room -= len(data)
        self.is_too_long = self._room < 0
        if not self.is_too_long:
            (self.upload or self.content).write(data)

    def connectionLost(self, reason: Failure) -> None:
        if self.upload and not self.is_whole:
            self.upload.discard()
        super().connectionLost(reason)  # type: ignore[no-untyped-call]


class _Root(Resource):
    isLeaf = True

    def render(self, request: Any) -> int:
        Deferred.fromCoroutine(request.site.serve(request))
        return NOT_DONE_YET


class WebSite(Site):
    """Passes each request to `answer`. If `hosts` is None, any Host header is accepted."""

    noisy = False
    displayTracebacks = False

    def __init__(
        self,
        reactor: Reactor,
        answer: Callable[[WebRequest], Awaitable[Reply]],
        hosts: AllowedHosts | None,
        max_body_bytes: Callable[[WebRequest], int] = lambda request: 0,
    ) -> None:
        super().__init__(  # type: ignore[no-untyped-call]
            _Root(),  # type: ignore[no-untyped-call]
            WebRequest,
            timeout=_IDLE_SECONDS,
            reactor=reactor,
            parsePOSTFormSubmission=False,
        )
        self.max_body_bytes = max_body_bytes
        self.unanswered = 0
        self._answer = answer
        self._hosts = hosts

    async def serve(self, request: Any) -> None:
        """Answers one request. The work runs to its end even if the client disconnects."""
        gone: list[object] = []
        request.is_whole = True
        request.notifyFinish().addErrback(gone.append)
        self.unanswered += 1
        try:
            if self._hosts and not self._hosts.admit(request.header("Host")):
                raise Refusal(403, "ask for localhost, an address, or a name in the certificate")
            reply = await self._answer(request)
        except Refusal as refusal:
            reply = refusal.reply
        except CrawlError as error:
            reply = Refusal(503, str(error)).reply
        except Exception:
            _log.failure("An HTTP request failed")
            reply = Refusal(500, "that failed; the server's log says why").reply
        self.unanswered -= 1
        if request.upload:
            request.upload.discard()
        with closing(reply.stream) if reply.stream else nullcontext():
            if gone:
                return
            request.setResponseCode(reply.status, reply.reason.encode() or None)
            about = {"Content-Type": reply.type, "Content-Length": str(len(reply.body))}
            for name, value in {**_HEADERS, **about, **reply.headers}.items():
                request.responseHeaders.setRawHeaders(
                    name, [value] if isinstance(value, str) else value
                )
            if reply.stream:
                length = int(str(reply.headers["Content-Length"]))
                await Sender(self.reactor, request).send(reply.stream, length)
            else:
                request.write(reply.body)
                request.finish()

    def log(self, request: object) -> None:
        """Logs nothing. An open console polls every second, which would flood the log."""
