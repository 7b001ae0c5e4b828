"""Which of a page's requests may be sent, and how requests and replies are translated."""

import re
from base64 import b64decode
from urllib.parse import unquote_to_bytes

from heritrixpy.browser.devtools import Fields
from heritrixpy.browser.messages import PageRequest, Reply
from heritrixpy.model import RequestSpec
from heritrixpy.urls.parse import BadURL, is_http, normalize
from heritrixpy.urls.timestamps import without_present_time

LARGEST_POST = 1_000_000
LARGEST_REPLY = 64_000_000
"""As base64, it has to fit in one DevTools message."""

_REPORTS = ("ping", "cspviolationreport")
_BY_SCRIPTS = ("xhr", "fetch")
_SET_BY_CHROMIUM = re.compile(
    r"sec-.*|if-.*|user-agent|referer|cookie|range|host|connection|content-(?:type|length)|purpose"
    r"|accept-(?:encoding|language)|upgrade-insecure-requests|cache-control|pragma|service-worker"
)
_RANGE = re.compile(r"bytes=(\d{1,18})-(\d{0,18})")
_OVERRIDES = ("x-http-method-override", "x-http-method", "x-method-override")
_OVERRIDE = re.compile(rb"""(?<![a-z0-9])_method["'\s:=]{1,9}(?:put|patch|delete)\b""", re.I)
_MUTATION = re.compile(rb"""(?:\A|query"?\s?[:=]\s?"?|\}|\\n)(?:\s|\\n|\+){0,99}mutation\b""")
_UPLOAD = re.compile(rb"^content-disposition:[^\n]{0,999}filename=", re.I | re.M)
_BOUNDARY = re.compile(r"boundary=(-+WebKitFormBoundary\w+)")
_SAME_BOUNDARY = "----WebKitFormBoundary0000000000000000"
_RANDOM = re.compile(r"(?<![\d.])0\.\d{12,}")

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.A)
_DROPPED = {
    *("content-encoding", "transfer-encoding", "content-length", "connection", "alt-svc"),
    *("report-to", "reporting-endpoints", "nel", "content-security-policy-report-only"),
    # These would move the page to another process, or make Chromium ask for it again.
    *("cross-origin-opener-policy", "origin-agent-cluster", "document-isolation-policy"),
    "critical-ch",
}
# Any page may embed these, so letting it do so with CORS discloses nothing.
_PUBLIC_KINDS = ("script", "stylesheet", "font")


def web_url(text: str) -> str:
    """The URL as a crawl writes it, or "" unless it is a valid one of HTTP."""
    try:
        url = normalize(text)
    except BadURL:
        return ""
    return url if is_http(url) else ""


def headers_of(paused: Fields) -> dict[str, str]:
    return {name.lower(): value for name, value in paused["request"]["headers"].items()}


def page_request(paused: Fields) -> PageRequest | None:
    """Reads a Fetch.requestPaused event. None if its URL or its body is not one we can send."""
    request, headers = paused["request"], headers_of(paused)
    parts = request.get("postDataEntries", [{}] if request.get("hasPostData") else [])
    if not (url := web_url(request["url"])) or any("bytes" not in it for it in parts):
        return None
    body = b"".join(b64decode(it["bytes"]) for it in parts)
    content_type = headers.get("content-type", "") if request["method"] == "POST" else ""
    if boundary := _BOUNDARY.search(content_type):  # It is random, so no two POSTs would match.
        body = body.replace(boundary[1].encode(), _SAME_BOUNDARY.encode())
        content_type = content_type.replace(boundary[1], _SAME_BOUNDARY)
    # A server may answer any range with the whole, so the rarer forms are asked for as that.
    asked = _RANGE.fullmatch(headers.get("range", ""))
    span = (int(asked[1]), int(asked[2]) if asked[2] else None) if asked else None
    return PageRequest(
        RequestSpec(url, request["method"], body, content_type, span),
        paused["resourceType"].lower(),
        {name: value for name, value in headers.items() if not _SET_BY_CHROMIUM.fullmatch(name)},
        web_url(headers.get("referer", "")),
    )


def is_harmless(request: PageRequest) -> bool:
    """Whether it is a GET, a HEAD, or a POST by which a script may be loading content."""
    spec = request.spec
    methods = [request.headers.get(name, "GET").upper() for name in _OVERRIDES]
    if request.kind in _REPORTS or not {*methods, spec.method} <= {"GET", "HEAD", "POST"}:
        return False
    if _OVERRIDE.search(spec.url.encode()):
        return False
    if spec.method != "POST":
        return True
    if request.kind not in _BY_SCRIPTS or len(spec.body) > LARGEST_POST:
        return False
    body = unquote_to_bytes(spec.body)
    return not any(it.search(body) for it in (_OVERRIDE, _MUTATION, _UPLOAD))


def is_event_stream(request: PageRequest) -> bool:
    """Its response would never end. GraphQL clients list this type too, but after JSON."""
    accepted = request.headers.get("accept", "").lower()
    return request.kind == "eventsource" or accepted.startswith("text/event-stream")


def repeat_key(spec: RequestSpec, started: float) -> tuple[object, ...]:
    """It is equal for requests that differ only in the page's time or in a random fraction."""

    def mask(text: str) -> str:
        return without_present_time(_RANDOM.sub("", text), started)

    path, _, query = spec.url.partition("?")
    return spec.method, path, mask(query), spec.range, hash(mask(spec.body.decode("latin-1")))


def preflight_reply(headers: dict[str, str]) -> Reply:
    """It allows everything. The request that follows is judged like any other."""
    allowed = {
        "access-control-allow-origin": headers.get("origin", "*"),
        "access-control-allow-credentials": "true",
        "access-control-allow-methods": headers["access-control-request-method"],
        "access-control-allow-headers": headers.get("access-control-request-headers", "*"),
    }
    return Reply(204, allowed, b"")


def fulfilment(reply: Reply, kind: str, origin: str = "") -> Fields | None:
    """The fields of Fetch.fulfillRequest. None if the reply cannot be given to Chromium."""
    status, body = reply.status, reply.body
    headers = {name: value for name, value in reply.headers.items() if name not in _DROPPED}
    if len(body) > LARGEST_REPLY or not 200 <= status <= 999:
        return None
    # The length that a HEAD reports is not that of its body.
    length = len(body) or reply.headers.get("content-length", "0").partition("\n")[0]
    headers["content-length"] = str(length)
    if origin and kind in _PUBLIC_KINDS:  # The capture may be of a request with no Origin.
        headers["access-control-allow-origin"] = origin
        headers["access-control-allow-credentials"] = "true"
    pairs = [(name, it) for name, values in headers.items() for it in values.split("\n")]
    if kind == "document":
        pairs.append(("content-security-policy", "form-action 'none'"))
    lines = (f"{name}: {it}" for name, it in pairs if _HEADER_NAME.fullmatch(name))
    return {
        "responseCode": status,
        "responsePhrase": "OK" if status == 200 else "Status",
        "binaryResponseHeaders": b"\0".join(map(_octets, lines)),
        "body": body,
    }


def _octets(line: str) -> bytes:
    line = line.replace("\r", " ").replace("\0", " ")
    try:
        return line.encode("latin-1")
    except UnicodeEncodeError:
        return line.encode(errors="replace")
