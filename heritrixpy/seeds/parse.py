"""Seed lists, as people type and save them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import starmap
from urllib.parse import unquote

from msgspec import Struct

from heritrixpy.seeds.lists import ListEntry, file_entries, line_entry, text_entries
from heritrixpy.seeds.prefixes import check_prefix, is_prefix, is_top_level, read_prefix
from heritrixpy.urls.parse import (
    MAX_LENGTH,
    ONLY_CRAWLED,
    BadURL,
    address_in,
    host_of,
    is_fetchable,
    normalize,
    origin_of,
    path_of,
    target_of,
)
from heritrixpy.urls.surt import directory_prefix, domain_prefixes, surt
from heritrixpy.util.text import decode, one_line, split_lines

STORED_HEADER = b"# The seeds of this job. heritrixpy adds to this file, and so may you.\n"
"""Starts a job's own list, whose URLs are read back exactly as they were written."""

_SCHEME = re.compile(r"[a-z][a-z0-9+-]*:(?!\d+(?:[/?#]|$))", re.I)
_TYPED_PARTS = re.compile(r"[a-z]+:/*([^/\\?#]*)(.?)", re.I)
_SECOND_ENTRY = re.compile(r"\t|[\s,;]\s*(?:https?|ftp)://", re.I)
_HOST = re.compile(r"[a-z0-9_.-]+|\[.+\]")
_PLAIN_HOST = re.compile(r"(?:https?://)?(?!-)((?:[a-z0-9-]+\.)+[a-z][a-z0-9-]*)(?:/|\Z)")
_SUBDOMAINS = re.compile(r"((?:(?:https?|ftp)://)?)\*?\.(?=\w)", re.I)
_ALL_BELOW = re.compile(r"/(?:\*+|\.\*|\*\.\*)\Z")
_FILE_PATTERN = re.compile(r"\*\Z|[^/]/\*\.\w+\Z")
_IN_PATH = re.compile(
    r"(?:(?:https?|ftp)://)?[^/]+/.*[^/](?<!\.html)(?<!\.htm)(?<!\.php)(?<!\.pdf)", re.I
)
_END_OF_URL = re.compile(r"/\*?\Z|\.(?P<extension>[a-z]\w{2,3})\Z|[?&]\w+=", re.I)
# After a space: another path or site, a date, or a last word in brackets.
_REMARK = re.compile(r" (?:/|[\w.-]+\.[a-z]{2,}/|\d+[/.]\d+[/.]\d+/?\Z|\(.*\)\Z)", re.I)
_PASSWORD = re.compile(r"(?<=:)[^/\s]*(?=@)")
# People type a password with its / or @ unescaped. Digits before a slash are a port.
_FTP_LOGIN = re.compile(
    r"(ftp:/*)(?:(?P<whole>[^/]*)|(?P<slashed>[^/:\[]*:(?!\d*/)[^@]*+[^/]*))@", re.I
)
_FTP_PASSWORD = re.compile(r"(ftp:/*[^/:\[]*:)(?!\d+(?:/|\Z))(?:.*(?=@)|.*)", re.I | re.S)

_NAME = r"(?:(?!xn--)[a-z0-9-]{1,40}\.){1,5}[a-z]{2,40}"
_OCTET = r"(?:25[0-5]|(?:2[0-4]|1\d|[1-9])?\d)"
_PORT = r":(?!0)(?:[1-5]?\d{4}|6[0-4]\d{3})"
_TARGET = r"(?:/(?!\.|%2[eE])[\w.~%+=&-]{0,200}+){1,20}+(?:\?[\w.~%+=&/-]{0,2000})?"
NORMAL_URL = re.compile(
    rf"https?://(?:(?P<name>{_NAME})|(?:{_OCTET}\.){{3}}{_OCTET})(?:{_PORT})?(?P<path>{_TARGET})?",
    re.A,
)
"""A URL that needs no parsing. Most in a long list match, and are read seven times as fast."""


class Seed(Struct, frozen=True, gc=False):
    url: str
    whole_domain: bool = False
    """The seed was typed with no slash after the host, so its subdomains are in scope."""

    @property
    def prefixes(self) -> list[str]:
        return domain_prefixes(self.url) if self.whole_domain else [directory_prefix(self.url)]

    @property
    def line(self) -> str:
        return self.url.removesuffix("/") if self.whole_domain else self.url


