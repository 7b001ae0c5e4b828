"""The entries of an FTP directory listing, as MLSD, LIST and NLST give them."""

import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from heritrixpy.util.regexes import lazy_regex

_LONGEST_LINE = 5000
_MONTH = rb"[^\d\s]\S*+"
# One space comes before the name, so a name keeps its leading ones. Some servers pad a year.
_UNIX = lazy_regex(
    rb"(?P<type>[-dlbcpsD])[-rwxsStTlL]{9}[+.@]?+ *+(?:\S++ ++){1,6}?\d++ ++"
    rb"(?:(?:%s ++\d\d?|\d\d?\.? ++%s)(?: \d{4} (?= )| ++(?:\d\d?:\d\d|\d{4}))"
    rb"|\d{4}-\d\d-\d\d \d\d:\d\d(?::[\d.]++(?: [+-]\d{4})?)?) (?P<name>.+)" % (_MONTH, _MONTH),
    re.S,
)
_DOS = lazy_regex(
    rb"\d{2,4}[-/.]\d\d[-/.]\d{2,4} ++\d\d?:\d\d(?: ?[AP]M)? ++"
    rb"(?:(?P<directory><[A-Z]++>) ++|\d[\d,]*+ )(?P<name>.+)",
    re.S | re.I,
)
_EPLF = lazy_regex(rb"\+([^\t]*+)\t(.+)", re.S)
_TOTAL = lazy_regex(rb"(?:total|insgesamt) \S++", re.I)
# A file system that has no inode numbers gives every file the same one.
_NO_INODE = lazy_regex(rb"(?:.*[gu])?0*", re.I)


class EntryKind(Enum):
    FILE = auto()
    """Or anything at all, if the listing does not say."""
    DIRECTORY = auto()
    LINK = auto()
    OTHER = auto()
    """Nothing to fetch: a device, a total, or the directory itself."""


class ListedEntry(NamedTuple):
    name: bytes
    kind: EntryKind
    target: bytes = b""
    """Where a symbolic link leads, if the listing says."""
    identity: bytes = b""
    """The same for every name of one directory, if the listing says."""


_UNIX_KINDS = {b"-": EntryKind.FILE, b"d": EntryKind.DIRECTORY, b"l": EntryKind.LINK}
_MLSD_KINDS = {b"": EntryKind.FILE, b"file": EntryKind.FILE, b"dir": EntryKind.DIRECTORY}


def from_facts(line: bytes) -> ListedEntry | None:
    """Reads a line of MLSD or MLST (RFC 3659, section 7)."""
    start, _, name = line.partition(b"; " if b"; " in line and line[:1] != b" " else b" ")
    facts = {key.lower(): it for key, _, it in (it.partition(b"=") for it in start.split(b";"))}
    if not name or (start and b"=" not in start):
        return None
    label, _, target = facts.get(b"type", b"").partition(b":")
    is_link = label.lower().endswith((b"=slink", b"=symlink"))
    kind = EntryKind.LINK if is_link else _MLSD_KINDS.get(label.lower(), EntryKind.OTHER)
    unique = facts.get(b"unique", b"")
    identity = b"" if _NO_INODE.fullmatch(unique) else unique + b" " + facts.get(b"modify", b"")
    return ListedEntry(name, kind, target, identity)


def _from_columns(line: bytes) -> ListedEntry | None:
    if found := _UNIX.fullmatch(line):
        kind = _UNIX_KINDS.get(found["type"], EntryKind.OTHER)
        if kind is EntryKind.LINK:
            name, _, target = found["name"].partition(b" -> ")
            return ListedEntry(name, kind, target)
        return ListedEntry(found["name"], kind)
    if found := _DOS.fullmatch(line):
        is_directory = (found["directory"] or b"").upper() == b"<DIR>"
        return ListedEntry(found["name"], EntryKind.DIRECTORY if is_directory else EntryKind.FILE)
    if found := _EPLF.fullmatch(line):
        is_directory = b"/" in found[1].split(b",")
        return ListedEntry(found[2], EntryKind.DIRECTORY if is_directory else EntryKind.FILE)
    return ListedEntry(b"", EntryKind.OTHER) if _TOTAL.fullmatch(line) else None


def _from_name(line: bytes) -> ListedEntry:
    return ListedEntry(line, EntryKind.DIRECTORY if line.endswith(b"/") else EntryKind.FILE)


READERS: dict[str, Callable[[bytes], ListedEntry | None]] = {
    "MLSD": from_facts,
    "LIST": _from_columns,
    "NLST": _from_name,
}


def listing_type(command: str) -> str:
    """The media type of a listing's record. It names the command, which says how to read it."""
    return f"text/plain; ftp-listing={command}"


def command_in(content_type: str) -> str:
    """The command that gave a listing of this type, or "" for any other file."""
    return next((it for it in READERS if content_type == listing_type(it)), "")


def _lines(listing: bytes, is_whole: bool) -> Iterator[bytes]:
    """Where lines end in CR LF, as they should, a bare LF is part of a name."""
    ending, start = b"\r\n" if b"\r\n" in listing else b"\n", 0
    while (end := listing.find(ending, start)) >= 0:
        yield listing[start:end]
        start = end + len(ending)
    if is_whole:
        yield listing[start:]


def entries_in(listing: bytes, command: str, is_whole: bool = True) -> Iterator[ListedEntry | None]:
    """Yields what the directory holds, and None for each line that cannot be read."""
    read = READERS[command]
    for line in filter(None, _lines(listing, is_whole)):
        if len(line) > _LONGEST_LINE or not (entry := read(line)):
            yield None
            continue
        # Some servers give the path too. No name may lead out of the directory.
        name = entry.name.rstrip(b"/").rpartition(b"/")[2]
        if entry.kind is not EntryKind.OTHER and name not in (b"", b".", b".."):
            yield entry if name == entry.name else entry._replace(name=name)
