"""How replay tools tell one POST from another: its body, written as a query after the URL.

pywb finds a capture by its key, and ReplayWeb.page by its `requestBody`. They encode some bodies
differently, so each gets its own query.
"""

import json
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from email import message_from_bytes, policy
from typing import NamedTuple
from urllib.parse import quote, unquote, unquote_plus, urlencode

from heritrixpy.extract.document import media_type
from heritrixpy.http.codings import first
from heritrixpy.http.recorded_request import MAX_BODY_BYTES, RecordedRequest
from heritrixpy.model import RequestSpec

_LONGEST_QUERY = 4096
_RESERVED_ESCAPE = re.compile("%(?=2[346BCF]|3[ABDF]|40)", re.I)
_BAD_ESCAPE = re.compile("%(?![0-9A-F]{2})", re.I)
_KEPT_IN_A_QUERY = "!#$%&()*+,/:;=?@[\\]^`{|}"


class Query(NamedTuple):
    for_key: str = ""
    for_viewer: str = ""


def with_query(url: str, method: str, query: str) -> str:
    return f"{url}{'&' if '?' in url else '?'}__wb_method={method}{'&' if query else ''}{query}"


def _leaves(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, name)
    elif isinstance(value, float) and value.is_integer():
        yield name, str(int(value))
    else:
        yield name, value if isinstance(value, str) else json.dumps(value)


def _numbered(leaves: Iterable[tuple[str, str]]) -> str:
    """Encodes the pairs. A name's repeats become name.2_, name.3_ and so on."""
    counts, pairs = Counter[str](), []
    for name, value in leaves:
        counts[name] += 1
        pairs.append((f"{name}.{counts[name]}_" if counts[name] > 1 else name, value))
    return urlencode(pairs)


def _of_json(body: bytes) -> Query:
    leaves = list(_leaves(json.loads(body)))
    return Query(_numbered(it for it in leaves if it[0]), _numbered(it for it in leaves if it[1]))


def _of_parts(content_type: str, body: bytes) -> Query:
    head = f"Content-Type: {content_type}\r\n\r\n".encode("latin-1")
    form = message_from_bytes(head + body, policy=policy.HTTP)
    if not form.is_multipart():
        raise ValueError
    whole: list[tuple[str, object]] = []
    first_lines: dict[str, bytes] = {}
    for part in form.iter_parts():
        name = str(part.get_param("name", header="content-disposition"))
        value = part.get_payload(decode=True)
        whole.append((name, value))
        if isinstance(value, bytes) and value.strip() and not part.get_filename():
            first_lines[name] = value.splitlines()[0]
    return Query(urlencode(whole), urlencode(first_lines))


def _body_as_query(headers: dict[str, str], body: bytes) -> Query:
    mime = media_type(headers)
    with suppress(ValueError, RecursionError):
        if mime == "application/x-www-form-urlencoded":
            return Query(unquote_plus(body.decode()), body.decode())
        if mime.startswith("multipart/"):
            return _of_parts(headers["content-type"], body)
        if mime.startswith(("application/json", "text/plain")):
            return _of_json(body)
    query = "" if mime == "application/json" else f"__wb_post_data={b64encode(body).decode()}"
    return Query(query, "" if mime == "text/plain" else query)  # The viewer reads only JSON there.


def _query(headers: dict[str, str], body: bytes) -> Query:
    formatted = _body_as_query(headers, body) if body else Query()
    return Query(*(it[:_LONGEST_QUERY] for it in formatted))


def query_of(request: RecordedRequest) -> Query:
    has_body = request.method in ("POST", "PUT")
    return _query(request.headers, first(request.payload(), MAX_BODY_BYTES) if has_body else b"")


def as_asked(query: str) -> str:
    """The query that ReplayWeb.page looks for, which has been through JavaScript's decodeURI."""
    with suppress(UnicodeDecodeError):
        if not _BAD_ESCAPE.search(query):
            return unquote(_RESERVED_ESCAPE.sub("%25", query), errors="strict")
    return ""


def page_info_key(request: RequestSpec) -> str:
    """Names a request as Browsertrix does: ReplayWeb.page's URL for it, as a browser spells it."""
    if request.method == "GET":
        return request.url
    query = _query({"content-type": request.content_type}, request.body).for_viewer
    query = quote(re.sub("[\t\n\r]", "", as_asked(query)), _KEPT_IN_A_QUERY)
    return (with_query(request.url, request.method, "") + "&" + query)[:_LONGEST_QUERY]
