"""state/cluster.sqlite: what reports need of the whole crawl, in the form of a job's state.

It has the counters, the queues' lengths, the outcomes of seeds and gaps, and the queued URLs and
unrendered pages that are gaps. It is made anew for a report and at the end of a run, so a node that
has stopped can report without Redis.
"""

from contextlib import ExitStack, closing
from pathlib import Path

from msgspec import msgpack
from msgspec.structs import replace

from heritrixpy.cluster.node_store import NodeStore
from heritrixpy.cluster.reader import Reader, counts_in
from heritrixpy.cluster.render_gaps import BACKLOG_METADATA, GAP_METADATA, Backlog
from heritrixpy.cluster.servers import Servers
from heritrixpy.engine.queues import all_queues
from heritrixpy.frontier.census import MOST_UNFETCHED, UNLISTED_PAGES, take_census
from heritrixpy.frontier.counts import FAILURES, REFUSED, SEED_METADATA, TIME
from heritrixpy.frontier.entries import pack_uri
from heritrixpy.frontier.gaps import SET_ASIDE_METADATA
from heritrixpy.frontier.interface import JOB_METADATA, Batch, FrontierCounts, Queue
from heritrixpy.frontier.progress import CENSUS, TIMES, Times
from heritrixpy.frontier.renders import RenderTask
from heritrixpy.frontier.store import Store
from heritrixpy.job.paths import JobPaths
from heritrixpy.model import CrawlURI, Finished, Rejection
from heritrixpy.util.drafts import draft_of
from heritrixpy.util.sqlite import replace_database
from heritrixpy.util.threads import Offload

_PAGE = 5000
_decode_finished = msgpack.Decoder(Finished).decode
_decode_task = msgpack.Decoder(RenderTask).decode
_decode_rejection = msgpack.Decoder(Rejection).decode