@dataclass
class SeedList:
    seeds: list[Seed] = field(default_factory=list)
    prefixes: list[str] = field(default_factory=list)
    """From + lines, which widen the scope without seeding."""
    problems: list[str] = field(default_factory=list)
    exclusions: list[str] = field(default_factory=list)
    """SURT prefixes from - lines, which are kept out of the scope."""
    notices: list[str] = field(default_factory=list)
    """Messages for the user about how a file was read. Unlike `problems`, nothing was skipped."""
    logins: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By site, the user and password that were typed in an FTP seed. `lines` has none of them."""

    def extend(self, other: "SeedList") -> None:
        self.seeds += other.seeds
        self.prefixes += other.prefixes
        self.problems += other.problems
        self.exclusions += other.exclusions
        self.notices += other.notices
        self.logins |= other.logins

    def lines(self) -> list[str]:
        """The list in a clean form that reads back the same."""
        lines = [seed.line for seed in self.seeds] + [f"+{prefix}" for prefix in self.prefixes]
        return list(dict.fromkeys(lines + [f"-{prefix}" for prefix in self.exclusions]))


def parse_seed(text: str, is_whole: bool = False) -> Seed:
    """A URL or host as typed. With `is_whole`, no remark can follow it, so it may hold spaces."""
    if "\ufffd" in text or "\0" in text:
        raise BadURL("not readable as text; save the file as UTF-8")
    if is_prefix(text):
        raise BadURL("a SURT prefix is no URL; put + before it to add it to the scope")
    if _SECOND_ENTRY.search(text.partition("?")[0]) or re.search(r"\s(?:https?|ftp)://|\t", text):
        raise BadURL("more than one entry; give one URL a line")
    if re.search(r"\s", text) and not _owns_its_spaces(text, is_whole):
        raise BadURL("there is a space in it; write that as %20, or put # before a remark")
    if "?" not in text:
        text = _ALL_BELOW.sub("/", text)
    subdomains = _SUBDOMAINS.match(text)
    if not subdomains:
        return _seed(text)
    seed = _seed(subdomains[1] + text[subdomains.end() :])
    if target_of(seed.url) != "/":
        raise BadURL("*. takes in whole hosts, so leave out the path")
    return Seed(seed.url, whole_domain=True)


def _owns_its_spaces(text: str, is_whole: bool) -> bool:
    """Whether the spaces are part of the URL, as in "/Old Town/", and no remark follows it."""
    first, *_, last = re.split(r"\s", text)
    if not _IN_PATH.fullmatch(first) or re.search(r"[^\S ]", text) or _REMARK.search(text):
        return False
    end = _END_OF_URL.search(last)
    if is_whole or not end:
        return is_whole
    return not (end["extension"] and is_top_level(end["extension"].lower()))


def _seed(text: str) -> Seed:
    if re.match(r"https?:/+https?:|(?:https?|ftp):/+(?:https?|ftp):/", text, re.I):
        raise BadURL("it has two schemes")
    has_scheme = bool(_SCHEME.match(text))
    typed = text if has_scheme else "http://" + text.removeprefix("//")
    if typed.count(":") > 2 and not has_scheme and "[" not in typed and "/" not in text:
        raise BadURL("not a valid URL; an IPv6 address goes in brackets")
    url = normalize(typed)
    parts = _TYPED_PARTS.match(typed)
    if not parts or not is_fetchable(url):
        raise BadURL(ONLY_CRAWLED)
    authority, after = parts.groups()
    host = host_of(url)
    if "@" in authority:
        raise BadURL("a seed cannot hold a user name or password, which go in login.sites")
    if not _HOST.fullmatch(host):
        raise BadURL("the host name holds a character that no host name has")
    # WHATWG reads "2024" and "1.5" as addresses, which nobody who typed them meant.
    if address_in(host) == host and not authority.startswith(host):
        raise BadURL("neither a host name nor a full IP address")
    if not has_scheme and "." not in host and ":" not in authority and host != "localhost":
        raise BadURL("not a URL; put http:// before it if it is a host name")
    return Seed(url, whole_domain=after not in ("/", "\\") and target_of(url) == "/")


def parse_prefixes(text: str) -> list[str]:
    """A SURT prefix, or the prefixes that a URL or host would give as a seed."""
    return [read_prefix(text)] if is_prefix(text) else parse_seed(text, is_whole=True).prefixes


def check_entry(text: str) -> None:
    """Raises BadURL for a seed or prefix that can be read, but not as its writer meant it."""
    if is_prefix(text):
        check_prefix(read_prefix(text))
    elif "?" not in text and _FILE_PATTERN.search(_ALL_BELOW.sub("/", text)):
        raise BadURL("a * can only follow the last slash; write %2A if it is part of the URL")


def _exclusions(text: str) -> list[str]:
    """As `parse_prefixes`, but a page's URL does not stand for its whole directory."""
    if is_prefix(text):
        return [read_prefix(text)]
    seed = parse_seed(re.sub(r"\.?\*+\Z", "", text), is_whole=True)
    if "*" in path_of(seed.url):
        raise BadURL("a * can only end a - line; scope.exclude takes patterns")
    return seed.prefixes if seed.whole_domain else [surt(seed.url)]


