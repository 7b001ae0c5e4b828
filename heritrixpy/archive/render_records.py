"""A render's WARC records, in the form that Browsertrix gives them."""

from msgspec import Struct, json

from heritrixpy.archive.format import member
from heritrixpy.archive.warc import END, head_of
from heritrixpy.http.payload import digest
from heritrixpy.util.text import iso_second

PAGE_INFO, TEXT, VIEW = "urn:pageinfo:", "urn:text:", "urn:view:"


class PageResource(Struct, omit_defaults=True):
    status: int
    """0 for a request that had no answer."""
    mime: str = ""
    type: str = ""
    error: str = ""


class PageInfo(Struct, rename="camel"):
    """`title` and `links` are fields of our own."""

    pageid: str = ""
    url: str = ""
    ts: str = ""
    """The date of the page's own record."""
    ts_status: int = 0
    urls: dict[str, PageResource] = {}
    """By `page_info_key`."""
    counts: dict[str, int] = {}
    title: str = ""
    links: list[str] = []
    """Those that only the render found, unless the page forbids following them."""


def render_records(info: PageInfo, began: float, text: str, screenshot: bytes) -> bytes:
    """All have the date of the page's own record, which is what ties them to that capture."""
    parts = [
        (PAGE_INFO, "application/json", json.format(json.encode(info))),
        (TEXT, "text/plain", text.encode(errors="replace")),
        (VIEW, "image/png", screenshot),
    ]
    return b"".join(
        _resource(prefix + info.url, began, mime, block) for prefix, mime, block in parts if block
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
