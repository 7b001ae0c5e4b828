"""Resolves a document's many references, each to what `normalize` would make of it.

Most references are already spelled as the parser would spell them, so they need only be
recognised, and put after the right part of the base. That takes a fifth of the parser's time.
"""

import re
from collections.abc import Callable

from heritrixpy.urls.parse import MAX_LENGTH, BadURL, is_http, normalize, origin_of

# A last label with a digit may make the name an address, and the parser checks Punycode.
_HOST = r"(?:(?!xn--)[a-z0-9-]{1,40}+\.){1,5}+[a-z]{2,24}+"
_SEGMENT = r"(?!\.|%2[eE])[!$-.0-;=@-\[\]_a-z~]*+"
_REST = rf"{_SEGMENT}(?:/{_SEGMENT})*+(?:\?[!$-&(-;=?-~]*+)?+"
_PLAIN = re.compile(
    rf"(?:https?://{_HOST}/(?P<whole>)|/(?!/)(?P<rooted>)|//{_HOST}/(?P<hosted>)"
    rf"|(?=[\w-][\w.-]*+(?:[/?]|\Z))(?P<relative>)){_REST}"
    r"|(?:mailto|tel):[\w.+@-]++(?P<address>)",
    re.A,
)
_NAMES_NO_PLACE = re.compile(r"[\x00-\x20]*(?:data|javascript|about|blob):", re.I)


class NoPlace(BadURL):
    """A URL such as data:, which is valid and names nothing to fetch."""


def resolver(base: str, charset: str) -> Callable[[str], str]:
    """A function from a reference to its URL, which raises BadURL."""
    before: dict[str | None, str] = {"whole": "", "address": ""}
    if is_http(base):
        before["rooted"], before["hosted"] = origin_of(base), base.partition("//")[0]
        before["relative"] = base.partition("?")[0].rpartition("/")[0] + "/"
    longest, is_plain = MAX_LENGTH - len(base), _PLAIN.fullmatch

    def resolve(reference: str) -> str:
        plain = is_plain(reference)
        if plain and len(reference) <= longest and (kind := plain.lastgroup) in before:
            return before[kind] + reference
        if _NAMES_NO_PLACE.match(reference):
            raise NoPlace
        return normalize(reference, base, charset)

    return resolve
