"""Asks a running job what its files cannot tell, as a node's do not know its cluster's state."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from heritrixpy.job.paths import JobPaths
from heritrixpy.util.errors import CrawlError


def ask_node(job: Path, operation: str, **given: object) -> Any:
    """Calls an operation on a node. Returns None if the job is no node, or does not answer."""
    return ask_job(job, operation, **given) if JobPaths(job).node_info.exists() else None


def ask_job(job: Path, operation: str, **given: object) -> Any:
    """Calls an operation on the process that runs a job. Returns None if none answers."""
    from heritrixpy.control.client import ControlClient

    with suppress(CrawlError, OSError), closing(ControlClient(str(job.absolute()))) as client:
        return client.call(operation, job=job.resolve().name, **given)
    return None
