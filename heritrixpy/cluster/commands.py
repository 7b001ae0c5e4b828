"""The operator's commands to the whole cluster, and the presence that each node reports."""

from typing import Any

from msgspec import Struct, msgpack
from twisted.internet.task import deferLater

from heritrixpy.cluster.link import RedisConnection
from heritrixpy.cluster.servers import Servers
from heritrixpy.job.status import JobState
from heritrixpy.util.errors import CrawlError

_PRESENT = (JobState.RUNNING, JobState.PAUSING, JobState.PAUSED)
_STILL_MILLISECONDS = 30_000
_POLL_SECONDS = 0.1


class ClusterCommands(Struct, frozen=True):
    desired_state: JobState = JobState.RUNNING
    """Running, paused or stopped."""
    revision: int = 0
    """Counts the changes to the settings and seeds."""
    checkpoints: int = 0
    """How many checkpoints have been requested."""


class Presence(Struct, frozen=True):
    place: str
    state: JobState
    lease_seconds: float
    revision: int
    checkpoints: int
    """This and `revision` show how far the node has followed the commands."""
    active_hosts: int
    fetching: int
    urls_per_second: float


class Node(Struct, frozen=True):
    node: str
    silent_seconds: float
    documents: int
    said: Presence

    @property
    def is_lost(self) -> bool:
        return self.said.state in _PRESENT and self.silent_seconds > self.said.lease_seconds

    @property
    def is_live(self) -> bool:
        return self.said.state in _PRESENT and not self.is_lost


def commands_in(reply: dict[bytes, Any]) -> ClusterCommands:
    return ClusterCommands(
        JobState(reply[b"wish"].decode()), reply[b"revision"], reply[b"checkpoints"]
    )


async def report_presence(link: RedisConnection, node: str, presence: Presence) -> ClusterCommands:
    return commands_in(await link.call("attend", node, msgpack.encode(presence)))


async def set_desired_state(
    link: RedisConnection, state: JobState, only_after: JobState | None = None
) -> ClusterCommands:
    return commands_in(
        await link.call("wish", state.value, only_after.value if only_after else False)
    )


async def nodes(link: RedisConnection) -> list[Node]:
    return [
        Node(node.decode(), max(0.0, silent), documents, msgpack.decode(said, type=Presence))
        for node, silent, documents, said in await link.call("nodes")
    ]


async def save_snapshots(servers: Servers) -> None:
    """Makes each server write its dump.rdb, all as of one moment."""
    try:
        await servers.each("keep_still", _STILL_MILLISECONDS)
        for link in servers.links:
            await link.command("BGSAVE")
    finally:
        await servers.each("keep_still", 0)
    for link in servers.links:
        while (info := await link.info("persistence")).get("rdb_bgsave_in_progress") == "1":
            await deferLater(servers.clock, _POLL_SECONDS)
        if info.get("rdb_last_bgsave_status") == "err":
            raise CrawlError(f"Redis at {link.url} could not write its snapshot; see its log")
