"""state/node.json: which crawl a job directory is a node of, and what it last agreed to."""

import secrets
import socket
from pathlib import Path

import msgspec
import tomlkit
from msgspec.structs import replace

from heritrixpy.job.directory import BROWSER_MODE, KEY_RULES
from heritrixpy.job.paths import JobPaths
from heritrixpy.settings.parse import KeyPath, assign, flatten, parse_toml
from heritrixpy.util.stores import Fields, FieldsStep, StoreFormat, read_record, write_record
from heritrixpy.util.text import one_line


def _name_former_default(fields: Fields, setting: KeyPath, value: object) -> Fields:
    if not (fields.get("identity") and isinstance(fields.get("settings"), str)):
        return {}
    table = parse_toml(fields["settings"].encode(), "the cluster's job.toml")
    if setting in flatten(table):
        return {}
    return {"settings": tomlkit.dumps(assign(table, [(setting, value)]))}


def name_key_rules(fields: Fields) -> Fields:
    """Version 1 left frontier.canonicalize out of the shared settings when it was the default.

    The default has changed since, and a crawl must keep the seen-keys that it began with.
    """
    return _name_former_default(fields, KEY_RULES, ["strip-session-ids"])


def name_browser_mode(fields: Fields) -> Fields:
    """A crawl that began before there was a browser goes on without one."""
    return _name_former_default(fields, BROWSER_MODE, "never")


FORMAT = StoreFormat[FieldsStep]("node info", version=3, steps=[name_key_rules, name_browser_mode])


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
