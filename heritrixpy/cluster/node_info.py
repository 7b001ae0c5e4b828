"""state/node.json: which crawl a job directory is a node of, and what it last agreed to."""

import secrets
import socket
from pathlib import Path

import msgspec
from msgspec.structs import replace

from heritrixpy.job.status import node_file, read_record
from heritrixpy.util import disk
from heritrixpy.util.text import one_line

FORMAT_VERSION = 1


class Card(msgspec.Struct, frozen=True, rename="kebab"):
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


def read_card(job: Path) -> Card:
    """A copy of a node's directory is another node, since the original may still be running."""
    card = read_record(node_file(job), Card(), "use a new job directory")
    place = one_line(f"{socket.gethostname()}:{job.resolve()}")
    return card if card.place == place else replace(card, node=secrets.token_hex(4), place=place)


def write_card(job: Path, card: Card) -> None:
    disk.replace_file(node_file(job), msgspec.json.encode(card) + b"\n", private=True)
