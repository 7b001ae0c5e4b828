"""state/node.json: which crawl a job directory is a node of, and what it last agreed to."""

import secrets
import socket
from pathlib import Path

import msgspec
from msgspec.structs import replace

from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import read_record
from heritrixpy.util import disk
from heritrixpy.util.text import one_line

FORMAT_VERSION = 1


class NodeInfo(msgspec.Struct, frozen=True, rename="kebab"):
    node: str = ""
    place: str = ""
    """The machine and the directory."""
    identity: str = ""
    """The crawl's, once it has been joined."""
    revision: int = 0
    settings: str = ""
    """The shared ones, in TOML."""
    seeds: str = ""
    """A digest."""
    format_version: int = FORMAT_VERSION


def read_node_info(job: Path) -> NodeInfo:
    """A copy of a node's directory is another node, since the original may still be running."""
    node_info = read_record(JobPaths(job).node_info, NodeInfo(), "use a new job directory")
    place = one_line(f"{socket.gethostname()}:{job.resolve()}")
    return (
        node_info
        if node_info.place == place
        else replace(node_info, node=secrets.token_hex(4), place=place)
    )


def write_node_info(job: Path, node_info: NodeInfo) -> None:
    disk.replace_file(JobPaths(job).node_info, msgspec.json.encode(node_info) + b"\n", private=True)
