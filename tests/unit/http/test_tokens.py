"""Which of a login's values are masked in its pages' requests, and the seals that keep them."""

import json

import pytest

from heritrixpy.http.cookie_file import cookie_file, parse_cookie_file
from heritrixpy.http.cookies import FOREVER, Cookie
from heritrixpy.http.seals import Sealed, seal, unseal
from heritrixpy.http.storage import SiteStorage, parse_storage
from heritrixpy.http.tokens import Tokens
from heritrixpy.model import RequestSpec
from heritrixpy.util.errors import UsageError
from tests.support.growth import in_linear_time

JWT = "eyJhbGciOi.eyJzdWIiOi.c2lnbmF0dXJl"


@pytest.mark.parametrize(
    "name, value, tokens",
    [
        ("token", "abc12345", ["abc12345"]),
        ("Authorization", "Bearer abc12345", ["abc12345"]),
        ("k", "0123456789abcdef", ["0123456789abcdef"]),
        ("user", json.dumps({"id": "0123456789abcdef", "keys": [JWT]}), [JWT]),
        ("persist", json.dumps({"auth": json.dumps({"token": "abc12345"})}), ["abc12345"]),
        ("XSRF-TOKEN", "abc12345%3D", ["abc12345%3D", "abc12345="]),
        ("author", "ada.lovelace", []),
        ("session_state", "authenticated", []),
        ("token_expires", "1800000000000", []),
        ("auth_time", "2026-01-01T10:00:00Z", []),
        ("auth_server", "https://example.org/realms/1", []),
        ("theme", "dark", []),
        pytest.param("deep", "[" * 100_000, [], id="deep"),
    ],
)
def test_tokens_among_stored_values(name, value, tokens):
    assert sorted(Tokens.among([(name, value)]).labels) == tokens


@pytest.mark.parametrize(
    "body, masked",
    [
        ("a=a%2Fb%2B12345&b=2", "a=********&b=2"),
        ('{"a":"a\\/b+12345"}', '{"a":"********"}'),
        ("access_token=unknown1&page_token=unknown2", "access_token=********&page_token=unknown2"),
        (
            'name="csrfmiddlewaretoken"\r\n\r\nunknown1\r\n',
            'name="csrfmiddlewaretoken"\r\n\r\n********\r\n',
        ),
        ("paid_token=unknown1&token=unknown2\xff", "paid_token=unknown1&token=unknown2\xff"),
    ],
)
def test_masked_bodies(body, masked):
    spec = RequestSpec("https://example.org/", "POST", body.encode("latin-1"))
    tokens = Tokens.among([("token", "a/b+12345")])
    assert tokens.masked_request(spec).body == masked.encode("latin-1")


@pytest.mark.parametrize("unit", ["csrf", "access_token=", "_"])
def test_masking_is_linear(unit):
    tokens = Tokens.among([("token", "abc12345")])
    in_linear_time(lambda count: tokens.masked_url("http://a/?" + unit * count), 50_000)


def test_a_seal_opens_only_with_its_login_and_at_its_url():
    url, content = "https://example.org/", Sealed(RequestSpec("u"), {"x-key": "abc12345"})
    its = seal(content, url, "example.org", b"login")
    assert b"abc12345" not in its.ciphertext
    assert unseal(its, url, b"login") == content
    assert unseal(its, url, b"another") is None
    assert unseal(its, "https://other.example/", b"login") is None


def test_a_cookie_file_holds_storage_and_http_only():
    cookies = [
        Cookie("a", "1", "example.org", False, "/", True, FOREVER, it) for it in (True, False)
    ]
    storage = [SiteStorage("example.org", {"https://example.org": {"a\n": "é\u2028\r#"}})]
    content = cookie_file(cookies, storage)
    assert (parse_cookie_file(content, "f"), parse_storage(content, "f")) == (cookies, storage)
    with pytest.raises(UsageError, match="f, line 4: a saved login is damaged"):
        parse_storage(content[:-5], "f")
