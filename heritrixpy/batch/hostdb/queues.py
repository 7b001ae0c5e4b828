"""The lengths of a cluster's queues, which are in Redis and not in its nodes' own state."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from heritrixpy.cluster.node_info import read_node_info
from heritrixpy.frontier.interface import JOB_METADATA, Queue
from heritrixpy.frontier.progress import times_in
from heritrixpy.frontier.store import Store
from heritrixpy.job.paths import JobPaths
from heritrixpy.reports.snapshot import snapshot
from heritrixpy.util.progress import ProgressListener

_STALE_SECONDS = 60


def _last_written(state: Path) -> float:
    if not state.exists():
        return 0
    with closing(Store(state)) as store:
        return times_in(store.metadata(JOB_METADATA)).last


def cluster_queues(sources: Sequence[Path], listener: ProgressListener) -> Iterator[Queue]:
    """Yields the queues of each cluster that has a node in `sources`, from its newest overview."""
    clusters: defaultdict[str, list[JobPaths]] = defaultdict(list)
    for paths in map(JobPaths, sources):
        if paths.node_info.exists():
            clusters[read_node_info(paths.root).identity].append(paths)
    for nodes in clusters.values():
        newest = max(nodes, key=lambda it: _last_written(it.cluster_overview))
        written = _last_written(newest.cluster_overview)
        if any(_last_written(it.frontier) > written + _STALE_SECONDS for it in nodes):
            listener.say(
                f"Warning: {newest.root} has no recent copy of its cluster's queues, so unfetched "
                "may be wrong; resume that node, then update again"
            )
        if written:
            with snapshot(newest.root, status_if_running="") as overview:
                yield from overview.queues()
