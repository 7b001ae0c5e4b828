"""Finding a login's tokens in the requests that its pages make."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import quote, unquote

from msgspec import Struct
from msgspec.structs import replace

from heritrixpy.http.request import octets
from heritrixpy.model import RequestSpec
from heritrixpy.util.text import MASK

_SECRET_NAME = re.compile(
    r"token|sess|auth(?!or(?!i[sz]))|jwt|[cx]srf|secret|passw|bearer|api.?key|credential|sid$", re.I
)
_SHORTEST = 8
_ORDINARY = re.compile(r"[A-Za-z_]{,19}|[\d.]{,13}|[\d:.TZ+-]*:[\d:.TZ+-]*|(?:https?:)?/.{,15}")
"""A word, a number, a time or a short path. With `_URL`, what is no token whatever its name."""
_URL = re.compile(r"https?://")
_RANDOM = re.compile(r"(?=\D*\d)\w[\w.~+/=%:|-]{15,}", re.A)
_JWT = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]*", re.A)
_LONGEST = 16_384
_MOST_TOKENS = 500
_DEEPEST = 8
# These names always stand for a credential. A bare `token` may as well be a list's next page.
_FIELD = re.compile(
    r"""((?<![a-z\d])(?:(?:access|refresh|id|auth|session|authenticity|[cx]srf\w{,10})[_-]?token"""
    r"""|_?[cx]srf|jwt|client[_-]?secret)(?:=|"\s?:\s?"|"\r\n\r\n))[\w.~+/=%:|-]{8,}""",
    re.I | re.A,
)
_ISSUED = re.compile(rb'"(?:access|refresh|id|auth)_?token"\s?:\s?"[^"\s]{16}', re.I)
_PUBLIC_HEADERS = ("accept", "accept-language", "origin", "x-requested-with")
_FLAG = re.compile(r"[\w.-]{,5}")


def _tokens_in(name: str, value: object, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Yields each token with its label. Apps often keep a token within JSON, even twice over."""
    if depth > _DEEPEST:
        return
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _tokens_in(key, inner, depth + 1)
    elif isinstance(value, list):
        for inner in value:
            yield from _tokens_in(name, inner, depth + 1)
    elif isinstance(value, str) and value.startswith(("{", "[", '"')):
        with suppress(ValueError, RecursionError):
            yield from _tokens_in(name, json.loads(value), depth)
    elif isinstance(value, str):
        token = value.removeprefix("Bearer ")
        if not _SHORTEST <= len(token) <= _LONGEST or " " in token:
            return
        if _ORDINARY.fullmatch(token) or _URL.match(token):
            return
        if _SECRET_NAME.search(name) or _JWT.fullmatch(token):
            yield token, ""
        elif not depth and _RANDOM.fullmatch(token):
            yield token, name


def issues_token(body: bytes) -> bool:
    """Whether a response hands a script a new token."""
    return bool(_ISSUED.search(body))


def is_secret_header(name: str, value: str) -> bool:
    """Whether a header that a script has set may hold a credential. `name` is in lower case."""
    is_flag = _FLAG.fullmatch(value) and not _SECRET_NAME.search(name)
    return not (is_flag or name in _PUBLIC_HEADERS)


class Tokens(Struct, frozen=True):
    labels: dict[str, str] = {}
    """By token: "" for a credential, or the name of a value that only looks like one."""

    @classmethod
    def among(cls, items: Iterable[tuple[str, str]]) -> "Tokens":
        """`items` are the names and values of cookies, storage or headers."""
        spelled = ((name, it) for name, value in items for it in {value, unquote(value)})
        found = sorted(
            (it for item in spelled for it in _tokens_in(*item)), key=lambda it: it[::-1]
        )
        return cls(dict(reversed(found[:_MOST_TOKENS])))

    def __or__(self, other: "Tokens") -> "Tokens":
        return Tokens(other.labels | self.labels)

    @property
    def credentials(self) -> list[str]:
        return [token for token, label in self.labels.items() if not label]

    def masked(self, text: str, is_labelled: bool = False) -> str:
        """With `is_labelled`, values that may be identifiers stay distinct, as a seen-key needs."""
        for token in sorted(self.labels, key=len, reverse=True):
            mask = MASK + quote(self.labels[token], safe="") if is_labelled else MASK
            escaped = json.dumps(token)[1:-1]
            encoded = quote(token, safe=""), quote(token, safe="!*'()"), quote(token, safe=":")
            for spelling in (token, octets(token), escaped, escaped.replace("/", r"\/"), *encoded):
                text = text.replace(spelling, mask)
        return text

    def masked_url(self, url: str, is_labelled: bool = False) -> str:
        """Only the query is masked, since the scope and relative links depend on the path."""
        path, mark, query = url.partition("?")
        return path + mark + self._masked_fields(query, is_labelled)

    def masked_request(self, spec: RequestSpec, is_labelled: bool = False) -> RequestSpec:
        body = self._masked_fields(spec.body.decode("latin-1"), is_labelled).encode("latin-1")
        return replace(spec, url=self.masked_url(spec.url, is_labelled), body=body)

    def _masked_fields(self, text: str, is_labelled: bool) -> str:
        return text and self.masked(_FIELD.sub(rf"\1{MASK}", text), is_labelled)
