"""Notes in a replay index which capture is served in place of each superseded one."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator

from heritrixpy.captures.capture import StoredCapture
from heritrixpy.replay.index import ReplayIndex
from heritrixpy.replay.superseded import superseded
from heritrixpy.util.progress import ProgressListener

_REPEATED = """SELECT DISTINCT crawl, name, key FROM captures AS it NOT INDEXED
    CROSS JOIN crawls ON crawls.id = crawl
    WHERE it.id > ? AND EXISTS (
        SELECT 1 FROM captures WHERE crawl = it.crawl AND key = it.key AND id != it.id
            AND (is_arc = it.is_arc OR time != it.time))
    ORDER BY crawl"""


def note_successors(connection: sqlite3.Connection, listener: ProgressListener) -> None:
    """Judges each request of which a crawl has a new capture, and another one."""
    index, run = ReplayIndex(connection), connection.execute
    (judged,) = run("SELECT up_to FROM judged").fetchone()
    (last,) = run("SELECT coalesce(max(id), 0) FROM captures").fetchone()
    if last <= judged:
        return

    def requests() -> Iterator[tuple[str, dict[int, StoredCapture]]]:
        for count, (crawl, name, key) in enumerate(run(_REPEATED, [judged]), 1):
            listener.tick("repeated URLs compared", count)
            by_url = defaultdict[str, dict[int, StoredCapture]](dict)
            for it in index.tries(crawl, key):
                by_url[it.capture.url][it.id] = it.capture
                if it.successor:
                    run("UPDATE captures SET successor = NULL WHERE id = ?", [it.id])
            yield from ((name, it) for it in by_url.values())

    with connection:
        run("BEGIN IMMEDIATE")
        for id, successor in superseded(requests()):
            run("UPDATE captures SET successor = ? WHERE id = ?", [successor, id])
        run("UPDATE judged SET up_to = ?", [last])
