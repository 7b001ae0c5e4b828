"""The DeDuplicator's block in processors-report.txt."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from heritrixpy.dedup import counters as counted
from heritrixpy.frontier.counts import PROCESSOR, counter_kind
from heritrixpy.reports.snapshot import ReportSource
from heritrixpy.reports.table import Block, Cell, binary_size
from heritrixpy.settings.schema import DedupSettings

_NEW = "new"
_HITS = (
    *(counted.EXACT, counted.EQUIVALENT, counted.MIRROR, counted.ELSEWHERE),
    counted.NOT_MODIFIED,
)
# Each counter's label, and its heading in the table of hosts.
_NAMES = {
    counted.HANDLED: ("Total handled", "total"),
    counted.DUPLICATES: ("Duplicates found", "duplicates"),
    counted.BYTES: ("Bytes total", "bytes"),
    counted.DISCARDED: ("Bytes discarded", "bytes discarded"),
    _NEW: ("New (no hits)", "new"),
    counted.EXACT: ("Exact hits", "exact"),
    counted.EQUIVALENT: ("Equivalent hits", "equiv"),
    counted.MIRROR: ("Mirror hits", "mirror"),
    counted.ELSEWHERE: ("Other-URL hits", "other url"),
    counted.NOT_MODIFIED: ("Not modified", "not modified"),
    counted.NOT_DOWNLOADED: ("Bytes not downloaded", "bytes not downloaded"),
    counted.PREDICTIONS[True, True]: ("Change predicted correctly", "change correct"),
    counted.PREDICTIONS[True, False]: ("Change predicted falsely", "change falsely"),
    counted.PREDICTIONS[False, True]: ("Non-change predicted correctly", "non-change correct"),
    counted.PREDICTIONS[False, False]: ("Non-change predicted falsely", "non-change falsely"),
    counted.NO_TIMESTAMP: ("Missing timestamp", "no timestamp"),
}


def _by_host(job: ReportSource) -> defaultdict[str, Counter[str]]:
    """The counters of each host. The totals are under the key ""."""
    hosts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for name, count in job.counts(counter_kind(counted.NAME)).items():
        label, _, host = name.partition(" ")
        hosts[host][label] = count.urls
    for counts in hosts.values():
        counts[_NEW] = counts[counted.HANDLED] - sum(counts[hit] for hit in _HITS)
    return hosts


def _percent(part: int, whole: int) -> str:
    """A percentage, truncated so that 100 is shown only when `part` is all of `whole`."""
    return f"{part * 10_000 // whole / 100 if whole else 0.0}%"


def _shown(settings: DedupSettings, totals: Counter[str]) -> list[str]:
    analysis = (*counted.PREDICTIONS.values(), counted.NO_TIMESTAMP)
    applies = {
        counted.MIRROR: settings.by_digest,
        counted.ELSEWHERE: bool(settings.since or settings.within_crawl),
        **dict.fromkeys((counted.NOT_MODIFIED, counted.NOT_DOWNLOADED), bool(settings.since)),
        **dict.fromkeys(analysis, settings.analyses),
    }
    return [label for label in _NAMES if applies.get(label, True) or totals[label]]


def _function(settings: DedupSettings) -> str:
    ways = {
        f"lookup by {'digest' if settings.by_digest else 'url'}": settings.index_location,
        "since an earlier job": settings.since,
        "within the crawl": settings.within_crawl,
    }
    return f"Store duplicates as revisits ({', '.join(it for it in ways if ways[it]) or 'now off'})"


def blocks(job: ReportSource) -> Iterator[Block]:
    settings = job.settings.dedup
    if not (settings.is_on or counted.NAME in job.counts(PROCESSOR)):
        return
    hosts = _by_host(job)
    totals = hosts.pop("", Counter())
    labels = _shown(settings, totals)
    size, discarded = totals[counted.BYTES], totals[counted.DISCARDED]
    remarks = {
        counted.DUPLICATES: _percent(totals[counted.DUPLICATES], totals[counted.HANDLED]),
        counted.BYTES: f"({binary_size(size)})",
        counted.NOT_DOWNLOADED: f"({binary_size(totals[counted.NOT_DOWNLOADED])})",
        counted.DISCARDED: f"({binary_size(discarded)}) {_percent(discarded, size)}",
    }
    table = [
        " ".join(["  [Host]", *(f"[{_NAMES[label][1]}]" for label in labels)]),
        *(
            " ".join([f"  {host}", *(str(hosts[host][it]) for it in labels)])
            for host in sorted(hosts)
        ),
    ]
    values: dict[str, Cell] = {_NAMES[label][0]: totals[label] for label in labels}
    yield Block(
        counted.NAME,
        _function(settings),
        values,
        table if hosts else (),
        {_NAMES[label][0]: remark for label, remark in remarks.items()},
    )
