"""Tells a host name that lacks its scheme from a relative URL."""

from functools import lru_cache

from heritrixpy.seeds.prefixes import is_top_level
from heritrixpy.urls.kinds import KINDS, has_page_extension
from heritrixpy.util.regexes import lazy_regex

_HOST = lazy_regex(r"(?:[\w-]++\.)++[\w-]++(?P<port>:\d++)?(?=[/?#]|\Z)|localhost(?=[:/]|\Z)")
_WWW = lazy_regex(r"www\d?|localhost")
_USER = lazy_regex(r"[\w.+-]++@")
_LONGEST = 260
_END_FILE_NAMES = frozenset({"ai", "cab", "java", "map", "mobi", "one", "ps", "pub", "py", "sh"})
_END_DIRECTORY_NAMES = frozenset({"build", "data", "map", "media", "photos", "style", "zip"})
_UNDER_A_COUNTRY = frozenset({"ac", "co", "com", "edu", "gov", "net", "org"})

_is_suffix = lru_cache(maxsize=1024)(is_top_level)


def starts_with_host(text: str, is_code: bool = True) -> bool:
    """Whether the text starts with a name that ends in a public suffix, or with an address.

    Some suffixes also end the names of files. In code, that includes a page's, as in list.do.
    """
    if not (host := _HOST.match(text, 0, _LONGEST)):
        return False
    labels, has_path = host[0].lower().split("."), text.startswith("/", host.end())
    if host["port"] or _WWW.fullmatch(labels[0]):
        return True
    if (last := labels[-1]).isdigit():
        return len(labels) == 4 and all(map(str.isdigit, labels)) and (has_path or is_code)
    if has_path:
        is_name = len(labels) == 2 and last in _END_DIRECTORY_NAMES
    elif last in KINDS or last in _END_FILE_NAMES:
        is_name = True
    else:
        is_name = is_code and has_page_extension(host[0]) and labels[-2] not in _UNDER_A_COUNTRY
    # The list has co.za, but not za.
    return not is_name and (_is_suffix(last) or _is_suffix(".".join(labels[-2:])))


def is_host_or_mailbox(text: str) -> bool:
    """Whether what would pass for a relative URL starts as b.example/a or me@b.example does."""
    user = _USER.match(text) if "@" in text else None
    return starts_with_host(text[user.end() :] if user else text)
