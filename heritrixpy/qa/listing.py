"""Reads a job's new outcomes into the ledger: its pages by group, and every capture's alias."""

from heritrixpy.captures.aliases import LONGEST_WAIT, alias_of
from heritrixpy.captures.capture import has_content
from heritrixpy.captures.jobs import capture_of
from heritrixpy.extract.document import UNKNOWN_TYPES, Document
from heritrixpy.extract.dom import attribute
from heritrixpy.extract.links import extract
from heritrixpy.extract.page_scripts import file_name, group_of, page_scripts
from heritrixpy.frontier.gaps import is_embed, is_whole
from heritrixpy.frontier.renders import ALWAYS
from heritrixpy.http.payload import decoded
from heritrixpy.model import LINKS_UNREAD, CrawlURI, Finished, Hop
from heritrixpy.qa.archive import JobArchive
from heritrixpy.qa.ledger import PLAIN
from heritrixpy.qa.results import LISTED
from heritrixpy.urls.parse import is_http
from heritrixpy.util.errors import UnreadableRecord

_BATCH = 50
_MAY_BE_HTML = ("text/html", "application/xhtml+xml", "unknown", "no-type", *UNKNOWN_TYPES)
_UNREAD = "unread"
"""The group of the pages whose markup cannot be read, or not within a worker's limits."""


def is_linked(uri: CrawlURI) -> bool:
    """False for an embed or a guess, which may be only a part of a page."""
    return not (is_embed(uri.hops) or uri.hops.rstrip(Hop.REDIRECT).endswith(Hop.GUESS))


def _may_be_page(job: JobArchive, finished: Finished) -> bool:
    """As in a crawl, a frame from another site is opened only within the page that holds it."""
    outcome, uri = finished.outcome, finished.outcome.uri
    if uri.spec or uri.is_prerequisite or not (has_content(outcome) and outcome.is_answered):
        return False
    return outcome.mime in _MAY_BE_HTML and (
        is_linked(uri) or not job.config.rejected_by(CrawlURI(uri.url, b"", Hop.LINK, uri.via))
    )


def _group_in(job: JobArchive, finished: Finished) -> str:
    """As in a crawl. Pages with no script are alike if they have the same style sheets."""
    uri = finished.outcome.uri
    settings = job.config.settings.for_url(uri.url).extract
    with job.captures.open(capture_of(job.path, finished)) as response:
        if response.headers.get("content-disposition", "").lower().startswith("attachment"):
            return ""
        body = response.buffered(settings.max_bytes)
        page = Document(uri, 200, response.headers, lambda most: decoded(body, most), settings)
    if not page.is_html:
        return ""
    if scripts := page_scripts(page, extract(page).links):
        return scripts.group
    sheets = (file_name(attribute(it, "href")) for it in page.tree.css("link[rel~=stylesheet i]"))
    return PLAIN + group_of(sheets).group if is_linked(uri) else ""


def _group_of(job: JobArchive, finished: Finished) -> str:
    """Returns "" for what is no page."""
    outcome = finished.outcome
    if not _may_be_page(job, finished):
        return ""
    known = job.store.renders.standing(outcome.uri.key)
    if known and known.task.group != ALWAYS:
        return known.task.group
    if outcome.cause in LINKS_UNREAD:
        return _UNREAD
    try:
        return _group_in(job, finished)
    except UnreadableRecord:
        return _UNREAD


def list_more(job: JobArchive, last: int) -> int:
    """Reads a batch of the outcomes up to number `last`, and returns its last, or 0."""
    ledger = job.ledger
    with ledger.transaction():
        rows = [
            it for it in job.store.outcomes(ledger.results.note(LISTED), _BATCH) if it[0] <= last
        ]
        for _, finished in rows:
            outcome, uri = finished.outcome, finished.outcome.uri
            if not (finished.has_capture and is_http(uri.url)):
                continue
            if is_whole(outcome):
                ledger.add_alias(alias_of(uri.request, outcome.began - LONGEST_WAIT), uri.key)
            if group := _group_of(job, finished):
                ledger.add_page(finished, group)
        if rows:
            ledger.set_note(LISTED, rows[-1][0])
    return rows[-1][0] if rows else 0


def last_outcome(job: JobArchive) -> int:
    return int(job.store.database.value("SELECT coalesce(max(id), 0) FROM finished"))
