"""A process that parses a job's pages, so that one which crashes or hangs costs only itself."""

import signal
import sys
from collections.abc import Mapping
from functools import partial
from hashlib import md5
from typing import IO, NamedTuple

from msgspec import msgpack

from heritrixpy.captures.pages import ParsedPage, packed
from heritrixpy.captures.records import Place, read_capture, read_metadata
from heritrixpy.extract.document import Document
from heritrixpy.extract.links import EXTRACTORS, extract, forbids, forbids_following
from heritrixpy.extract.plugin import Extractor
from heritrixpy.extract.text import MAX_TEXT, Content, Unreadable, read_content
from heritrixpy.http.payload import decoded
from heritrixpy.model import Finished, Hop, Outcome
from heritrixpy.settings.overrides import JobSettings
from heritrixpy.settings.schema import Settings, Table
from heritrixpy.urls.parse import is_fetchable
from heritrixpy.util.errors import CrawlError, explain
from heritrixpy.util.text import one_line

_UNFOLLOWED = (Hop.LINK, Hop.GUESS)
_TEXTLESS = ("image/", "audio/", "video/", "font/")
_SHORTFALLS = {
    "dol": "it has more links than extract.max-links",
    "extract-too-large": "it is larger than extract.max-bytes",
    "extract-too-deep": "its elements are nested too deeply",
    "extract-unreadable": "part of it is damaged",
    "extract-error": "an extractor failed",
}


class Order(NamedTuple):
    finished: Finished
    own: Place | None
    original: Place | None
    """For a revisit, if that was found."""


class Answer(NamedTuple):
    page: ParsedPage
    packed_text: bytes = b""
    is_lost: bool = False
    """Its record could not be read."""
    shortfall: str = ""
    """Why some of its links or text are missing."""


def send(stream: IO[bytes], message: object) -> None:
    frame = msgpack.encode(message)
    stream.write(len(frame).to_bytes(4) + frame)
    stream.flush()


def receive(stream: IO[bytes]) -> bytes:
    """Nothing, if the other end has gone."""
    size = int.from_bytes(stream.read(4))
    frame = stream.read(size)
    return frame if len(frame) == size else b""


def _without_original(finished: Finished, own: Place | None) -> ParsedPage:
    """A revisit's metadata record still has the links that the crawl found."""
    fields = read_metadata(own) if own else []
    barred = _UNFOLLOWED if "nofollow" in finished.outcome.annotations else ()
    links = (value.split(" ")[:2] for name, value in fields if name == "outlink")
    outlinks = {url: "" for url, hop in links if is_fetchable(url) and hop not in barred}
    problem = "it is a revisit, and the crawl that has its text is not here"
    is_textless = finished.outcome.mime.startswith(_TEXTLESS)
    return ParsedPage(finished, outlinks=outlinks, problem="" if is_textless else problem)


def _shortfall(document: Document, outcome: Outcome, content: Content | None) -> str:
    if content and any(it.endswith("Trunc") for it in outcome.annotations):
        return "its fetch was cut short; see http.content.limit and crawl.log"
    for note in document.notes:
        if reason := _SHORTFALLS.get(note.partition(":")[0]):
            return reason
    return f"its text ends at {MAX_TEXT:,} characters" if content and content.is_cut else ""


def parse_page(order: Order, settings: Settings, plug_ins: Mapping[str, Extractor]) -> Answer:
    """Of a response that has content. Its outlinks are not filtered yet."""
    finished, own, original = order
    if finished.outcome.is_duplicate and not original:
        return Answer(_without_original(finished, own))
    uri, most = finished.outcome.uri, settings.extract.max_bytes
    capture = read_capture(finished.outcome, own, original, most + (1 << 20))
    document = Document(uri, 200, capture.headers, partial(decoded, capture), settings.extract)
    links, problem = extract(document, plug_ins=plug_ins).links, ""
    try:
        content = read_content(document)
    except Unreadable as error:
        content, problem = None, str(error)

    robots = settings.robots
    obeys = robots.policy == "obey" and robots.obey_meta
    barred = _UNFOLLOWED if obeys and forbids_following(document, robots.agent) else ()
    anchors = (content or Content()).anchors
    outlinks = {
        url: anchors.get(url, "")
        for url, link in links.items()
        if is_fetchable(url) and url != uri.url and link.hop not in barred
    }
    signed = document.body or uri.url.encode()
    if "extract-too-large" in document.notes:
        signed = finished.outcome.digest.encode()
    page = ParsedPage(
        finished, md5(signed, usedforsecurity=False).digest(), "", outlinks, False, problem
    )
    if finished.outcome.status == 304:
        page.mime = document.mime
    shortfall = _shortfall(document, finished.outcome, content)
    if any(link.hop in barred for link in links.values()):
        shortfall = "it is marked nofollow; see robots.obey-meta"
    if not content or uri.is_prerequisite:
        return Answer(page, shortfall=shortfall)
    page.title = content.title
    page.indexable = not (obeys and forbids(document, robots.agent, "noindex"))
    return Answer(page, packed(content.text), shortfall=shortfall)


def serve(orders: IO[bytes], answers: IO[bytes]) -> None:
    if not (frame := receive(orders)):
        return
    settings = JobSettings(msgpack.decode(frame, type=Table))
    plug_ins = EXTRACTORS.plug_ins(settings.base.plugins.extractors)
    send(answers, "ready")
    while frame := receive(orders):
        order = msgpack.decode(frame, type=Order)
        finished = order.finished
        its_settings = settings.for_url(finished.outcome.uri.url)
        # With no handler, the alarm ends this process even inside a C library.
        signal.setitimer(signal.ITIMER_REAL, its_settings.extract.timeout_seconds)
        try:
            answer = parse_page(order, its_settings, plug_ins)
        except (CrawlError, OSError) as error:
            answer = Answer(ParsedPage(finished, problem=one_line(explain(error))), is_lost=True)
        except Exception as error:
            answer = Answer(ParsedPage(finished, problem=ascii(error)))
        signal.setitimer(signal.ITIMER_REAL, 0)
        send(answers, answer)


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    pipe, sys.stdout = sys.stdout, sys.stderr  # A plug-in may print.
    serve(sys.stdin.buffer, pipe.buffer)
