"""What a crawl counts. The counts are committed with the URLs that they count."""

from collections import defaultdict

from heritrixpy.frontier.interface import UrlCount
from heritrixpy.frontier.problems import REFUSALS, is_failure
from heritrixpy.frontier.renders import RenderReport, RenderTask
from heritrixpy.model import FetchStatus, Outcome, Rejection, Result, Trap, disposition
from heritrixpy.urls.parse import authority_of, host_of, is_fetchable, is_ftp
from heritrixpy.util.spool import size_of

UrlCounts = dict[tuple[str, str], UrlCount]

TOTAL = "total"
"""Named succeeded, failed, disregarded, documents (no prerequisites), seeds (that answered, at the
end of any redirects), recovered (queued from another crawl's journal), scripted (pages that
may be rendered), rendered, new (documents that are not revisits), and ftp (those of the
succeeded that are FTP's)."""
CAUSE = "cause"
"""What went wrong, with an example. A failed prerequisite counts through the URLs behind it."""
STATUS, MIME, HOST, FORBIDDEN = "status", "mime", "host", "forbidden"
FAILURES, REFUSED = "failures", "refused"
"""Named by host name, a space, and cause: the URLs that have failed, or that are refused."""
ROBOTS = "robots"
"""By host name: the responses under HOST that are prerequisites."""
TIME = "time"
"""By host name: its requests, even failed ones. The field `bytes` holds their milliseconds."""
CERTIFICATE = "certificate"
"""By host name, a space, and annotation: what TLS lacked, at its robots.txt or its seeds."""
HOSTS_COUNTED = "hosts-counted"
"""It has an entry once the five kinds above cover the whole crawl. See host_counts.py."""
SOURCE = "source"
"""Named by seed, a space, and host."""
EXTRACTOR = "extractor"
"""By extractor: the documents read. The field `bytes` holds the links found."""
TRAP = "trap"
"""Links that were cut off, named by host, a space, and the setting that cut them."""
WRITER = "writer"
"""By archive format: the captures written, and their size on disk."""
DUPLICATE, NOT_MODIFIED = "duplicate", "not-modified"
"""By host: those of its responses that repeat an earlier capture. The rest are novel."""
SAVED = "saved"
"""By host: duplicates and 304s together, with the bytes that were not stored."""
PROCESSOR = "processor"
"""By name: the responses that it was given. Its own counters are of the kind `counter_kind`."""

_TRAP_RULES = ("traps.", "scope.max-repetitions", "scope.max-path-depth", "scope.max-redirects")

SEED_METADATA = "seed"
"""Every seed that the crawl has been given or redirected to, with its seen-key as the value."""


def report_host(url: str) -> str:
    """As in Heritrix's reports, a port makes another host, and all look-ups share one."""
    return authority_of(url) if is_fetchable(url) else "dns:"


def host_place(url: str, cause: str) -> tuple[str, str] | None:
    """Where a problem counts against its host, if it does."""
    if not (cause in REFUSALS or is_failure(cause)):
        return None
    return REFUSED if cause in REFUSALS else FAILURES, f"{host_of(url)} {cause}"


def tls_notes(outcome: Outcome) -> list[str]:
    return [it for it in outcome.annotations if it.startswith("tls:")]


def certificate_places(outcome: Outcome) -> list[tuple[str, str]]:
    """A server's pages share its certificate, so its robots.txt and its seeds are enough."""
    if not (outcome.uri.seed or outcome.uri.is_prerequisite):
        return []
    return [(CERTIFICATE, f"{host_of(outcome.uri.url)} {it}") for it in tls_notes(outcome)]


def is_cut_off(link: Rejection) -> bool:
    """Whether the traps report counts the link. The hop limit counts only within the scope."""
    if link.rule == Trap.SESSION:
        return False  # The page behind it is fetched under another token.
    return link.is_wanted if link.rule == "scope.max-hops" else link.rule.startswith(_TRAP_RULES)


def count_trap(counts: UrlCounts, rule: str, url: str, pattern: str = "") -> None:
    name = f"{report_host(url)} {rule} {pattern}".rstrip()
    entry = counts.setdefault((TRAP, name), UrlCount(example=url))
    entry.urls += 1
    counts.setdefault((TOTAL, "trapped"), UrlCount()).urls += 1


