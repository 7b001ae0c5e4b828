"""A running node's files lag behind its cluster, so commands that read them ask it first."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from heritrixpy.job.paths import JobPaths
from heritrixpy.util.errors import CrawlError


def ask_node(job: Path, operation: str, **given: object) -> Any:
    """Calls an operation on a node. Returns None if the job is no node, or does not answer."""
    if not JobPaths(job).node_info.exists():
        return None
    from heritrixpy.control.client import ControlClient

    with suppress(CrawlError, OSError), closing(ControlClient(str(job.absolute()))) as client:
        return client.call(operation, job=job.resolve().name, **given)
    return None
