"""state/node.json: which crawl a job directory is a node of, and what it last agreed to."""

import secrets
import socket
from pathlib import Path

import msgspec
import tomlkit
from msgspec.structs import replace

from heritrixpy.job.directory import KEY_RULES
from heritrixpy.job.paths import JobPaths
from heritrixpy.settings.parse import assign, flatten, parse_toml
from heritrixpy.util.stores import Fields, FieldsStep, StoreFormat, read_record, write_record
from heritrixpy.util.text import one_line


def name_key_rules(fields: Fields) -> Fields:
    """Version 1 left frontier.canonicalize out of the shared settings when it was the default.

    The default has changed since, and a crawl must keep the seen-keys that it began with.
    """
    if not (fields.get("identity") and isinstance(fields.get("settings"), str)):
        return {}
    table = parse_toml(fields["settings"].encode(), "the cluster's job.toml")
    if KEY_RULES in flatten(table):
        return {}
    return {"settings": tomlkit.dumps(assign(table, [(KEY_RULES, ["strip-session-ids"])]))}


FORMAT = StoreFormat[FieldsStep]("node info", version=2, steps=[name_key_rules])


class NodeInfo(msgspec.Struct, frozen=True, rename="kebab"):
    node: str = ""
    place: str = ""
    """The machine and the directory."""
    identity: str = ""
    """The cluster's identity, once this node has joined it."""
    revision: int = 0
    settings: str = ""
    """The shared settings, in TOML."""
    seeds: str = ""
    """A digest of the seeds."""
    format_version: int = FORMAT.version


def read_node_info(job: Path) -> NodeInfo:
    """A copy of a node's directory is another node, since the original may still be running."""
    path, node_info = JobPaths(job).node_info, NodeInfo()
    if path.exists():
        node_info = read_record(path, FORMAT, NodeInfo, "use a new job directory")
    place = one_line(f"{socket.gethostname()}:{job.resolve()}")
    return (
        node_info
        if node_info.place == place
        else replace(node_info, node=secrets.token_hex(4), place=place)
    )


def write_node_info(job: Path, node_info: NodeInfo) -> None:
    write_record(JobPaths(job).node_info, node_info, private=True)
