"""A 304 has no body to find links in. They come from the metadata record of the crawl before."""

import re
import zlib
from collections.abc import Iterable, Iterator

from heritrixpy.dedup.index import ConditionalPage
from heritrixpy.dedup.marks import MAYBE_TRAP, SCRIPT_GROUP, UNEXTRACTED
from heritrixpy.dedup.sources import PriorCapture
from heritrixpy.extract.document import UNKNOWN_TYPES
from heritrixpy.extract.links import Extraction, Link
from heritrixpy.extract.page_scripts import SHELL, file_name, group_of
from heritrixpy.extract.streams.extractor import MANIFEST
from heritrixpy.model import BOT_CHALLENGE, SCRIPT_FILE, PageScripts
from heritrixpy.urls.parse import BadURL, is_ftp, normalize

# With an annotation that starts so, a metadata record cannot stand in for its page.
_INCOMPLETE = (UNEXTRACTED, MAYBE_TRAP, BOT_CHALLENGE, "extract-", "dol:", "worker-died")
_LINKLESS = ("image/", "audio/", "video/", "font/")
_MAY_BE_HTML = ("text/html", "application/xhtml+xml", "/xml")
_STREAM = re.compile(r"mpegurl |dash\+xml |\.(?:m3u8|mpd)(?:\?|\Z)", re.I)
"""A list of links cannot stand in for a manifest. An older crawl has not annotated those."""
_LONGEST_VALIDATOR = 1000


def _validator(text: str) -> str:
    """A validator is sent back in a request, so it must be one plain line."""
    return text if text.isascii() and text.isprintable() and len(text) < _LONGEST_VALIDATOR else ""


def is_linkless(mime: str) -> bool:
    return mime.startswith(_LINKLESS) and not mime.endswith("xml")


def pages_among(sightings: Iterable[PriorCapture], trust_links: bool) -> Iterator[ConditionalPage]:
    """The rest are fetched unconditionally, which costs bandwidth but no storage."""
    for seen in sightings:
        entry, fields = seen.entry, seen.metadata or []
        # A not-modified revisit is replayed with its original's headers, which must be its own.
        if not entry or entry.original_url or seen.status != 200:
            continue
        notes = [value for name, value in fields if name == "annotation"]
        if MANIFEST in notes or _STREAM.search(f"{seen.mime} {entry.url}"):
            continue
        knows_links = trust_links and fields and not any(it.startswith(_INCOMPLETE) for it in notes)
        etag, modified = _validator(entry.etag), _validator(seen.modified)
        if (etag or modified) and (knows_links or is_linkless(seen.mime)):
            lines = [value for name, value in fields if name == "outlink" and knows_links]
            lines += [f"{name} {value}" for name, value in fields if name == SCRIPT_GROUP]
            packed = zlib.compress("\n".join(lines).encode(), 1)
            yield ConditionalPage(
                entry.url,
                entry.digest,
                entry.date,
                entry.size,
                seen.mime,
                etag,
                modified,
                packed,
                "nofollow" in notes,
            )


def _respelled(url: str) -> str:
    """A release that crawled no FTP noted such a link as it stood, with any password."""
    try:
        return normalize(url) if is_ftp(url) else url
    except BadURL:
        return "about:invalid"


def links_of(page: ConditionalPage) -> tuple[Extraction, PageScripts | None]:
    """If the crawl before had no browser, only the page's links tell of its scripts."""
    lines = zlib.decompress(page.links).decode().splitlines()
    parts = (line.split(" ", 2) for line in lines)
    links = {_respelled(url): Link(hop, "".join(context)) for url, hop, *context in parts}
    noted = links.pop(SCRIPT_GROUP, None)
    # A script's own links were found in a script too, but it is no page to render.
    if not (page.mime in UNKNOWN_TYPES or page.mime.endswith(_MAY_BE_HTML)):
        return Extraction(links), None
    if noted:
        return Extraction(links), PageScripts(noted.hop, noted.hop.endswith(SHELL))
    names = [
        file_name(url) if link.context == "script/@src" else link.context
        for url, link in links.items()
        if link.context.startswith(SCRIPT_FILE)
    ]
    return Extraction(links), group_of(names) if names else None
