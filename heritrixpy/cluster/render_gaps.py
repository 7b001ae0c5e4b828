"""What Redis knows of the nodes' render queues, so that every node can report their gaps.

Each commit carries both kinds of metadata. So they hold for a node that never runs again.
"""

from msgspec import Struct, msgpack

from heritrixpy.frontier.renders import RenderChanges, RenderQueue, RenderReport, RenderTask
from heritrixpy.model import CrawlURI

GAP_METADATA = "render-gap"
"""By `gap_name`: a page whose last render has a cause."""
BACKLOG_METADATA = "render-backlog"
"""By node: the pages that it has yet to render."""

_LISTED = 100
_COUNTED = 100_000


class Backlog(Struct, frozen=True, array_like=True):
    pages: int
    first: list[RenderTask]


def gap_name(key: bytes, route: str) -> str:
    return key.hex() + route


def _for_reports(task: RenderTask, report: RenderReport | None) -> RenderTask:
    uri = CrawlURI(task.uri.url, task.uri.key, task.uri.hops, task.uri.via)
    return RenderTask(uri, "", route=task.route, report=report)


def gaps_in(changes: RenderChanges) -> dict[tuple[str, str], bytes]:
    return {
        (GAP_METADATA, gap_name(*task.place)): (
            msgpack.encode(_for_reports(task, task.report)) if task.cause else b""
        )
        for task, _ in changes.changed
    }


def backlog_of(queue: RenderQueue, node: str) -> bytes:
    """Blocks. It is empty if no page is due."""
    pages, first = queue.left(_COUNTED, _LISTED)
    report = RenderReport(0, detail=f"it is in the render queue of node {node}")
    listed = [_for_reports(it, report) for it in first]
    return msgpack.encode(Backlog(pages, listed)) if pages else b""
