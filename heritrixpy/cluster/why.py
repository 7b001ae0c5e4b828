"""`why` on a node: Redis answers what the node's own state cannot."""

from contextlib import suppress

from msgspec import msgpack

from heritrixpy.cluster.node_info import read_node_info
from heritrixpy.cluster.reader import Reader
from heritrixpy.cluster.render_gaps import BACKLOG_METADATA, GAP_METADATA, Backlog, gap_name
from heritrixpy.cluster.servers import connected
from heritrixpy.frontier.renders import RenderTask
from heritrixpy.job.directory import Job
from heritrixpy.job.status import Why
from heritrixpy.model import Finished
from heritrixpy.reports.why import Shared, why
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.threads import Offload, Reactor

_PAGE = 5000


async def _unrendered(reader: Reader, key: bytes, route: str) -> RenderTask | None:
    names = [gap_name(key, route), gap_name(key, "")]
    gaps = await reader.metadata(GAP_METADATA, names)
    if stored := gaps.get(names[0]) or gaps.get(names[1]):
        return msgpack.decode(stored, type=RenderTask)
    backlogs = (await reader.metadata(BACKLOG_METADATA)).values()
    waiting = (task for it in backlogs for task in msgpack.decode(it, type=Backlog).first)
    return next((it for it in waiting if it.place in ((key, route), (key, ""))), None)


async def _look_up(reader: Reader, host: str, key: bytes, route: str) -> Shared:
    place = {reader.servers.place_of(host): [key]}
    state = (await reader.servers.look_up("seen", place)).get(key)
    after = ahead = 0
    while state == b"q" and (page := await reader.queued(host, after, _PAGE)):
        for number, uri in enumerate(page, ahead):
            if uri.key == key:
                return Shared(True, waiting=(uri, number, await reader.queue_of(host)))
        after, ahead = page[-1].ticket, ahead + len(page)
    stored = (await reader.servers.look_up("outcomes", place)).get(key)
    finished = msgpack.decode(stored, type=Finished) if stored else None
    return Shared(bool(state), finished, unrendered=await _unrendered(reader, key, route))


async def why_in_cluster(clock: Reactor, job: Job, url: str, thread: Offload) -> Why:
    """Repeats the blocking query with each answer from Redis, until it needs no more."""
    known: dict[bytes, Shared] = {}
    asked: dict[bytes, str] = {}
    route = "".join(url.strip().partition("#")[1:])

    def cluster(host: str, key: bytes) -> Shared | None:
        if key not in known:
            asked[key] = host
        return known.get(key)

    answer, node_info = await thread(why, job, url, cluster), await thread(read_node_info, job.path)
    if asked and node_info.identity:
        with suppress(CrawlError, OSError):  # Then the answer is this node's, and says so.
            async with connected(clock, job.path, job.settings.base, node_info.identity) as servers:
                while asked:
                    key, host = asked.popitem()
                    known[key] = await _look_up(Reader(servers), host, key, route)
                    answer = await thread(why, job, url, cluster)
    return answer
