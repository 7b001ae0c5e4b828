"""Seed lists, as people type and save them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec import Struct

from heritrixpy.surt import directory_prefix, domain_prefixes, surt
from heritrixpy.text import decode, one_line
from heritrixpy.urls import PLAIN_PATH, BadURL, address_in, host_of, is_web, normalize, target_of

_LINE_END = re.compile(r"\r\n|[\r\n]")
_INVISIBLE = re.compile(r"[\ufeff\u200b\u200e\u200f]")
_COMMENT = re.compile(r"(?:^|\s)#.*", re.S)
_QUOTES = {'""', "''", "<>", "\u201c\u201d", "\u2018\u2019"}
_SCHEME = re.compile(r"[a-z][a-z0-9+-]*:(?!\d+(?:[/?#]|$))", re.I)
_TYPED_PARTS = re.compile(r"https?:/*([^/\\?#]*)(.?)", re.I)
_SECOND_ENTRY = re.compile(r"\t|[\s,;]\s*https?://", re.I)
_HOST = re.compile(r"[a-z0-9_.-]+|\[.+\]")
_PLAIN_HOST = re.compile(r"(?:https?://)?(?!-)((?:[a-z0-9-]+\.)+[a-z][a-z0-9-]*)(?:/|\Z)")
_PASSWORD = re.compile(r"(?<=:)[^/\s]*(?=@)")

# A URL that is plainly in its normal form. Most of a long list are, and each start reads them all.
_NAME = r"(?:(?!xn--)[a-z0-9-]{1,40}\.){1,5}[a-z]{2,40}"
_OCTET = r"(?:25[0-5]|(?:2[0-4]|1\d|[1-9])?\d)"
_PORT = r":(?!0)(?:[1-5]?\d{4}|6[0-4]\d{3})"
_TIDY = re.compile(
    rf"https?://(?:{_NAME}|(?:{_OCTET}\.){{3}}{_OCTET})(?:{_PORT})?(?P<path>/{PLAIN_PATH})?", re.A
)


class Seed(Struct, frozen=True, gc=False):
    url: str
    whole_domain: bool = False
    """It was typed with no slash after the host, which takes in subdomains."""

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

    def extend(self, other: "SeedList") -> None:
        self.seeds += other.seeds
        self.prefixes += other.prefixes
        self.problems += other.problems
        self.exclusions += other.exclusions

    def lines(self) -> list[str]:
        """The list in a clean form that reads back the same."""
        lines = [seed.line for seed in self.seeds] + [f"+{prefix}" for prefix in self.prefixes]
        return list(dict.fromkeys(lines + [f"-{prefix}" for prefix in self.exclusions]))


def parse_seed(text: str) -> Seed:
    if "\ufffd" in text or "\0" in text:
        raise BadURL("not readable as text; save the file as UTF-8")
    if _SECOND_ENTRY.search(text.partition("?")[0]) or re.search(r"\shttps?://|\t", text):
        raise BadURL("more than one entry; give one URL a line")
    if re.search(r"\s", text):
        raise BadURL("there is a space in it; write that as %20, or put # before a remark")
    if re.match(r"https?:/+https?:", text, re.I):
        raise BadURL("it has two schemes")
    has_scheme = bool(_SCHEME.match(text))
    typed = text if has_scheme else "http://" + text.removeprefix("//")
    if typed.count(":") > 2 and not has_scheme and "[" not in typed and "/" not in text:
        raise BadURL("not a valid URL; an IPv6 address goes in brackets")
    url = normalize(typed)
    parts = _TYPED_PARTS.match(typed)
    if not parts or not is_web(url):
        raise BadURL("only http and https URLs can be crawled")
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
    """A SURT prefix as it stands, or the prefixes that a URL or host would give as a seed."""
    if not re.match(r"(?:https?://)?\(", text, re.I):
        return parse_seed(text).prefixes
    if not re.fullmatch(r"[!-~]+", text):
        raise BadURL("a SURT prefix is ASCII with no spaces")
    return ["http://" + text[text.index("(") :].lower()]


def parse_exclusion(text: str) -> list[str]:
    """As `parse_prefixes`, but a page's URL does not stand for its whole directory."""
    if re.match(r"(?:https?://)?\(", text, re.I):
        return parse_prefixes(text)
    seed = parse_seed(text)
    return seed.prefixes if seed.whole_domain else [surt(seed.url)]


def parse_lines(lines: Iterable[str], place: str) -> SeedList:
    """`place` and a number say where each bad line is, as in "seeds.txt, line" 3."""
    found = SeedList()
    for number, line in enumerate(lines, 1):
        if tidy := _TIDY.fullmatch(line):
            found.seeds.append(Seed(line) if tidy["path"] else Seed(line + "/", whole_domain=True))
            continue
        text = _COMMENT.sub("", _INVISIBLE.sub("", line)).strip()
        if len(text) > 1 and text[0] + text[-1] in _QUOTES:
            text = text[1:-1].strip()
        try:
            if text.startswith("+"):
                found.prefixes += parse_prefixes(text[1:].strip())
            elif text.startswith("-"):
                found.exclusions += parse_exclusion(text[1:].strip())
            elif text:
                found.seeds.append(parse_seed(text))
        except BadURL as error:
            shown = one_line(_PASSWORD.sub("***", text)[:200])
            found.problems.append(f"{place} {number}: {error}: {shown}")
    return found


def parse_file(content: bytes, name: str) -> SeedList:
    return parse_lines(_LINE_END.split(decode(content)), f"{name}, line")


def parse_near(content: bytes, host: str) -> SeedList:
    """Enough of a file to judge the scope of `host`. Other sites' lines are passed over unread."""

    def may_matter(line: str) -> bool:
        plain = _PLAIN_HOST.match(line)
        return not plain or f".{host}".endswith("." + plain[1].removeprefix("www."))

    return parse_lines(filter(may_matter, _LINE_END.split(decode(content))), "seed")