def count_render(counts: UrlCounts, task: RenderTask, report: RenderReport) -> None:
    """A page counts once, by its last render."""
    was_rendered = bool(task.report and task.report.requests)
    counts.setdefault((TOTAL, "rendered"), UrlCount()).urls += bool(report.requests) - was_rendered
    if task.cause:
        counts.setdefault((CAUSE, task.cause), UrlCount()).urls -= 1
    if report.cause:
        count = counts.setdefault((CAUSE, report.cause), UrlCount())
        count.urls += 1
        count.example = count.example or f"{task.url} {report.detail}".rstrip()


def example_of(outcome: Outcome) -> str:
    """A problem's example as it is stored: the URL, a space, and any detail."""
    return f"{outcome.uri.url} {outcome.detail}".rstrip()


def new_bytes(outcome: Outcome) -> int:
    """What counts towards limits.max-new-bytes."""
    is_new = outcome.status > 0 and not (outcome.is_duplicate or outcome.uri.is_prerequisite)
    return outcome.size + outcome.head_size if is_new else 0


def counter_kind(processor: str) -> str:
    return f"{PROCESSOR} {processor}"


def count_results(results: list[Result]) -> UrlCounts:
    counts: defaultdict[tuple[str, str], UrlCount] = defaultdict(UrlCount)

    def add(kind: str, name: str, urls: int, size: int = 0, example: str = "") -> None:
        entry = counts[kind, name]
        entry.urls += urls
        entry.bytes += size
        entry.example = entry.example or example

    # Neighbouring results are mostly alike, so they are counted in groups first.
    groups: defaultdict[tuple[int, str, str, str, bool], UrlCount] = defaultdict(UrlCount)
    for result in results:
        outcome, uri = result.outcome, result.outcome.uri
        group = groups[
            outcome.status, outcome.mime, report_host(uri.url), uri.source, uri.is_prerequisite
        ]
        group.urls += 1
        group.bytes += outcome.size + outcome.head_size
        if uri.seed and not uri.stream and outcome.is_answered and not _passes_on(result):
            add(TOTAL, "seeds", 1)
        if outcome.status > 0 and is_ftp(uri.url):
            add(TOTAL, "ftp", 1)
        if result.scripts and not uri.earlier_cause:
            add(TOTAL, "scripted", 1)
        if size := new_bytes(outcome):
            add(TOTAL, "new", 1, size)
        if uri.earlier_cause:
            add(CAUSE, uri.earlier_cause, -1)
            if place := host_place(uri.url, uri.earlier_cause):
                add(*place, -1)
        if uri.is_prerequisite:
            if outcome.status > 0 and is_fetchable(uri.url):
                add(ROBOTS, host_of(uri.url), 1)
        elif outcome.cause:
            add(CAUSE, outcome.cause, 1, example=example_of(outcome))
            if place := host_place(uri.url, outcome.cause):
                add(*place, 1, example=example_of(outcome))
        if outcome.annotations:
            for place in certificate_places(outcome):
                add(*place, 1)
        for extractor, links in result.link_counts.items():
            add(EXTRACTOR, extractor, 1, links)
        for name, records in result.records.items():
            add(WRITER, name, 1, size_of(records))
        for processor, counters in result.counters.items():
            add(PROCESSOR, processor, 1)
            for label, amount in counters.items():
                add(counter_kind(processor), label, amount)
        if result.counters and outcome.is_duplicate:
            kind = NOT_MODIFIED if outcome.status == 304 else DUPLICATE
            add(kind, report_host(uri.url), 1, outcome.size + outcome.head_size)
            add(SAVED, report_host(uri.url), 1, outcome.bytes_saved)

    for (status, mime, host, source, is_prerequisite), group in groups.items():
        places = [(TOTAL, disposition(status))]
        if status > 0:
            places += [(STATUS, str(status)), (MIME, mime), (HOST, host)]
            places += [(SOURCE, f"{source} {host}")]
            places += [] if is_prerequisite else [(TOTAL, "documents")]
        elif status == FetchStatus.ROBOTS_FORBID:
            places.append((FORBIDDEN, host))
        for kind, name in places:
            add(kind, name, group.urls, group.bytes)
    return counts


def _passes_on(result: Result) -> bool:
    return bool(result.outcome.redirect) and any(link.seed for link in result.outlinks)
