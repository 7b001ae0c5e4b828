"""A render's WARC records, in the form that Browsertrix gives them."""

import json
import uuid
from collections.abc import Iterable

from heritrixpy.archive.format import member
from heritrixpy.archive.warc import END, head_of
from heritrixpy.http.payload import digest
from heritrixpy.util.text import iso_second

PAGE_INFO, TEXT, VIEW = "urn:pageinfo:", "urn:text:", "urn:view:"


def page_info(
    url: str, began: float, urls: Iterable[tuple[str, int, str, str]], links: list[str]
) -> bytes:
    """`urls` has each request's URL, status, media type and resource type.

    `links` is a field of our own, for those that only the render has found.
    """
    asked = {it: {"status": status, "mime": mime, "type": kind} for it, status, mime, kind in urls}
    info = {"pageid": str(uuid.uuid4()), "url": url, "ts": iso_second(began), "urls": asked}
    return json.dumps(info | {"links": links}, indent=2).encode()


def render_records(url: str, began: float, info: bytes, text: str, screenshot: bytes) -> bytes:
    parts = [
        (PAGE_INFO, "application/json", info),
        (TEXT, "text/plain", text.encode(errors="replace")),
        (VIEW, "image/png", screenshot),
    ]
    return b"".join(
        _resource(prefix + url, began, mime, block) for prefix, mime, block in parts if block
    )


def _resource(name: str, began: float, mime: str, block: bytes) -> bytes:
    its_digest = digest([block])
    fields = [
        ("WARC-Target-URI", name),
        ("WARC-Date", iso_second(began)),
        ("WARC-Block-Digest", its_digest),
        ("WARC-Payload-Digest", its_digest),
    ]
    return member(head_of("resource", fields, mime, len(block)) + block + END)