def _add(found: SeedList, entry: ListEntry, exact: bool) -> None:
    if entry.problem:
        raise BadURL(entry.problem)
    text = entry.text
    sign, rest = (text[0], text[1:].strip()) if text[0] in "+-" else ("", text)
    if text.startswith("- "):
        raise BadURL("take the dash away to crawl it, or the space after the dash to exclude it")
    if not sign and exact and _is_normal(text):
        found.seeds.append(_seed(text))
        return
    if not sign and (login := _FTP_LOGIN.match(text)):
        _add_with_login(found, login, entry.is_whole)
        return
    if not exact:
        check_entry(rest.rstrip("*") if sign == "-" else rest)
    if sign == "+":
        found.prefixes += parse_prefixes(rest)
    elif sign == "-":
        found.exclusions += _exclusions(rest)
    else:
        found.seeds.append(parse_seed(text, entry.is_whole))


def _add_with_login(found: SeedList, typed: re.Match[str], is_whole: bool) -> None:
    """The login holds for the seed's server. A second account's holds for its seed's directory."""
    check_entry(text := typed[1] + typed.string[typed.end() :])
    seed = parse_seed(text, is_whole)
    user, _, password = map(unquote, (typed["whole"] or typed["slashed"] or "").partition(":"))
    if not (user + password).isprintable() or "\ufffd" in user + password:
        raise BadURL("its user name or password holds a character that cannot be sent")
    if password and not user:
        raise BadURL("it has a password but no user name")
    for site in (origin_of(seed.url), seed.url.rpartition("/")[0]):
        known_user, known_password = found.logins.get(site + "/", (user, ""))
        if known_user == user or not user:
            found.logins |= {site + "/": (user, password or known_password)} if user else {}
            found.seeds.append(seed)
            return
    raise BadURL("another seed has another user for this place; crawl the two in separate jobs")


def without_password(text: str) -> str:
    """A line as it may be shown."""
    return one_line(_PASSWORD.sub("***", _FTP_PASSWORD.sub(r"\1***", text[:MAX_LENGTH]))[:200])


def _is_normal(text: str) -> bool:
    try:
        return normalize(text) == text
    except BadURL:
        return False


def parse_entries(entries: Iterable[ListEntry], place: str, exact: bool = False) -> SeedList:
    """Parse seeds and + and - lines. `place` labels each problem, as in "seeds.txt, line"."""
    found = SeedList()
    for entry in entries:
        add_entry(found, entry, place, exact)
    return found


def add_entry(found: SeedList, entry: ListEntry, place: str, exact: bool = False) -> str:
    """Adds what the entry gives to `found`. Returns why it was skipped, or ""."""
    text = entry.text
    if (normal := NORMAL_URL.fullmatch(text)) and not entry.problem:
        found.seeds.append(Seed(text) if normal["path"] else Seed(text + "/", whole_domain=True))
    elif text:
        try:
            _add(found, entry, exact)
        except BadURL as error:
            why = f"{error}: {without_password(text)}"
            found.problems.append(f"{place} {entry.number}: {why}")
            return why
    if entry.is_split and not found.notices:
        found.notices.append(split_notice(entry, place))
    return ""


def split_notice(entry: ListEntry, place: str) -> str:
    """Tells the user that a file with no heading row was read as a table, from `entry` on."""
    return (
        f"{place} {entry.number} and any like it were split into cells, which gave "
        f"{without_password(entry.text)}; if a comma or semicolon is part of a URL, "
        "put the URL in double quotes"
    )


def parse_lines(lines: Iterable[str], place: str, exact: bool = False) -> SeedList:
    """Parse one entry a line. `exact` is for lines that a crawl wrote, where * is no wildcard."""
    return parse_entries(starmap(line_entry, enumerate(lines, 1)), place, exact)


def parse_plain_file(content: bytes, name: str, exact: bool = False) -> SeedList:
    """A file with one entry a line, which is never split into cells."""
    return parse_lines(split_lines(decode(content)), f"{name}, line", exact)


def parse_file(content: bytes, name: str) -> SeedList:
    """Parse a text file, CSV or a workbook. Raises UsageError for a file of another kind."""
    if content.startswith(STORED_HEADER.rstrip()):
        return parse_plain_file(content, name, exact=True)
    found = SeedList()
    for place, entries in file_entries(content, name):
        found.extend(parse_entries(entries, place))
    return found


def parse_near(content: bytes, host: str) -> SeedList:
    """Parse only the lines that can affect the scope of `host`, which is faster."""

    def may_matter(line: str) -> bool:
        plain = _PLAIN_HOST.match(line)
        return not plain or f".{host}".endswith("." + plain[1].removeprefix("www."))

    lines = split_lines(decode(content))
    if content.startswith(STORED_HEADER.rstrip()):
        return parse_lines(filter(may_matter, lines), "seed", exact=True)
    return parse_entries((it for it in text_entries(lines) if may_matter(it.text)), "seed")
