"""cookies.txt, the Netscape format that curl, wget and browser extensions write.

No error message quotes a line, because a cookie is as secret as a password.
"""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from heritrixpy.http.cookies import FOREVER, Cookie, is_sendable
from heritrixpy.http.storage import SiteStorage, storage_lines
from heritrixpy.urls.parse import BadURL, address_in, host_of, normalize
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import decode, split_lines

# Tabs separate the fields, but copying and pasting a file turns them into spaces.
_SPACED = re.compile(
    r"(\S+)\s+(true|false)\s+(/[^\t]*?)\s+(true|false)\s+"
    r"(?:(-?\d+(?:\.\d*)?)\s+|(?<=\s\s)(?![\d\s.-]*$))([^\s;=]+)(?:[\t ]+([^\t;]*))?",
    re.I | re.A,
)
_DOMAIN = re.compile(r"(?:https?://)?\.?([\w.:\[\]-]+)/?", re.I)
_NUMBER = re.compile(r"-?\d+(?:\.\d*)?(?:e\+?\d+)?", re.I | re.A)
_JSON = re.compile(r'\s*(?:\[\s*[{\]]|\{\s*["}])')
_FLAGS = {"true": True, "false": False, "1": True, "0": False}
_HTTP_ONLY = re.compile(r"(?i)^\"?#HttpOnly_")
_LONGEST_LINE = 8192
_SECONDS_FROM_1601_TO_1970 = 11_644_473_600


def _host(domain: str) -> str:
    """The host that a line's first field names, or "" if it names none."""
    if not (typed := _DOMAIN.fullmatch(domain)):
        return ""
    bare = f"[{typed[1]}]" if typed[1].count(":") > 1 and "[" not in typed[1] else typed[1]
    try:
        return host_of(normalize(f"http://{bare}"))
    except BadURL:
        return ""


def _expiry(text: str) -> float | None:
    """Read an expiry time. It should be Unix seconds, but some exporters use other units."""
    if text.lower() in ("", "session"):
        return FOREVER
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text)
    if number >= _SECONDS_FROM_1601_TO_1970 * 1e6:  # Chrome counts microseconds from 1601.
        return number / 1e6 - _SECONDS_FROM_1601_TO_1970
    if number >= 1e12:
        return number / (1e6 if number >= 1e15 else 1e3)
    return number if number > 0 else FOREVER


def _tabbed_fields(line: str) -> list[str]:
    fields = [field.strip(" ") for field in line.split("\t")]
    if fields[0].startswith('"'):  # A spreadsheet has quoted every cell.
        fields = [it.removeprefix('"').removesuffix('"').replace('""', '"') for it in fields]
    # An empty value is last on its line, so it goes with the trailing white space.
    return [*fields, ""] if len(fields) == 6 else fields


def _from_fields(fields: list[str]) -> Cookie | None:
    if len(fields) != 7:
        return None
    domain, subdomains, path, secure, expires = fields[:5]
    # Names and values are sent as the bytes that they were saved as.
    name, value = (field.encode().decode("latin-1") for field in fields[5:])
    host, until = _host(domain.removeprefix("#HttpOnly_")), _expiry(expires)
    is_wide, is_secure = _FLAGS.get(subdomains.lower()), _FLAGS.get(secure.lower())
    if not host or until is None or is_wide is None or is_secure is None:
        return None
    if not (name or value) or ";" in name + value or not is_sendable(f"{name}={value}"):
        return None
    is_wide |= domain.removeprefix("#HttpOnly_").startswith(".")
    host_only = not is_wide or bool(address_in(host))
    path = path if path.startswith("/") else "/"
    return Cookie(name, value, host, host_only, path, is_secure, until)


def _cookie(line: str) -> Cookie | None:
    cookie = _from_line(_unmarked(line))
    return replace(cookie, http_only=True) if cookie and _HTTP_ONLY.match(line) else cookie


def _unmarked(line: str) -> str:
    return re.sub(r"(?i)^#HttpOnly_", "", line)


def _from_line(line: str) -> Cookie | None:
    if len(line) >= _LONGEST_LINE or "\ufffd" in line:
        return None
    if cookie := _from_fields(_tabbed_fields(line)):
        return cookie
    spaced = _SPACED.fullmatch(line)
    return _from_fields(list(spaced.groups(""))) if spaced else None


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, typed in enumerate(split_lines(text), 1):
        line = _unmarked(typed.strip())
        if line and not line.startswith("#"):
            yield number, typed.strip()


def parse_cookie_file(content: bytes, name: str) -> list[Cookie]:
    """Parse the readable cookies. Raises UsageError if there are lines but none is readable."""
    text = decode(content)
    if _JSON.match(text):
        raise UsageError(
            f"{name} is JSON; export the cookies again in the Netscape format (cookies.txt)"
        )
    if content.startswith(b"SQLite format 3\0"):
        raise UsageError(
            f"{name} is a browser's database; export its cookies in the Netscape format "
            "(cookies.txt)"
        )
    lines = list(_lines(text))
    cookies = [cookie for _, line in lines if (cookie := _cookie(line))]
    if lines and not cookies:
        raise UsageError(
            f"{name}, line {lines[0][0]}: not a cookie in the Netscape format, which is domain, "
            "TRUE or FALSE, path, TRUE or FALSE, expiry, name and value, with tabs between"
        )
    return cookies


def unreadable_lines(content: bytes) -> list[tuple[int, str]]:
    """The number of each line that `parse_cookie_file` skips, and its host if it names one."""
    found = []
    for number, line in _lines(decode(content)):
        if not _cookie(line):
            # Without the flag after it, the first word might be the end of a broken value.
            start = re.match(r"(\S+)\s+(?:true|false)\b", _unmarked(line), re.I)
            found.append((number, _host(start[1]) if start else ""))
    return found


def _line(cookie: Cookie) -> bytes:
    domain = "#HttpOnly_" * cookie.http_only + "." * (not cookie.host_only) + cookie.domain
    flags = str(not cookie.host_only).upper(), str(cookie.secure).upper()
    expires = 0 if cookie.expires == FOREVER else int(cookie.expires)
    start = f"{domain}\t{flags[0]}\t{cookie.path}\t{flags[1]}\t{expires}\t".encode()
    return start + f"{cookie.name}\t{cookie.value}\n".encode("latin-1")


def cookie_file(cookies: Iterable[Cookie], storage: Iterable[SiteStorage]) -> bytes:
    return b"".join(
        [b"# Netscape HTTP Cookie File\n", *map(_line, cookies), storage_lines(storage)]
    )