class _Draft(Store):
    """An overview being written. Its methods accept the same row twice."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, writable=True)
        self._db.run("PRAGMA synchronous = OFF")

    def add_outcomes(self, page: dict[bytes, bytes]) -> None:
        finished = [_decode_finished(page[key]) for key in self.unseen(list(page))]
        self._mark_seen([it.outcome.uri for it in finished])
        self._record(Batch(now=0, finished=finished))

    def add_rejections(self, entries: list[bytes]) -> None:
        self._reject(list(map(_decode_rejection, entries)))

    def add_metadata(self, kind: str, page: dict[bytes, bytes]) -> None:
        self._annotate(Batch(now=0, metadata={(kind, it.decode()): page[it] for it in page}))

    def add_counts(self, kind: str, page: dict[bytes, bytes]) -> None:
        counts = counts_in(page.items())
        rows = [(kind, name, it.urls, it.bytes, it.example) for name, it in counts.items()]
        self._db.run_with("INSERT OR REPLACE INTO tallies {}", rows)

    def add_queues(self, queues: list[Queue]) -> None:
        rows = [(it.host, it.length, it.snooze_until, it.state) for it in queues]
        self._db.run_with("INSERT INTO hosts (name, queued, wake, state) {}", rows)

    def add_done_hosts(self) -> None:
        """Redis lists only the hosts that have a queue, so the others come from their counts."""
        self._db.run(
            "INSERT OR IGNORE INTO hosts (name, wake) "
            "SELECT substr(name, 1, instr(name || ' ', ' ') - 1), 0 FROM tallies "
            "WHERE kind IN (?, ?, ?)",
            *(TIME, FAILURES, REFUSED),
        )

    def add_queued(self, host: str, uris: list[CrawlURI]) -> None:
        number = self._db.value("SELECT id FROM hosts WHERE name = ?", host)
        self._db.run_with(
            "INSERT INTO queue {}", [(number, it.ticket, pack_uri(it)) for it in uris]
        )

    def add_render_gaps(self, page: dict[bytes, bytes]) -> None:
        self._add_pages(list(map(_decode_task, page.values())))

    def add_backlogs(self, backlogs: dict[str, bytes], job: Path) -> None:
        """Redis lists only the first of a node's pages, so this node's come from its own queue."""
        with closing(NodeStore(JobPaths(job).frontier)) as own:
            backlogs.pop(own.backlog_name(), None)
            pages, first = own.renders.left(MOST_UNFETCHED * 100, MOST_UNFETCHED)
        theirs = [msgpack.decode(it, type=Backlog) for it in backlogs.values()]
        unlisted = 0
        for backlog in (Backlog(pages, first), *theirs):
            self._add_pages(backlog.first)
            unlisted += backlog.pages - len(backlog.first)
        self.add_metadata(JOB_METADATA, {UNLISTED_PAGES.encode(): b"%d" % unlisted})

    def _add_pages(self, tasks: list[RenderTask]) -> None:
        """They all wait in one group that is due, which makes them gaps."""
        self._db.run(
            "INSERT OR IGNORE INTO script_groups (id, host, name, due, record) "
            "VALUES (0, '', '', 0, '')"
        )
        self._db.run_with(
            "INSERT OR IGNORE INTO renders (key, route, grp, cause, entry) {}",
            [(*it.place, 0, it.cause, msgpack.encode(it)) for it in tasks],
        )

    def conclude(self, frontier_counts: FrontierCounts, times: Times) -> None:
        self._db.run(
            "UPDATE counts SET discovered = ?, queued = ?",
            frontier_counts.discovered,
            frontier_counts.queued,
        )
        self.add_metadata(JOB_METADATA, {TIMES.encode(): msgpack.encode(times)})
        if times.ending.startswith("Finished"):
            self.add_metadata(JOB_METADATA, {CENSUS.encode(): msgpack.encode(take_census(self))})
        self._db.run("PRAGMA journal_mode = DELETE")  # One file, which can be replaced while read.


async def _fill(draft: _Draft, reader: Reader, job: Path, times: Times, thread: Offload) -> None:
    servers = reader.servers
    for kind in {it.decode() for kinds in await servers.each("kinds") for it in kinds}:
        async for page in servers.scan(f"tallies:{kind}"):
            await thread(draft.add_counts, kind, page)
    for kind in (SEED_METADATA, SET_ASIDE_METADATA):
        async for page in servers.scan(f"notes:{kind}"):
            await thread(draft.add_metadata, kind, page)
    async for page in servers.scan("outcomes"):
        await thread(draft.add_outcomes, page)
    async for page in servers.scan("embeds"):
        await thread(draft.add_rejections, [page[key] for key in await reader.unseen(list(page))])
    async for page in servers.scan(f"notes:{GAP_METADATA}"):
        await thread(draft.add_render_gaps, page)
    await thread(draft.add_backlogs, await reader.metadata(BACKLOG_METADATA), job)
    queues, listed = [], []
    room = MOST_UNFETCHED + 1
    async for queue in all_queues(reader):
        queues.append(queue)
        if room > 0 and (queue.snooze_until is None or times.ending):
            listed.append((queue.host, min(room, queue.length)))
            room -= queue.length
        if len(queues) == _PAGE:
            await thread(draft.add_queues, queues)
            queues = []
    await thread(draft.add_queues, queues)
    await thread(draft.add_done_hosts)
    for host, most in listed:
        await thread(draft.add_queued, host, await reader.queued(host, 0, most))
    seconds, _ = await reader.totals()
    times = replace(times, seconds=seconds, last=servers.clock.seconds())
    await thread(draft.conclude, await reader.frontier_counts(), times)


async def write_overview(servers: Servers, job: Path, times: Times, thread: Offload) -> None:
    """Rebuilds the job's overview from Redis. `times` are this node's."""
    final, stack = JobPaths(job).cluster_overview, ExitStack()
    try:
        directory = await thread(lambda: stack.enter_context(draft_of(final, is_directory=True)))
        path = directory / final.name
        draft = await thread(_Draft, path)
        try:
            await _fill(draft, Reader(servers), job, times, thread)
        finally:
            await thread(draft.close)
        await thread(replace_database, final, path)
    finally:
        await thread(stack.close)
