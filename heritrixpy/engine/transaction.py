"""The changes that the next commit will store, all together or not at all."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import NamedTuple

from heritrixpy.frontier.counts import UrlCounts, count_trap
from heritrixpy.frontier.held_guesses import Verdict
from heritrixpy.frontier.interface import Batch, HostUpdate, UrlCount
from heritrixpy.frontier.renders import Group, RenderReport, RenderTask, State
from heritrixpy.model import CrawlURI, Finished, Outlink, Rejection, Result
from heritrixpy.util.spool import MAX_IN_MEMORY, Blob, size_of

# Estimates of the memory that a result takes, in bytes.
_RESULT_WEIGHT = 2000
_OUTLINK_WEIGHT = 400
_FULL_WEIGHT = 16_000_000


class RenderResult(NamedTuple):
    """Everything that the commit stores for one render."""

    task: RenderTask
    report: RenderReport
    records: Blob = b""
    outlinks: Sequence[Outlink] = ()
    routes: Sequence[RenderTask] = ()


class PendingCommit:
    """The content of one commit. Only the committer reads it."""

    def __init__(self) -> None:
        self.batch = Batch(now=0)
        self.results: list[Result] = []
        self.renders: list[RenderResult] = []
        self.lines: defaultdict[str, list[str]] = defaultdict(list)
        """Lines to append, by the name of the log."""
        self.closes_archives = False


class Transaction:
    """The only way in which a running crawl changes its stored state."""

    def __init__(self) -> None:
        self._changes = PendingCommit()
        self._weight = 0

    def finish(self, result: Result) -> None:
        """Archives and logs a URL, takes it out of its queue, and queues its outlinks."""
        self._changes.results.append(result)
        self._weight += _RESULT_WEIGHT + _OUTLINK_WEIGHT * len(result.outlinks)
        self._weight += len(result.revisit_template) + len(result.page)
        for records in result.records.values():
            self._weight += min(size_of(records), MAX_IN_MEMORY)

    def retry(self, uri: CrawlURI) -> None:
        """Moves a URL to the back of its queue."""
        self._changes.batch.retried.append(uri)

    def promote(self, uri: CrawlURI) -> None:
        """Moves a queued link or guess, which a rendered page needs, to its rank as an embed."""
        self._changes.batch.retried.append(uri)
        self._changes.batch.confirmed.append(uri.key)

    def finish_render(self, result: RenderResult) -> None:
        """Archives a render, takes its page out of the render queue, and queues what it found."""
        self._changes.renders.append(result)
        self._weight += size_of(result.records) + _OUTLINK_WEIGHT * len(result.outlinks)

    def render_later(self, task: RenderTask) -> None:
        """Keeps a page in the render queue, as `task` describes it."""
        self._changes.batch.renders.changed.append((task, State.WAITING))

    def settle_guesses(self, verdict: Verdict) -> None:
        """Queues the guesses that were held for a render."""
        batch = self._changes.batch
        batch.renders.settled += [(verdict.host, uri.key) for uri in verdict.guesses]
        batch.discovered += verdict.guesses

    def update_group(self, group: Group) -> None:
        self._changes.batch.renders.groups[group.id] = deepcopy(group)

    def drop(self, uri: CrawlURI) -> None:
        """Takes a URL out of its queue without an outcome."""
        self._changes.batch.dropped.append(uri)

    def abandon_guess(self, uri: CrawlURI) -> None:
        """Takes a guessed URL out of its queue and of the seen-set, so a real link can bring it."""
        self._changes.batch.abandoned.append(uri)

    def queue(self, uris: Iterable[CrawlURI], even_if_seen: bool = False) -> None:
        batch = self._changes.batch
        (batch.forced if even_if_seen else batch.discovered).extend(uris)

    def reject(self, link: Rejection) -> None:
        self._changes.batch.rejections.append(link)

    def reject_anew(self, links: list[Rejection]) -> None:
        self._changes.batch.rejudged += links

    def mark_done(self, finished: Finished) -> None:
        """Records an outcome that has no capture and no line in crawl.log."""
        self._changes.batch.finished.append(finished)

    def update_hosts(self, updates: Iterable[HostUpdate]) -> None:
        self._changes.batch.hosts.extend(updates)

    def put_ahead(self, hosts: Iterable[str]) -> None:
        """Has hosts that the operator has added claimed before all others."""
        self._changes.batch.added.extend(hosts)

    def set_metadata(self, kind: str, name: str, value: bytes) -> None:
        """An empty value removes the entry."""
        self._changes.batch.metadata[kind, name] = value
        self._weight += len(value)

    def count(self, kind: str, name: str) -> None:
        self._changes.batch.counts.setdefault((kind, name), UrlCount()).urls += 1

    def add_counts(self, counts: UrlCounts) -> None:
        for place, more in counts.items():
            count = self._changes.batch.counts.setdefault(place, UrlCount())
            count.urls += more.urls
            count.bytes += more.bytes
            count.example = count.example or more.example

    def count_trap(self, rule: str, url: str, pattern: str = "") -> None:
        count_trap(self._changes.batch.counts, rule, url, pattern)

    def log(self, name: str, line: str) -> None:
        self._changes.lines[name].append(line)

    def close_archives(self) -> None:
        self._changes.closes_archives = True

    @property
    def is_empty(self) -> bool:
        changes = self._changes
        has_output = changes.results or changes.renders or changes.lines or changes.closes_archives
        return not has_output and changes.batch == Batch(now=0)

    @property
    def is_full(self) -> bool:
        """A commit should start now."""
        return self._weight > _FULL_WEIGHT

    @property
    def is_congested(self) -> bool:
        """No request should start until a commit has."""
        return self._weight > 2 * _FULL_WEIGHT

    def take(self, now: float) -> PendingCommit:
        """Hands the changes to a commit, and starts collecting the next ones."""
        changes, self._changes, self._weight = self._changes, PendingCommit(), 0
        changes.batch.now = now
        return changes
